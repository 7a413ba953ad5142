"""Loading the slow libraries while the user reads the first page."""

from functools import cache
from importlib import import_module
from threading import Event, Thread

_ENGINE = ("survcore.study.intake", "survcore.study.treating", "scipy.special")
_LATER = ("survcore.report.handout",)


@cache
def warm_up() -> Event:
    """Begin, once. Wait for the event before importing the engine: two threads can find a library half loaded."""
    loaded = Event()

    def load() -> None:
        try:
            for name in _ENGINE:
                import_module(name)
        finally:
            loaded.set()
        for name in _LATER:
            import_module(name)

    Thread(target=load, name="survcore-warm-up").start()
    return loaded
