"""The Aalen-Johansen estimate of cumulative incidence. With one cause it is one minus Kaplan-Meier, limits included."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from survcore.stats.arrays import Floats, Integers
from survcore.stats.kaplan_meier import Z95, KaplanMeier


@dataclass(frozen=True, eq=False)
class AalenJohansen:
    """One cause's incidence at each of `free.times`. `free` is freedom from any event, with the numbers at risk."""

    free: KaplanMeier
    events: Integers  # of this cause

    @classmethod
    def estimate(cls, time: Floats, event: Integers, cause: int = 1, entry: Floats | None = None) -> "AalenJohansen":
        free, own = KaplanMeier.estimate(time, event > 0, entry), np.sort(time[event == cause])
        return cls(free, np.searchsorted(own, free.times, side="right") - np.searchsorted(own, free.times))

    @property
    def times(self) -> Floats:
        return self.free.times

    @property
    def start(self) -> float:
        return self.free.start

    @property
    def patients(self) -> int:
        return self.free.patients

    def at_risk_at(self, times: ArrayLike) -> Integers:
        return self.free.at_risk_at(times)

    def given(self, lived: float) -> "AalenJohansen":
        """The estimate among patients still followed, and free of any event, after `lived`."""
        return self if lived <= self.start else AalenJohansen(self.free.given(lived), self.events[self.times > lived])

    @cached_property
    def incidence(self) -> Floats:
        return np.minimum(np.cumsum(np.append(1.0, self.free.survival)[:-1] * self.events / self.free.at_risk), 1)

    @cached_property
    def error(self) -> Floats:
        free, own, incidence = self.free, self.events, self.incidence
        at_risk, before = free.at_risk.astype(float), np.append(1.0, free.survival)[:-1]
        # The delta method, which equals R's infinitesimal jackknife: the sum over earlier times s of
        # (F(t) - F(s))^2 greenwood(s) - 2 (F(t) - F(s)) shared(s) + direct(s), expanded into running sums.
        greenwood = free.events / (at_risk * np.maximum(at_risk - free.events, 1))
        shared = before * own / at_risk**2
        direct = before * shared * (1 - own / at_risk)
        variance = (
            incidence**2 * greenwood.cumsum()
            - 2 * incidence * (incidence * greenwood + shared).cumsum()
            + (incidence * (incidence * greenwood + 2 * shared) + direct).cumsum()
        )
        return np.sqrt(np.maximum(variance, 0))

    def at(self, times: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """Incidence and its 95% limits, made on the log-log scale of its complement; NaN past the last follow-up."""
        step = np.searchsorted(self.free.times, np.asarray(times, dtype=float), side="right")
        incidence = np.where(np.isnan(self.free.at(times)[0]), np.nan, np.append(0.0, self.incidence)[step])
        spared = 1 - incidence
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            power = np.exp(Z95 * np.append(0.0, self.error)[step] / (spared * -np.log(spared)))
        power = np.where((spared > 1e-12) & (spared < 1), power, 1.0)
        return incidence, 1 - spared ** (1 / power), 1 - spared**power
