"""What else the study found: the arms' effects, the features that matter, and what further tables add."""

from collections.abc import Iterator

from survcore.causes import free_of
from survcore.consult.patient import Values, as_frame, shown
from survcore.data.cohort import Notice
from survcore.figures import evidence as arms
from survcore.figures import fusion as fused
from survcore.figures import selection as gate
from survcore.figures import swarm
from survcore.figures import training as ranked
from survcore.figures.options import arm_colours, usual_comparator
from survcore.models.cox import Cox
from survcore.report.model import blocks
from survcore.report.model.blocks import Block, answer, cautions, figure, paragraph, section, subsection, table
from survcore.report.model.findings import Findings
from survcore.treatment.evidence import Evidence
from survcore.treatment.recommender import Recommender
from survcore.words import duration, joined, listing, number

MOST_CONTRASTS = 6


def treatment(found: Findings) -> Iterator[Block]:
    if not (found.recommender or found.published):
        return
    yield section("Treatment", "treatment")
    if (recommender := found.recommender) and (evidence := recommender.evidence):
        yield answer(evidence.headline)
        unsaid = "Nobody has said whether treatment was randomised, so it is taken as not."
        yield cautions([Notice(unsaid, found.allocation_unsaid)])
        yield paragraph(recommender.source, evidence.left_out if evidence.free else None, recommender.variation)
        yield cautions(recommender.notices)
        yield from _effects(recommender, evidence, arm_colours(found.drawn, recommender.arms))
        if evidence.balance is not None and evidence.balance.terms:
            weighted = not recommender.basis.randomised
            yield paragraph(
                arms.overlap_sentence(recommender, evidence),
                arms.balance_sentence(evidence.balance, weighted),
                arms.unlike_a_trial(recommender),
            )
            balance = blocks.listed(arms.balance_figure(evidence.balance, weighted))
            yield figure("Balance of the arms", balance, note=arms.BALANCE_NOTE)
        if evidence.free:
            yield paragraph(evidence.personalising_sentence, evidence.followed.sentence if evidence.followed else None)
    if found.published:
        yield paragraph(found.published.source, lead="For consultations, a published trial is in use.")


def _effects(recommender: Recommender, evidence: Evidence, colours: dict[str, str]) -> Iterator[Block]:
    comparator = usual_comparator(recommender, evidence.ranked)
    when, against = duration(recommender.horizon, recommender.basis.unit), evidence.names[comparator]
    note = joined(arms.effects_note(recommender, evidence), "Ranges are 95% intervals.")
    yield table(f"Each arm at {when}, against {against}", arms.effects_table(recommender, evidence, comparator), note)
    if not evidence.free:
        return
    gains = arms.effects_figure(recommender, evidence, comparator, colours)
    yield figure(f"Adjusted gain over {against}, with its 95% interval", gains)
    others = [arm for arm in evidence.ranked if arm != comparator][:MOST_CONTRASTS]
    for arm in others * (not recommender.basis.randomised):
        yield paragraph(arms.confounding_sentence(evidence, arm, comparator))


def features(found: Findings) -> Iterator[Block]:
    if not (found.cox or found.selection or found.explanation):
        return
    yield section("Features", "features")
    if found.cox:
        yield from _hazard_ratios(found, found.cox)
    if (selection := found.selection) and found.patterns:
        yield subsection("Stable features", "stable")
        yield answer(selection.sentence)
        among = f"The outcome is {selection.outcome}, among patients still free of {listing(found.causes[1:])}."
        yield paragraph(among * (len(found.causes) > 1), gate.performance_sentence(selection), gate.CAUSAL)
        stability, note = blocks.listed(gate.stability_figure(selection)), gate.stability_note(selection)
        yield figure("How often each feature was selected", stability, note=note)
        if selection.signal:
            note = gate.heatmap_note(selection, found.patterns, found.model.record.treatment)
            yield figure("Which features were selected for which patients", gate.heatmap(found.patterns), note=note)
        if found.reduction:
            lead = "A model on the stable features."
            yield paragraph(gate.reduction_sentence(found.reduction), gate.reduction_note(found.reduction), lead=lead)
    if explained := found.explanation:
        yield subsection("What the model relies on", "shapley")
        yield paragraph(swarm.summary(explained))
        title = f"Shapley values of the {found.base_title} model{found.title.removeprefix(found.base_title)}"
        yield figure(title, blocks.listed(swarm.beeswarm(explained)), note=swarm.how_to_read(explained))


def _hazard_ratios(found: Findings, cox: Cox) -> Iterator[Block]:
    own = found.base.kind == Cox.kind
    yield subsection("Hazard ratios", "ratios")
    other = (
        f"These are from Cox's model of the clinical data, and not from the {found.base_title} model of this report."
    )
    before = "These are from the model before it was recalibrated." * (found.model is not found.base)
    yield paragraph(before if own else other, found.proportionality.sentence if found.proportionality else None)
    if not own:
        yield cautions(cox.notices)
    apart = (
        "The Treatment section adjusts more fully and stops at its horizon, so go by that for the treatment's effect."
    )
    note = joined(ranked.hazard_ratio_note(cox), ranked.hazard_ratio_cut(cox), apart * bool(found.recommender))
    yield figure("Hazard ratios of Cox's model", blocks.listed(ranked.hazard_ratio_figure(cox)), note=note)
    if found.model.kind == Cox.kind and len(found.causes) == 1 and len(cox.encoder.schema.terms) <= ranked.MOST_RATIOS:
        yield from _equation(found, cox)


def _equation(found: Findings, cox: Cox) -> Iterator[Block]:
    """Enough to work out a prediction by hand, around a patient whose values are round."""
    schema, reference = cox.encoder.schema, found.reference
    slopes = dict(zip(schema.terms, cox.coefficients[:, 0] / cox.encoder.scale, strict=True))
    typical = {each.name: float(f"{reference.typical[each.name]:.2g}") for each in schema.columns if not each.levels}
    centre: Values = {**cox.references, **typical}
    rows = []
    for column in schema.columns:
        for level, term in zip(column.levels, column.terms, strict=False):
            if level != (usual := centre[column.name]):
                rows.append((f"{column.label}: {level}", f"1 if so, else 0 (reference: {usual})", slopes[term]))
        if not column.levels:
            rows.append((column.label, f"its value less {shown(centre[column.name])}", slopes[column.name]))
    times = [time for time in reference.milestones if time > reference.start] or [reference.horizon]
    chances = cox.survival(as_frame([centre], schema), times, given=reference.start).iloc[0]
    baseline = listing((f"{chance:.5f} at {duration(time, found.unit)}" for time, chance in chances.items()), most=12)
    cells = {
        "Term": [row[0] for row in rows],
        "x": [row[1] for row in rows],
        "Coefficient": [number(row[2], 5) for row in rows],
    }
    pooled = "Predictions use these coefficients, which differ a little from the pooled ones behind the hazard ratios."
    yield subsection("The model's equation", "equation")
    yield paragraph(
        f"For a patient with every value known, the chance of being {free_of(found.causes)} at a time is S₀ to the "
        f"power exp(L), where L is the sum of each coefficient times its x. S₀ is {baseline}."
    )
    yield table("Coefficients of the model", cells, pooled * bool(cox.pooled))


def fusion(found: Findings) -> Iterator[Block]:
    model, comparison = found.fused, found.fusion
    if model is None:
        return
    yield section("Fusion", "fusion")
    if found.base.kind != model.kind:
        yield paragraph(f"This section is about the fused model. The {found.base_title} model reads no further table.")
    if comparison:
        yield answer(fused.verdict(comparison))
        yield paragraph(comparison.verdict)
        yield cautions(comparison.notices)
        yield figure("What each table adds to the clinical data", fused.addition_figure(comparison))
    note = f"Left: {fused.WEIGHT_NOTE} Right: {fused.correlation_note(model)}"
    panels = fused.weight_figure(model), fused.correlation_figure(model)
    yield figure("The tables' weights, and the correlation of their errors", *panels, note=note)
    if comparison:
        cells = fused.comparison_table(comparison, found.unit)
        yield table("Every way of fusing, compared", cells, fused.comparison_note(comparison))
