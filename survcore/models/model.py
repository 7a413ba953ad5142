"""The interface that every model shares: raw patient rows in, curves out."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from os import PathLike
from typing import Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survcore.data.cohort import Cohort, Notice
from survcore.errors import InputError, check_cause
from survcore.impute.completions import Terms
from survcore.impute.spread import DRAWS
from survcore.models.encoder import Encoder
from survcore.models.incidence import ROUGH_KNOTS, Incidence, as_hazard, met, shared_out
from survcore.models.reuse import lot_size, reused, reusing
from survcore.models.unknowns import widened
from survcore.stats.arrays import Floats
from survcore.words import number

Patients: TypeAlias = pd.DataFrame | Cohort

MOST_VALUES = 2_000_000  # held at once while predicting
MOST_KNOTS = 4096  # at which competing causes are shared out


@dataclass(frozen=True)
class Record:
    """What a model was trained on, and when."""

    patients: int
    events: int
    follow_up: float
    event_quantiles: tuple[float, ...]  # of the times of the event, evenly spaced from the first to the last
    unit: str | None
    causes: tuple[str, ...]
    treatment: str | None
    seed: int
    device: str
    date: str
    version: str
    start: float = 0.0  # with delayed entry, every prediction is for patients free of any event at this time


@dataclass(frozen=True, eq=False, repr=False)
class Model(ABC):
    """A fitted model. It predicts on the CPU in double precision, wherever it was trained.

    A kind of model supplies cumulative hazards by cause; everything else follows from them here.
    `given` conditions a result on the patient having been free of any event up to that time.
    """

    kind: ClassVar[str]
    title: ClassVar[str]

    record: Record
    encoder: Encoder
    notices: tuple[Notice, ...]

    @property
    @abstractmethod
    def event_times(self) -> Floats:
        """The times at which the curves step, rising."""

    @property
    @abstractmethod
    def members(self) -> int: ...

    @abstractmethod
    def _hazard(self, terms: Terms, times: Floats) -> Floats:
        """The estimated cumulative hazard: patients x times x causes."""

    @abstractmethod
    def _member_hazards(self, terms: Terms, times: Floats) -> Floats:
        """Each member's cumulative hazard: members x patients x times x causes."""

    @abstractmethod
    def _margin(self, terms: Terms, times: Floats, given: float) -> Floats:
        """Half the width of the 95% interval of the log hazard met between `given` and `times`: patients x times."""

    @abstractmethod
    def _incidence_margin(self, terms: Terms, incidence: Incidence) -> Floats:
        """The same for the logarithm of `incidence`, where causes compete."""

    def __repr__(self) -> str:
        return f"<{self.title} model: {self.record.patients:,} patients, {len(self.encoder.schema.columns):,} features>"

    def survival(self, patients: Patients, times: ArrayLike, *, given: float = 0.0) -> pd.DataFrame:
        """The chance of being free of any event: patients x times."""
        frame, grid = self._rows(patients), self._times(times, given)
        values = self._predict(frame, len(grid), lambda terms: np.exp(-met(self._hazard, terms, grid, given).sum(-1)))
        return _table(values, frame, times)

    def incidence(self, patients: Patients, times: ArrayLike, *, cause: int = 1, given: float = 0.0) -> pd.DataFrame:
        """The chance of having had the event, or with `cause` a competing one: patients x times."""
        frame, grid = self._rows(patients), self._times(times, given)
        check_cause(cause, self.record.causes)
        return _table(self._incidence_of(encoded(self.encoder, frame), grid, given, cause - 1), frame, times)

    def incidences(
        self, patients: Patients, times: ArrayLike, *, given: float = 0.0, knots: int = MOST_KNOTS
    ) -> Floats:
        """The `incidence` of every cause at once: patients x times x causes. Fewer `knots` are quicker."""
        if not isinstance(knots, Integral) or knots < 1:
            raise InputError("The number of knots must be a whole number, 1 or more.")
        terms, grid = encoded(self.encoder, self._rows(patients)), self._times(times, given)
        return self._incidence_of(terms, grid, given, slice(None), self._knots(knots, given))

    def survival_interval(
        self, patients: Patients, times: ArrayLike, *, given: float = 0.0
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and upper 95% limits of `survival`, on the log-log scale. A patient's unknowns widen them."""
        frame, grid = self._rows(patients), self._times(times, given)
        # Survival is not certain just because no event has been seen yet: it is bounded by the limit at the first one.
        coming = self.event_times[self.event_times > (given or -1)]
        informed = _informed(grid, given, coming)

        def limits(filled: Floats, known: Floats) -> Floats:
            hazard, down, up = widened(
                self.encoder,
                filled,
                known,
                lambda terms: met(self._hazard, terms, informed, given).sum(-1),
                lambda terms: self._margin(terms, informed, given),
                lambda terms: self._margin(terms, self.event_times[[len(self.event_times) // 2]], 0.0),
            )
            low, high = np.exp(-hazard * np.exp(up)), np.where(informed > grid, 1.0, np.exp(-hazard / np.exp(down)))
            return np.stack([low if len(coming) else low * (grid <= given), high], axis=-1)

        values = self._predict(frame, max(self.members, DRAWS) * len(grid), limits, self.encoder.standardise(frame))
        return _table(values[..., 0], frame, times), _table(values[..., 1], frame, times)

    def incidence_interval(
        self, patients: Patients, times: ArrayLike, *, cause: int = 1, given: float = 0.0
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and upper 95% limits of `incidence`, on the log-log scale. A patient's unknowns widen them."""
        check_cause(cause, self.record.causes)
        if len(self.record.causes) == 1:
            low, high = self.survival_interval(patients, times, given=given)
            return 1 - high, 1 - low
        frame, grid = self._rows(patients), self._times(times, given)
        # As for survival, the upper limit before this cause's first event is the one at that event.
        steps = met(self._hazard, np.zeros((1, len(self.encoder.schema.terms))), self.event_times, given)
        coming = self.event_times[steps[0, :, cause - 1] > 0]
        informed = _informed(grid, given, coming)
        incidence = Incidence.of(cause, informed, given, self.event_times)
        middle = coming[len(coming) // 2 :][:1] if len(coming) else informed[:1]
        typical = replace(incidence, times=middle, knots=incidence.knots[4:16:4])

        def reach(filled: Floats, known: Floats) -> Floats:
            _, down, up = widened(
                self.encoder,
                filled,
                known,
                lambda terms: incidence(self._hazard, terms),
                lambda terms: self._incidence_margin(terms, incidence),
                lambda terms: self._incidence_margin(terms, typical),
            )
            return np.stack([-down, up], axis=-1)

        width = max(self.members, DRAWS) * (len(grid) + ROUGH_KNOTS)
        with reusing():
            hazard = as_hazard(self._incidence_of(encoded(self.encoder, frame), informed, given, cause - 1))
            reaches = self._predict(frame, width, reach, self.encoder.standardise(frame))
        limits = -np.expm1(-hazard[..., None] * np.exp(reaches))
        low, high = limits[..., 0] * (informed == grid), np.maximum(limits[..., 1], (grid > given) & (not len(coming)))
        return _table(low, frame, times), _table(high, frame, times)

    def member_survival(self, patients: Patients, times: ArrayLike) -> Floats:
        """Each member's own curves: members x patients x times."""
        frame, grid = self._rows(patients), self._times(times, 0.0)
        hazards = self._predict(
            frame, self.members * len(grid), lambda terms: self._member_hazards(terms, grid).sum(-1).swapaxes(0, 1)
        )
        return np.exp(-hazards.swapaxes(0, 1))

    def plausible_survival(self, patients: Patients, times: ArrayLike, *, given: float = 0.0) -> Floats:
        """A curve for each plausible filling of a patient's unknowns: draws x patients x times.

        The fillings do not depend on the treatment, so draw d is the same patient under every arm.
        """
        frame, grid = self._rows(patients), self._times(times, given)

        def hazards(known: Floats) -> Floats:
            drawn = self.encoder.completions(known)
            return met(self._hazard, drawn, grid, given).sum(-1)[drawn.row]

        known = self.encoder.standardise(frame)
        return np.exp(-self._in_blocks(known, DRAWS * (len(grid) + known.shape[1]), hazards).swapaxes(0, 1))

    def risk(self, patients: Patients) -> pd.Series:
        """The mean cumulative incidence of the event over the training follow-up. Higher is worse.

        Each stretch of follow-up counts by its share of the training events, so a long, sparse tail cannot dominate.
        """
        frame, (grid, weights) = self._rows(patients), self._risk_grid
        knots = grid[: len(grid) * (len(self.record.causes) > 1)]
        values = self._predict(
            frame, 2 * len(grid), lambda terms: (self._incidence(terms, grid, knots, 0.0)[..., 0] * weights).sum(-1)
        )
        return pd.Series(values, index=frame.index, name="risk")

    def save(self, path: str | PathLike[str]) -> None:
        from survcore.store.model_file import save_model

        save_model(self, path)

    @cached_property
    def _risk_grid(self) -> tuple[Floats, Floats]:
        """Times and trapezoid weights. Early times are in, so that patients who are sure to die still differ."""
        grid, place = np.unique(self.record.event_quantiles, return_inverse=True)
        return grid, np.bincount(place, np.pad(np.ones(len(place) - 2), 1, constant_values=0.5)) / (len(place) - 1)

    def _knots(self, most: int, given: float) -> Floats:
        knots = self.event_times[:: 1 + len(self.event_times) // most]
        return knots[knots > (given or -1)]

    def _incidence_of(
        self, terms: Floats, times: Floats, given: float, causes: int | slice = 0, knots: Floats | None = None
    ) -> Floats:
        """patients x times (x causes), counted from 0. Fewer `knots` than the model's are quicker, and less exact."""
        knots = self._knots(MOST_KNOTS, given) if knots is None else knots
        shared = knots[(knots <= times.max(initial=0)) & (len(self.record.causes) > 1)]
        return self._in_blocks(
            terms, len(times) + len(shared), lambda block: self._incidence(block, times, shared, given)[..., causes]
        )

    def _incidence(self, terms: Floats, times: Floats, knots: Floats, given: float) -> Floats:
        """patients x times x causes. Between knots, those who leave are shared among the causes by their hazards."""
        hazard = met(self._hazard, terms, np.concatenate([knots, times]), given)
        return -np.expm1(-hazard) if len(self.record.causes) == 1 else shared_out(hazard, knots, times)

    def _predict(self, frame: pd.DataFrame, width: int, result: Callable[..., Floats], *beside: Floats) -> Floats:
        """`result` of the encoded patients, a block at a time. It holds about `width` values for each of them."""
        return self._in_blocks(encoded(self.encoder, frame), width, result, *beside)

    def _in_blocks(self, terms: Floats, width: int, result: Callable[..., Floats], *beside: Floats) -> Floats:
        size = max(1, min(MOST_VALUES // (width * len(self.record.causes) + 256), lot_size(terms.shape[1])))
        count = -(-len(terms) // size)
        # A lone block stays the very same array, so that what was worked out for it is reused.
        blocks = zip(*(np.array_split(each, count) if count > 1 else [each] for each in (terms, *beside)), strict=True)
        with reusing():
            return np.concatenate([result(*block) for block in blocks])

    @reused
    def _rows(self, patients: Any) -> pd.DataFrame:
        if isinstance(patients, Cohort):
            if patients.kept_out is None:
                return patients.features
            wanted = [column.name for column in self.encoder.schema.columns if column.name in patients.kept_out]
            return pd.concat([patients.features, patients.kept_out[wanted]], axis=1) if wanted else patients.features
        if isinstance(patients, pd.Series):
            patients = patients.to_frame().T
        if not isinstance(patients, pd.DataFrame):
            raise InputError("Give the patients as a DataFrame with one row each, or as a cohort.")
        selected = self.encoder.select(patients)
        for name in self.encoder.schema.unseen(selected):
            message = f'Column "{name}" holds a value that training never saw. It is treated as unknown.'
            warnings.warn(message, stacklevel=4)
        return selected

    def _times(self, times: ArrayLike, given: float) -> Floats:
        try:
            grid = np.atleast_1d(np.asarray(times, dtype=float))
            every = np.append(grid, float(given))
        except (TypeError, ValueError):
            raise InputError("Times must be numbers, in the cohort's own unit.") from None
        if grid.ndim > 1 or not (every >= 0).all():
            raise InputError("Times must be a flat list of numbers, none of them negative or missing.")
        if every.max() > self.record.follow_up * (1 + 1e-9):
            raise InputError(
                f"Follow-up ends at {number(self.record.follow_up, 10)} {self.record.unit or 'time units'}, "
                f"so the model cannot predict at {number(every.max(), 10)}. Ask for a time no later than that."
            )
        return grid


@reused
def encoded(encoder: Encoder, frame: pd.DataFrame) -> Floats:
    """Models that were trained together share their encoder, and so this. One layout makes for one rounding."""
    return np.asfortranarray(encoder.encode(frame))


def _informed(times: Floats, given: float, coming: Floats) -> Floats:
    """The times whose limits stand for these: none after `given` is earlier than the first event that is `coming`."""
    return np.where(times > given, np.maximum(times, coming[0]), times) if len(coming) else times


def _table(values: Floats, frame: pd.DataFrame, times: ArrayLike) -> pd.DataFrame:
    return pd.DataFrame(values, index=frame.index, columns=pd.Index(np.atleast_1d(times), name="time"))
