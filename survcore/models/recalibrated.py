"""A model whose hazards are rescaled to another hospital's patients. The model inside it is unchanged."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from survcore.impute.completions import Terms
from survcore.models.incidence import TINY, Incidence
from survcore.models.model import Model, Patients
from survcore.stats.arrays import Floats
from survcore.stats.kaplan_meier import Z95

STEPS = 16  # over which competing causes are shared out while fitting
NUDGE = 1e-4


@dataclass(frozen=True, eq=False, repr=False)
class Recalibrated(Model):
    """With H the base model's cumulative hazard of the event at the horizon and x = log H - centre, a patient's hazard
    of the event is multiplied at all times by exp(level + tilt x), and that of competing events by exp(competing).

    It keeps the base model's columns and unit of time, and `record` still describes the training cohort.
    """

    kind: ClassVar[str] = "recalibrated"
    title: ClassVar[str] = "Recalibrated"

    base: Model
    horizon: float
    centre: float
    shifts: Floats  # level, tilt, competing
    covariance: Floats  # of the shifts
    outcomes: tuple[int, int]  # the patients and events that it was recalibrated on

    def __post_init__(self) -> None:
        # A model file keeps the whole of a fused model's encoder only inside that model.
        object.__setattr__(self, "encoder", self.base.encoder)

    @property
    def slope(self) -> float:
        return 1 + float(self.shifts[1])

    @property
    def event_times(self) -> Floats:
        return self.base.event_times

    @property
    def members(self) -> int:
        return self.base.members

    def _rows(self, patients: Any) -> pd.DataFrame:
        return self.base._rows(patients)

    def _hazard(self, terms: Terms, times: Floats) -> Floats:
        return self._rescaled(self.base._hazard(terms, np.append(times, self.horizon)))

    def _member_hazards(self, terms: Terms, times: Floats) -> Floats:
        return self._rescaled(self.base._member_hazards(terms, np.append(times, self.horizon)))

    def _margin(self, terms: Terms, times: Floats, given: float) -> Floats:
        """The base model's own doubt, and that of the shifts, each as far as its cause makes up the hazard."""
        hazard = self.base._hazard(terms, np.append(times, self.horizon))
        score, rescaled = log_score(hazard) - self.centre, self._rescaled(hazard)
        share = np.divide(rescaled[..., 0], total := rescaled.sum(-1), out=np.ones_like(total), where=total > 0)
        slopes = np.stack([share, share * score[:, None], 1 - share], axis=-1)
        return self._widened(self.base._margin(terms, times, given), slopes)

    def _incidence_margin(self, terms: Terms, incidence: Incidence) -> Floats:
        nudged = (replace(self, shifts=self.shifts + NUDGE * step) for step in np.eye(4, 3))
        logs = np.log(np.stack([incidence(model._hazard, terms) for model in nudged], axis=-1) + TINY)
        return self._widened(self.base._incidence_margin(terms, incidence), (logs[..., :3] - logs[..., 3:]) / NUDGE)

    def _widened(self, margin: Floats, slopes: Floats) -> Floats:
        """slopes: patients x times x shifts, of the logarithm that `margin` belongs to."""
        variance = np.maximum((slopes @ self.covariance * slopes).sum(-1), 0)
        return np.hypot(max(self.slope, 1) * margin, Z95 * np.sqrt(variance))

    def _rescaled(self, hazard: Floats) -> Floats:
        """hazard: ... x patients x times x causes, with the horizon as an extra last time."""
        return rescale(hazard[..., :-1, :], log_score(hazard) - self.centre, self.shifts)


def log_score(hazard: Floats) -> Floats:
    """The log cumulative hazard of the event at the last time."""
    return np.log(np.clip(hazard[..., -1, 0], 1e-30, 1e30))


def rescale(hazard: Floats, score: Floats, shifts: Floats) -> Floats:
    """hazard: ... x patients x times x causes. score: ... x patients."""
    level, tilt, competing = shifts
    is_event = np.arange(hazard.shape[-1]) == 0
    return hazard * np.exp(np.clip(np.where(is_event, (level + tilt * score)[..., None, None], competing), -100, 100))


def hazards_until(model: Model, patients: Patients, horizon: float, start: float = 0.0) -> Floats:
    """Cumulative hazards from `start` to the horizon, patients x times x causes, at the times that incidence needs."""
    times = np.array([horizon])
    if len(model.record.causes) > 1:
        passed = np.append(model.event_times[model.event_times < horizon], horizon)
        times = np.unique(np.quantile(passed, np.arange(1, STEPS + 1) / STEPS, method="inverted_cdf"))
    times = np.append(start, times[times > start]) if start else times
    hazard = model._predict(model._rows(patients), len(times), lambda terms: model._hazard(terms, times))
    return hazard if start else np.pad(hazard, ((0, 0), (1, 0), (0, 0)))
