"""Importing large libraries quickly."""

import gc
from importlib import import_module
from types import ModuleType


def load(*names: str, freeze: bool = False) -> ModuleType:
    """The last of these modules. Searching for garbage as they load would add a third to the time.

    `freeze` keeps all that exists out of later searches, which stall a page and slow the exit. It is for before any
    cohort is read, since what it covers may never be freed.
    """
    gc.disable()
    try:
        modules = [import_module(name) for name in names]
        if freeze:
            gc.freeze()
        return modules[-1]
    finally:
        gc.enable()
