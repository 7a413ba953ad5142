"""Fusing a study's tables: compare the ways of doing it on held-out patients, fit on everyone, and save both."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, cast

from survcore.data.cohort import Cohort
from survcore.data.modalities.join import join_cohort
from survcore.fusion.comparison import compare_fusion
from survcore.fusion.fitting import fuse
from survcore.fusion.model import Fused
from survcore.fusion.results import Comparison
from survcore.study.cohort.tables import TABLES, files_of
from survcore.study.jobs import Job, find_job, start_resumable
from survcore.study.modelling.trained import JOINED, Trained, model_parts, name_in_use, titled
from survcore.study.preparing import start_preparing
from survcore.study.study import Study

FUSION = "fusion"  # the job, and the part that holds the comparison
FUSED = Fused.kind


@dataclass(frozen=True)
class Request:
    """`horizon` is that of the AUC: a year by default."""

    horizon: float | None = None
    members: int = 50
    folds: int | None = None  # the usual number for the cohort
    seed: int = 0
    device: str = "auto"


@dataclass(frozen=True, eq=False)
class Fusion:
    trained: Trained
    comparison: Comparison

    @property
    def model(self) -> Fused:
        return cast(Fused, self.trained.model)


def fusion_of(study: Study) -> Fusion | None:
    """The study's fused model and its comparison, if its present cohort and tables have been fused."""
    return Fusion(Trained(study, FUSED), study.load(FUSION, Comparison)) if FUSION in study else None


def start_fusing(study: Study, request: Request) -> Job:
    """The request is saved first, so that a fusion cut short by a restart can be taken up again."""
    study = study.save(basis=["cohort", TABLES], fusing=asdict(request))
    withdraw = partial(study.save, fusing=None)
    job = start_resumable(study.id, job_name(study), partial(run_fusion, study, request), withdraw)
    start_preparing(study)
    return job


def resume_fusing(study: Study) -> None:
    if study.choice("fusing") and find_job(study.id, job_name(study)) is None:
        start_fusing(study, Request(**study.choice("fusing")))


def job_name(study: Study) -> str:
    """A failure is shown only beside the tables that it came from."""
    return f"{FUSION} of {study.version(TABLES) if TABLES in study else ''}"


def run_fusion(study: Study, request: Request, job: Job) -> Study:
    """The fused model is put to use if a table clearly adds to the clinical data, or if there is no other model."""
    job.step, monitor = "Joining the tables", job.monitor
    cohort = (
        study.load(JOINED, Cohort) if JOINED in study else join_cohort(study.load("cohort", Cohort), files_of(study))
    )
    options: dict[str, Any] = asdict(request) | {"cancel": job.cancel}
    del options["folds"]

    job.step = "Testing each table, and each way of fusing them, on unseen patients"
    comparison = compare_fusion(cohort, folds=request.folds, progress=monitor.part(0.03, 0.87).report, **options)
    job.step = "Fitting on all patients"
    model = fuse(cohort, progress=monitor.part(0.87, 0.97).report, **options)
    job.step = "Saving"
    parts = model_parts(FUSED, model, cohort, comparison.held_out, comparison.fused.harrell_c) | {FUSION: comparison}
    monitor.check()
    if JOINED not in study:
        study = study.save({JOINED: cohort}, basis=["cohort", TABLES])
    adds, in_use = any(each.finding == "adds" for each in comparison.additions), name_in_use(study, FUSED)
    chosen = FUSED if adds or Trained(study, in_use).base.name == FUSED else in_use
    return study.save(parts, basis=[JOINED], model=chosen, titles=titled(study, {FUSED: model.title}), fusing=None)
