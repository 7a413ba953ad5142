"""Standardised terms as a network should see them: outliers tamed, and skewed columns also as ranks."""

from dataclasses import dataclass

import numpy as np

from survcore.data.schema import Schema
from survcore.stats.arrays import Floats, Integers

SOFT_LIMIT = 3.0
SKEWED = 1.0
FULL_WIDTH = 32
POWER = 0.5
KNOT_LEVELS = np.linspace(0.0, 1.0, 21)
MOST_ROWS = 20_000  # that the knots are learnt from


@dataclass(frozen=True, eq=False)
class NetworkInputs:
    kept: Integers  # every term that varies, less the first level of a category with only two
    ranked: Integers
    knots: Floats  # ranked terms x KNOT_LEVELS

    @classmethod
    def learn(cls, terms: Floats, schema: Schema) -> "NetworkInputs":
        varies = terms.max(axis=0) > terms.min(axis=0)
        pairs = [start for start, column in zip(schema.starts, schema.columns, strict=True) if len(column.levels) == 2]
        varies[pairs] = False
        sample = terms[:: 1 + len(terms) // MOST_ROWS]
        ranked = np.flatnonzero(varies & ~schema.is_level & (np.abs((sample * sample * sample).mean(axis=0)) > SKEWED))
        knots = np.quantile(sample[:, ranked], KNOT_LEVELS, axis=0).T
        graded = (np.diff(knots, axis=1) > 0).sum(axis=1) > 2
        return cls(np.flatnonzero(varies), ranked[graded], knots[graded])

    @property
    def width(self) -> int:
        return len(self.kept) + len(self.ranked)

    def __call__(self, terms: Floats, scaled: bool = True) -> Floats:
        inputs = np.empty((len(terms), self.width))
        plain = np.clip(terms[:, self.kept], -1e6, 1e6)
        inputs[:, : len(self.kept)] = plain / np.sqrt(1 + (plain / SOFT_LIMIT) ** 2)
        for position, (term, knots) in enumerate(zip(self.ranked, self.knots, strict=True), start=len(self.kept)):
            # A value shared by many patients takes the middle of their ranks.
            distinct, first, tied = np.unique(knots, return_index=True, return_counts=True)
            levels = (KNOT_LEVELS[first] + KNOT_LEVELS[first + tied - 1]) / 2
            inputs[:, position] = (np.interp(terms[:, term], distinct, levels) - 0.5) * np.sqrt(12)
        if scaled and self.width > FULL_WIDTH:
            inputs *= (FULL_WIDTH / self.width) ** POWER
        return inputs
