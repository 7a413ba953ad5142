"""From cumulative hazards by cause to cumulative incidence, and to the doubt about it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from survcore.impute.completions import Terms
from survcore.stats.arrays import Floats
from survcore.stats.kaplan_meier import Z95

Cumulative = Callable[[Terms, Floats], Floats]  # terms, times -> ... x patients x times x causes

ROUGH_KNOTS = 32  # at which causes are shared out for an interval's width, which needs no more
TINY = np.finfo(float).tiny


def met(hazard: Cumulative, terms: Terms, times: Floats, given: float) -> Floats:
    """The part of a cumulative hazard (... x times x causes) met after `given`. From 0, day-0 events count too."""
    if not given:
        return hazard(terms, times)
    values = hazard(terms, np.append(np.maximum(times, given), given))
    # A matrix product can round one time in two ways, and the logarithm of what is left would be far from that of 0.
    return np.maximum(values[..., :-1, :] - values[..., -1:, :], 0) * (times > given)[:, None]


def leaving(before: Floats, after: Floats) -> Floats:
    """The chance of leaving by each cause while the cumulative hazards go from `before` to `after`."""
    step = after - before
    total = step.sum(-1, keepdims=True)
    return step * (np.exp(-before.sum(-1, keepdims=True)) * np.expm1(-total) / np.where(total > 0, -total, 1))


def shared_out(hazard: Floats, knots: Floats, times: Floats) -> Floats:
    """Incidence at `times`, from hazards at the knots and then at those times: ... x times x causes.

    Between knots, those who leave are shared among the causes by their hazards.
    """
    before = np.searchsorted(knots, times, side="right")
    reached = _from_zero(hazard[..., : before.max(initial=0), :])
    so_far = _from_zero(leaving(reached[..., :-1, :], reached[..., 1:, :]).cumsum(-2))
    since = leaving(np.asfortranarray(reached[..., before, :]), np.asfortranarray(hazard[..., len(knots) :, :]))
    return so_far[..., before, :] + since


@dataclass(frozen=True, eq=False)
class Incidence:
    """One cause's incidence F after `given`, as -log(1 - F): the hazard that would give it if nothing competed."""

    cause: int
    times: Floats
    given: float
    knots: Floats

    @classmethod
    def of(cls, cause: int, times: Floats, given: float, event_times: Floats) -> "Incidence":
        later = event_times[event_times > (given or -1)]
        return cls(cause, times, given, later[:: 1 + len(later) // ROUGH_KNOTS])

    def __call__(self, hazard: Cumulative, terms: Terms) -> Floats:
        """... x patients x times"""
        return as_hazard(shared_out(self._met(hazard, terms), self.knots, self.times)[..., self.cause - 1])

    def margin(
        self, terms: Terms, hazard: Cumulative, variance: Cumulative, members: Cumulative, reach: float
    ) -> Floats:
        """Half the 95% interval on the log scale: the members' spread, and the chance in the event counts."""
        spread = np.log(self(members, terms) + TINY).std(0, ddof=1)
        return np.hypot(reach * spread, Z95 * self._count_error(self._met(hazard, terms), self._met(variance, terms)))

    def _count_error(self, hazard: Floats, variance: Floats) -> Floats:
        """The delta method. A jump in cause k at time u moves F(t) by S(u) [k is the cause] - (F(t) - F(u))."""
        steps = len(self.knots)
        every = np.concatenate([self.knots, self.times])
        chance = shared_out(np.concatenate([hazard[:, :steps], hazard], axis=1), self.knots, every)[..., self.cause - 1]
        free = np.exp(-hazard.sum(-1))
        is_own = np.arange(hazard.shape[-1]) == self.cause - 1
        level = _from_zero(chance[..., None] + free[..., None] * is_own)  # F(u) + S(u) [k is the cause]
        level[:, 0] = is_own
        variance, before = _from_zero(variance), np.searchsorted(self.knots, self.times, side="right")

        def powers(first: slice | np.ndarray, last: slice) -> Floats:
            """The sums over causes of a step's variance times its level to the power 0, 1 and 2."""
            middle, step = (level[:, first] + level[:, last]) / 2, np.maximum(variance[:, last] - variance[:, first], 0)
            return np.stack([(step * middle**power).sum(-1) for power in range(3)], axis=-1)

        sums = _from_zero(powers(slice(steps), slice(1, steps + 1)).cumsum(1))[:, before]
        plain, once, twice = np.moveaxis(sums + powers(before, slice(steps + 1, None)), -1, 0)
        chance = chance[:, steps:]
        error = np.sqrt(np.maximum(twice - 2 * chance * once + chance**2 * plain, 0))
        return np.minimum(error / (np.maximum(1 - chance, 1e-12) * as_hazard(chance) + 1e-100), 1e6)

    def _met(self, cumulative: Cumulative, terms: Terms) -> Floats:
        return met(cumulative, terms, np.concatenate([self.knots, self.times]), self.given)


def as_hazard(chance: Floats) -> Floats:
    return -np.log1p(-np.minimum(chance, 1 - 1e-12))


def _from_zero(values: Floats) -> Floats:
    """With a row of zeros before the first time. Each cause's values lie together, which makes sums over them quick."""
    padded = np.zeros((*values.shape[:-2], 1 + values.shape[-2], values.shape[-1]), order="F")
    padded[..., 1:, :] = values
    return padded
