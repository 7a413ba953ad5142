"""Shapley values of any model's risk, by original feature."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survcore.drivers.background import background
from survcore.drivers.kernel import shapley_values
from survcore.drivers.risks import Risks
from survcore.drivers.slopes import log_hazard, slopes
from survcore.errors import InputError
from survcore.models.inputs import HARD_LIMIT
from survcore.models.model import Model, Patients
from survcore.nets.monitor import Monitor, Progress
from survcore.stats.arrays import Flags, Floats, Integers

MOST_EXACT = 8  # features, of which every coalition is tried
MOST_PLAYED = 128  # features; in a wider model only the leading ones play by themselves
COALITIONS_EACH = 6  # for each player, where they are sampled
LEADING = 11


@dataclass(frozen=True, eq=False)
class Contributions:
    """For each patient and time, the values add up to `risk` less `background`.

    `method` is `exact`, `sampled`, or for a wide model `pooled`, in which all but the leading values are estimates.
    """

    values: Floats  # patients x features x times
    risk: Floats  # patients x times
    background: Floats  # the background patients' mean risk at each time
    method: str


def explain(model: Model, patients: Patients, horizon: float, *, given: float = 0.0) -> pd.DataFrame:
    """patients x features: each feature's Shapley value in `model.incidence(patients, horizon, given=given)`.

    A row adds up to that risk less `attrs["background"]`, the mean risk of patients typical of the training cohort.
    `attrs["method"]` is that of `Contributions`.
    """
    frame = _rows(model, patients)
    if not isinstance(horizon, Real):
        raise InputError(
            "The horizon must be one number, in the cohort's own unit. For several, use `explain_over_time`."
        )
    found = contributions(model, frame, horizon, given)
    return _table(found.values[..., 0], frame.index, model, float(found.background[0]), found.method)


def explain_over_time(model: Model, patient: Patients, times: ArrayLike, *, given: float = 0.0) -> pd.DataFrame:
    """times x features: `explain` for one patient at each time. `attrs["background"]` has a risk for each."""
    frame = _rows(model, patient)
    if len(frame) != 1:
        raise InputError(f"Give one patient, not {len(frame):,}. For several at one horizon, use `explain`.")
    found, index = contributions(model, frame, times, given), pd.Index(np.atleast_1d(times), name="time")
    return _table(found.values[0].T, index, model, tuple(found.background.tolist()), found.method)


def contributions(
    model: Model, frame: pd.DataFrame, times: ArrayLike, given: float = 0.0, monitor: Monitor | None = None
) -> Contributions:
    """An unknown value counts as the estimate that the model puts in its place."""
    risks, features = Risks.of(model, times, given), len(model.encoder.schema.columns)
    if not len(risks.times):
        raise InputError("Give at least one time to explain.")
    patients, typical = model.encoder.encode(frame), background(model)
    own, usual = risks.exact(patients), risks.exact(typical)
    values = np.zeros((len(patients), features, len(risks.times)))
    for row, patient in enumerate(patients):
        values[row] = _Game(risks, patient, typical, own[row], usual).values()
        (monitor or Monitor()).report(Progress((row + 1) / len(patients)))
    method = "exact" if features <= MOST_EXACT else "sampled" if features <= MOST_PLAYED else "pooled"
    return Contributions(values, own, usual.mean(axis=0), method)


def coalitions_tried(features: int) -> int:
    """The coalitions that are tried to explain one patient."""
    return (LEADING + 1) * COALITIONS_EACH if features > MOST_PLAYED else _coalitions(features)


@dataclass(frozen=True, eq=False)
class _Game:
    """A coalition is worth the typical patients' mean risk, once they are given this patient's values of its features."""

    risks: Risks
    patient: Floats  # terms
    typical: Floats  # patients x terms
    own: Floats  # the patient's risk at each time
    usual: Floats  # the typical patients' risks: patients x times

    def values(self) -> Floats:
        """features x times"""
        differs = self._by_feature(self.patient != self.typical).any(axis=0)
        # The encoder leaves gaps only in a table that the patient is not in. Half of such a table means nothing.
        absent = self._by_feature(np.isnan(self.patient)) > 0
        alone, estimates = differs & ~absent, np.zeros((len(differs), len(self.own)))
        coalitions = None
        if len(differs) > MOST_PLAYED:
            leading, estimates = self._by_slopes()
            alone, coalitions = alone & leading, coalitions_tried(len(differs))
        # Those that do not play alone play in one of two teams, which shares out what its estimates leave over.
        teams = np.select([alone, absent], [np.arange(len(differs)), -1], -2)[differs]
        _, player, sizes = np.unique(teams, return_inverse=True, return_counts=True)
        values = np.zeros_like(estimates)
        if len(sizes):
            won = self._play(differs, player, coalitions or _coalitions(len(sizes)))
            np.subtract.at(won, player, estimates[differs])
            values[differs] = estimates[differs] + (won / sizes[:, None])[player]
        return values

    def _play(self, plays: Flags, player: Integers, coalitions: int) -> Floats:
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

        return shapley_values(worth, int(player.max()) + 1, coalitions)

    def _by_slopes(self) -> tuple[Flags, Floats]:
        """The leading features, and an estimate of every feature's value: features x times.

        Many small effects on the log hazard share a change of risk in proportion to their sizes.
        """
        patient, typical = (terms.clip(-HARD_LIMIT, HARD_LIMIT) for terms in (self.patient, self.typical))
        effects = self._by_feature(np.nan_to_num(patient - typical) * slopes(self.risks.model))
        leading = np.isin(np.arange(effects.shape[1]), np.argsort(-(effects**2).sum(axis=0))[:LEADING])
        gone = log_hazard(self.own) - log_hazard(self.usual)
        tangent = np.broadcast_to(np.exp(log_hazard(self.own)) * (1 - self.own), gone.shape).copy()
        return leading, effects.T @ np.divide(self.own - self.usual, gone, out=tangent, where=abs(gone) > 1e-9) / len(
            gone
        )

    def _by_feature(self, values: np.ndarray) -> Floats:
        return np.add.reduceat(values, self.risks.model.encoder.schema.starts, axis=-1, dtype=float)


def _coalitions(players: int) -> int:
    return max(2 ** min(players, MOST_EXACT), COALITIONS_EACH * players)


def _rows(model: Model, patients: Patients) -> pd.DataFrame:
    if not isinstance(model, Model):
        raise InputError("Explain a model: make one with `train`, or open one with `load_model`.")
    return model._rows(patients)


def _table(values: Floats, index: pd.Index, model: Model, mean: object, method: str) -> pd.DataFrame:
    table = pd.DataFrame(values, index=index, columns=[column.name for column in model.encoder.schema.columns])
    table.attrs = {"background": mean, "method": method}
    return table
