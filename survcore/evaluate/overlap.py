"""Finding a model's own training patients in a cohort that is meant to test it."""

import math

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.data.schema import Schema
from survcore.evaluate.horizons import unit_ratio
from survcore.models.model import Model
from survcore.stats.arrays import Flags, Floats, Integers

MOST_COLUMNS = 200  # far more than it takes to tell patients apart
FEWEST_DISTINCT = 12  # a smaller table of equal rows is one of counts
FLUKE = 1e-6  # the most chance that strangers share so many event times


def shared_patients(schema: Schema, training: Cohort, other: Cohort) -> Flags:
    """Which of `other` are training patients. It has the schema's columns, and the training cohort's unit of time.

    IDs are no guide, since two hospitals both count from 1. Patients are compared by values and outcome, and then by
    values alone, which finds those who have been followed further.
    """
    if not len(training):  # a study made from a model file
        return np.zeros(len(other), dtype=bool)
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


def shares_event_times(model: Model, cohort: Cohort) -> bool:
    """Whether more of the cohort's event times are the model's own than chance explains. A model keeps nothing else.

    Chance is the highest of four rates: the most that the model's ties allow (Good and Turing's), and those at which
    the times one step earlier, one step later and of censoring match. Coarse times thus never give a finding.
    """
    ours, times = model.event_times, cohort.time * unit_ratio(model, cohort)
    within = (times >= ours[0]) & (times <= ours[-1])
    theirs, censored = (np.unique(times[within & chosen]) for chosen in (cohort.event > 0, cohort.event == 0))
    if len(theirs) < 2 or not cohort.events:
        return False

    def matching(values: Floats) -> float:
        return float(np.isin(values.astype(np.float32), ours.astype(np.float32)).sum() / max(len(values), 1))

    events = model.record.events * np.count_nonzero(cohort.event) / cohort.events  # of every cause
    step = np.diff(np.unique(np.append(ours, theirs).astype(np.float32)).astype(float)).min(initial=ours[-1])
    controls = map(matching, (theirs - step, theirs + step, censored))
    found, chance = min(matching(theirs), 1 - 1e-9), max(2 * (1 - len(ours) / events), 1 / len(ours), *controls)
    if found <= chance:
        return False
    # Chernoff's bound on the binomial tail.
    surprise = found * math.log(found / chance) + (1 - found) * math.log((1 - found) / (1 - chance))
    return len(theirs) * surprise > -math.log(FLUKE)


def distinct_patients(cohort: Cohort) -> tuple[Integers, Integers]:
    """The first row of each patient, and each row's place among those. Rows equal in values and outcome are one.

    Where patients with the same values often differ in outcome, equal rows are coincidence, and each is a patient.
    """
    every = np.arange(len(cohort))
    if not cohort.features.shape[1]:
        return every, every
    values = pd.util.hash_pandas_object(cohort.features.iloc[:, :MOST_COLUMNS], index=False).to_numpy()
    rows = pd.DataFrame({"values": values, "time": cohort.time, "event": cohort.event})
    patient = rows.groupby(list(rows), sort=False).ngroup().to_numpy()
    first = np.unique(patient, return_index=True)[1]
    return (first, patient) if len(np.unique(values)) >= 0.9 * len(first) > FEWEST_DISTINCT else (every, every)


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
