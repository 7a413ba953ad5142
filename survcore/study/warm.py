"""Loading the slow libraries while the user reads the first page."""

import gc
import inspect
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from threading import Event

_ENGINE = (
    "survcore.study.cohort.intake",
    "survcore.study.patient.treating",
    "survcore.study.modelling.fusing",
    "survcore.study.modelling.selecting",
    "scipy.special",
)
_LATER = ("survcore.report.handout",)

_loader = ThreadPoolExecutor(1, "survcore-warm-up")  # one thread, which takes the libraries in turn


def warm_first_page() -> None:
    """While the browser loads. Streamlit's first run imports NumPy for the logo, and looks up every module's file."""
    _loader.submit(_load, "numpy")
    _loader.submit(inspect.stack)


@cache
def warm_up() -> Event:
    """Begin, once. Wait for the event before importing the engine: two threads can find a library half loaded."""
    loaded = Event()
    _loader.submit(_load, *_ENGINE)
    _loader.submit(gc.freeze)  # so that no later search stalls a page. No cohort has been read yet.
    _loader.submit(loaded.set)
    _loader.submit(_load, *_LATER)
    return loaded


@cache
def warm_explanations() -> None:
    """Load shap, once a model's page is sent."""
    _loader.submit(_load, "shap")


def _load(*names: str) -> None:
    """What a library makes as it loads is there to stay. Searching it for garbage would add a third to the time."""
    gc.disable()
    try:
        for name in names:
            import_module(name)
    finally:
        gc.enable()
