"""Penalised likelihood, with each column's penalty chosen by the evidence for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from survcore.stats.arrays import Flags, Floats, Integers
from survcore.work.monitor import Monitor

Point = tuple[float, Floats, Floats]  # the log likelihood, its gradient and its information
Derivatives = Callable[[Floats], Point]

FREE = 1e8  # the prior variance of an intercept
MOST_STEPS = 60
# The prior variance of the score that all the lines, and all the waves, explain: where it starts, and its range.
LINES, WAVES = (0.5, 0.03, 100.0), (0.1, 0.003, 10.0)


@dataclass(frozen=True, eq=False)
class Groups:
    """For each term of a design: its column, or a negative number if it has none, and whether it is a spline's wave."""

    column: Integers
    is_wave: Flags
    unrecorded: Integers  # the design's last terms say whether each of these columns was unrecorded
    reading: Flags  # those columns x terms: the terms that are made from each


@dataclass(frozen=True, eq=False)
class Posterior:
    mode: Floats
    prior: Floats  # variances
    point: Point  # at the mode

    @cached_property
    def covariance(self) -> Floats:
        return torch.cholesky_inverse(_root(self.point[2], self.prior)).numpy()


def posterior(at: Derivatives, start: Floats, prior: Floats, monitor: Monitor, known: Point | None = None) -> Posterior:
    """Newton's method, under independent normal priors about 0. The point at `start` may be `known` already."""
    mode, (value, gradient, information) = start, known or at(start)
    for _ in range(MOST_STEPS):
        monitor.check()
        slope = gradient - mode / prior
        step = torch.cholesky_solve(torch.from_numpy(slope[:, None]), _root(information, prior)).numpy()[:, 0]
        if slope @ step < 1e-6:
            break
        floor = value - (mode**2 / prior).sum() / 2 - 1e-11 * abs(value)
        step /= max(np.abs(step).max() / 3, 1)
        while (trial := at(mode + step))[0] - ((mode + step) ** 2 / prior).sum() / 2 < floor:
            step /= 2
        mode, (value, gradient, information) = mode + step, trial
    return Posterior(mode, prior, (value, gradient, information))


def shrunk(at: Derivatives, start: Floats, fixed: Floats, groups: Groups, monitor: Monitor) -> Posterior:
    """The first coefficients have the prior variances `fixed`. Those of the design's terms follow, and are learnt.

    Each column has its own variance, drawn towards that of them all, so a strong effect is hardly shrunk.
    """
    kind, own = groups.is_wave.astype(int), slice(len(fixed), None)
    group = np.unique(2 * groups.column + kind, return_inverse=True)[1]
    first, least, most = (np.array([LINES, WAVES]) / np.bincount(kind, minlength=2).clip(min=1)[:, None]).T
    found = posterior(at, start, np.append(fixed, first[kind]), monitor)
    _, gradient, information = found.point
    # MacKay's fixed point, on the quadratic approximation, so that no step goes back to the patients.
    target, prior = information @ found.mode + gradient, found.prior.copy()
    for _ in range(8):
        monitor.check()
        covariance = replace(found, prior=prior).covariance
        squares, effective = (covariance @ target)[own] ** 2, (1 - covariance.diagonal() / prior)[own].clip(min=1e-12)
        pooled = (np.bincount(kind, squares, 2) / (np.bincount(kind, effective, 2) + 1e-12)).clip(least, most)
        prior[own] = (np.bincount(group, squares)[group] + pooled[kind]) / (np.bincount(group, effective)[group] + 1)
    return posterior(at, found.mode, prior, monitor, found.point)


def _root(information: Floats, prior: Floats) -> torch.Tensor:
    """Cholesky's factor of the posterior's precision."""
    return torch.linalg.cholesky(torch.from_numpy(information + np.diag(1 / prior)))
