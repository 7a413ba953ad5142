"""The report on a study's model in use, from whatever results the study holds for it."""

from dataclasses import replace
from typing import Any, cast

from survcore.data.cohort import Cohort, Notice
from survcore.errors import InputError
from survcore.fusion.model import Fused
from survcore.models.cox import Cox
from survcore.models.recalibrated import Recalibrated
from survcore.report.model.document import write_report
from survcore.report.model.findings import Findings, Scored
from survcore.study import recommending
from survcore.study.cohort import intake
from survcore.study.cohort.allocation import randomised
from survcore.study.cohort.filling import Filling
from survcore.study.cohort.tables import uploads
from survcore.study.modelling import hospital, selecting
from survcore.study.modelling.external import External
from survcore.study.modelling.fusing import fusion_of
from survcore.study.modelling.scoring import HELD_OUT, RETESTED, UNCHANGED, Scoring, shared_horizon
from survcore.study.modelling.trained import Trained, Training, models_of
from survcore.study.patient.explaining import cohort_explanation
from survcore.study.sharing import received_dossier
from survcore.study.study import RECEIVED, Study
from survcore.words import count
from survcore.work.monitor import Monitor, Progress

MOST_GROUPINGS = 500  # columns whose subgroups are looked for
GATHERING = 0.25  # its share of the progress bar


def model_report(study: Study, monitor: Monitor | None = None) -> bytes:
    """A PDF. The model's scores are worked out if the study lacks them; every other analysis must have been made."""
    monitor = monitor or Monitor()
    return write_report(findings(study, monitor.part(0.0, GATHERING)), monitor.part(GATHERING, 1.0))


def findings(study: Study, monitor: Monitor | None = None) -> Findings:
    if not models_of(study):
        raise InputError("There is no model to report on yet. Train one first.")
    monitor, trained = monitor or Monitor(), Trained.in_use(study)
    found = Findings(study=study.name, title=trained.title, model=trained.model, reference=trained.reference)
    if RECEIVED in study:
        return _tested_here(_received(found, trained), trained)
    steps = (
        ("Describing the cohort", _described),
        ("Scoring the model", _own_test),
        ("Scoring the model", _hospital_tests),
        ("Gathering the results", _analyses),
    )
    for done, (stage, step) in enumerate(steps):
        monitor.report(Progress(done / len(steps), stage=stage))
        found = step(found, trained)
    return replace(found, absent=_absent(found, study))


def _received(found: Findings, trained: Trained) -> Findings:
    """What came with the model in its file."""
    study, base = trained.study, found.base
    came_recalibrated = isinstance(trained.base.model, Recalibrated)
    found = replace(found, cox=base if isinstance(base, Cox) and not base.pooling_skipped else None)
    found = replace(found, fused=base if isinstance(base, Fused) else None)
    if (dossier := received_dossier(study)) is None:
        return replace(found, unscored=("The model's file holds no record of any test.",))
    own, other = (
        Scored(tested.nearest(shared_horizon(study)), tested.method) if tested else None
        for tested in (dossier.held_out, dossier.external)
    )
    return replace(
        found,
        leaderboard=dossier.leaderboard,
        own=own,
        external=None if came_recalibrated else other,
        retested=other if came_recalibrated else None,
        recommender=dossier.recommender,
        drawn=dossier.drawn,
        published=dossier.published,
    )


def _tested_here(found: Findings, trained: Trained) -> Findings:
    """A test of a received model on this study's own patients takes the place of its file's other hospital."""
    here = _hospital_tests(replace(found, external=None, retested=None), trained)
    if here.mix is None:
        return replace(found, unscored=here.unscored)
    earlier = found.external or found.retested
    told = [f"The model's file also records a test at a further hospital. {earlier.panel.headline}"] if earlier else []
    as_received = isinstance(trained.base.model, Recalibrated)
    return replace(here, unscored=(*here.unscored, *told), external_as_received=as_received)


def _described(found: Findings, trained: Trained) -> Findings:
    study = trained.study
    cohort, check = study.load("cohort", Cohort), Filling(study).comparison.stored
    return replace(found, cohort=cohort, account=intake.account_of(study), fill_check=check)


def _own_test(found: Findings, trained: Trained) -> Findings:
    held_out = trained.base.held_out
    found = _with_test(found, "own", Scoring.held_out(trained.base), HELD_OUT.format(folds=len(held_out.probe)))
    return replace(found, held_out=held_out)


def _hospital_tests(found: Findings, trained: Trained) -> Findings:
    """A recalibrated model is reported with the test of the model that it was made from, which is the external one."""
    if (external := External.of(trained)) is None:
        return found
    if (mix := external.mix).seen:
        reason = "The other hospital's file holds the patients that the model was trained on, so it is no test."
        return replace(found, unscored=(*found.unscored, reason))
    found = _with_test(found, "external", external.unchanged(mix.notices), UNCHANGED)
    if trained.is_recalibrated:
        found = _with_test(found, "retested", external.retested(mix.notices), RETESTED)
    return replace(found, mix=mix, hospital=intake.account_of(trained.study, hospital.HOSPITAL))


def _with_test(found: Findings, name: str, scoring: Scoring, method: str) -> Findings:
    """At the shared horizon, or the nearest that these patients can be scored at."""
    try:
        horizon = scoring.at_or_near(shared_horizon(scoring.study))
        panel = scoring.panel(horizon).result()
    except InputError as error:
        where = "training cohort" if name == "own" else "other hospital's patients"
        return replace(found, unscored=(*found.unscored, f"The model could not be scored on the {where}. {error}"))
    cohort = scoring.cohort
    looked_at = {
        cohort.labels.get(by, by): groups.found
        for by in dict.fromkeys([*filter(None, [cohort.treatment]), *cohort.features.columns[:MOST_GROUPINGS]])
        if (groups := scoring.subgroups(by, horizon).stored)
    }
    notices = _without_values(panel.notices, {*cohort.features.columns, *cohort.modalities})
    tested: dict[str, Any] = {name: Scored(replace(panel, notices=notices), method, looked_at)}
    return replace(found, **tested)


def _without_values(notices: tuple[Notice, ...], names: set[str]) -> tuple[Notice, ...]:
    """The warnings that quote nothing but these names. A cell's text, or a further table's sample, may be a patient."""
    warnings = [notice for notice in notices if notice.warning]
    safe = [
        notice
        for notice in warnings
        if not notice.text.startswith('Table "') and names.issuperset(notice.text.split('"')[1::2])
    ]
    rest = f"The Validate page has {count(len(warnings) - len(safe), 'more warning')}, whose words may name patients."
    return (*safe, *[Notice(rest, warning=True)] * (len(safe) < len(warnings)))


def _analyses(found: Findings, trained: Trained) -> Findings:
    study = trained.study
    found = replace(found, explanation=cohort_explanation(study).stored, reduction=selecting.reduction_of(study))
    if "training" in study:
        training, cox = study.load("training", Training), cast(Cox, Trained(study, "cox").model)
        found = replace(found, leaderboard=training.leaderboard, proportionality=training.proportionality, cox=cox)
    fits = recommending.evidence_fit(study, shared_horizon(study)).stored, recommending.own_fit(study).stored
    if fitted := next((each for each in fits if each and each.recommender), None):
        unsaid = randomised(study) is None
        found = replace(found, recommender=fitted.recommender, drawn=fitted.drawn, allocation_unsaid=unsaid)
    if recommending.published(study) and (fitted := recommending.fit_in_use(study).stored):
        found = replace(found, published=fitted.recommender)
    if selected := selecting.selected_of(study):
        found = replace(found, selection=selected.selection, patterns=selected.patterns)
    if fusion := fusion_of(study):
        found = replace(found, fused=fusion.model, fusion=fusion.comparison)
    return found


def _absent(found: Findings, study: Study) -> dict[str, str]:
    untried = found.model.record.treatment and recommending.own_fit(study).part not in study
    features = ["the stable features"] * (not found.selection) + ["Shapley values"] * (not found.explanation)
    tests = ["a test at another hospital"] * (hospital.MATCHING not in study)
    tests += ["scores by subgroup"] * (not any(each.subgroups for each in found.tests))
    lacking = {
        "Train": "the comparison of models" * (not found.leaderboard),
        "Validate": " and ".join(tests),
        "Treatment": "the comparison of treatments" * bool(untried),
        "Causal features": " and ".join(features),
        "Fusion": "what the further tables add" * bool(uploads(study) and not found.fusion),
    }
    return {page: what for page, what in lacking.items() if what}
