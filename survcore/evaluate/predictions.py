"""A model's predictions for patients it has not seen, kept so that any horizon and subgroup can be scored later."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.errors import InputError
from survcore.evaluate.horizons import check_horizon, model_limit, model_start, round_horizons, supported, unit_ratio
from survcore.models.model import MOST_KNOTS, Model
from survcore.models.reuse import lot_size, reusing
from survcore.stats.aalen_johansen import AalenJohansen
from survcore.stats.arrays import Floats, Integers
from survcore.stats.folds import fold_rows

MOST_EXACT = 4_000_000  # chances kept in double precision; more are kept in single
FEWEST_KNOTS = 128  # at which causes are shared out. A larger cohort has fewer, with errors far below chance
STEPS = 50  # over which the Brier score is integrated


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """In the order of the cohort's rows. From cross-validation, or from one model, when everyone is in fold 0."""

    fold: Integers
    risk: Floats
    times: Floats  # rising from 0, in the cohort's unit
    incidence: Floats  # causes x times x patients
    probe: Floats  # folds x a few patients: each fold's model's ranking of the same ones, from 0 to 1
    start: float = 0.0  # with delayed entry, chances are for patients free of any event at this time

    def __repr__(self) -> str:
        return f"<Predictions: {len(self.risk):,} patients, {len(self.times)} times>"

    @property
    def limit(self) -> float:
        """The last time at which there are predictions."""
        return float(self.times[-1])

    @property
    def percentile(self) -> Floats:
        """Each patient's place by risk in their own fold, from 0 to 1. Folds' models differ, so risks do not pool."""
        result = np.empty(len(self.risk))
        for rows in fold_rows(self.fold, len(self.risk)):
            result[rows] = percentiles(self.risk[rows])
        return result

    def risk_groups(self, groups: int = 3) -> Integers:
        """Each patient's group, of about equal size, from 0 for the lowest risk. Tied patients stay together."""
        return (self.percentile * groups).astype(np.int64)

    def take(self, rows: Integers) -> "Predictions":
        return replace(self, fold=self.fold[rows], risk=self.risk[rows], incidence=self.incidence[..., rows])

    def check(self, cohort: Cohort) -> None:
        if len(cohort) != len(self.risk):
            raise InputError("These predictions were made for other patients than this cohort's. Train again.")

    def at(self, cohort: Cohort, horizon: float, cause: int = 1, given: float = 0.0) -> Floats:
        """Each patient's chance of the event by the horizon."""
        return next(self.along(cohort, np.array([horizon]), cause, given))

    def along(self, cohort: Cohort, times: Floats, cause: int = 1, given: float = 0.0) -> Iterator[Floats]:
        """The chances at each time, for patients free of any event at `given`, or at `start` if that is later."""
        chances = self._along(cohort, times, cause)
        if given <= self.start:
            return chances
        gone = [self.at(cohort, given, each + 1) for each in range(len(self.incidence))]
        free = np.maximum(1 - np.sum(gone, axis=0), 1e-12)
        return (np.clip((chance - gone[cause - 1]) / free, 0, 1) for chance in chances)

    def _along(self, cohort: Cohort, times: Floats, cause: int) -> Iterator[Floats]:
        """Between the kept times they rise in step with the cohort's own incidence."""
        self.check(cohort)
        if not (times.min() >= 0 and times.max() <= self.limit):
            raise InputError(f"There are predictions only for times from 0 to {self.limit:g}.")
        before = np.searchsorted(self.times, times, side="right") - 1
        shares = np.zeros(len(times))
        if (self.times[before] != times).any():
            curve = AalenJohansen.estimate(cohort.time, cohort.event, cause, cohort.entry)
            after = np.minimum(before + 1, len(self.times) - 1)
            steps = np.searchsorted(curve.free.times, [self.times[before], times, self.times[after]], side="right")
            start, reached, end = np.append(0.0, curve.incidence)[steps]
            shares = (reached - start) / np.where(end > start, end - start, 1)
        kept = self.incidence[cause - 1]
        for step, share in zip(before, shares, strict=True):
            chance = kept[step].astype(float)
            yield chance + share * (kept[step + 1] - chance) if share else chance

    def table(self, cohort: Cohort, horizon: float) -> pd.DataFrame:
        """One row for each patient, to download: the outcome, the fold, and what was predicted by the horizon."""
        columns = {"time": cohort.time, "event": cohort.event, "fold": self.fold + 1, "risk": self.risk}
        columns = columns if cohort.entry is None else {"entry": cohort.entry, **columns}
        columns |= {"risk_percentile": 100 * self.percentile, "horizon": np.full(len(self.risk), horizon)}
        chances = [self.at(cohort, horizon, cause + 1) for cause in range(len(self.incidence))]
        columns["predicted_event"] = chances[0]
        columns |= {f"predicted_event_{code}": chance for code, chance in enumerate(chances[1:], 2)}
        columns["predicted_event_free"] = np.maximum(1 - np.sum(chances, axis=0), 0)
        return pd.DataFrame(columns, index=cohort.features.index)


def percentiles(risk: Floats) -> Floats:
    """Mid-ranks, scaled to lie strictly between 0 and 1."""
    _, level, tied = np.unique(risk, return_inverse=True, return_counts=True)
    return (tied.cumsum() - tied / 2)[level] / len(risk)


def widening(probe: Floats) -> float:
    """The factor by which a cross-validated score varies more than it would on independent patients.

    Each fold is scored by a model of the others, so whatever is chance in the models is counted twice: with no
    signal the variance doubles. That share is found from how the folds' models disagree, as a jackknife would.
    For a difference between two models, pass the difference of their probes.
    """
    if len(probe) < 2 or not (spread := probe.var(axis=1).mean()):
        return 1.0
    return math.sqrt(1 + min(1.0, (len(probe) - 1) * probe.var(axis=0, ddof=1).mean() / spread))


def predict(model: Model, cohort: Cohort, horizons: Iterable[float] = ()) -> Predictions:
    """One model's predictions for another cohort, whose unit of time may differ from the model's."""
    start = model_start(model, cohort)
    times = time_grid(cohort, horizons, model_limit(model, cohort), start)
    predictions = blank(cohort, times, len(model.record.causes), np.zeros(len(cohort), dtype=np.int64), (0, 0), start)
    for rows, patients in in_turn(cohort, np.arange(len(cohort))):
        with reusing():
            fill(predictions, model, patients, rows)
    return predictions


def in_turn(cohort: Cohort, rows: Integers) -> Iterator[tuple[Integers, Cohort]]:
    """These patients in lots small enough that, while `reusing`, all that is asked of a lot shares its work."""
    lots = 1 + len(rows) // lot_size(cohort.features.shape[1])
    return ((lot, cohort.take(lot)) for lot in np.array_split(rows, lots))


def time_grid(cohort: Cohort, horizons: Iterable[float], limit: float, start: float = 0.0) -> Floats:
    """These horizons, the round ones, and times that share the events evenly: fewer, the larger the cohort."""
    wanted = [check_horizon(cohort, horizon, limit) for horizon in horizons] or [check_horizon(cohort, None, limit)]
    last, room = (
        min(limit, supported(cohort.time, cohort.event, cohort.entry)[1]),
        MOST_EXACT // (len(cohort) * len(cohort.causes)),
    )
    steps = int(np.clip(room // 3, 10, STEPS))
    event_times = cohort.time[(cohort.event > 0) & (cohort.time <= last)]
    between = np.quantile(event_times, np.arange(1, steps) / steps, method="inverted_cdf")
    integrated = integration_times(wanted[0], start) if steps == STEPS else ()
    return np.unique([0.0, start, last, *wanted, *round_horizons(cohort, limit), *between, *integrated])


def integration_times(horizon: float, start: float = 0.0) -> Floats:
    """Where the Brier score is taken, to be averaged up to a horizon."""
    return np.linspace(start, horizon, STEPS + 1)


def blank(
    cohort: Cohort, times: Floats, causes: int, fold: Integers, probe: tuple[int, int], start: float = 0.0
) -> Predictions:
    shape = (causes, len(times), len(cohort))
    incidence = np.zeros(shape, dtype=np.float64 if math.prod(shape) <= MOST_EXACT else np.float32)
    return Predictions(fold, np.zeros(len(cohort)), times, incidence, np.zeros(probe), start)


def fill(predictions: Predictions, model: Model, patients: Cohort, rows: Integers) -> None:
    """Write the model's predictions for `patients`, who are at `rows`."""
    times = np.minimum(predictions.times * unit_ratio(model, patients), model.record.follow_up)
    risk, given = model.risk(patients).to_numpy(), predictions.start * unit_ratio(model, patients)
    knots = int(np.clip(MOST_KNOTS**2 // len(predictions.risk), FEWEST_KNOTS, MOST_KNOTS))
    chances = model.incidences(patients, times, given=given, knots=knots)
    if not (np.isfinite(risk).all() and np.isfinite(chances).all()):
        raise InputError("The model gave no prediction for some patients, so it cannot be scored. Try another model.")
    predictions.risk[rows] = risk
    predictions.incidence[..., rows] = chances.T
