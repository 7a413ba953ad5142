"""How alike the arms are, before and after weighting, and how far their patients overlap."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from survcore.data.schema import Schema
from survcore.stats.arrays import Floats, Integers
from survcore.words import listing

BALANCED = 0.1  # standard deviations
BINS = 20


@dataclass(frozen=True, eq=False)
class Balance:
    """For each term, the largest difference between two arms' means, in pooled unweighted standard deviations."""

    terms: tuple[str, ...]
    before: Floats
    after: Floats
    effective: dict[str, float]  # by arm: how many unweighted patients would be as informative

    @classmethod
    def of(cls, schema: Schema, known: Floats, arms: tuple[str, ...], arm: Integers, weight: Floats) -> "Balance":
        """known: patients x terms, with NaN gaps. `weight` is 0 for patients outside the comparison."""
        compared = np.unique(arm[weight > 0]).tolist()
        names = [
            f"{each.label}: {level}" if level else each.label
            for each in schema.columns
            for level in each.levels or [""]
        ]
        shown = np.ones(len(names), dtype=bool)
        shown[schema.starts] = [len(column.levels) not in (1, 2) for column in schema.columns]
        known = known[:, np.flatnonzero(shown)]
        members, values, recorded = (arm == np.c_[compared]).astype(float), np.nan_to_num(known), ~np.isnan(known)
        with np.errstate(invalid="ignore", divide="ignore"):
            plain, weighted = ((each @ values) / (each @ recorded) for each in (members, members * weight))
            deviation = np.sqrt(((members @ values**2) / (members @ recorded) - plain**2).mean(0).clip(min=1e-4))
        before, after = (np.ptp(means, axis=0) / deviation for means in (plain, weighted))
        effective = (members @ weight) ** 2 / (members @ weight**2)
        terms = tuple(name for name, kept in zip(names, shown, strict=True) if kept)
        return cls(
            terms, before, after, {arms[each]: float(size) for each, size in zip(compared, effective, strict=True)}
        )

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"before": self.before, "after": self.after}, index=pd.Index(self.terms, name="term"))

    @property
    def sentence(self) -> str:
        def apart(differences: Floats) -> str:
            return listing((self.terms[at] for at in np.argsort(-differences) if differences[at] > BALANCED), most=4)

        first = f"The arms differed in {apart(self.before)}." if apart(self.before) else "The arms were alike."
        if left := apart(self.after):
            return f"{first} After weighting they differ in {left}, so there the estimate leans on the outcome model."
        return f"{first} After weighting they are alike in everything that was recorded."


@dataclass(frozen=True, eq=False)
class Chances:
    """Histograms of the held-out chance of each arm, from 0 to 1 in BINS steps, in those who had it and the rest."""

    given: Integers  # arms x BINS
    not_given: Integers
    unsupported: dict[str, int]  # by arm: the patients for whom the data cannot say how it would do

    @classmethod
    def of(cls, chance: Floats, arms: tuple[str, ...], arm: Integers, obstacles: Integers) -> "Chances":
        bins, had = (chance.T * BINS).astype(int).clip(max=BINS - 1), arm == np.arange(len(arms))[:, None]
        given, not_given = (
            np.array([np.bincount(places[rows], minlength=BINS) for places, rows in zip(bins, among, strict=True)])
            for among in (had, ~had)
        )
        return cls(given, not_given, dict(zip(arms, np.count_nonzero(obstacles, axis=0).tolist(), strict=True)))
