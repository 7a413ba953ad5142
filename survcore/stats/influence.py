"""Estimates that carry each patient's influence on them, from which intervals follow without resampling."""

import math
from dataclasses import dataclass

import numpy as np

from survcore.stats.arrays import Floats
from survcore.stats.kaplan_meier import Z95


@dataclass(frozen=True)
class Score:
    """An estimate with its 95% limits. All three are NaN where the data cannot give it."""

    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def text(self, form: str = ".2f") -> str:
        """`0.68 (0.65 to 0.71)`, or as much of it as the data gave."""
        if math.isnan(self.low + self.high):
            return "not available" if math.isnan(self.estimate) else f"{self.estimate:{form}}"
        return f"{self.estimate:{form}} ({self.low:{form}} to {self.high:{form}})"


@dataclass(frozen=True, eq=False)
class Estimate:
    """`influence` is the infinitesimal jackknife: how fast the value moves with each patient's case weight.

    Differences and ratios of estimates from the same patients are paired.
    """

    value: float
    influence: Floats

    @property
    def error(self) -> float:
        return math.sqrt(self.influence @ self.influence)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.influence - other.influence)

    def __truediv__(self, other: "Estimate") -> "Estimate":
        ratio = self.value / other.value
        return Estimate(ratio, (self.influence - ratio * other.influence) / other.value)

    def widened(self, factor: float) -> "Estimate":
        return Estimate(self.value, self.influence * factor)

    def plain(self) -> Score:
        return Score(self.value, self.value - Z95 * self.error, self.value + Z95 * self.error)

    def positive(self) -> Score:
        """With limits made on the log scale."""
        factor = math.exp(min(Z95 * self.error / self.value, 100)) if self.value > 0 else 1.0
        return Score(self.value, self.value / factor, self.value * factor)

    def proportion(self, trials: int) -> Score:
        """With limits made on the logit scale. At 0 or 1 there is no spread, so they are those of so many `trials`."""
        if not 1e-12 < self.value < 1 - 1e-12:
            edge = 0.025 ** (1 / trials)
            return Score(1.0, edge, 1.0) if self.value > 0.5 else Score(0.0, 0.0, 1 - edge)
        odds = self.value / (1 - self.value)
        factor = math.exp(min(Z95 * self.error / (self.value * (1 - self.value)), 100))
        return Score(self.value, odds / (odds + factor), odds * factor / (1 + odds * factor))


def mean(values: Floats) -> Estimate:
    value = float(np.mean(values))
    return Estimate(value, (values - value) / len(values))
