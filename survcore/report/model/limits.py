"""The limitations that follow from this study's own data and results, the gravest first."""

from collections.abc import Iterator

from survcore.data.cautions import cautions
from survcore.data.cohort import Cohort
from survcore.evaluate.panel import ENOUGH_EVENTS, Panel
from survcore.evaluate.sample_size import SampleSize
from survcore.figures import gaps
from survcore.figures.evidence import overlap_sentence
from survcore.impute.missingness import Missingness
from survcore.report.model.blocks import Block, bullets, paragraph, section
from survcore.report.model.findings import Findings
from survcore.report.model.kinds import is_proportional
from survcore.words import count, duration, listing, percent, quoted, share

MANY = 0.05  # of the patients, for their loss or their gaps to be worth naming
MOST_CAUTIONS = 8


def limitations(found: Findings, size: SampleSize | None, overview: Missingness | None) -> Iterator[Block]:
    yield section("Limitations", "limitations")
    yield paragraph(
        "These follow from the data and the results. Only the authors can add those that follow from how the patients "
        "were chosen and their values recorded."
    )
    data = _data(found, found.cohort, size, overview) if found.cohort is not None and overview else ()
    yield bullets(dict.fromkeys([*_performance(found), *data, *_model(found), *_reach(found), *_analyses(found)]))


def _performance(found: Findings) -> Iterator[str]:
    if not found.tests:
        yield "The model's risks have not been checked against what happened to any patients."
        return
    yield from found.doubts
    elsewhere = "At the other hospital" + ", before recalibration" * bool(found.retested)
    places = (found.own, "In cross-validation"), (found.external, elsewhere), (found.retested, "After recalibration")
    yield from (fault for scored, where in places if scored for fault in _test(scored.panel, where))
    if other := found.external or found.retested:
        doubts = [each.text for each in other.panel.notices if each.warning and "scores are rough" not in each.text]
        yield from (f"At the other hospital: {doubt}" for doubt in doubts[:MOST_CAUTIONS])


def _reach(found: Findings) -> Iterator[str]:
    """What the tests do not cover."""
    if not found.tests:
        return
    if found.hospital and found.cohort is None:
        yield "A model file cannot recognise its training patients. Any among those tested here flatter the scores."
    if found.retested:
        yield (
            "Recalibrating sets the average risk right by design, and the recalibrated model has not been tested on "
            "later patients. It is meant for the other hospital alone."
        )
    if not (found.external or found.retested):
        yield (
            "The model has been tested only within the cohort that it was trained on. Its risks may be wrong at "
            "another hospital or in later years."
        )
    horizons = listing(dict.fromkeys(duration(each.panel.horizon, found.unit) for each in found.tests))
    yield (
        f"Calibration is reported at {horizons} alone. The scores assume that censoring is unrelated to a patient's "
        "risk, which the data cannot confirm."
    )
    if not any(each.subgroups for each in found.tests):
        yield "No subgroup's scores are reported, so the model may serve some groups of patients less well than others."


def _test(panel: Panel, where: str) -> Iterator[str]:
    when, area = duration(panel.horizon, panel.unit), panel.results["auc"]
    if not area.low > 0.5 or area.estimate < 0.65:
        yield f"{where}, the model does little to tell patients apart: its AUC at {when} is {area.text()}."
    if fault := panel.calibration_fault:
        ratio, slope = (panel.results[name].text() for name in ("observed_expected", "calibration_slope"))
        yield f"{where}, its risks are {fault}: observed over expected is {ratio}, and the calibration slope {slope}."
    if panel.events < ENOUGH_EVENTS:
        yield f"{where}, only {count(panel.events, 'event')} had happened by {when}, so the scores are rough."


def _data(found: Findings, cohort: Cohort, size: SampleSize | None, overview: Missingness) -> Iterator[str]:
    if size and not size.enough:
        yield size.sentence
    if account := found.account:
        for use in [use for use in account.set_aside if use.role == "predictor"][:MOST_CAUTIONS]:
            yield f'"{use.label}" is a predictor by the analyst\'s choice, against this advice: {use.reason}'
        rows, patients = account.flow[0].remaining, account.flow[-1].remaining
        if rows - patients > MANY * rows:
            yield (
                f"{rows - patients:,} of the file's {count(rows, 'row')} ({percent(1 - patients / rows)}) were left "
                "out. The results may not hold for patients like them."
            )
    lacking = overview.patients - overview.complete_patients
    if lacking > MANY * overview.patients:
        yield (
            f"{count(lacking, 'patient')} ({share(lacking / overview.patients)}) lacked at least one predictor. "
            "Filling cannot correct for a value that is missing because of what it would have been."
        )
    if caution := gaps.caution(overview):
        yield caution
    if found.own:
        horizon = found.own.panel.horizon
        if (lost := float(((cohort.event == 0) & (cohort.time < horizon)).mean())) > 0.2:
            yield (
                f"{percent(lost)} of the patients were censored before {duration(horizon, cohort.unit)}, so the scores "
                "lean on those who were followed longer."
            )
    # The cohort's other notices can name patients, so only these, which never do, are repeated.
    general = [notice.text for notice in cautions(cohort) if notice.warning]
    yield from general[:MOST_CAUTIONS]
    if others := sum(notice.warning and notice.text not in general for notice in cohort.notices):
        yield (
            f"Reading the file raised {count(others, 'warning')}. See the Data page for "
            f"{'it' if others == 1 else 'them'}: warnings can name patients, so they are not repeated here."
        )


def _model(found: Findings) -> Iterator[str]:
    yield from [notice.text for notice in found.model.notices if notice.warning][:MOST_CAUTIONS]
    trends = found.proportionality
    if trends and (trends.drifting or trends.overall.p < 0.05):
        own = " The model assumes proportional hazards, so its risks may be less right at other horizons."
        yield trends.sentence + own * is_proportional(found.base)
    if found.was_compared and found.base.kind != "cox":
        yield "The model was chosen on the same folds that score it, which flatters its scores a little."
    if found.on_stable:
        yield "The model's features were chosen on its own patients, which a patient's interval does not allow for."


def _analyses(found: Findings) -> Iterator[str]:
    if found.model.record.treatment:
        yield "The treatment is a predictor, but the difference that it makes to a prognosis is not its effect."
    if (recommender := found.recommender) is not None:
        if not recommender.basis.randomised:
            yield "The arms are taken as not randomised, so something unrecorded could explain any difference."
        if recommender.evidence and any(recommender.evidence.chances.unsupported.values()):
            yield overlap_sentence(recommender, recommender.evidence)
        yield from (each.sentence for each in recommender.late_starts)
    if found.published:
        yield "The published trial's effect is assumed to hold for these patients, and throughout follow-up."
    additions = found.fusion.additions if found.fusion and found.base.kind == "fused" else ()
    if idle := quoted(each.modality for each in additions if each.finding != "adds"):
        yield f"The model reads {listing(idle, most=20)}, though no clear gain was shown from that."
    if found.cox or found.selection or found.explanation:
        yield "Features that predict the outcome need not cause it, and changing one need not change the risk."
