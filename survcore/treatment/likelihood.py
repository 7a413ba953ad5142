"""The likelihood of hazards that are constant within short intervals, which allows for ties and delayed entry."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from survcore.data.cohort import Cohort
from survcore.models.intervals import by_events
from survcore.stats.arrays import Floats, Integers
from survcore.treatment.penalised import Point, weighted_squares

MOST_INTERVALS = 20
EVENTS_IN_INTERVAL = 15
LONGEST = 1 / 8  # of the follow-up, for one interval
INSTANT = 1e-7  # of the follow-up: the width of the interval that holds events on day 0


@dataclass(frozen=True, eq=False)
class Exposure:
    """Each patient's design, arm, time at risk in each interval, and the interval and cause of their event.

    Patients are in the order of their arms, as in a `Sample`.
    """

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

    def take(self, rows: Integers | slice) -> "Exposure":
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
        ends = np.bincount(exposure.arm).cumsum().tolist()
        self.arms = [exposure.take(slice(start, end)) for start, end in pairwise([0, *ends])]
        cases = [(own, own.event == cause) for own in self.arms]
        self.observed = np.array(
            [np.append(np.bincount(own.interval[had], minlength=self.intervals), had @ own.x) for own, had in cases]
        )

        self._latest: tuple[Floats, Point] | None = None

    def __call__(self, effects: Floats) -> Point:
        """With each arm's gradient and information. A fit ends where the next step starts, so the latest is kept."""
        if self._latest is None or not np.array_equal(effects, self._latest[0]):
            rates, weights = np.exp(effects[:, : self.intervals].clip(max=200)), effects[:, self.intervals :]
            risks = [np.exp((own.x @ each).clip(max=50)) for own, each in zip(self.arms, weights, strict=True)]
            arms = list(zip(self.arms, rates, risks, strict=True))
            expected = np.array([_expected(*each) for each in arms])
            value = float((self.observed * effects).sum() - expected[:, : self.intervals].sum())
            point = Point(value, self.observed - expected, lambda: np.array([_information(*each) for each in arms]))
            self._latest = effects, point
        return self._latest[1]


def _expected(own: Exposure, rates: Floats, risk: Floats) -> Floats:
    """One arm's expected events in each interval, and then its terms summed over them."""
    return np.append(risk @ own.spent * rates, (own.spent @ rates * risk) @ own.x)


def _information(own: Exposure, rates: Floats, risk: Floats) -> Floats:
    cells = own.spent * rates
    cells *= risk[:, None]
    cross = cells.T @ own.x
    return np.block([[np.diag(cells.sum(0)), cross], [cross.T, weighted_squares(own.x, cells.sum(1))]])
