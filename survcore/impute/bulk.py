"""Wild values, such as an age of 9999, held back so that they do not decide other patients' fills."""

from dataclasses import dataclass, replace

import numpy as np

from survcore.data.schema import Schema
from survcore.impute.scaling import Scaling
from survcore.stats.arrays import Flags, Floats
from survcore.stats.rounding import nice_step, round_range, rounded

TRIMMED = 0.02  # of a column's values at each end; the rest are its middle
REACH = 8  # a value is wild when it lies this many widths of the middle beyond it
LEAST_DEPARTURE = 4.0  # in deviations, for a column to be searched at all
FURTHEST = 1e6  # so that a new patient's absurd value cannot overflow in their other fills


@dataclass(frozen=True, eq=False)
class Bulk:
    """A term with wild values is clipped to the range of its other values, and standardised again."""

    low: Floats
    high: Floats
    centre: Floats
    scale: Floats

    @classmethod
    def learn(cls, terms: Floats, scaling: Scaling, gappy: Flags) -> "Bulk":
        """From standardised terms, of which the `gappy` ones have NaN gaps."""
        parts = np.repeat([[-FURTHEST], [FURTHEST], [0.0], [1.0]], terms.shape[1], axis=1)
        least, most = (np.array(scaling.ranges) - scaling.centre) / scaling.scale
        departure = np.maximum(np.abs(least), np.abs(most))
        for term in np.flatnonzero((departure > LEAST_DEPARTURE) & ~scaling.schema.is_level):
            values = terms[:, term][~np.isnan(terms[:, term])] if gappy[term] else terms[:, term]
            sample = np.sort(values[:: 1 + len(values) // 10_000])
            trimmed = int(np.ceil(TRIMMED * len(sample)))
            low, high = sample[trimmed], sample[-1 - trimmed]
            floor, ceiling = low - REACH * (high - low), high + REACH * (high - low)
            if floor < least[term] and most[term] < ceiling:
                continue
            wild = (values < floor) | (values > ceiling)
            # In a column that is nearly all one value, the exceptions are its whole content.
            if wild.any() and sample[len(sample) // 10] < sample[-1 - len(sample) // 10]:
                # All four are rounded: the ends are patients' values, and exact moments would tell the wild ones.
                centre, scale, tame = scaling.centre[term], scaling.scale[term], values[~wild]
                ends = round_range(tame.min() * scale + centre, tame.max() * scale + centre, scaling.is_count[term])
                low, high = (np.array(ends) - centre) / scale
                values = values.clip(low, high)
                parts[:, term] = low, high, *rounded([values.mean(), values.std()], nice_step(values.std() / 20))
        return cls(*parts)

    @property
    def changes_any(self) -> bool:
        return bool((self.high < FURTHEST).any())

    def inward(self, terms: Floats) -> Floats:
        return (terms.clip(self.low, self.high) - self.centre) / self.scale

    def outward(self, terms: Floats) -> Floats:
        return terms * self.scale + self.centre

    def narrowed(self, scaling: Scaling) -> Scaling:
        """The scaling that goes with `inward` terms."""
        if not self.changes_any:
            return scaling
        columns, ends = list(scaling.schema.columns), scaling.raw(np.array([self.low, self.high]))
        for term in np.flatnonzero(self.high < FURTHEST):
            position = scaling.schema.owner[term]
            low, high = (ends[:, term].round() if columns[position].whole else ends[:, term]).tolist()
            columns[position] = replace(columns[position], low=low, high=high)
        return Scaling(Schema(tuple(columns)), scaling.raw(self.centre), scaling.scale * self.scale)
