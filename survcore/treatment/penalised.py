"""Penalised likelihood, with each column's penalty chosen by the evidence for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from survcore.stats.arrays import Flags, Floats, Integers
from survcore.work.monitor import Monitor

FREE = 1e8  # the prior variance of an intercept
MOST_STEPS = 100
LEAST_FALL = 10  # the factor by which a step must cut what is left to gain, for its information to be used again
BLOCK = 1024  # patients, whose terms stay in the cache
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
class Point:
    """A log likelihood and its derivatives. The information costs far the most, so it waits until it is wanted."""

    value: float
    gradient: Floats
    curvature: Callable[[], Floats]

    @cached_property
    def information(self) -> Floats:
        return self.curvature()


Derivatives = Callable[[Floats], Point]


@dataclass(frozen=True, eq=False)
class Posterior:
    mode: Floats
    prior: Floats  # variances
    point: Point  # at the mode

    @cached_property
    def covariance(self) -> Floats:
        return torch.cholesky_inverse(_root(self.point.information, self.prior)).numpy()


def posterior(at: Derivatives, start: Floats, prior: Floats, monitor: Monitor, known: Point | None = None) -> Posterior:
    """Newton's method, under independent normal priors about 0. The point at `start` may be `known` already."""
    mode, point, left = start, known or at(start), np.inf
    root = _root(point.information, prior)
    for _ in range(MOST_STEPS):
        monitor.check()
        slope = point.gradient - mode / prior
        if slope @ (step := _solved(root, slope)) > left / LEAST_FALL:
            step = _solved(root := _root(point.information, prior), slope)
        if (left := float(slope @ step)) < 1e-6:
            break
        floor = point.value - (mode**2 / prior).sum() / 2 - 1e-11 * abs(point.value)
        step /= max(np.abs(step).max() / 3, 1)
        while (point := at(mode + step)).value - ((mode + step) ** 2 / prior).sum() / 2 < floor:
            step /= 2
        mode = mode + step
    return Posterior(mode, prior, point)


def shrunk(at: Derivatives, start: Floats, fixed: Floats, groups: Groups, monitor: Monitor) -> Posterior:
    """The first coefficients have the prior variances `fixed`. Those of the design's terms follow, and are learnt.

    Each column has its own variance, drawn towards that of them all, so a strong effect is hardly shrunk.
    """
    kind, own = groups.is_wave.astype(int), slice(len(fixed), None)
    group = np.unique(2 * groups.column + kind, return_inverse=True)[1]
    first, least, most = (np.array([LINES, WAVES]) / np.bincount(kind, minlength=2).clip(min=1)[:, None]).T
    found = posterior(at, start, np.append(fixed, first[kind]), monitor)
    # MacKay's fixed point, on the quadratic approximation, so that no step goes back to the patients.
    target, prior = found.point.information @ found.mode + found.point.gradient, found.prior.copy()
    for _ in range(8):
        monitor.check()
        covariance = replace(found, prior=prior).covariance
        squares, effective = (covariance @ target)[own] ** 2, (1 - covariance.diagonal() / prior)[own].clip(min=1e-12)
        pooled = (np.bincount(kind, squares, 2) / (np.bincount(kind, effective, 2) + 1e-12)).clip(least, most)
        prior[own] = (np.bincount(group, squares)[group] + pooled[kind]) / (np.bincount(group, effective)[group] + 1)
    return posterior(at, found.mode, prior, monitor, found.point)


def weighted_squares(x: Floats, weight: Floats) -> Floats:
    """x' diag(weight) x, of patients x terms."""
    total = np.zeros((x.shape[1], x.shape[1]))
    for start in range(0, len(x), BLOCK):
        block = x[start : start + BLOCK] * np.sqrt(weight[start : start + BLOCK, None])
        total += block.T @ block
    return total


def _solved(root: torch.Tensor, slope: Floats) -> Floats:
    return torch.cholesky_solve(torch.from_numpy(slope[:, None]), root).numpy()[:, 0]


def _root(information: Floats, prior: Floats) -> torch.Tensor:
    """Cholesky's factor of the posterior's precision."""
    return torch.linalg.cholesky(torch.from_numpy(information + np.diag(1 / prior)))
