"""The Kaplan-Meier estimate, with Greenwood's variance and log-log intervals."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from survcore.stats.arrays import Flags, Floats, Integers
from survcore.stats.entry import delays, waiting, window

Z95 = 1.959963984540054


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """One row for each distinct time, whether of an event or of censoring.

    With delayed entry, `delayed` has the late entries, rising, and the curve is for those free of the event at `start`.
    """

    times: Floats
    at_risk: Integers
    events: Integers
    survival: Floats
    low: Floats
    high: Floats
    delayed: Floats = field(default_factory=lambda: np.zeros(0))
    start: float = 0.0

    @classmethod
    def estimate(cls, time: Floats, happened: Flags, entry: Floats | None = None) -> "KaplanMeier":
        times, leaving = np.unique(time, return_counts=True)
        event_times, tied = np.unique(time[happened], return_counts=True)
        events = np.zeros_like(leaving)
        events[np.searchsorted(times, event_times)] = tied
        at_risk = leaving[::-1].cumsum()[::-1]
        if not len(delayed := delays(entry)):
            return cls.from_counts(times, at_risk, events)
        span = window(time, happened, entry)
        kept = (times > (span.start or -1)) & (times <= span.end)
        curve = cls.from_counts(times[kept], (at_risk - waiting(delayed, times))[kept], events[kept])
        return replace(curve, delayed=delayed[delayed < span.end], start=span.start)

    @classmethod
    def from_counts(cls, times: Floats, at_risk: Integers, events: Integers) -> "KaplanMeier":
        survival = np.cumprod(1 - events / at_risk, dtype=np.float64)
        with np.errstate(divide="ignore", invalid="ignore"):
            greenwood = np.cumsum(events / (at_risk * (at_risk - events)))
            power = np.exp(Z95 * np.sqrt(greenwood) / -np.log(survival))
        # The interval is undefined at both ends of the scale, where it closes on the estimate.
        power = np.where((survival > 0) & (survival < 1), power, 1.0)
        return cls(times, at_risk, events, survival, survival**power, survival ** (1 / power))

    @property
    def patients(self) -> int:
        return int(self.at_risk[0] + waiting(self.delayed, self.times[0])) if len(self.times) else 0

    @property
    def median(self) -> float | None:
        """When the curve reaches one half, or None if it never does. A plateau at one half gives its midpoint."""
        reached = np.flatnonzero(self.survival <= 0.5 + 1e-9)
        if not len(reached):
            return None
        below = np.flatnonzero(self.survival < 0.5 - 1e-9)
        return float(self.times[reached[0]] + self.times[below[0] if len(below) else -1]) / 2

    def at(self, times: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """Survival and its 95% limits at the given times; NaN before `start` and past the last follow-up."""
        times = np.asarray(times, dtype=float)
        step = np.searchsorted(self.times, times, side="right")
        followed = (times <= self.times[-1:].max(initial=-1)) | (self.survival[-1:] == 0).any()
        followed &= times >= (self.start if len(self.delayed) else -np.inf)
        survival, low, high = (
            np.where(followed, np.append(1.0, curve)[step], np.nan) for curve in (self.survival, self.low, self.high)
        )
        return survival, low, high

    def at_risk_at(self, times: ArrayLike) -> Integers:
        times = np.asarray(times, dtype=float)
        step = np.searchsorted(self.times, times)
        entering = waiting(self.delayed, times) - waiting(self.delayed, np.append(self.times, np.inf)[step])
        return np.append(self.at_risk, 0)[step] - entering

    def given(self, lived: float) -> "KaplanMeier":
        """The estimate among patients still followed, and free of the event, after `lived`."""
        if lived <= self.start:
            return self
        later = self.times > lived
        curve = self.from_counts(self.times[later], self.at_risk[later], self.events[later])
        return replace(curve, delayed=self.delayed[self.delayed >= lived], start=lived)
