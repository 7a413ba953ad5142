"""Shapley values of any model's risk, by original feature."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from threading import Event

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survcore.drivers.background import background
from survcore.drivers.kernel import shapley_values
from survcore.drivers.risks import Risks
from survcore.drivers.slopes import log_hazard, slopes
from survcore.errors import InputError
from survcore.models.incidence import as_hazard
from survcore.models.inputs import HARD_LIMIT
from survcore.models.model import Model, Patients
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.work.monitor import Monitor, Progress

MOST_EXACT = 8  # features, of which every coalition is tried
MOST_PLAYED = 128  # features; in a wider model only the leading ones play by themselves
COALITIONS_EACH = 6  # for each player, where they are sampled
QUICK_COALITIONS = 96
MOST_LEADING = 24
SMALL_EFFECT = 0.05  # on the log hazard; a wide model's feature with less does not lead


@dataclass(frozen=True, eq=False)
class Contributions:
    """For each patient and time, the values add up to `risk` less `background`.

    `method` is `exact`, `sampled`, or for a wide model `pooled`, in which all but the leading values are estimates.
    """

    values: Floats  # patients x features x times
    risk: Floats  # patients x times
    background: Floats  # the background patients' mean risk at each time
    method: str


def explain(
    model: Model,
    patients: Patients,
    horizon: float,
    *,
    given: float = 0.0,
    progress: Callable[[Progress], None] | None = None,
    cancel: Event | None = None,
) -> pd.DataFrame:
    """patients x features: each feature's Shapley value in `model.incidence(patients, horizon, given=given)`.

    A row adds up to that risk less `attrs["background"]`, the mean risk of patients typical of the training cohort.
    `attrs["method"]` is that of `Contributions`. `progress` and `cancel` are as for `train`.
    """
    frame = _rows(model, patients)
    if not isinstance(horizon, Real):
        raise InputError("The horizon must be one number. For several times, use `explain_over_time`.")
    found = contributions(model, frame, horizon, given, monitor=Monitor(progress, cancel))
    return _table(found.values[..., 0], frame.index, model, float(found.background[0]), found.method)


def explain_over_time(model: Model, patient: Patients, times: ArrayLike, *, given: float = 0.0) -> pd.DataFrame:
    """times x features: `explain` for one patient at each time. `attrs["background"]` has a risk for each."""
    frame = _rows(model, patient)
    if len(frame) != 1:
        raise InputError(f"Give one patient, not {len(frame):,}. For several at one horizon, use `explain`.")
    found, index = contributions(model, frame, times, given), pd.Index(np.atleast_1d(times), name="time")
    return _table(found.values[0].T, index, model, tuple(found.background.tolist()), found.method)


def contributions(
    model: Model,
    frame: pd.DataFrame,
    times: ArrayLike,
    given: float = 0.0,
    *,
    quick: bool = False,
    monitor: Monitor | None = None,
) -> Contributions:
    """An unknown value counts as the estimate that the model puts in its place.

    `quick` tries fewer coalitions, which is enough for a figure of many patients.
    """
    risks, encoder, features = Risks.of(model, times, given), model.encoder, len(model.encoder.schema.columns)
    if not len(risks.times):
        raise InputError("Give at least one time to explain.")
    patients, typical = encoder.encode(frame), background(model)
    own, usual = risks.exact(patients), risks.exact(typical)
    # These are unknown and have no estimate either, like the columns of a table that the patient is not in.
    blank = np.isnan(encoder.schema.matrix(encoder.select(frame))) & (np.nan_to_num(patients) == 0)
    absent = np.logical_and.reduceat(blank, encoder.schema.starts, axis=1)
    monitor = monitor or Monitor()
    steepness = slopes(model) if features > MOST_PLAYED else None
    least = QUICK_COALITIONS if quick or features > MOST_PLAYED else 2**MOST_EXACT
    values = np.zeros((len(patients), features, len(risks.times)))
    for row, patient in enumerate(patients):
        values[row] = _Game(risks, patient, typical, own[row], usual, least).values(absent[row], steepness)
        monitor.report(Progress((row + 1) / len(patients)))
    method = "pooled" if features > MOST_PLAYED else "exact" if 2**features <= least else "sampled"
    return Contributions(values, own, usual.mean(axis=0), method)


@dataclass(frozen=True, eq=False)
class _Game:
    """A coalition is worth the typical patients' mean risk, once they take this patient's values of its features."""

    risks: Risks
    patient: Floats  # terms
    typical: Floats  # patients x terms
    own: Floats  # the patient's risk at each time
    usual: Floats  # the typical patients' risks: patients x times
    least: int  # coalitions to try, if there are that many

    def values(self, absent: Flags, steepness: Floats | None) -> Floats:
        """features x times

        The `absent` features play as one, since half of an absent table means nothing. In a wide model, so do all
        but the leading ones. Such a team shares out evenly what its members' estimates leave over.
        """
        differs: Flags = self._by_feature(self.patient != self.typical).sum(axis=0) > 0
        alone, estimates = differs, np.zeros((len(differs), len(self.own)))
        if steepness is not None:
            alone, estimates = self._by_slopes(steepness)
        teams = np.select([absent, alone], [-1, np.arange(len(differs))], -2)[differs]
        _, player, sizes = np.unique(teams, return_inverse=True, return_counts=True)
        values = np.zeros_like(estimates)
        if len(sizes):
            won = self._play(differs, player)
            np.subtract.at(won, player, estimates[differs])
            values[differs] = estimates[differs] + (won / sizes[:, None])[player]
        return values

    def _play(self, plays: Flags, player: Integers) -> Floats:
        """players x times. `player` is the one that each feature which `plays` belongs to."""
        of_feature = np.zeros(len(plays), dtype=int)
        of_feature[plays] = player
        of_term = of_feature[self.risks.model.encoder.schema.owner]

        def worth(present: Flags) -> Floats:
            def mixed(block: slice) -> Floats:
                rows = np.where(present[block].take(of_term, axis=1)[:, None], self.patient, self.typical)
                return rows.reshape(-1, len(of_term))

            if present.all() or not present.any():
                return (self.own if present.all() else self.usual.mean(axis=0))[None]
            return self.risks.of_many(mixed, len(present), len(self.typical)).reshape(-1, *self.usual.shape).mean(1)

        players = int(player.max()) + 1
        return shapley_values(worth, players, max(self.least, COALITIONS_EACH * players))

    def _by_slopes(self, steepness: Floats) -> tuple[Flags, Floats]:
        """The leading features, and an estimate of every feature's value: features x times.

        Many small effects on the log hazard share a change of risk in proportion to their sizes.
        """
        patient, typical = (terms.clip(-HARD_LIMIT, HARD_LIMIT) for terms in (self.patient, self.typical))
        effects = self._by_feature(np.nan_to_num(patient - typical) * steepness)
        size = np.sqrt((effects**2).mean(axis=0))
        leading = size > max(SMALL_EFFECT, np.sort(size)[-1 - MOST_LEADING])
        # The risk for each unit of log hazard, between each typical patient and this one, or at this one if they tie.
        gone = log_hazard(self.own) - log_hazard(self.usual)
        rate = np.broadcast_to(as_hazard(self.own) * (1 - self.own), gone.shape).copy()
        np.divide(self.own - self.usual, gone, out=rate, where=np.abs(gone) > 1e-9)
        return leading, effects.T @ rate / len(rate)

    def _by_feature(self, values: np.ndarray) -> Floats:
        return np.add.reduceat(values, self.risks.model.encoder.schema.starts, axis=-1, dtype=float)


def _rows(model: Model, patients: Patients) -> pd.DataFrame:
    if not isinstance(model, Model):
        raise InputError("Explain a model: make one with `train`, or open one with `load_model`.")
    return model._rows(patients)


def _table(values: Floats, index: pd.Index, model: Model, mean: object, method: str) -> pd.DataFrame:
    table = pd.DataFrame(values, index=index, columns=[column.name for column in model.encoder.schema.columns])
    table.attrs = {"background": mean, "method": method}
    return table
