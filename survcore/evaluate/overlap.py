"""Finding a model's own training patients in a cohort that is meant to test it."""

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.data.schema import Schema
from survcore.stats.arrays import Flags

MOST_COLUMNS = 200  # far more than it takes to tell patients apart


def shared_patients(schema: Schema, training: Cohort, other: Cohort) -> Flags:
    """Which of `other` are training patients. It has the schema's columns, and the training cohort's unit of time.

    IDs are no guide, since two hospitals both count from 1. Patients are compared by values and outcome, and then by
    values alone, which finds those who have been followed further.
    """
    if len(other) == len(training) and np.array_equal(_outcomes(training), _outcomes(other)):
        return np.ones(len(other), dtype=bool)
    columns = [column for column in schema.columns[:MOST_COLUMNS] if other.features[column.name].notna().any()]

    def rows(cohort: Cohort) -> pd.DataFrame:
        values = [(column, cohort.features[column.name]) for column in columns]
        numbers = [column.codes(each) if column.levels else each.to_numpy(dtype=float) for column, each in values]
        # Single precision forgives the rounding of a change of unit.
        return pd.DataFrame(dict(enumerate([*numbers, cohort.time, cohort.event])), dtype=np.float32).fillna(-np.inf)

    ours, theirs = rows(training), rows(other)
    found = _beyond_chance(ours, theirs)
    if columns:
        found[~found] = _beyond_chance(ours.iloc[:, :-2], theirs.iloc[~found, :-2])
    return found


def _outcomes(cohort: Cohort) -> np.ndarray:
    return np.sort(np.where(cohort.event > 0, cohort.time, -cohort.time).astype(np.float32))


def _beyond_chance(ours: pd.DataFrame, theirs: pd.DataFrame) -> Flags:
    """Their rows that are also ours, or none if chance would explain so many.

    A stranger matches one of our rows about as often as one of our rows has a twin (Good and Turing's estimate).
    """
    known, asked = (pd.util.hash_pandas_object(frame, index=False) for frame in (ours, theirs))
    matched = asked.isin(known).to_numpy()
    by_chance = min(1.0, (known.duplicated(keep=False).sum() + 1) / len(known))
    everyone = matched.all() and len(matched) * (1 - by_chance) > 10
    return matched & (everyone or matched.sum() > 3 * by_chance * len(matched) + 3)
