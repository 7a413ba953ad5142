"""Loading the slow libraries while the user reads the first page."""

import inspect
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Event

from survcore.work.loading import load

_ENGINE = (
    "survcore.study.cohort.intake",
    "survcore.study.patient.treating",
    "survcore.study.modelling.fusing",
    "survcore.study.modelling.selecting",
    "scipy.special",
)

_loader = ThreadPoolExecutor(1, "survcore-warm-up")  # one thread, which takes the libraries in turn


def warm_first_page() -> None:
    """While the browser loads. Streamlit's first run imports NumPy for the logo, and looks up every module's file."""
    _loader.submit(load, "numpy")
    _loader.submit(inspect.stack)


@cache
def warm_up() -> Event:
    """Begin, once. Wait for the event before importing the engine: two threads can find a library half loaded."""
    loaded = Event()
    _loader.submit(load, *_ENGINE, freeze=True)
    _loader.submit(loaded.set)
    _loader.submit(load, "survcore.report.handout")
    return loaded


@cache
def warm_explanations() -> None:
    """Load shap, once a model's page is sent."""
    _loader.submit(load, "shap")
