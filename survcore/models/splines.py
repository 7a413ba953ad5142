"""The ways in which each graded number's effect may bend away from a line: natural cubic splines, as three waves."""

from dataclasses import dataclass

import numpy as np

from survcore.stats.arrays import Flags, Floats
from survcore.stats.rounding import round_knots

KNOT_LEVELS = np.array([0.05, 0.275, 0.5, 0.725, 0.95])  # Harrell's
WAVES = len(KNOT_LEVELS) - 2


@dataclass(frozen=True, eq=False)
class Splines:
    """In training, the waves have mean 0, and are uncorrelated with their number and with each other."""

    knots: Floats  # numbers x knots
    mixing: Floats  # numbers x (1, the number, its cubic terms) x waves
    used: Flags  # numbers x waves: a number with few values has fewer waves

    @classmethod
    def learn(cls, values: Floats) -> "Splines":
        """values: patients x numbers, each with at least three distinct values."""
        # Leaning a little towards even spacing parts the knots that tied values would put together.
        even = np.linspace(values.min(axis=0), values.max(axis=0), len(KNOT_LEVELS))
        knots = round_knots((0.9 * np.quantile(values, KNOT_LEVELS, axis=0) + 0.1 * even).T)
        line, cubic = np.split(_natural(values, knots).transpose(1, 2, 0), [2], axis=-1)
        along_line = np.linalg.pinv(line) @ cubic
        bends = cubic - line @ along_line
        axes, variances, _ = np.linalg.svd(bends.swapaxes(1, 2) @ bends / len(values))
        used = variances > 1e-10
        # The first axis is the gentlest bend. Later ones are fainter, so that one penalty holds them back more.
        sizes = used / np.sqrt(np.maximum(variances, 1e-10)) / np.arange(1, WAVES + 1)
        waves = axes * np.copysign(sizes, axes[:, 0])[:, None]
        return cls(knots, np.concatenate([-along_line @ waves, waves], axis=1), used)

    def __call__(self, values: Floats, waves: int = WAVES) -> Floats:
        """patients x numbers -> patients x those of the first `waves` waves that are used."""
        every = np.einsum("bnp,nbw->nwp", _natural(values, self.knots), self.mixing[..., :waves])
        return every[self.used[:, :waves]].T


def _natural(values: Floats, knots: Floats) -> Floats:
    """patients x numbers -> (1, the value, cubic terms that are straight past the outer knots) x numbers x patients."""
    values, knots = np.ascontiguousarray(values.T), knots.T[..., None]
    terms = np.empty((len(knots), *values.shape))
    np.subtract(values, knots, out=terms).clip(0, np.inf, out=terms)
    cubes = terms * terms
    cubes *= terms
    scaled = cubes[:-1]
    scaled -= cubes[-1]
    scaled /= knots[-1] - knots[:-1]
    terms[0], terms[1] = 1, values
    np.subtract(scaled[:-1], scaled[-1], out=terms[2:])
    return terms
