"""Working out, once there are models, what the pages will ask for first, so that none of them keeps the user waiting.

One result is made at a time, and only while the user has no other job. A page that lacks one works it out itself.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from survcore.data.cohort import Cohort
from survcore.errors import InputError
from survcore.study.cohort.describing import Description
from survcore.study.cohort.filling import Filling
from survcore.study.jobs import Job, Weight, running_jobs, start_job, stop_job
from survcore.study.kept import Kept
from survcore.study.modelling.scoring import Scoring, shared_horizon
from survcore.study.modelling.trained import Trained, models_of
from survcore.study.recommending import own_fit
from survcore.study.study import Study

PREPARING = "preparing"  # the job
FEWEST_VALUES = 50_000  # in a smaller cohort, each result takes about a second when it is asked for
LOOK_EVERY = 0.2  # seconds


def is_large(study: Study) -> bool:
    return bool(study.load("cohort", Cohort).features.size >= FEWEST_VALUES)


def start_preparing(study: Study) -> Job | None:
    """Call this just after starting the job that makes the models. It waits for that one to end."""
    return start_job(study.id, PREPARING, partial(_prepare, study), Weight.IDLE) if is_large(study) else None


def first_wanted(study: Study) -> Iterator[Kept[Any]]:
    """In the order in which users come to them."""
    description, filling = Description.confirmed(study), Filling(study)
    if treatment := description.cohort.treatment:
        yield own_fit(study)
    scoring = Scoring.held_out(Trained.in_use(study).base)
    with suppress(InputError):  # Validate says why this horizon cannot be scored
        yield scoring.panel(scoring.check(shared_horizon(study)))
    yield filling.gaps
    if (gaps := filling.gaps.stored) and gaps.fills.any():
        yield filling.review
    yield description.overview
    yield description.table_one(treatment)
    if treatment:
        yield description.groups(treatment)


def _prepare(study: Study, job: Job) -> None:
    tried = set[str]()  # one that fails is left for its page, which says why
    while True:
        while running_jobs(Weight.LIGHT) and not job.cancel.wait(LOOK_EVERY):
            job.step = "Getting the other pages ready, once your other work is done"
        job.monitor.check()
        if not models_of(study := study.reopened()):
            return
        lacking = (each for each in first_wanted(study) if each.part not in study and each.part not in tried)
        if (wanted := next(lacking, None)) is None:
            return
        if not _follow(wanted, job).abandoned:
            tried.add(wanted.part)


def _follow(wanted: Kept[Any], job: Job) -> Job:
    """It is abandoned for heavy work that the user starts, as memory may not hold both, and begun again afterwards."""
    making = wanted.start()
    job.step = f"Getting the other pages ready: {wanted.step[0].lower()}{wanted.step[1:]}"
    while not making.finished.wait(LOOK_EVERY):
        job.fraction = making.fraction
        if job.cancel.is_set() or running_jobs(Weight.HEAVY):
            stop_job(making)
    if making.cancel.is_set() and not making.abandoned:  # on the page that shows it
        job.cancel.set()
    return making
