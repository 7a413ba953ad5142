"""Weighting the patients whose outcome is known, so that they stand in for those who were censored."""

from dataclasses import dataclass

import numpy as np

from survcore.stats.arrays import Flags, Floats, Integers
from survcore.stats.influence import Estimate, mean


class Censoring:
    """The reverse Kaplan-Meier estimate of the chance of still being followed. At a tie, events come first.

    Every risk set behind a censoring weight is counted here and nowhere else. `truncation.weighting` allows for
    delayed entry.
    """

    entry: Floats | None = None
    start = 0.0

    def __init__(self, time: Floats, event: Integers) -> None:
        self.time, self.event = time, event
        self.times, self.step = np.unique(time, return_inverse=True)
        self.place = 2 * self.step + (event == 0)  # the order in which patients leave
        ended, self.lost = np.bincount(self.place, minlength=2 * len(self.times)).reshape(-1, 2).T
        self.beyond = len(time) - (ended + self.lost).cumsum()
        self.hazard = self.lost / np.maximum(self.beyond + self.lost, 1)
        self.followed = np.append(1.0, np.cumprod(1 - self.hazard))  # just before each time, and after the last
        self.event_weight = (event > 0) / self.followed[self.step]

    def cut(self, horizon: float) -> int:
        """Patients from this `place` on are known to be free of any event at the horizon.

        As in R, they are those followed beyond it. But where a study closes at the horizon, those censored on
        that very day count too, since few or none would be left otherwise.
        """
        after = int(np.searchsorted(self.times, horizon, side="right"))
        closes = after > 0 and self.times[after - 1] == horizon and self.lost[after - 1] > self.beyond[after - 1]
        return 2 * after - bool(closes)

    def free_weight(self, cut: int) -> float | Floats:
        """The weight of the patients from a `cut` on."""
        return float(1 / (self.followed[cut // 2] or 1))

    def average(self, outcome: "Outcome", values: Floats) -> Estimate:
        return mean(values)

    def at(self, horizon: float) -> "Outcome":
        cut = self.cut(horizon)
        free = self.place >= cut
        weight = np.where(free, self.free_weight(cut), self.event_weight)
        return Outcome(self, np.where(free, 0, self.event), weight, np.minimum(self.step, cut // 2))

    def influence(self, steps: Integers, parts: Floats) -> Floats:
        """Each patient's influence, through the weights alone, on the sum of `parts`, each over `followed[step]`."""
        resting = np.bincount(steps, parts, len(self.times) + 1)[:0:-1].cumsum()[::-1]
        each = resting / np.maximum(self.beyond, 1)
        drift = np.append(0.0, np.cumsum(each * self.hazard))
        return np.stack([-drift[:-1], each - drift[1:]], axis=1).ravel()[self.place]


@dataclass(frozen=True, eq=False)
class Outcome:
    """Where each patient stood at a horizon. The weights average 1, and are 0 for those censored before it."""

    censoring: Censoring
    event: Integers  # 0 unless it came by the horizon
    weight: Floats
    steps: Integers  # where in `followed` each weight comes from

    @property
    def happened(self) -> Flags:
        return self.event == 1

    def influence(self, parts: Floats) -> Floats:
        """Each patient's influence on a sum of parts, one a patient and in proportion to their weight, that is 0."""
        return parts + self.censoring.influence(self.steps, parts)

    def average(self, values: Floats) -> Estimate:
        """The mean of something known of every patient, such as their predicted risk."""
        return self.censoring.average(self, values)

    def mean(self, values: Floats | Flags) -> Estimate:
        """The mean that would have been seen without censoring."""
        share = self.weight / len(values)
        value = float(share @ values)
        return Estimate(value, self.influence(share * (values - value)))
