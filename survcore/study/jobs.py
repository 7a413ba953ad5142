"""Background jobs. They belong to the process and not to a browser tab, so a refresh does not stop them."""

import atexit
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event, Lock, Thread

from survcore.errors import Cancelled, InputError
from survcore.nets.monitor import Progress


@dataclass
class Job:
    """Written by the worker and read by pages. `losses` holds each network's (training, held-out) loss by epoch."""

    fraction: float = 0.0
    step: str = "Starting"
    losses: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    error: str | None = None
    abandoned: bool = False  # stopped because its study or the process is going, and not by the user
    cancel: Event = field(default_factory=Event)
    finished: Event = field(default_factory=Event)

    @property
    def running(self) -> bool:
        return not self.finished.is_set()

    def follow(self, progress: Progress) -> None:
        """What a fit reports to."""
        self.fraction = max(self.fraction, min(progress.fraction, 1.0))
        if progress.training_loss is not None and progress.held_out_loss is not None:
            network = progress.stage or "Network"
            earlier = self.losses.get(network, []) if progress.epoch != 1 else []
            self.losses = self.losses | {network: [*earlier, (progress.training_loss, progress.held_out_loss)]}


_jobs: dict[tuple[str, str], Job] = {}
_lock = Lock()


def find_job(study: str, name: str) -> Job | None:
    """The latest job of this name, running or not."""
    return _jobs.get((study, name))


def start_job(study: str, name: str, work: Callable[[Job], object]) -> Job:
    """Run `work` on a thread, unless this job is running already."""
    with _lock:
        job = find_job(study, name)
        if job is None or not job.running:
            job = _jobs[study, name] = Job()
            Thread(target=_run, args=(job, work), name=f"survcore-{name}", daemon=True).start()
    return job


def stop_jobs(study: str | None = None, wait: float = 0.0) -> None:
    """Cancel and forget a study's jobs, or everyone's."""
    with _lock:
        stopped = [_jobs.pop(key) for key in list(_jobs) if study in (None, key[0])]
    for job in stopped:
        job.abandoned = True
        job.cancel.set()
    for job in stopped:
        job.finished.wait(wait)


def _run(job: Job, work: Callable[[Job], object]) -> None:
    try:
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
