"""From fitted hazards to what happens to a patient under each arm, as an estimate and as plausible draws."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from survcore.impute.spread import DRAWS
from survcore.stats.arrays import Floats

SAMPLES = 2 * DRAWS * (512 // DRAWS)  # draws of the estimates, shared evenly among the fillings of unknown values
NEVER = -60.0  # the log rate of a cause that nobody had


@dataclass(frozen=True, eq=False)
class Scenarios:
    """The last axis runs over fillings of the unknown values, or over draws. It means the same under every arm."""

    edges: Floats
    rates: Floats  # causes x arms x intervals x scenarios: the hazard met over each whole interval
    risk: Floats  # patients x causes x arms x scenarios
    fade: Floats  # patients, or 1 for all, x causes x intervals: a further factor on the hazard

    def passed(self, times: Floats) -> Floats:
        """times x intervals: the share of each interval that is over."""
        return ((times[:, None] - self.edges[:-1]) / np.diff(self.edges)).clip(0, 1)

    def hazard(self, times: Floats) -> Floats:
        """The cumulative hazard: patients x causes x arms x times x scenarios."""
        passed = self.passed(times).astype(self.rates.dtype)
        return self.risk[..., None, :] * ((passed * self.fade[:, :, None, None].astype(passed.dtype)) @ self.rates)

    def free(self, horizon: float) -> Floats:
        """The chance of being free of any event: patients x arms x scenarios."""
        passed = self.passed(np.array([horizon]))
        levels = (-passed * self.fade).astype(self.rates.dtype).swapaxes(0, 1)[:, None] @ self.rates
        first, *others = (self.risk[:, cause] * level.swapaxes(0, 1) for cause, level in enumerate(levels))
        return torch.from_numpy(sum(others, first)).exp_().numpy()

    def course(self, times: Floats) -> tuple[Floats, Floats, Floats]:
        """Freedom from any event at `times`, which start at 0 and include every edge up to their last.

        Then, for each step between them, the chance of leaving by each cause and the mean time spent free of any.
        """
        hazard = self.hazard(times)
        free, steps = np.exp(-hazard.sum(1)), np.diff(hazard, axis=-2)
        total = steps.sum(1).clip(min=1e-30)
        staying = free[:, :, :-1] * (np.expm1(-total) / -total)
        return free, staying[:, None] * steps, staying * np.diff(times).astype(free.dtype)[:, None]


@dataclass(frozen=True, eq=False)
class Hazards:
    edges: Floats
    estimate: Floats  # causes x arms x (a log rate for each interval, then a weight for each design term)
    errors: NDArray[np.float32]  # SAMPLES x the same
    fading: Floats  # causes x design terms x intervals: how the weights change over follow-up

    def expected(self, x: Floats) -> Scenarios:
        """x: patients x fillings x design terms."""
        rates, weights = self._split(self.estimate)
        risk = _risk(scores_of(x, np.concatenate(weights).T), self.estimate)
        return Scenarios(self.edges, rates[..., None], risk, self._fade(x))

    def plausible(self, x: Floats) -> Scenarios:
        """Each draw of the estimates meets one filling, so their spread holds both kinds of uncertainty."""
        (rates, weights), (patients, fillings, terms) = self._drawn, x.shape
        scores = np.empty((patients, *self.estimate.shape[:2], rates.shape[-1]), dtype=np.float32)
        shared = fillings, rates.shape[-1] // fillings
        # Both become fillings x causes x arms x ..., so that the product lands where it is wanted.
        theirs = weights.reshape(*weights.shape[:2], *shared, terms).transpose(2, 0, 1, 4, 3)
        out = scores.reshape(*scores.shape[:3], *shared).transpose(3, 1, 2, 0, 4)
        np.matmul(x.swapaxes(0, 1)[:, None, None].astype(np.float32, order="C"), theirs, out=out)
        return Scenarios(self.edges, rates, torch.from_numpy(scores).clamp_(-30, 30).exp_().numpy(), self._fade(x))

    def _fade(self, x: Floats) -> Floats:
        """At the mean of each patient's fillings."""
        if not self.fading.any():
            return np.ones((1, *self.fading.shape[::2]))
        return np.exp((x.mean(1) @ self.fading).clip(-10, 10)).swapaxes(0, 1)

    @cached_property
    def _drawn(self) -> tuple[np.ndarray, np.ndarray]:
        """In single precision: causes x arms x intervals x SAMPLES, and causes x arms x SAMPLES x design terms."""
        rates, weights = self._split(np.moveaxis(self.estimate + self.errors, 0, 2))
        return rates.mT.astype(np.float32, order="C"), weights.astype(np.float32, order="C")

    def _split(self, effects: Floats) -> tuple[Floats, Floats]:
        rates, weights = np.split(effects, [len(self.edges) - 1], axis=-1)
        return np.exp(rates) * np.diff(self.edges), weights


def scores_of(x: Floats, weights: Floats) -> Floats:
    """x @ weights. With only a few scores for each patient, torch takes half as long as NumPy."""
    return (torch.from_numpy(x) @ torch.tensor(weights)).numpy()


def limits(draws: Floats, tail: float = 0.025) -> tuple[Floats, Floats]:
    """The 95% limits over the last axis, or those that leave `tail` on each side."""
    outside = max(int(tail * draws.shape[-1]) - 1, 0)
    parted = np.partition(draws, outside, axis=-1)  # NumPy is quick at one place, and slow at two
    low = parted[..., outside].astype(float)
    parted.partition(-1 - outside, axis=-1)
    return low, parted[..., -1 - outside].astype(float)


def _risk(scores: np.ndarray, estimate: Floats) -> Floats:
    by_arm = scores.reshape(len(scores), -1, *estimate.shape[:2]).transpose(0, 2, 3, 1)
    return np.exp(by_arm.clip(-30, 30), order="C")
