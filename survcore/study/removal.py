"""Deleting a study: its jobs, its folder, and what is held of it in memory."""

import gc
import sys
from functools import _lru_cache_wrapper
from threading import Thread

from survcore.study.cohort.intake import forget_files
from survcore.study.jobs import Job, stop_jobs
from survcore.study.study import delete_study


def remove_study(identity: str) -> None:
    delete_study(identity)
    stopping = stop_jobs(identity)
    _empty_caches()
    Thread(target=_once_ended, args=(stopping,), name="survcore-removal", daemon=True).start()


def _once_ended(jobs: list[Job]) -> None:
    """A job can fill a cache again before it sees that it is cancelled."""
    for job in jobs:
        job.finished.wait()
    _empty_caches()
    gc.collect()


def _empty_caches() -> None:
    """Every `lru_cache` of ours that has a limit: those hold users' data, and the others hold the program's own."""
    forget_files()
    ours = [module for name, module in sys.modules.copy().items() if name.startswith(("survcore.", "pages."))]
    for value in [value for module in ours for value in vars(module).copy().values()]:
        if isinstance(value, _lru_cache_wrapper) and value.cache_info().maxsize:
            value.cache_clear()
