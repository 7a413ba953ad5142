"""Loading the slow libraries while the user reads the first page."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from threading import Event
from time import sleep

_ENGINE = (
    "survcore.study.intake",
    "survcore.study.treating",
    "survcore.study.fusing",
    "survcore.study.selecting",
    "scipy.special",
)
_LATER = ("survcore.report.handout",)

_loader = ThreadPoolExecutor(1, "survcore-warm-up")  # one thread, which takes the libraries in turn


@cache
def warm_up() -> Event:
    """Begin, once. Wait for the event before importing the engine: two threads can find a library half loaded."""
    loaded = Event()
    for name in _ENGINE:
        _loader.submit(import_module, name)
    _loader.submit(loaded.set)
    for name in _LATER:
        _loader.submit(import_module, name)
    return loaded


@cache
def warm_explanations() -> None:
    """Load shap, once a model's page is sent. Meanwhile the server is slow, so it first serves the chart's code."""
    _loader.submit(sleep, 1.0)
    _loader.submit(import_module, "shap")
