"""DeepSurv's check: did patients who happened to get the recommended arm do better than those who did not?"""

import math
from dataclasses import dataclass, replace

import numpy as np

from survcore.stats.arrays import Flags, Floats
from survcore.stats.kaplan_meier import Z95, KaplanMeier
from survcore.stats.log_rank import log_rank
from survcore.words import p_value

# Each fold is judged by a rule from the others, so a chance pattern in the cohort counts twice.
CROSS_FITTED = math.sqrt(2)


@dataclass(frozen=True, eq=False)
class Followed:
    """Each patient's recommendation comes from a fit that had not seen them. The numbers at risk are real patients."""

    recommended: KaplanMeier
    other: KaplanMeier
    z: float  # positive where the recommended arm did better
    weighted: bool
    unweighted_p: float  # the paper's own test, which confounding misleads

    @classmethod
    def of(cls, time: Floats, happened: Flags, followed: Flags, weight: Floats, weighted: bool) -> "Followed":
        curves = [weighted_kaplan_meier(time[rows], happened[rows], weight[rows]) for rows in (followed, ~followed)]
        z = -weighted_log_rank(time, happened, followed, weight) / CROSS_FITTED
        return cls(curves[0], curves[1], z, weighted, log_rank(time, happened, followed.astype(np.int64)).p)

    @property
    def p(self) -> float:
        return math.erfc(abs(self.z) / math.sqrt(2))

    @property
    def sentence(self) -> str:
        how = "not do clearly better or worse" if self.p >= 0.05 else "better" if self.z > 0 else "worse"
        fair = ", once the two groups are weighted to be alike" * self.weighted
        return f"Patients who had the recommended option did {how} than those who did not{fair} ({p_value(self.p)})."


def weighted_kaplan_meier(time: Floats, happened: Flags, weight: Floats) -> KaplanMeier:
    """With the infinitesimal jackknife's limits, as R's `survfit(robust = TRUE)`, on the log-log scale."""
    plain = KaplanMeier.estimate(time, happened)
    step = np.searchsorted(plain.times, time)
    at_risk, events = _from_on(np.bincount(step, weight)), np.bincount(step, weight * happened)
    hazard, spared = (events / at_risk).clip(max=1), np.maximum(at_risk - events, 1e-12)
    survival, drift = np.cumprod(1 - hazard), np.cumsum(hazard / spared)
    gone = np.bincount(step, (weight * (happened / spared[step] - drift[step])) ** 2).cumsum()
    variance = gone + drift**2 * np.append(_from_on(np.bincount(step, weight**2))[1:], 0)
    inside = (survival > 1e-12) & (survival < 1)
    power = np.exp((Z95 * np.sqrt(variance) * inside / -np.log(np.where(inside, survival, 0.5))).clip(max=50))
    return replace(plain, survival=survival, low=survival**power, high=survival ** (1 / power))


def weighted_log_rank(time: Floats, happened: Flags, group: Flags, weight: Floats) -> float:
    """The robust score test of a weighted Cox model, as a z that is positive where `group` had more events."""
    step = np.unique(time, return_inverse=True)[1]
    at_risk = _from_on(np.bincount(step, weight))
    share, hazard = (
        _from_on(np.bincount(step, weight * group)) / at_risk,
        np.bincount(step, weight * happened) / at_risk,
    )
    parts = weight * (
        happened * (group - share[step]) - group * hazard.cumsum()[step] + (share * hazard).cumsum()[step]
    )
    return float(parts.sum() / math.sqrt(parts @ parts + 1e-12))


def _from_on(values: np.ndarray) -> Floats:
    return values[::-1].cumsum()[::-1]
