"""A scale on which skewed and heavy-tailed terms are nearer to normal, so that covariances describe them better."""

from dataclasses import dataclass

import numpy as np
import torch

from survcore.impute.gaussian import Gaussian
from survcore.stats.arrays import Floats
from survcore.stats.rounding import nice_step, rounded

WIDTHS = (1.5, 3.0)  # as multiples of the bulk's own deviation
FLOOR_WIDTH = 0.5  # of the way from the least value to the median, with the pivot at that floor
MOST_AT_FLOOR = 0.1  # of its values, beyond which the floor is a finding of its own, like a score of 0
STRAIGHT = 1e3  # a width that leaves a term as it is
LEAST_GAIN = 3.0  # in log likelihood, for a term to be bent
MOST_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Tails:
    """A term becomes asinh((value - pivot) / width), standardised: straight near the pivot, a logarithm far from it."""

    pivot: Floats
    width: Floats
    centre: Floats
    scale: Floats

    @classmethod
    def learn(cls, terms: Floats) -> "Tails":
        """Each term takes the pivot and width under which it is most likely normal."""
        pivot, width, centre, scale = np.array([_likeliest(values[~np.isnan(values)]) for values in terms.T]).T
        return cls(pivot, width, centre, scale)

    def tamed(self, terms: Floats) -> Floats:
        return (asinh((terms - self.pivot) / self.width) - self.centre) / self.scale

    def expect(self, gaussian: Gaussian, terms: Floats) -> tuple[Floats, Floats]:
        """`Gaussian.expect` on the terms' own scale, from a Gaussian of the tamed terms."""
        mean, deviation = gaussian.expect(self.tamed(terms))
        gaps, filled, spread = np.isnan(terms).nonzero(), terms.copy(), np.zeros(terms.shape)
        pivot, width, centre, scale = (part[gaps[1]] for part in (self.pivot, self.width, self.centre, self.scale))
        mean, deviation = (mean[gaps] * scale + centre).clip(-20, 20), deviation[gaps] * scale
        filled[gaps] = pivot + width * np.sinh(mean) * np.exp(deviation**2 / 2)
        spread[gaps] = width * np.cosh(mean) * deviation
        return filled, spread


def asinh(values: Floats) -> Floats:
    """Several times quicker than NumPy's own, and the same to 15 decimals."""
    x = torch.from_numpy(values)
    size = x.abs().clamp_(max=1e150)
    return size.square().add_(1).sqrt_().add_(size).log_().copysign_(x).numpy()


def _likeliest(values: Floats) -> tuple[float, float, float, float]:
    pivot, width, sample = 0.0, STRAIGHT, values[:MOST_ROWS]
    if len(np.unique(sample)) > 2:
        ends = np.quantile(sample, [0.05, 0.5, 0.95]).round(1)
        bulk = np.clip((ends[2] - ends[0]) / 3, 0.05, 1)
        pivots, widths = np.append(0, np.repeat(ends, len(WIDTHS))), np.append(STRAIGHT, np.tile(WIDTHS, 3) * bulk)
        floor = values.min()
        if (sample == floor).mean() < MOST_AT_FLOOR:
            depth = max(np.median(sample) - floor, 0.02)
            floor, depth = rounded([floor, depth], nice_step(depth / 25))  # each was one patient's own value
            pivots, widths = np.append(pivots, floor), np.append(widths, FLOOR_WIDTH * depth)
        offsets = sample[:, None] - pivots
        stretching = np.log(np.hypot(offsets, widths)).sum(0)
        likelihood = -len(sample) * np.log(np.arcsinh(offsets / widths).std(0)) - stretching
        likelihood[0] += LEAST_GAIN
        pivot, width = pivots[likelihood.argmax()], widths[likelihood.argmax()]
    if len(values) < 2 or values.min() == values.max():
        return pivot, width, 0.0, 1 / width
    tamed = np.arcsinh((values - pivot) / width)
    return pivot, width, tamed.mean(), tamed.std()
