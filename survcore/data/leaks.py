"""Columns that give away the outcome, told by their names and by their values.

The tests on values look for what no baseline measurement can do, and not for strength: a strong predictor must stay.
"""

import re

import numpy as np
import pandas as pd

from survcore.data import vocabulary
from survcore.data.vocabulary import says, words
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.words import DAYS_IN

FEWEST = 5
_UNIT_RATIOS = [DAYS_IN[unit] ** power for unit in ("weeks", "months", "years") for power in (1, -1)] + [12, 1 / 12]
_DEATH_LEVEL = re.compile(r"(?:\d+ )?(?:dead|died|deceased|expired|death)\b.*|.*死亡")

LATER = "is recorded after follow-up begins, to judge by its name"


def by_name(name: str, values: Floats | pd.Categorical) -> str | None:
    """Why a column's name, or its levels, mark it as an outcome."""
    afterwards, endpoint = says(vocabulary.AFTERWARDS, name), says(vocabulary.ENDPOINT, name)
    levels = values.categories[:30] if isinstance(values, pd.Categorical) else []
    deaths = any(_DEATH_LEVEL.fullmatch(words(level)) for level in levels)
    if not (afterwards or endpoint or deaths) or says(vocabulary.BEFOREHAND, name):
        return None
    if deaths:
        return "records deaths"
    # EFS and TTP are genes as well as endpoints, and 5-FU is a drug.
    gene = " " not in words(name) and isinstance(values, np.ndarray) and (values % 1 > 0).any()
    return LATER if afterwards or not (gene or re.search(r"5 ?fu", words(name))) else None


class Outcome:
    """The outcome of the patients being examined, and the evidence that a finding needs among so many columns."""

    def __init__(self, time: Floats, event: Integers, columns: int) -> None:
        self.time = time
        self.statuses = [event > 0, event == 1] if (event > 1).any() else [event > 0]
        self.needed = np.log(1000 * max(columns, 1))
        self.by_time = np.argsort(time, kind="stable")
        self.targets = standardise(np.array([time, *self.statuses], dtype=float))

    def by_gaps(self, filled: Flags) -> str | None:
        """Whether having a value at all depends on the outcome."""
        if filled.all():
            return None
        for happened in self.statuses:
            if self._only(filled, happened):
                return "is recorded only for patients who had the event"
            # A test brought in lately is also found only among the censored, but in few of them.
            if self._only(filled, ~happened) and 2 * filled.sum() > (~happened).sum():
                return "is recorded only for patients who did not have the event"
            if self._only(~filled, happened) and 2 * (~filled).sum() > happened.sum():
                return "is missing only for patients who had the event"
        early = self.by_time[: np.argmax(filled[self.by_time])]
        telling = -len(early) * np.log1p(-filled.mean()) > 2 * self.needed and 2 * len(early) > (~filled).sum()
        if telling and self.statuses[0][early].mean() > 0.5:
            return "is recorded only for patients who were followed long enough"
        return None

    def _only(self, group: Flags, status: Flags) -> bool:
        """Whether the group is all but confined to this status, beyond chance."""
        size, rate = np.count_nonzero(group), np.count_nonzero(status) / len(status)
        if size < FEWEST or not 0 < rate < 1:
            return False
        outside = np.count_nonzero(group & ~status) / size
        if outside > 0.06 * (1 - rate):
            return False
        # Chernoff's bound on the binomial tail.
        surprise = (1 - outside) * np.log(max(1 - outside, 1e-12) / rate) + outside * np.log(
            max(outside, 1e-12) / (1 - rate)
        )
        return bool(size * surprise > self.needed)

    def by_follow_up_level(self, labels: pd.Categorical) -> str | None:
        """A level such as `under 2 months of follow-up`, in a grade that could only be given later."""
        for code, level in enumerate(labels.categories[:30]):
            if "follow up" in words(level) and self._only(labels.codes == code, self.statuses[0]):
                return "has a level that tells how follow-up ended"
        return None

    def by_levels(self, codes: Integers) -> str | None:
        """Whether the level, with a gap as one more, all but states the status."""
        places = codes.astype(np.int64) + 1
        sizes = np.bincount(places)
        for happened in self.statuses:
            events = np.bincount(places, happened)
            rarer = min(happened.sum(), (~happened).sum())
            enough = rarer >= FEWEST and np.count_nonzero(sizes) <= len(codes) / 5
            if enough and np.minimum(events, sizes - events).sum() <= 0.05 * rarer and self._telling(happened):
                return "all but states who had the event"
        return None

    def by_bands(self, codes: Integers) -> str | None:
        """Whether each level is a band of follow-up, such as whole years, or short and long survivors."""
        order = self.by_time[codes[self.by_time] >= 0]
        starts = np.flatnonzero(np.diff(codes[order])) + 1
        if len(order) < 6 * FEWEST or not len(starts) or len(starts) >= len(np.unique(codes[order])):
            return None
        # A marker may separate the first deaths from the rest, but cannot also tell who will be censored early.
        early = self.statuses[0][order[: starts[-1]]]
        banded = min(early.sum(), (~early).sum(), len(order) - starts[-1]) >= FEWEST
        return "is the follow-up time in another form" if banded else None

    def _telling(self, happened: Flags) -> bool:
        """Whether a perfect match with this status would be beyond chance."""
        rate = happened.mean()
        return bool(-len(happened) * (rate * np.log(rate) + (1 - rate) * np.log1p(-rate)) > self.needed + 3)

    def suspects(self, block: Floats) -> Flags:
        """Which of these columns (columns x patients) are close enough to the outcome for `by_numbers` to look at."""
        close = (np.abs(standardise(block) @ self.targets.T) > 0.3 * len(self.time)).any(axis=1)
        return close | (((block == self.time) & (self.time > 0)).sum(axis=1) >= max(2 * FEWEST, 0.04 * len(self.time)))

    def by_numbers(self, numbers: Floats) -> str | None:
        known = ~np.isnan(numbers)
        numbers, time = numbers[known], self.time[known]
        if len(numbers) < 2 * FEWEST:
            return None
        if any(ends_together(numbers * ratio, time, 0.005 * (ratio != 1)) for ratio in (1, *_UNIT_RATIOS)):
            return "equals the follow-up time for many patients"
        for group in (np.ones(len(time), dtype=bool), self.statuses[0][known]):
            if group.sum() >= 3 * FEWEST:
                pair = pd.DataFrame({"column": numbers[group], "time": time[group]})
                if pair["time"].nunique() > 2 and abs(pair.corr("spearman").iloc[0, 1]) > 0.995:
                    return "is the follow-up time in another form"
        distinct, places = np.unique(numbers, return_inverse=True)
        codes = np.full(len(known), -1)
        if len(distinct) > 20:
            # A measurement gives the status away if one cut does.
            happened = self.statuses[-1][known]
            drift = np.cumsum(np.bincount(places, np.where(happened, 1, -1)))
            cuts = ((places > np.argmin(drift)), (places > np.argmax(drift)))
            places = cuts[int(np.argmax([abs(np.mean(above == happened) - 0.5) for above in cuts]))].astype(np.int64)
        codes[known] = places
        return self.by_levels(codes) or self.by_bands(codes)

    @np.errstate(all="ignore")
    def later_of_pairs(self, block: Floats) -> Integers:
        """Columns that are another column plus the follow-up time, as age at last contact is."""
        centred, time = _centred(block), self.time - self.time.mean()
        products = centred @ centred.T
        squares, with_time = np.diag(products), centred @ time
        spread = squares[:, None] + squares - 2 * products
        correlation = (with_time[:, None] - with_time) / np.sqrt(spread * (time @ time))
        real = spread > 1e-9 * squares
        # Whole years blur the sum. Under a common closing date, the year of entry tells the time without any help.
        unexplained = 1 - with_time**2 / (squares * (time @ time))
        better = 4 * (1 - correlation**2) < np.fmin(unexplained[:, None], unexplained)
        found = (correlation > 0.9) & better & real
        return np.flatnonzero(found.any(axis=1) & (len(time) >= 4 * FEWEST))

    def within_follow_up(self, block: Floats) -> Flags:
        """Which columns never pass the follow-up time though chance would have them do so, as a day of relapse."""
        passing = (block > self.time).sum(axis=1)
        found = np.zeros(len(block), dtype=bool)
        ordered = self.time[self.by_time]
        could_pass = np.searchsorted(ordered, np.fmax.reduce(block, axis=1)) > self.needed
        for place in np.flatnonzero(could_pass & (passing <= 0.01 * len(ordered))):
            known = ~np.isnan(block[place])
            numbers = block[place][known]
            by_chance = np.searchsorted(ordered, numbers).sum() / len(ordered)
            telling = by_chance > 1.5 * self.needed and passing[place] <= 0.03 * by_chance
            found[place] = telling and len(np.unique(numbers)) > 2 * FEWEST
        return found

    def tells_earlier(self, other_time: Floats, flags: Flags) -> bool:
        """Whether the flags mark the patients whose other endpoint came before the end of follow-up."""
        earlier = other_time < self.time
        if min(earlier.sum(), (~earlier).sum()) < 3 * FEWEST:
            return False
        flags = flags if flags[earlier].mean() > 0.5 else ~flags
        return bool(flags[earlier].mean() >= 0.9 and flags[~earlier].mean() <= 0.1)


def ends_together(numbers: Floats, time: Floats, tolerance: float) -> bool:
    """Another endpoint equals the follow-up whenever the same thing ended both, and otherwise lies to one side."""
    margin = tolerance * time

    def share_equal(values: Floats) -> float:
        return float(np.mean((np.abs(values - time) <= margin) & (time > 0)))

    if (equal := share_equal(numbers)) < max(0.05, 2 * FEWEST / len(time)):
        return False
    one_sided = min(np.mean(numbers > time + margin), np.mean(numbers < time - margin)) <= 0.03
    return bool(one_sided and equal > min(4 * share_equal(np.random.default_rng(0).permutation(numbers)), 0.9))


def _centred(block: Floats) -> Floats:
    """Rows with mean 0; gaps become 0."""
    gaps = np.isnan(block)
    values = np.where(gaps, 0, block)
    values -= values.sum(axis=1, keepdims=True) / np.maximum(block.shape[1] - gaps.sum(axis=1, keepdims=True), 1)
    values[gaps] = 0
    return values


def standardise(block: Floats) -> Floats:
    """Rows with mean 0 and variance 1; gaps and constant rows become 0."""
    values = _centred(block / np.fmax.reduce(np.abs(block), axis=1, keepdims=True, initial=1e-300))
    values /= np.maximum(np.sqrt(np.einsum("ij,ij->i", values, values) / block.shape[1]), 1e-300)[:, None]
    return values
