"""Censoring weights where some patients entered late, so that those seen also stand in for those who never entered."""

import numpy as np

from survcore.stats.arrays import Floats, Integers
from survcore.stats.censoring import Censoring, Outcome
from survcore.stats.entry import first_steps, window
from survcore.stats.influence import Estimate


def weighting(time: Floats, event: Integers, entry: Floats | None = None, start: float = 0.0) -> Censoring:
    """The weights for any cohort. They describe the patients free of any event at the result's `start`."""
    if entry is None and not start:
        return Censoring(time, event)
    return Truncation(time, event, np.zeros(len(time)) if entry is None else entry, start)


class Truncation(Censoring):
    """The chance of being under observation at a time is in proportion to the number at risk over Kaplan-Meier.

    With no delays that is the reverse Kaplan-Meier estimate. Entry, like censoring, is taken to be unrelated to risk.
    """

    def __init__(self, time: Floats, event: Integers, entry: Floats, start: float) -> None:
        super().__init__(time, event)
        self.entry, self.start, steps = entry, max(start, window(time, event > 0, entry).start), len(self.times)
        self.first = np.minimum(first_steps(np.maximum(entry, self.start), self.times), self.step + 1)
        self.ended = (event > 0) & (self.first <= self.step)
        entering, leaving = (np.bincount(each, minlength=steps + 1) for each in (self.first, self.step + 1))
        self.at_risk = np.maximum((entering - leaving).cumsum(), 1)
        self.events = np.bincount(self.step[self.ended], minlength=steps + 1)
        before = np.append(1.0, np.cumprod(1 - self.events / self.at_risk)[:-1])
        self.share = len(time) * before / self.at_risk  # the weight of one at risk at each time
        self.event_weight = self.ended * self.share[self.step]

    def free_weight(self, cut: int) -> Floats:
        return ((self.first <= cut // 2) & (self.first <= self.step)) * self.share[cut // 2]

    def at(self, horizon: float) -> Outcome:
        outcome = super().at(horizon)
        return Outcome(self, outcome.event * self.ended, outcome.weight, outcome.steps)

    def average(self, outcome: Outcome, values: Floats) -> Estimate:
        """The patients seen are those who lived to enter, so their plain mean would be too hopeful."""
        return outcome.mean(values)

    def influence(self, steps: Integers, parts: Floats) -> Floats:
        here = np.bincount(steps, parts, len(self.at_risk))
        later = (here[::-1].cumsum()[::-1] - here) / np.maximum(self.at_risk - self.events, 1)
        drift = np.append(0.0, np.cumsum((later * self.events - here) / self.at_risk))
        return drift[self.step + 1] - drift[self.first] - self.ended * later[self.step] + here.sum() / len(self.time)
