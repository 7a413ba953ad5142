"""Shapley values cut down to what a page or a report shows: one patient's over time, and a cohort's at a horizon."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from survcore.consult.patient import Values, as_frame, shown
from survcore.data.cohort import Cohort
from survcore.data.schema import Column
from survcore.drivers.shapley import COALITIONS_EACH, MOST_LEADING, MOST_PLAYED, QUICK_COALITIONS, contributions
from survcore.models.model import Model, Record
from survcore.stats.arrays import Floats
from survcore.work.monitor import Monitor

MOST_FOR_PATIENT, MOST_FOR_COHORT = 12, 30  # features kept
FEWEST_PATIENTS, MOST_PATIENTS = 60, 300  # explained for a cohort
EFFORT = 3_000_000  # patients x coalitions x terms, where any prediction costs as much as 60 terms


@dataclass(frozen=True, eq=False)
class PatientExplanation:
    """The features that lead at any of the times. With the others, they add up to `risk` less `background`."""

    record: Record
    given: float
    times: Floats
    columns: tuple[Column, ...]
    held: tuple[str | None, ...]  # the patient's value of each, as it is shown
    values: Floats  # columns x times
    risk: Floats
    background: Floats
    features: int  # in the model
    method: str

    def step(self, horizon: float) -> int:
        """The place of one of the times."""
        return self.times.tolist().index(horizon)


@dataclass(frozen=True, eq=False)
class CohortExplanation:
    """The leading features, greatest mean absolute value first, in a random sample of the cohort."""

    record: Record
    given: float
    horizon: float
    columns: tuple[Column, ...]
    held: Floats  # patients x columns: numbers, or the places of levels; NaN where unknown
    values: Floats  # patients x columns
    background: float
    patients: int  # in the cohort
    features: int  # in the model
    method: str

    @property
    def importance(self) -> Floats:
        return np.abs(self.values).mean(axis=0)


def explain_patient(model: Model, values: Values, times: Sequence[float], given: float = 0.0) -> PatientExplanation:
    schema = model.encoder.schema
    found = contributions(model, as_frame([values], schema), times, given)
    kept = np.unique(np.argsort(-np.abs(found.values[0]), axis=0, kind="stable")[:MOST_FOR_PATIENT])
    columns = tuple(schema.columns[place] for place in kept)
    return PatientExplanation(
        model.record,
        float(given),
        np.array(times, dtype=float),
        columns,
        tuple(None if (value := values.get(column.name)) is None else shown(value) for column in columns),
        found.values[0, kept],
        found.risk[0],
        found.background,
        len(schema.columns),
        found.method,
    )


def explain_cohort(
    model: Model, cohort: Cohort, horizon: float, given: float = 0.0, monitor: Monitor | None = None
) -> CohortExplanation:
    schema = model.encoder.schema
    players = len(schema.columns) if len(schema.columns) <= MOST_PLAYED else MOST_LEADING
    each = max(QUICK_COALITIONS, COALITIONS_EACH * players) * (60 + len(schema.terms))
    size = min(len(cohort), int(np.clip(EFFORT // each, FEWEST_PATIENTS, MOST_PATIENTS)))
    rows = np.sort(np.random.default_rng(model.record.seed).choice(len(cohort), size, replace=False))
    frame = model.encoder.select(model._rows(cohort.take(rows)))
    found = contributions(model, frame, horizon, given, quick=True, monitor=monitor)
    kept = np.argsort(-np.abs(found.values[..., 0]).mean(axis=0), kind="stable")[:MOST_FOR_COHORT]

    def held(place: int) -> Floats:
        column, cells = schema.columns[place], frame.iloc[:, place]
        return np.where((codes := column.codes(cells)) < 0, np.nan, codes) if column.levels else column.numbers(cells)

    return CohortExplanation(
        model.record,
        float(given),
        float(horizon),
        tuple(schema.columns[place] for place in kept),
        np.column_stack([held(place) for place in kept]),
        found.values[:, kept, 0],
        float(found.background[0]),
        len(cohort),
        len(schema.columns),
        found.method,
    )
