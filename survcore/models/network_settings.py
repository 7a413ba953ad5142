"""The settings of a survival network, with their defaults in one place."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

from survcore.errors import InputError
from survcore.models.intervals import SPACINGS
from survcore.nets.layers import ACTIVATIONS
from survcore.nets.loop import Schedule
from survcore.words import listing

_WHOLE = {
    "members": (1, 500),
    "epochs": (1, 100_000),
    "patience": (1, 100_000),
    "drop_every": (1, 100_000),
    "batch": (2, 2**24),
    "intervals": (1, 200),
    "curves": (1, 200),
}
_OPTIONAL = ("batch", "curves", "clip")
_FRACTIONS = ("dropout", "momentum", "averaging")
_AMOUNTS = ("rate", "rate_decay", "rate_drop", "weight_decay", "l2", "clip", "tolerance", "search")
_CHOICES = {
    "activation": tuple(ACTIVATIONS),
    "optimiser": ("adam", "sgd"),
    "head": ("hazard", "probability"),
    "spacing": tuple(SPACINGS),
}
DISCRETE_ONLY = ("head", "intervals", "spacing", "curves")
MOST_LAYERS, MOST_UNITS = 8, 2048
# So many patients need less shrinking, and then small steps, averaged for longer, reach the same fit far sooner.
LARGE_COHORT = 75_000
WHEN_LARGE: dict[str, Any] = {"batch": 512, "weight_decay": 0.02, "averaging": 0.9, "patience": 3, "tolerance": 5e-4}


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Schedule):
    members: int = 10
    hidden: tuple[int, ...] = (32, 32)
    activation: str = "silu"
    skip: bool = True  # a linear path from the inputs to the output
    batch_norm: bool = False
    dropout: float = 0.0
    batch: int | None = None  # None grows with the cohort, from 32 to 2,048
    rate: float = 0.02
    weight_decay: float = 0.25
    averaging: float = 0.7
    search: float = 0.0  # seconds to spend looking for better settings than these

    head: str = "hazard"  # what the discrete-time network gives for each interval
    intervals: int = 24
    spacing: str = "events"
    curves: int | None = 3  # smooth curves over time that its outputs weight; None gives each interval an output

    def __post_init__(self) -> None:
        for name, (least, most) in _WHOLE.items():
            value = getattr(self, name)
            if value is not None or name not in _OPTIONAL:
                self._keep(name, int, _is_whole(value, least, most), f"a whole number from {least} to {most:,}")
        for name in (*_FRACTIONS, *_AMOUNTS):
            value, top = getattr(self, name), 1 if name in _FRACTIONS else math.inf
            if value is not None or name not in _OPTIONAL:
                allowed = "a number that is not negative" + (", and below 1" if top == 1 else "")
                self._keep(name, float, isinstance(value, Real) and 0 <= float(value) < top, allowed)
        for name in ("rate", "rate_drop", "clip"):
            self._keep(name, lambda value: value, getattr(self, name) != 0, "above 0")
        for name, choices in _CHOICES.items():
            self._keep(name, str, getattr(self, name) in choices, listing(choices, joiner="or"))
        for name in ("skip", "batch_norm"):
            self._keep(name, bool, getattr(self, name) in (True, False), "True or False")
        is_list = isinstance(self.hidden, tuple | list) and len(self.hidden) <= MOST_LAYERS
        self._keep(
            "hidden",
            lambda sizes: tuple(map(int, sizes)),
            is_list and all(_is_whole(size, 1, MOST_UNITS) for size in self.hidden),
            f"a list of at most {MOST_LAYERS} layer widths, each from 1 to {MOST_UNITS:,}",
        )

    def _keep(self, name: str, plain: Any, valid: bool, allowed: str) -> None:
        """Refuse a bad value, and hold a good one as a plain Python type that a model file can store."""
        if not valid:
            raise InputError(f"The setting `{name}` must be {allowed}, not {getattr(self, name)!r}.")
        object.__setattr__(self, name, plain(getattr(self, name)))

    def suited_to(self, patients: int) -> "NetworkSettings":
        """A large cohort's own defaults work only together, so changing any one of those settings keeps them all."""
        untouched = all(getattr(self, name) == getattr(NetworkSettings, name) for name in WHEN_LARGE)
        return replace(self, **WHEN_LARGE) if untouched and patients > LARGE_COHORT else self

    def batch_for(self, patients: int) -> int:
        return self.batch or min(max(patients // 32, min(patients // 5, 256), 32), 2048)


def _is_whole(value: object, least: int, most: int) -> bool:
    return isinstance(value, Integral) and least <= int(value) <= most
