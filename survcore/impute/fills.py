"""The filled values themselves: one patient's, with their ranges and donors, and the whole completed table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.data.schema import Column
from survcore.impute.clusters import proximity
from survcore.impute.review import Review, cluster_inputs
from survcore.impute.tables import with_values
from survcore.work.monitor import Monitor

MOST_FILLS, MOST_DONORS = 60, 5


@dataclass(frozen=True)
class Fill:
    """A number has its 90% range. A category has its likeliest level and each level's chance."""

    column: Column
    value: float | str
    low: float | None
    high: float | None
    chances: dict[str, float]


@dataclass(frozen=True)
class Donor:
    patient: str
    proximity: float  # the share of clusterings that put the two together
    values: tuple[float | str | None, ...]  # their own, for each fill; None where they have a gap too


@dataclass(frozen=True)
class PatientFills:
    patient: str
    gaps: int  # that were filled, of which the first 60 are in `fills`
    fills: tuple[Fill, ...]
    donors: tuple[Donor, ...]  # nearest first; each has at least one of the values


def patient_fills(review: Review, cohort: Cohort, position: int) -> PatientFills:
    """For the patient at this position in the cohort that was reviewed."""
    imputer, scaling, schema = review.imputer, review.imputer.scaling, review.imputer.scaling.schema
    known = scaling.standardise(cohort.features.iloc[[position]])
    gaps = np.flatnonzero((np.isnan(known[0]) & ~imputer.treatment)[schema.starts])
    filled = imputer.fill(known.copy())[0]
    values, drawn = scaling.values(filled), scaling.values(imputer.draws(known)[0])
    fills = []
    for place in gaps[:MOST_FILLS]:
        if (column := schema.columns[place]).levels:
            chances = dict(zip(column.levels, scaling.raw(filled)[scaling.terms_of(place)].tolist(), strict=True))
            fills.append(Fill(column, column.levels[int(values[place])], None, None, chances))
        else:
            value = float(values[place])
            low, high = np.quantile(drawn[:, place], [0.05, 0.95], method="inverted_cdf").tolist()
            fills.append(Fill(column, value, min(low, value), max(high, value), {}))

    labels = review.clusters.labels(cluster_inputs(imputer, known))
    nearness = proximity(labels, review.donor_labels.astype(np.int64))[0]
    theirs = cohort.features[[fill.column.name for fill in fills]].iloc[review.donor_rows]
    nearness *= theirs.notna().any(axis=1).to_numpy()
    nearest = np.argsort(-nearness, kind="stable")[: min(MOST_DONORS, np.count_nonzero(nearness))]
    donors = tuple(
        Donor(str(theirs.index[row]), float(nearness[row]), tuple(map(_plain, theirs.iloc[row], fills)))
        for row in nearest
    )
    return PatientFills(str(cohort.features.index[position]), len(gaps), tuple(fills), donors)


def _plain(value: float | str, fill: Fill) -> float | str | None:
    return None if pd.isna(value) else str(value) if fill.column.levels else float(value)


@dataclass(frozen=True, eq=False)
class CompletedTable:
    """The cohort's features with their gaps filled, and a table of the same shape that is True at those cells."""

    table: pd.DataFrame
    filled: pd.DataFrame

    @property
    def marked(self) -> pd.DataFrame:
        """For formats without colour: the table, then a 0 or 1 column `name (filled)` for each column with fills."""
        return pd.concat(
            [self.table, self.filled.loc[:, self.filled.any()].astype(np.int8).add_suffix(" (filled)")], axis=1
        )


def completed_table(review: Review, cohort: Cohort, monitor: Monitor | None = None) -> CompletedTable:
    imputer = review.imputer
    terms = imputer.scaling.standardise(cohort.features)
    gaps = np.isnan(terms) & ~imputer.treatment
    table = with_values(cohort.features, imputer.scaling, imputer.fill(terms, monitor=monitor), gaps)
    return CompletedTable(table, cohort.features.isna() & table.notna())
