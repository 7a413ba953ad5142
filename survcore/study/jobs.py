"""Background jobs. They belong to the process and not to a browser tab, so a refresh does not stop them."""

import atexit
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from enum import IntEnum
from threading import Condition, Event, Thread

from survcore.errors import Cancelled, InputError
from survcore.study.owner import SOLE_USER, acting_for, owner
from survcore.work.monitor import Monitor, Progress


class Weight(IntEnum):
    IDLE = 0  # it only starts other jobs and waits for them, so it takes no turn
    LIGHT = 1
    HEAVY = 2  # training and the like, which may need most of the memory


@dataclass
class Job:
    """Written by the worker and read by pages. `losses` holds each network's (training, held-out) loss by epoch."""

    weight: Weight = Weight.LIGHT
    queued: bool = False  # waiting for its turn
    fraction: float = 0.0
    step: str = "Starting"
    losses: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    error: str | None = None
    abandoned: bool = False  # stopped by Survcore, as when its study or the process is going, and not by the user
    cancel: Event = field(default_factory=Event)
    finished: Event = field(default_factory=Event)

    @property
    def running(self) -> bool:
        return not self.finished.is_set()

    @property
    def monitor(self) -> Monitor:
        """What a fit reports to, and is cancelled by."""
        return Monitor(self.follow, self.cancel)

    def follow(self, progress: Progress) -> None:
        self.fraction = max(self.fraction, min(progress.fraction, 1.0))
        if progress.training_loss is not None and progress.held_out_loss is not None:
            network = progress.stage or "Network"
            earlier = self.losses.get(network, []) if progress.epoch != 1 else []
            self.losses = self.losses | {network: [*earlier, (progress.training_loss, progress.held_out_loss)]}


ALWAYS_AT_ONCE = 2  # jobs of one signed-in user. Further ones start only while a core is free.

_jobs: dict[tuple[str, str, str], Job] = {}  # by owner, study and name
_working: Counter[str] = Counter()  # how many jobs of each owner have had their turn and not ended
_lock = Condition()


def find_job(study: str, name: str) -> Job | None:
    """The latest job of this name, running or not."""
    return _jobs.get((owner(), study, name))


def running_jobs(least: Weight) -> list[Job]:
    """The owner's, in any study."""
    with _lock:
        return [job for key, job in _jobs.items() if key[0] == owner() and job.running and job.weight >= least]


def start_job(study: str, name: str, work: Callable[[Job], object], weight: Weight = Weight.LIGHT) -> Job:
    """Run `work` on a thread, for the same owner, unless this job is running already."""
    with _lock:
        job = find_job(study, name)
        if job is None or not job.running:
            job = _jobs[owner(), study, name] = Job(weight)
            Thread(target=_run, args=(job, work, owner()), name=f"survcore-{name}", daemon=True).start()
    return job


def start_resumable(study: str, name: str, work: Callable[[Job], object], withdraw: Callable[[], object]) -> Job:
    """For work whose request is saved in the study. It is withdrawn if the work fails, but not if a restart ends it."""

    def attempt(job: Job) -> None:
        try:
            work(job)
        except Exception:
            if not job.abandoned:
                withdraw()
            raise

    return start_job(study, name, attempt, Weight.HEAVY)


def stop_job(job: Job) -> None:
    """Cancel it and forget it, so that a page which needs its result starts it afresh."""
    with _lock:
        for key in [key for key, each in _jobs.items() if each is job]:
            del _jobs[key]
    job.abandoned = True
    job.cancel.set()


def stop_jobs(study: str | None = None, wait: float = 0.0) -> list[Job]:
    """Cancel and forget a study's jobs, or everyone's."""
    with _lock:
        stopped = [job for key, job in _jobs.items() if study is None or key[:2] == (owner(), study)]
        for job in stopped:
            stop_job(job)
    for job in stopped:
        job.finished.wait(wait)
    return stopped


@contextmanager
def _turn(job: Job, user: str) -> Iterator[None]:
    """Nobody waits for another user's work, and nobody can fill the server. A cancelled job goes on, to end itself."""

    def may_start() -> bool:
        room = user == SOLE_USER or _working[user] < ALWAYS_AT_ONCE or _working.total() < (os.cpu_count() or 1)
        return room or job.cancel.is_set()

    with _lock:
        while not may_start():
            job.queued, job.step = True, "Waiting for your other work to finish"
            _lock.wait(0.2)
        job.queued, job.step = False, "Starting"
        _working[user] += 1
    try:
        yield
    finally:
        with _lock:
            _working[user] -= 1
            _lock.notify_all()


def _run(job: Job, work: Callable[[Job], object], user: str) -> None:
    try:
        with acting_for(user), nullcontext() if job.weight is Weight.IDLE else _turn(job, user):
            work(job)
    except Cancelled:
        job.error = "Cancelled. Nothing was changed."
    except InputError as error:
        job.error = str(error)
    except MemoryError:
        job.error = "This computer ran out of memory. Close other programs, or use fewer columns."
    except Exception:
        logging.getLogger("survcore").exception("A background job failed")
        job.error = "This stopped because of a fault in Survcore. Your study is unchanged."
    finally:
        job.finished.set()


# A thread that is still inside torch when the interpreter ends can abort the process.
atexit.register(stop_jobs, wait=10)
