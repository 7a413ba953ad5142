"""A study's feature selection, and the model on its stable features."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from survcore.data.cohort import Cohort
from survcore.drivers.patterns import Patterns, patient_patterns, subgroup_patterns
from survcore.drivers.reduced import Reduction, train_on_stable
from survcore.drivers.select import select_features
from survcore.drivers.selection import Selection
from survcore.errors import InputError
from survcore.evaluate.concordance import harrell_c
from survcore.evaluate.cross_validation import Fold, refitted, round_at
from survcore.evaluate.predictions import Predictions, widening
from survcore.models.model import Model
from survcore.models.training import train
from survcore.stats.influence import Estimate
from survcore.study.jobs import Job, find_job, start_resumable
from survcore.study.kept import Kept
from survcore.study.modelling.trained import JOINED, model_parts, name_in_use, titled
from survcore.study.study import Study
from survcore.work.monitor import Monitor, Progress

SELECTION, WITH_TABLES, REDUCTION = "selection", "selection-with-tables", "reduction"  # parts
SOURCES = {SELECTION: "cohort", WITH_TABLES: JOINED, REDUCTION: "cohort"}  # the patients that each is made from
STABLE, TITLE = "stable", "Stable features"  # the model
FOLDS = 5


@dataclass(frozen=True, eq=False)
class Selected:
    selection: Selection
    patterns: Patterns


def selected_of(study: Study, part: str = SELECTION) -> Selected | None:
    """The selection for the study's present cohort, if it has been made."""
    return study.find(part, Selected)


def cohort_of(study: Study, part: str) -> Cohort:
    return study.load(SOURCES[part], Cohort)


def reduction_of(study: Study) -> Reduction | None:
    return study.find(REDUCTION, Reduction)


def job_name(study: Study, part: str) -> str:
    """A failure is shown only beside the cohort that it came from."""
    return f"{part} of {study.version(SOURCES[part])}"


def start(study: Study, part: str) -> Job:
    """Make one of the SOURCES' parts. The request is saved first, so that it can be taken up after a restart."""
    study = study.save(basis=["cohort"], selecting=job_name(study, part))
    work = partial(run_reduction, study) if part == REDUCTION else partial(run_selection, study, part=part)
    return start_resumable(study.id, job_name(study, part), work, withdraw=partial(study.save, selecting=None))


def resume(study: Study) -> None:
    for part in (part for part, source in SOURCES.items() if source in study):
        name = job_name(study, part)
        if study.choice("selecting") == name and part not in study and find_job(study.id, name) is None:
            start(study, part)


def run_selection(study: Study, job: Job, part: str = SELECTION) -> Study:
    job.step, cohort = "Finding the features that matter for each patient", cohort_of(study, part)
    monitor = job.monitor
    selection = select_features(cohort, progress=monitor.part(0.0, 0.9).report, cancel=job.cancel)
    selected = Selected(selection, patient_patterns(selection, cohort))
    monitor.check()
    return study.save({part: selected}, basis=[SOURCES[part]], selecting=None)


def by_subgroup(study: Study, part: str, by: str) -> Kept[Patterns]:
    make = partial(subgroup_patterns, study.load(part, Selected).selection, cohort_of(study, part), by)
    return Kept(study, "selected-by", Patterns, (part,), make, "Averaging over each subgroup", (by,))


def chances_of(selection: Selection, cohort: Cohort, patient: str) -> dict[str, float] | None:
    """One patient's selection probabilities by feature, or None if the cohort has no such ID or row number."""
    row = cohort.position(patient)
    return None if row is None else selection.probabilities(cohort.features.iloc[[row]]).iloc[0].to_dict()


def chances_table(selection: Selection, cohort: Cohort) -> pd.DataFrame:
    table = selection.probabilities(cohort).round(3)
    return table.rename_axis(cohort.identifier).reset_index(allow_duplicates=True)


def _reduce_fold(fold: Fold, share: Monitor) -> tuple[dict[str, Model], tuple[tuple[str, ...], bool]]:
    """With the columns that the smaller model reads, and whether any was stable."""
    patients, cancel = fold.training(), share.cancel
    own = select_features(patients, progress=share.part(0.0, 0.6).report, cancel=cancel)
    model = train_on_stable(patients, selection=own, progress=share.part(0.6, 0.8).report, cancel=cancel)
    models = {STABLE: model, "all": train(patients, progress=share.part(0.8, 1.0).report, cancel=cancel)}
    return models, (tuple(column.label for column in model.encoder.schema.columns), bool(own.stable))


def run_reduction(study: Study, job: Job) -> Study:
    """The new model joins the study's others, and the one in use stays in use."""
    cohort, selection = study.load("cohort", Cohort), study.load(SELECTION, Selected).selection
    if not selection.stable:
        raise InputError("No feature is stable, so there is nothing to train a smaller model on.")
    monitor = job.monitor

    def testing(progress: Progress) -> None:
        job.step = f"Selecting afresh and testing on unseen patients, {round_at(progress.fraction, FOLDS)}"
        monitor.part(0, FOLDS / (FOLDS + 0.5)).report(progress)

    def ranking(held_out: Predictions) -> Estimate:
        return harrell_c(cohort.time, cohort.event, held_out.risk, held_out.fold, cohort.entry)

    results, notes = refitted(cohort, _reduce_fold, folds=FOLDS, monitor=Monitor(testing, job.cancel))
    read, found = zip(*notes, strict=True)
    job.step = "Fitting on all patients"
    model, few, every = train_on_stable(cohort, selection=selection, cancel=job.cancel), results[STABLE], results["all"]
    own, whole = (ranking(each).widened(widening(each.probe)).proportion(cohort.events) for each in (few, every))
    difference = (ranking(few) - ranking(every)).widened(widening(few.probe - every.probe)).plain()
    reduction = Reduction(own, whole, difference, tuple(read), found.count(False))
    parts = model_parts(STABLE, model, cohort, few, own) | {REDUCTION: reduction}
    monitor.check()
    in_use, titles = name_in_use(study, STABLE), titled(study, {STABLE: TITLE})
    return study.save(parts, basis=["cohort", SELECTION], model=in_use, titles=titles, selecting=None)
