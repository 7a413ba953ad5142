"""How well the model predicts: beside the other models, on held-out patients, and at another hospital."""

from collections.abc import Iterator

from survcore.figures import training as ranked
from survcore.figures import validation as told
from survcore.report.model import blocks
from survcore.report.model.blocks import Block, answer, cautions, figure, paragraph, section, subsection, table
from survcore.report.model.findings import Findings, Scored
from survcore.words import count, duration, joined

MOST_SUBGROUPINGS = 6


def comparison(found: Findings) -> Iterator[Block]:
    if (board := found.leaderboard) is None:
        return
    yield section("Comparison of models", "leaderboard")
    if not found.was_compared:
        yield paragraph(
            f"These models read all the clinical data and nothing else. The model of this report, {found.base_title}, "
            "is not among them."
        )
    elif (best := board[board.best].title) != found.base_title:
        yield paragraph(f"The analyst chose {found.base_title} for this report, though the comparison favours {best}.")
    chosen = found.was_compared and board[board.best].title == found.base_title
    yield answer(board.verdict) if chosen else paragraph(f"The comparison concludes: “{board.verdict}”")
    yield figure("Discrimination of each model, on held-out patients", blocks.listed(ranked.ranking_figure(board)))
    yield table("The models beside Cox's", ranked.leaderboard_table(board, found.unit), ranked.LEADERBOARD_NOTE)


def validation(found: Findings) -> Iterator[Block]:
    yield section("Validation", "validation")
    yield from (paragraph(reason) for reason in found.unscored)
    name = f"the {found.base_title} model" + " before recalibration" * (found.model is not found.base)
    if found.own:
        yield subsection("In the training cohort", "own")
        yield from _test(found.own, f"{name}, in cross-validation")
        if found.cohort is not None and found.held_out is not None:
            curves = ranked.risk_group_figure(found.cohort, found.held_out)
            note = "Patients are grouped by the risk that they were given while held out. Shading is the 95% interval."
            yield figure("What happened, by third of predicted risk", curves, note=note)
    if found.external:
        yield subsection("At another hospital", "external")
        if found.hospital:
            first, last = found.hospital.flow[0].remaining, found.hospital.flow[-1].remaining
            rows = f"Of its file's {count(first, 'row')}, {first - last:,} were left out." * (first > last)
            yield paragraph(rows, found.hospital.sentence)
        name = "the recalibrated model, as it came" if found.external_as_received else name
        yield from _test(found.external, f"{name}, at the other hospital")
    if found.mix:
        note = joined(
            "Measurements are means ± standard deviations; those of training are after filling gaps. Differences are "
            "in pooled standard deviations.",
            f"These are the {told.MOST_LINES} that differ most." * (len(found.mix.lines) > told.MOST_LINES),
        )
        yield subsection("How that hospital's patients differ", "mix")
        yield table("The other hospital's patients beside the training cohort", told.case_mix_table(found.mix), note)
    if found.retested:
        yield subsection("After recalibration to that hospital", "retested")
        yield from _test(found.retested, "the recalibrated model, at the other hospital")


def _test(scored: Scored, of: str) -> Iterator[Block]:
    panel, when = scored.panel, duration(scored.panel.horizon, scored.panel.unit)
    yield answer(panel.headline)
    yield paragraph(scored.method, f"Of {count(panel.patients, 'patient')}, {panel.events:,} had the event by {when}.")
    yield cautions(panel.notices)
    yield table(f"Scores at {when} of {of}", told.score_table(panel))
    calibration = told.calibration_figure(panel, height=330)
    if len(panel.decision.thresholds):
        decision = told.decision_figure(panel).update_layout(height=330)
        note = f"Left: {told.CALIBRATION_NOTE} Right: {told.NET_BENEFIT_NOTE}"
        yield figure(f"Calibration and decision curves of {of}", calibration, decision, note=note)
        yield paragraph(told.decision_sentence(panel))
    else:
        yield figure(f"Calibration of {of}", calibration, note=told.CALIBRATION_NOTE, width=0.6)
    groupings = list(scored.subgroups.items())
    for label, groups in groupings[:MOST_SUBGROUPINGS]:
        unscored = (f"{each.name}: {each.reason}" for each in groups if each.reason)
        yield table(f"Scores at {when} by {label}", told.subgroup_scores(groups), joined(told.SUBGROUP_NOTE, *unscored))
    if rest := groupings[MOST_SUBGROUPINGS:]:
        yield paragraph(f"Subgroups of {count(len(rest), 'more column')} were looked at, and are not shown.")
