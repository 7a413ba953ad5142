"""Harrell's C, with the infinitesimal-jackknife standard error that R's `concordance` gives."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from survcore.errors import InputError
from survcore.stats.arrays import Floats, Integers
from survcore.stats.kaplan_meier import Z95
from survcore.stats.pairs import count_below

_NO_PAIRS = "No two patients can be compared: C needs an event that came while someone else was still followed."


@dataclass(frozen=True)
class Score:
    estimate: float
    error: float

    @property
    def limits(self) -> tuple[float, float]:
        """The 95% interval of a proportion, made on the logit scale so that it stays between 0 and 1."""
        if not 0 < self.estimate < 1:
            return self.estimate, self.estimate
        odds = self.estimate / (1 - self.estimate)
        factor = math.exp(Z95 * self.error / (self.estimate * (1 - self.estimate)))
        return odds / (odds + factor), odds * factor / (1 + odds * factor)


def concordance(time: ArrayLike, event: ArrayLike, risk: ArrayLike) -> float:
    """Of the pairs in which one patient is known to have had the event first, the share where that one's risk is higher.

    Tied risks count a half. Events at one time are not compared; a patient censored at that time outlived them.
    A competing event (code 2 and up) counts as censoring, which gives the cause-specific C.
    """
    agreeing, pairs = _Pairs(*_checked(time, event, risk)).as_earlier()
    if not pairs.any():
        raise InputError(_NO_PAIRS)
    return float(agreeing.sum() / pairs.sum())


def concordance_within(time: Floats, event: Integers, risk: Floats, groups: Integers) -> tuple[float, Floats]:
    """C over the pairs within each group, and each patient's influence on it.

    The root of the summed squares of the influence is C's standard error; of a difference in influence, a paired one.
    """
    agreeing, pairs = np.zeros((2, len(time)))
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        found = _Pairs(time[rows], event[rows], risk[rows])
        rows = rows[found.order]
        agreeing[rows], pairs[rows] = found.as_later()
        agreeing_first, pairs_first = found.as_earlier()
        agreeing[rows[found.happened]] += agreeing_first
        pairs[rows[found.happened]] += pairs_first
    if not pairs.any():
        raise InputError(_NO_PAIRS)
    estimate = float(agreeing.sum() / pairs.sum())
    return estimate, (agreeing - estimate * pairs) / (pairs.sum() / 2)


class _Pairs:
    """Patients sorted latest first, with the censored ahead of the events at their time."""

    def __init__(self, time: Floats, event: Integers, risk: Floats) -> None:
        key = -2 * np.unique(time, return_inverse=True)[1] + (event == 1)
        self.order = np.argsort(key)
        self.key, self.happened = key[self.order], event[self.order] == 1
        self.rank = np.unique(risk, return_inverse=True)[1][self.order]

    def as_earlier(self) -> tuple[Floats, Integers]:
        """For each event: its agreeing pairs, and all its pairs, with the patients who outlived it."""
        outlived = np.searchsorted(self.key, self.key[self.happened])
        lower, equal = count_below(self.rank, outlived, self.rank[self.happened])
        return lower + equal / 2, outlived

    def as_later(self) -> tuple[Floats, Integers]:
        """For each patient: the same, with the events that they outlived."""
        event_keys = self.key[self.happened]
        earlier = len(event_keys) - np.searchsorted(event_keys, self.key, side="right")
        lower, equal = count_below(self.rank[self.happened][::-1], earlier, self.rank)
        return earlier - lower - equal / 2, earlier


def _checked(time: ArrayLike, event: ArrayLike, risk: ArrayLike) -> tuple[Floats, Integers, Floats]:
    try:
        times, codes, risks = (np.asarray(values, dtype=float) for values in (time, event, risk))
    except (TypeError, ValueError):
        raise InputError("Time, event and risk must be numbers.") from None
    if times.ndim != 1 or not times.shape == codes.shape == risks.shape:
        raise InputError("Time, event and risk must be flat lists of the same length.")
    for name, values in (("time", times), ("event", codes), ("risk", risks)):
        if np.isnan(values).any():
            raise InputError(f"The {name} is missing for some patients. Leave them out.")
    if (codes < 0).any() or (codes != np.floor(codes)).any():
        raise InputError("The event must be a code: 0 for censored, 1 for the event, 2 and up for competing events.")
    if codes.min(initial=2) == 1 and codes.max() == 2:
        raise InputError("The event holds only 1 and 2. Recode it as 0 for censored and 1 for the event.")
    return times, codes.astype(np.int64), risks
