"""The terms of the spline model: each input as a line, and each graded number's natural cubic departures from it."""

from dataclasses import dataclass

import numpy as np

from survcore.models.network_inputs import MOST_ROWS, NetworkInputs
from survcore.stats.arrays import Flags, Floats, Integers

KNOT_LEVELS = np.array([0.05, 0.275, 0.5, 0.725, 0.95])  # Harrell's
WAVES = len(KNOT_LEVELS) - 2
FURTHEST = 4.0  # standard deviations, beyond which a line goes no further
MOST_CURVED = 100  # numbers; with more there are lines only
BLOCK = 8192


@dataclass(frozen=True, eq=False)
class Splines:
    inputs: NetworkInputs
    curved: Integers  # positions among the inputs
    knots: Floats  # curved x knots
    mixing: Floats  # curved x (1, the input, its spline terms) x waves
    used: Flags  # curved x waves: a number with few values has fewer waves

    @classmethod
    def learn(cls, terms: Floats, inputs: NetworkInputs) -> "Splines":
        sample = inputs(terms[:: 1 + len(terms) // MOST_ROWS], scaled=False)
        low, high = sample.min(axis=0), sample.max(axis=0)
        graded = ((sample > low) & (sample < high)).any(axis=0)
        graded[: len(inputs.kept)] &= ~np.isin(inputs.kept, inputs.ranked)  # a skewed number curves on its ranks
        curved = np.flatnonzero(graded & (graded.sum() <= MOST_CURVED))
        values = sample[:, curved]
        # Leaning a little towards even spacing parts the knots that tied values would put together.
        knots = (0.9 * np.quantile(values, KNOT_LEVELS, axis=0) + 0.1 * np.linspace(low, high, WAVES + 2)[:, curved]).T
        basis = _natural(values, knots)
        line, cubic = basis[..., :2], basis[..., 2:]
        along_line = np.linalg.pinv(line) @ cubic
        _, sizes, axes = np.linalg.svd((cubic - line @ along_line) / np.sqrt(len(values)), full_matrices=False)
        sizes, axes = (
            np.pad(part, [(0, 0), (0, WAVES - part.shape[1]), (0, 0)][: part.ndim]) for part in (sizes, axes)
        )
        used = sizes > 1e-6
        # The first axis is the gentlest bend. Later ones are fainter, so that one penalty holds them back more.
        axes *= np.sign(axes[..., :1]) * (used / np.maximum(sizes, 1e-6) / np.arange(1, WAVES + 1))[..., None]
        waves = axes.swapaxes(1, 2)
        return cls(inputs, curved, knots, np.concatenate([-along_line @ waves, waves], axis=1), used)

    @property
    def groups(self) -> Integers:
        """For each term: 0 for a line, and from 1 up the number whose wave it is."""
        return np.concatenate([np.zeros(self.inputs.width, dtype=np.int64), 1 + np.nonzero(self.used)[0]])

    def __call__(self, terms: Floats) -> Floats:
        inputs = self.inputs
        design = np.empty((len(terms), inputs.width + self.used.sum()))
        for start in range(0, len(terms), BLOCK):
            block, result = terms[start : start + BLOCK], design[start : start + BLOCK]
            result[:, : inputs.width] = inputs(block, scaled=False)
            waves = np.einsum("cpb,cbw->pcw", _natural(result[:, self.curved], self.knots), self.mixing)
            result[:, inputs.width :] = waves[:, self.used]
            result[:, : len(inputs.kept)] = np.clip(block[:, inputs.kept], -FURTHEST, FURTHEST)
        return design


def _natural(values: Floats, knots: Floats) -> Floats:
    """patients x numbers -> numbers x patients x (1, the value, cubic terms that are straight past the outer knots)."""
    values, knots = values.T[..., None], knots[:, None]
    past = np.maximum(values - knots, 0)
    cubes = past * past * past
    scaled = (cubes[..., :-1] - cubes[..., -1:]) / (knots[..., -1:] - knots[..., :-1])
    return np.concatenate([np.ones_like(values), values, scaled[..., :-1] - scaled[..., -1:]], axis=-1)
