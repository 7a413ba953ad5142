"""Between a table's own values and standardised terms, and the values that each term can take."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from survcore.data.schema import Schema
from survcore.stats.arrays import Flags, Floats, Integers

LEAST_SHARE = 0.02  # no patient's chance of a level falls below this much of the level's share of the cohort


@dataclass(frozen=True, eq=False)
class Scaling:
    """Gives the known values of each term mean 0 and deviation 1. Arrays have the terms on their last axis."""

    schema: Schema
    centre: Floats
    scale: Floats

    @classmethod
    def learn(cls, schema: Schema, features: pd.DataFrame) -> tuple["Scaling", Floats, Flags]:
        """The scaling, the features as it gives them with NaN in the gaps, and which terms have gaps.

        Going through the range first keeps squares of extreme values finite, and makes a constant exactly 0.
        """
        terms = schema.matrix(features)
        low, high = _ranges(schema)
        width = np.where(high > low, high - low, 1.0)
        terms -= low
        terms /= width
        mean = np.einsum("ij->j", terms) / len(terms)
        gappy, known = np.isnan(mean), np.full(len(mean), len(terms))
        if gappy.any():
            gaps = np.isnan(terms)
            known -= gaps.sum(axis=0)
            mean = terms.sum(axis=0, where=~gaps) / known
            np.copyto(terms, mean, where=gaps)
        terms -= mean
        deviation = np.where(high > low, np.sqrt(np.einsum("ij,ij->j", terms, terms) / known), 1.0)
        terms /= deviation
        if gappy.any():
            terms[gaps] = np.nan
        return cls(schema, low + mean * width, deviation * width), terms, gappy

    def standardise(self, patients: pd.DataFrame) -> Floats:
        terms = self.schema.matrix(patients)
        terms -= self.centre
        terms /= self.scale
        return terms

    @cached_property
    def ranges(self) -> tuple[Floats, Floats]:
        """The least and greatest value of each term in training, in its own units."""
        return _ranges(self.schema)

    @cached_property
    def is_count(self) -> Flags:
        return np.array([column.whole for column in self.schema.columns], dtype=bool)[self.schema.owner]

    @cached_property
    def importance(self) -> Floats:
        """Weights for squared errors, under which every column counts alike, however many and rare its levels."""
        variance = np.where(self.schema.is_level, self.scale, 1.0) ** 2
        return variance / self.by_column(variance)

    def by_column(self, values: Floats) -> Floats:
        """For each term, the sum over its column's terms."""
        return np.add.reduceat(values, self.schema.starts, axis=-1)[..., self.schema.owner]

    def terms_of(self, position: int) -> Integers:
        """The places of the terms of the column at this position."""
        return self.schema.starts[position] + np.arange(len(self.schema.columns[position].levels) or 1)

    def raw(self, terms: Floats) -> Floats:
        return terms * self.scale + self.centre

    def possible(self, terms: Floats) -> Floats:
        """Estimates held to the range seen in training, with each category's levels as probabilities."""
        is_level, (low, high) = self.schema.is_level, self.ranges
        values = np.clip(self.raw(terms), np.where(is_level, LEAST_SHARE * self.centre, low), high)
        if is_level.any():
            np.divide(values, self.by_column(values), out=values, where=is_level)
        return (values - self.centre) / self.scale

    def values(self, terms: Floats) -> Floats:
        """... x columns, as in a table: numbers in their units, whole counts, and the likeliest level's code."""
        raw = np.clip(self.raw(terms), *self.ranges)
        values = np.where(self.is_count, raw.round() + 0.0, raw)[..., self.schema.starts]
        for position in np.flatnonzero(self.schema.is_level[self.schema.starts]).tolist():
            values[..., position] = raw.take(self.terms_of(position), axis=-1).argmax(axis=-1)
        return values


def _ranges(schema: Schema) -> tuple[Floats, Floats]:
    ends = [(len(column.levels) == 1, 1) if column.levels else (column.low, column.high) for column in schema.columns]
    low, high = np.array(ends, dtype=float).reshape(-1, 2)[schema.owner].T
    return low, high
