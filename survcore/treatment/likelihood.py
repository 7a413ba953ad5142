"""The likelihood of hazards that are constant within short intervals, which allows for ties and delayed entry."""

from dataclasses import dataclass, replace

import numpy as np

from survcore.data.cohort import Cohort
from survcore.models.intervals import by_events
from survcore.stats.arrays import Floats, Integers

MOST_INTERVALS = 20
EVENTS_IN_INTERVAL = 15
LONGEST = 1 / 8  # of the follow-up, for one interval
INSTANT = 1e-7  # of the follow-up: the width of the interval that holds events on day 0


@dataclass(frozen=True, eq=False)
class Exposure:
    """Each patient's design, arm, time at risk in each interval, and the interval and cause of their event."""

    x: Floats
    arm: Integers
    spent: Floats  # patients x intervals
    interval: Integers
    event: Integers

    @classmethod
    def of(cls, cohort: Cohort, x: Floats, arm: Integers, end: float) -> tuple["Exposure", Floats]:
        """Follow-up stops at `end`. Also gives the intervals' edges, which start where the first patient entered."""
        entry = np.zeros(len(cohort)) if cohort.entry is None else cohort.entry
        time, event = cohort.time.clip(INSTANT * end, end), cohort.event * (cohort.time <= end)
        start, distinct = float(entry.min()), np.unique(time)
        ends = by_events(time, event, int(np.clip(np.count_nonzero(event) // EVENTS_IN_INTERVAL, 3, MOST_INTERVALS)))
        edges = np.unique([start, *ends, *distinct[distinct == INSTANT * end], end])
        even = np.arange(start, end, LONGEST * (end - start))
        in_long = np.diff(edges)[np.searchsorted(edges[:-1], even, side="right") - 1] > LONGEST * (end - start)
        edges = np.union1d(edges, distinct[np.searchsorted(distinct, even[in_long])])
        # An event recorded at a visit or in a whole month came at some point since the last recorded time.
        before = np.maximum(np.append(start, distinct)[np.searchsorted(distinct, time)], entry)
        left = np.where(event > 0, (time + before) / 2, time)
        spent = (np.minimum(left[:, None], edges[1:]) - np.maximum(entry[:, None], edges[:-1])).clip(min=0)
        return cls(x, arm, spent, (np.searchsorted(edges, time) - 1).clip(min=0), event), edges

    def take(self, rows: Integers) -> "Exposure":
        return Exposure(self.x[rows], self.arm[rows], self.spent[rows], self.interval[rows], self.event[rows])

    def faded(self, fading: Floats) -> "Exposure":
        """A known factor on a hazard acts as one on the time at risk. fading: terms x intervals."""
        return replace(self, spent=self.spent * np.exp(self.x @ fading)) if fading.any() else self

    def log_likelihoods(self, effects: Floats, cause: int) -> Floats:
        """Each patient's, under effects of arms x (a log rate for each interval, then a weight for each term)."""
        rates, weights = np.split(effects, [self.spent.shape[1]], axis=1)
        score = (self.x @ weights.T)[np.arange(len(self.x)), self.arm]
        expected = np.exp(score) * (self.spent * np.exp(rates)[self.arm]).sum(1)
        return (self.event == cause) * (score + rates[self.arm, self.interval]) - expected


class Likelihood:
    """Of one cause, arm by arm. Every model of how the arms differ is a linear map onto these effects."""

    def __init__(self, exposure: Exposure, cause: int) -> None:
        self.cause, self.intervals = cause, exposure.spent.shape[1]
        self.arms = [exposure.take(np.flatnonzero(exposure.arm == each)) for each in range(exposure.arm.max() + 1)]
        cases = [(own, own.event == cause) for own in self.arms]
        self.observed = np.array(
            [np.append(np.bincount(own.interval[had], minlength=self.intervals), had @ own.x) for own, had in cases]
        )

    def __call__(self, effects: Floats) -> tuple[float, Floats, Floats]:
        """The log likelihood, and each arm's gradient and information."""
        expected, information, early = np.empty(effects.shape), [], slice(self.intervals)
        for each, own in enumerate(self.arms):
            risk = np.exp((own.x @ effects[each, self.intervals :]).clip(max=50))
            cells = own.spent * np.exp(effects[each, early].clip(max=200)) * risk[:, None]
            cross, weighted = cells.T @ own.x, own.x * np.sqrt(cells.sum(1))[:, None]
            expected[each] = np.append(cells.sum(0), cross.sum(0))
            information.append(np.block([[np.diag(expected[each, early]), cross], [cross.T, weighted.T @ weighted]]))
        value = float((self.observed * effects).sum() - expected[:, early].sum())
        return value, self.observed - expected, np.array(information)
