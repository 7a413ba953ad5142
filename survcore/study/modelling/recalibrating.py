"""Recalibrating one of a study's models to the other hospital, as a further model beside it."""

from dataclasses import replace

from survcore.consult.reference import Reference
from survcore.data.cohort import Cohort, Notice
from survcore.errors import InputError
from survcore.evaluate.cross_validation import out_of_fold
from survcore.evaluate.panel import panel
from survcore.evaluate.recalibration import recalibrate
from survcore.study.jobs import Job, start_job
from survcore.study.modelling.hospital import HOSPITAL, Matched
from survcore.study.modelling.scoring import Scoring
from survcore.study.modelling.trained import RECALIBRATED, HospitalReference, Trained, name_in_use
from survcore.study.study import Study
from survcore.work.workers import staying_here


def job_name(base: Trained, matched: str) -> str:
    """A failure is shown only beside the model and the patients that it came from."""
    return f"recalibration of {base.study.version(f'model.{base.name}')} on {matched}"


def start_recalibration(base: Trained, matched: str, horizon: float) -> Job:
    return start_job(base.study.id, job_name(base, matched), lambda job: run_recalibration(base, matched, horizon, job))


def run_recalibration(base: Trained, matched: str, horizon: float, job: Job) -> Study:
    """`matched` is the part that holds the hospital's patients. The new model goes when they, or its base, do."""
    study, name = base.study, RECALIBRATED + base.name
    patients = study.load(matched, Matched)
    if patients.mix.seen:
        raise InputError("The model was trained on these very patients. Recalibrate it on others.")
    job.step = "Recalibrating"
    cohort, monitor = patients.cohort, job.monitor.part(0.15, 0.85)
    model = recalibrate(base.model, cohort, horizon)

    job.step = "Testing the recalibration on unseen patients"
    tilted = bool(model.shifts[1])
    with staying_here():  # too quick to be worth sending another hospital's patients anywhere
        folds = out_of_fold(
            cohort,
            lambda part: recalibrate(base.model, part, horizon, slope=tilted),
            horizons=[horizon],
            monitor=monitor,
        )
    held_out = folds[model.kind]
    reached = held_out.times <= model.record.follow_up
    held_out = replace(held_out, times=held_out.times[reached], incidence=held_out.incidence[:, reached])

    job.step = "Saving"
    reference = Reference.of(model, cohort, held_out.percentile, panel(cohort, held_out, horizon).results["harrell_c"])
    end = min(reference.end, base.reference.end)
    # A column that the hospital lacks has no typical value there.
    empty = set(cohort.features.columns[cohort.features.isna().all()])
    lacking = {own: value for own, value in base.reference.typical.items() if own in empty}
    reference = replace(
        HospitalReference(**vars(reference), file_name=study.choice(HOSPITAL.key("file_name"))),
        typical=reference.typical | lacking,
        end=end,
        horizon=min(horizon, end),
        milestones=tuple(time for time in reference.milestones if time <= end),
    )
    monitor.check()
    parts = {f"model.{name}": model, f"reference.{name}": reference, f"retested.{name}": held_out}
    # The choice may still name an earlier recalibration that has gone, and must not come to mean this one unasked.
    in_use = name_in_use(study, base.name)
    return study.save(parts, basis=[matched, f"model.{base.name}"], model=in_use)


def retested(trained: Trained, cohort: Cohort, notices: tuple[Notice, ...]) -> Scoring:
    """A recalibrated model's test at its hospital: each patient is predicted after recalibrating on the others."""
    return Scoring(trained.study, f"retested.{trained.name}", cohort, notices)
