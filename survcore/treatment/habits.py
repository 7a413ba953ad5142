"""Prescribing habits with sharp edges, such as "men over 70". A spline blurs them, and the blur confounds."""

from dataclasses import dataclass

import numpy as np

from survcore.stats.arrays import Flags, Floats, Integers
from survcore.stats.rounding import between
from survcore.treatment.subgroups import Condition, coarse_conditions, meeting
from survcore.work.monitor import Monitor

MOST_CONDITIONS = 3


@dataclass(frozen=True)
class Habit:
    """Patients who meet all the conditions had an arm more often, or less, than their propensity says."""

    conditions: tuple[Condition, ...]

    def holds(self, terms: Floats) -> Flags:
        return meeting(self.conditions, terms)


def missed_habit(filled: Floats, x: Floats, arm: Integers, chance: Floats, monitor: Monitor) -> Habit | None:
    """The clearest one that the design `x` lacks, if any is beyond chance. chance: patients x arms."""
    if not (conditions := coarse_conditions(np.sort(filled.T))):
        return None
    arms = range(chance.shape[1] if chance.shape[1] > 2 else 1)
    found = [_Search(filled, x, arm == each, chance[:, each], conditions).run(monitor) for each in arms]
    merit, best = max(found, key=lambda each: each[0])
    return Habit(best) if merit > 0 else None


class _Search:
    """Groups are judged by the score test of their indicator, net of what the design could already express."""

    def __init__(self, filled: Floats, x: Floats, given: Flags, chance: Floats, conditions: list[Condition]) -> None:
        self.filled, self.conditions = np.asfortranarray(filled), conditions
        # Patients x (everyone, then each cut's upper side). Sums over a lower side are the difference of the two.
        sides = [np.ones(len(x), dtype=bool), *(each.holds(self.filled) for each in conditions[1::2])]
        self.meets = np.array(sides).T.astype(np.float32, order="C")
        self.price = 2 * np.log(len(conditions)) - 2  # of a condition, as a chi-squared
        # Half of each variance is the observed one, so that one patient treated against the odds proves nothing.
        variance = (chance * (1 - chance) + (given - chance) ** 2) / 2
        terms = np.column_stack([np.ones(len(x)), x])
        root = np.linalg.cholesky((terms.T * variance) @ terms + np.eye(terms.shape[1]))
        terms = terms @ np.linalg.inv(root).T
        surprise = given - chance - variance * (terms @ ((given - chance) @ terms))
        self.parts = np.column_stack([surprise, variance, terms * variance[:, None]]).astype(np.float32)

    def run(self, monitor: Monitor) -> tuple[float, tuple[Condition, ...]]:
        """Grown from the best single condition, and from the best pair, whose halves may say nothing alone."""
        score, variance = (
            _both_sides(_both_sides(self.meets.T @ (self.meets * self.parts[:, [each]])).T) for each in (0, 1)
        )
        rough = score**2 / (variance * (1 - variance / self.parts[:, 1].sum()) + 1)
        found = []
        starts: list[tuple[Condition, ...]] = [(), (self.conditions[rough.argmax() // len(rough)],)]
        for group in starts:
            while len(group) < MOST_CONDITIONS:
                monitor.check()
                strength, group = self._narrowed(group)
                for _ in range(len(group) * (len(group) > 1)):
                    strength, group = max((strength, (*group[1:], group[0])), self._narrowed(group[1:]), key=_first)
                found.append((strength - self.price * len(group) - 6, group))
                if found[-1][0] < -self.price:
                    break
        return max(found, key=_first)

    def _narrowed(self, group: tuple[Condition, ...]) -> tuple[float, tuple[Condition, ...]]:
        """With the best further condition on the coarse grid, and its cut then made exact."""
        inside = np.ones(len(self.filled), dtype=bool) & meeting(group, self.filled)
        parts = self.parts[inside]
        coarse = self.conditions[_strength(_both_sides(self.meets[inside].T @ parts)).argmax()]
        values = self.filled[inside, coarse.term]
        order = np.argsort(-values if coarse.above else values, kind="stable")
        values = values[order]
        strength = _strength(parts[order].cumsum(0, dtype=float)[:-1]) * (values[1:] != values[:-1])
        if not strength.any():
            return 0.0, (*group, coarse)
        cut = float(between(*sorted(values[strength.argmax() :][:2])))
        return float(strength.max()), (*group, Condition(coarse.term, coarse.above, cut))


def _both_sides(sums: np.ndarray) -> np.ndarray:
    """From sums over everyone and each upper side, to those over each lower and upper side in turn."""
    return np.stack([sums[0] - sums[1:], sums[1:]], axis=1).reshape(-1, sums.shape[1])


def _strength(sums: np.ndarray) -> Floats:
    """groups x (score, variance, then the share of it in each orthonormal term) -> each group's chi-squared."""
    return sums[:, 0] ** 2 / ((sums[:, 1] - (sums[:, 2:] ** 2).sum(1)).clip(min=0) + 0.25)


def _first(found: tuple[float, tuple[Condition, ...]]) -> float:
    return found[0]
