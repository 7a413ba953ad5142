"""How far true values fall from their fills, as measured on hidden cells."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from survcore.stats.arrays import Floats, Integers

DRAWS = 64
LEVELS = (np.arange(DRAWS) + 0.5) / DRAWS
NORMAL = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
PRIOR_CELLS = 20  # the normal shape counts for as much as this many measured errors
LARGEST_ESTIMATE = 2.0


@dataclass(frozen=True, eq=False)
class Spread:
    """An error is the Gaussian deviation, times exp(slope x the fill), times a value from the term's own quantiles.

    That lets a laboratory value's range be skewed, and wider where the value is high.
    """

    slope: Floats
    quantiles: Floats  # terms x LEVELS

    @classmethod
    def learn(cls, errors: Floats, estimates: Floats, deviations: Floats) -> "Spread":
        """Each patients x terms. Errors are NaN where the cell was not hidden."""
        slope, quantiles = np.zeros(errors.shape[1]), np.tile(NORMAL, (errors.shape[1], 1))
        for term in np.flatnonzero((~np.isnan(errors)).any(axis=0)):
            hidden = ~np.isnan(errors[:, term])
            error = errors[hidden, term] / deviations[hidden, term]
            estimate = estimates[hidden, term].clip(-LARGEST_ESTIMATE, LARGEST_ESTIMATE)
            size, centred = np.abs(error) / (np.abs(error).mean() + 1e-9), estimate - estimate.mean()
            slope[term] = np.clip(size @ centred / (centred @ centred + PRIOR_CELLS / 4), -1, 1)
            error /= np.exp(slope[term] * estimate)
            trust = len(error) / (len(error) + PRIOR_CELLS)
            usual = np.sqrt((error @ error + 2) / (len(error) + 2))
            quantiles[term] = trust * np.quantile(error, LEVELS, method="weibull") + (1 - trust) * usual * NORMAL
        return cls(slope, quantiles.round(3))

    def widths(self, places: Integers, estimates: Floats, deviations: Floats) -> Floats:
        """Of gaps in the terms at these places."""
        return deviations * np.exp(self.slope[places] * estimates.clip(-LARGEST_ESTIMATE, LARGEST_ESTIMATE))
