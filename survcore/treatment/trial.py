"""An effect taken from a published trial, for when the cohort cannot give one."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from statistics import NormalDist

import numpy as np

from survcore.errors import InputError
from survcore.stats.kaplan_meier import Z95
from survcore.treatment.hazards import Hazards
from survcore.words import number

WIDEST = 1000.0


@dataclass(frozen=True)
class Trial:
    """A hazard ratio of the event, with the treatment against without it, and its 95% limits."""

    ratio: float
    low: float
    high: float
    source: str
    treatment: str = "the treatment"

    def __post_init__(self) -> None:
        figures = self.low, self.ratio, self.high
        if not all(isinstance(each, Real) and 1 / WIDEST <= each <= WIDEST for each in figures):
            raise InputError("The hazard ratio and its limits must be numbers from 0.001 to 1000, as in 0.7, 0.6, 0.8.")
        if not self.low < self.ratio < self.high:
            raise InputError("The hazard ratio must lie between its lower and upper limit. Check all three.")
        down, up = math.log(self.ratio / self.low), math.log(self.high / self.ratio)
        if max(down, up) > 3 * min(down, up) + 0.02:
            raise InputError("One limit is far further from the hazard ratio than the other. Check for a typing error.")
        if not all(isinstance(each, str) and each.strip() for each in (self.source, self.treatment)):
            raise InputError("Name the treatment and the source of its hazard ratio, so that a reader can check it.")

    @property
    def text(self) -> str:
        ratio, low, high = (number(each, 3) for each in (self.ratio, self.low, self.high))
        return f"a published hazard ratio of {ratio} (95% interval {low} to {high}; source: {self.source})"

    def applied_to(self, hazards: Hazards, untreated: int) -> Hazards:
        """Two arms: the untreated one, and the same with the event's hazard multiplied. Other causes are unchanged."""
        estimate, errors = hazards.estimate[:, [untreated] * 2], hazards.errors[:, :, [untreated] * 2]
        levels = np.random.default_rng(0).permutation(len(errors)) + 0.5
        z = np.array([NormalDist().inv_cdf(level / len(errors)) for level in levels])
        # Each side has its own spread, so that the published limits are kept exactly.
        error = np.abs(z) * np.log(np.where(z < 0, self.low, self.high) / self.ratio) / Z95
        estimate[0, 1, : len(hazards.edges) - 1] += math.log(self.ratio)
        errors[:, 0, 1, : len(hazards.edges) - 1] += error[:, None]
        return replace(hazards, estimate=estimate, errors=errors)
