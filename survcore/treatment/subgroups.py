"""Finding subgroups, of one or two conditions, that (almost) never had an arm. A smooth model blurs their edges."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from survcore.impute.scaling import Scaling
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.stats.rounding import between
from survcore.words import number
from survcore.work.monitor import Monitor

MOST_SINGLE, MOST_DOUBLE = 40, 6  # subgroups for each arm
MOST_ROWS, MOST_CUTS = 10_000, 400  # in the coarse search over pairs of conditions
BLOCK = 2**17  # values searched at once, which stay in the cache
TRIAL_DOUBT = 5.0  # added to the log likelihood ratio asked of a subgroup in a trial, where chance is the usual cause


@dataclass(frozen=True)
class Condition:
    term: int
    above: bool
    cut: float  # standardised, and about midway between two values

    def holds(self, terms: Floats) -> Flags:
        """An unknown value meets no condition."""
        return terms[..., self.term] > self.cut if self.above else terms[..., self.term] < self.cut

    def text(self, scaling: Scaling) -> str:
        schema = scaling.schema
        column = schema.columns[place := schema.owner[self.term]]
        if column.levels:
            level, named = int(self.term - schema.starts[place]), self.above or len(column.levels) == 2
            level = level if self.above or not named else 1 - level
            return f"{column.label} {'' if named else 'other than '}{column.levels[level]}"
        cut = float(self.cut * scaling.scale[self.term] + scaling.centre[self.term])
        if not column.whole:
            return f"{column.label} {'above' if self.above else 'below'} {number(cut, 3)}"
        edge = float(np.ceil(cut) if self.above else np.floor(cut))
        further = "" if edge in (column.low, column.high) else " or more" if self.above else " or less"
        return f"{column.label} {number(edge)}{further}"


@dataclass(frozen=True)
class Subgroup:
    conditions: tuple[Condition, ...]
    text: str
    arm: int
    patients: int
    treated: int  # of them, with the arm

    def holds(self, terms: Floats) -> Flags:
        return meeting(self.conditions, terms)


def without_an_arm(
    known: Floats, arm: Integers, scaling: Scaling, randomised: bool, monitor: Monitor
) -> tuple[Subgroup, ...]:
    """known: patients x standardised terms, with NaN in the gaps."""
    found, order = [], np.argsort(values := np.ascontiguousarray(known.T))
    ordered = np.take_along_axis(values, order, axis=1)
    for each in range(arm.max() + 1 if arm.any() else 0):
        for conditions in _Search(known, order, ordered, arm == each).run(TRIAL_DOUBT * randomised, monitor):
            inside, text = meeting(conditions, known), " and ".join(part.text(scaling) for part in conditions)
            found.append(Subgroup(conditions, text, each, int(inside.sum()), int((arm[inside] == each).sum())))
    return tuple(found)


def meeting(conditions: tuple[Condition, ...], terms: Floats) -> Flags:
    return np.logical_and.reduce([condition.holds(terms) for condition in conditions])


def coarse_conditions(ordered: Floats) -> list[Condition]:
    """Both sides of a few cuts of each term. ordered: terms x their sorted values."""
    levels, conditions = np.linspace(0, 1, np.clip(MOST_CUTS // len(ordered), 2, 15) + 2)[:-1], []
    for term, values in enumerate(ordered):
        values = values[~np.isnan(values)]
        next_up = np.searchsorted(values, values[(levels * len(values)).astype(int)], side="right")
        places = np.unique(next_up[next_up < len(values)])
        cuts = (values[places - 1] + values[places]) / 2
        conditions += [Condition(term, up, cut) for cut in cuts.tolist() for up in (False, True)]
    return conditions


class _Search:
    """Takes the most surprising subgroup, sets its patients aside, and looks again."""

    def __init__(self, known: Floats, order: Integers, ordered: Floats, given: Flags) -> None:
        self.known, self.order, self.ordered, self.given = known, order, ordered, given
        self.left = np.ones(len(given), dtype=bool)
        self.coarse = coarse_conditions(ordered)
        self.recorded, self.treated = ~np.isnan(ordered), given[order]
        self.distinct = np.pad(ordered[:, 1:] > ordered[:, :-1], ((0, 0), (0, 1)))  # a cut may follow
        self.almost_never = min(0.025, float(given.mean()) / 10)

    def run(self, doubt: float, monitor: Monitor) -> Iterator[tuple[Condition, ...]]:
        looks = np.log(self.known.shape[1])
        for most, search, needed in (
            (MOST_SINGLE, self._single, max(looks + 2, 4)),
            (MOST_DOUBLE, self._double, 2 * looks + 8),
        ):
            for _ in range(most):
                monitor.check()
                surprise, conditions = search()
                if surprise < needed + doubt:
                    break
                self.left &= ~meeting(conditions, self.known)
                yield conditions

    def _surprise(self, patients: np.ndarray, treated: np.ndarray, rate: float) -> Floats:
        """The log likelihood ratio against the arm's share of those left; 0 where over `rate` of them had the arm."""
        share = np.clip(np.count_nonzero(self.given & self.left) / np.count_nonzero(self.left), 1e-9, 1 - 1e-9)
        surprise, rare = np.zeros(patients.shape), (treated <= min(rate, share) * patients) & (patients > 0)
        had, size = treated[rare], patients[rare]
        rest = size - had
        surprise[rare] = had * np.log(had.clip(min=1) / size / share) + rest * np.log(rest / size / (1 - share))
        return surprise

    def _single(self, within: tuple[Condition, ...] = ()) -> tuple[float, tuple[Condition, ...]]:
        """The best condition to add to `within`, over every cut of every term."""
        among, size = self.left & meeting(within, self.known), 1 + BLOCK // len(self.left)
        most, found = int(self.almost_never * np.count_nonzero(among)), [(0.0, False, 0)]
        for start in range(0, len(self.order), size):
            terms = slice(start, start + size)
            counted = among.take(self.order[terms]) & self.recorded[terms]
            below = np.stack([counted, counted & self.treated[terms]]).cumsum(-1, dtype=np.int32)
            for above, (patients, treated) in ((False, below), (True, below[..., -1:] - below)):
                if len(cuts := np.flatnonzero(self.distinct[terms] & (treated <= most))):
                    surprise = self._surprise(patients.take(cuts), treated.take(cuts), self.almost_never)
                    found.append((-surprise.max(), above, start * len(among) + cuts[surprise.argmax()]))
        least, above, cut = min(found)
        term, place = divmod(int(cut), len(among))
        return -float(least), (*within, Condition(term, above, float(between(*self.ordered[term, place : place + 2]))))

    def _double(self) -> tuple[float, tuple[Condition, ...]]:
        """The best pair on a coarse grid, with each of its cuts then made exact in turn."""
        rows = np.flatnonzero(self.left)
        rows = rows[:: 1 + len(rows) // MOST_ROWS]
        if not (conditions := self.coarse):
            return 0.0, ()
        sample = np.asfortranarray(self.known[rows])
        meets = np.array([condition.holds(sample) for condition in conditions], dtype=np.float32)
        treated = meets[:, self.given[rows]]
        coarse = self._surprise(meets @ meets.T, treated @ treated.T, 2 * self.almost_never)
        surprise, pair = 0.0, tuple(conditions[place] for place in divmod(int(coarse.argmax()), len(coarse)))
        for _ in range(3):
            better, exact = self._single(pair[-1:])
            surprise, pair = (better, exact) if better > surprise else (surprise, pair[::-1])
        return surprise, pair
