"""What Cox and DeepSurv share: for each cause, a baseline hazard times the exponential of a patient's score."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from survcore.impute.completions import Completions, Terms
from survcore.models.baseline import Baseline
from survcore.models.incidence import TINY, Incidence, met
from survcore.models.model import Model
from survcore.stats.arrays import Floats
from survcore.stats.kaplan_meier import Z95

LARGEST_SCORE = 300.0  # far past certainty, and still finite when squared


@dataclass(frozen=True, eq=False, repr=False)
class Proportional(Model):
    baseline: Baseline

    @abstractmethod
    def _scores(self, terms: Terms) -> Floats:
        """The estimated log hazards: patients x causes."""

    @abstractmethod
    def _member_scores(self, terms: Terms) -> Floats:
        """members x patients x causes"""

    @abstractmethod
    def _reach(self) -> float:
        """How many of the members' standard deviations make a 95% margin."""

    @property
    def event_times(self) -> Floats:
        return self.baseline.times

    @property
    def members(self) -> int:
        return len(self.baseline.member_factors)

    def _hazard(self, terms: Terms, times: Floats) -> Floats:
        return _ratio(self._scores(terms))[:, None] * self.baseline.hazard(times)

    def _member_hazards(self, terms: Terms, times: Floats) -> Floats:
        return _ratio(self._member_scores(terms))[:, :, None] * self.baseline.member_hazards(times)[:, None]

    def _margin(self, terms: Terms, times: Floats, given: float) -> Floats:
        ratio = _ratio(self._scores(terms))
        hazard = ratio @ met(lambda _, at: self.baseline.hazard(at), terms, times, given).T
        variance = ratio**2 @ met(lambda _, at: self.baseline.variance(at), terms, times, given).T
        return margin(self._spread(terms, times, given), self._reach(), hazard, variance)

    def _spread(self, terms: Terms, times: Floats, given: float) -> Floats:
        """Of the members' log hazards. With one cause, each is a patient's part plus a time's, which is far quicker."""
        if len(self.record.causes) > 1:
            return spread_of(met(self._member_hazards, terms, times, given))
        levels = met(lambda _, at: self.baseline.member_hazards(at), terms, times, given)[..., 0]
        parts = np.clip(self._member_scores(terms)[..., 0], -LARGEST_SCORE, LARGEST_SCORE), np.log(levels + TINY)
        own, shared = (part - part.mean(0) for part in parts)
        squares = np.einsum("mp,mp->p", own, own)[:, None] + 2 * own.T @ shared + (shared**2).sum(0)
        return np.sqrt(np.maximum(squares, 0) / max(len(own) - 1, 1)) * levels.any(axis=0)

    def _incidence_margin(self, terms: Terms, incidence: Incidence) -> Floats:
        def variance(terms: Terms, times: Floats) -> Floats:
            return _ratio(self._scores(terms))[:, None] ** 2 * self.baseline.variance(times)

        return incidence.margin(terms, self._hazard, variance, self._member_hazards, self._reach())


def scores_of(design: Terms, coefficients: Floats) -> Floats:
    """rows x causes, from coefficients of terms x causes."""
    if isinstance(design, Completions):
        return design @ coefficients
    # Summed row by row: a matrix product can round identical patients differently, which would break their tie.
    return np.stack([np.einsum("pt,t->p", design, column.copy()) for column in coefficients.T], axis=1)


def member_scores_of(design: Terms, coefficients: Floats) -> Floats:
    """members x rows x causes, from coefficients of members x terms x causes."""
    return np.stack([(design @ np.ascontiguousarray(each)).T for each in coefficients.T], axis=-1)


def spread_of(member_hazards: Floats) -> Floats:
    """members x patients x times x causes -> patients x times: the deviation of the log hazard of any event."""
    return np.log(member_hazards.sum(-1) + TINY).std(0, ddof=1)


def margin(spread: Floats, reach: float, hazard: Floats, variance: Floats) -> Floats:
    """The members' spread covers the scores; `variance`, the chance in the event counts themselves, is added to it."""
    return np.hypot(reach * spread, Z95 * np.sqrt(variance) / (hazard + TINY))


def _ratio(scores: Floats) -> Floats:
    return np.exp(np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE))
