"""Running folds, search trials and modalities where `joblib.parallel_config` says: by default here, one at a time."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from threading import Event
from typing import Any, Generic, TypeVar

from survcore.errors import InputError
from survcore.work.monitor import Monitor, Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_staying = ContextVar("staying", default=False)
_named: list[Any] = []  # the client of the cluster that this process was started with, for all its threads


@dataclass(frozen=True)
class Workers:
    at_once: int = 1
    elsewhere: bool = False  # in other processes, which are sent a copy of each task
    client: Any = None  # a Dask cluster's

    @classmethod
    def chosen(cls) -> "Workers":
        """Only a choice counts. A Dask client that happens to exist is never used."""
        if _staying.get():
            return cls()
        if _named:
            return cls._of_cluster(_named[-1])
        if "joblib" not in sys.modules:  # so nothing was chosen, and it need not be loaded
            return cls()
        from joblib import effective_n_jobs
        from joblib.parallel import BACKENDS, get_active_backend

        backend, jobs = get_active_backend()
        if isinstance(backend, BACKENDS.get("dask", ())):
            return cls._of_cluster(backend.client, jobs)
        shares_memory = getattr(backend, "supports_sharedmem", False)
        if not (shares_memory or isinstance(backend, BACKENDS.get("loky", ()))):
            raise InputError('Patients are not sent to this joblib backend. Choose "threading", "loky" or "dask".')
        at_once = effective_n_jobs(jobs or 1)
        return cls(at_once, at_once > 1 and not shares_memory)

    @classmethod
    def _of_cluster(cls, client: Any, jobs: int | None = None) -> "Workers":
        from survcore.work import cluster

        # A worker that waited for other workers could take the place that they need.
        if cluster.is_worker():
            return cls()
        threads = cluster.checked_threads(client)
        return cls(min(jobs, threads) if jobs and jobs > 0 else threads, True, client)

    @property
    def in_turn(self) -> bool:
        """Whether tasks run one at a time on this thread, where they can report as they go."""
        return self.at_once == 1 and not self.elsewhere

    def each(
        self, task: Callable[[Item, Monitor], Result], items: Iterable[Item], count: int, monitor: Monitor
    ) -> Generator[Result, None, None]:
        """The task's results for `count` items, in order. An item is made only when its turn is near.

        Whatever the task refers to travels with it, so it must not refer to IDs, a study or a job.
        """
        if self.in_turn:
            for place, item in enumerate(items):
                share = monitor.part(place / count, (place + 1) / count)
                share.report(Progress(0.0))
                with staying_here():
                    result = task(item, share)
                yield result
            return
        from joblib import Parallel, delayed

        stop, options = _Stop(monitor.cancel), {}
        run: Callable[[Item], Outcome[Result]]
        run = partial(attempt, task, Monitor(cancel=None if self.elsewhere else stop))
        if self.client:
            from survcore.work import cluster

            run, options = cluster.sender(self.client, task, Monitor(cancel=stop)), {"backend": "threading"}
        # Without `max_nbytes=None`, joblib writes large arrays, and so patients, to temporary files.
        outcomes = Parallel(
            self.at_once, return_as="generator", pre_dispatch="n_jobs", batch_size=1, max_nbytes=None, **options
        )(map(delayed(run), takewhile(lambda _: not stop.is_set(), items)))
        try:
            monitor.report(Progress(0.0))
            for done, outcome in enumerate(outcomes, 1):
                monitor.check()
                yield outcome.result()
                monitor.report(Progress(done / count))
            monitor.check()
        finally:
            stop.set()
            deque(outcomes, maxlen=0)


@dataclass(frozen=True, repr=False)
class Outcome(Generic[Result]):
    """An error comes back as a value, so that no worker logs it, and the first in order is the one raised."""

    value: Result | Exception

    def result(self) -> Result:
        if isinstance(self.value, Exception):
            raise self.value
        return self.value


def attempt(task: Callable[[Item, Monitor], Result], monitor: Monitor, item: Item) -> Outcome[Result]:
    try:
        with staying_here():
            return Outcome(task(item, monitor))
    except InputError as error:  # its subclasses cannot all be pickled
        return Outcome(InputError(str(error)))
    except Exception as error:
        return Outcome(error)


@contextmanager
def staying_here() -> Iterator[None]:
    """Within this, work is not shared out."""
    token = _staying.set(True)
    try:
        yield
    finally:
        _staying.reset(token)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Within this, every thread uses the Dask cluster at the address, if there is one."""
    if address is None:
        yield
        return
    try:
        from survcore.work import cluster
    except ImportError:
        raise InputError('A cluster needs Dask. Install it with: pip install "survcore[dask]"') from None
    with cluster.connect(address) as client:
        cluster.checked_threads(client)
        _named.append(client)
        try:
            yield
        finally:
            _named.pop()


def has_cluster() -> bool:
    """Whether this process was started with one."""
    return bool(_named)


class _Stop(Event):
    """Set when the user cancels, and also when the other tasks' results are no longer wanted."""

    def __init__(self, cancel: Event | None) -> None:
        super().__init__()
        self.cancel = cancel or Event()

    def is_set(self) -> bool:
        return super().is_set() or self.cancel.is_set()
