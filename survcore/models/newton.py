"""Maximising Cox's partial likelihood for one cause, by Newton's method."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from survcore.nets.monitor import Monitor
from survcore.nets.risk_sets import RiskSets

MOST_STEPS = 50
BLOCK = 4096  # rows multiplied at once, so that the product stays in the cache


@dataclass(frozen=True)
class Point:
    """The likelihood and its derivatives at one set of coefficients."""

    coefficients: Tensor
    likelihood: Tensor
    gradient: Tensor
    information: Tensor
    drift: Tensor  # event times x terms, latest first: how the baseline's jump falls as each coefficient rises


class Likelihood:
    """x: patients x terms, latest first, on the device. sets: one cause's, on the CPU, with at least one event."""

    def __init__(self, x: Tensor, sets: RiskSets) -> None:
        events = sets.event.nonzero()[:, 0]
        stops, tied = sets.stop[events].unique_consecutive(return_counts=True)
        self.x, self.sets, self.has_ties = x, sets.to(x.device), len(stops) < len(events)
        self.last_rows = stops - 1
        self._rows, self._events = torch.arange(int(stops[-1]), device=x.device), events.to(x.device)
        self._entering, self._tied = pad(stops[:-1], (1, 0)).to(x.device), (tied.cumsum(0) - tied).to(x.device)
        if entries := self.sets.entries:
            self._late = entries.order[: int(entries.count[self.last_rows[-1]])]
            self._not_yet = pad(entries.count[self.last_rows[:-1].to(x.device)], (1, 0))

    def at(self, coefficients: Tensor) -> Point:
        x, sets, events = self.x, self.sets, self._events
        score = x @ coefficients
        likelihood, weight, totals = sets.likelihood(score)
        expected = sets.expected(weight, totals)
        information = x.new_zeros(x.shape[1], x.shape[1])
        for block, part in zip(x.split(BLOCK), expected.split(BLOCK), strict=True):
            information.addmm_(block.T, block * part[:, None])

        # An event meets the mean (S - f T) / total, where S and T are the weighted sums of x over its risk set and its
        # tied events. Their outer products are summed a time at once, so no patients x terms x terms tensor is needed.
        at_risk = _bags(x, self._rows, self._entering, weight[: len(self._rows)]).cumsum_(0)
        if sets.entries and len(self._late):
            at_risk -= _bags(x, self._late, self._not_yet, weight[self._late]).cumsum_(0)
        powers = torch.stack([torch.ones_like(weight), sets.share, sets.share**2], dim=1)
        plain, once, twice = _bags(powers, events, self._tied, totals[events] ** -2).split(1, dim=1)
        drift = at_risk * plain
        if self.has_ties:
            leaving = _bags(x, events, self._tied, weight[events])
            drift.addcmul_(leaving, once, value=-1)
            information.addmm_(leaving.T, (at_risk * once).addcmul_(leaving, twice, value=-1))
        information.addmm_(at_risk.T, drift, alpha=-1)
        return Point(
            coefficients, likelihood, (sets.event - expected) @ x, information, drift.mul_((-score.max()).exp())
        )


def _bags(values: Tensor, rows: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    """Weighted sums of `values[rows]`, one for each run of rows, in one pass and in a repeatable order."""
    return embedding_bag(rows, values, starts, mode="sum", per_sample_weights=weights)


@dataclass(frozen=True)
class Solution:
    point: Point
    covariance: Tensor
    diverging: Tensor  # terms whose coefficient was still growing when the likelihood no longer was


def maximise(likelihood: Likelihood, start: Point, penalty: Tensor, monitor: Monitor, within: float = 1e-7) -> Solution:
    """`penalty` is each term's prior precision: 0 leaves it free, and infinity holds it at 0.

    It stops when no term would move a log hazard by more than `within`.
    """
    free = penalty.isfinite()
    precision, both_free = torch.where(free, penalty, 1.0), free[:, None] & free
    reach = likelihood.x.amax(0) - likelihood.x.amin(0)
    point, moved = start, torch.ones_like(penalty)
    covariance = torch.zeros_like(start.information)

    def objective(point: Point) -> float:
        return float(point.likelihood - (precision * point.coefficients**2).sum() / 2)

    for _ in range(MOST_STEPS):
        monitor.check()
        factor, failed = torch.linalg.cholesky_ex(point.information * both_free + precision.diag())
        if failed:
            break
        covariance = torch.cholesky_inverse(factor) * both_free
        gradient = point.gradient - precision * point.coefficients
        step = covariance @ gradient
        moved = step.abs() * reach
        if moved.max() < within or gradient @ step < 1e-11:
            break
        floor = objective(point) - 1e-11 * abs(objective(point))
        # A step that shifts a log hazard by more than this is a leap of faith, which an outlier can provoke.
        step = step * (30 / moved.max()).clamp(max=1)
        for _ in range(20):
            if objective(trial := likelihood.at(point.coefficients + step)) >= floor:
                point = trial
                break
            step = step / 2
        else:
            break
    return Solution(point, covariance, moved > 0.01)


def redundant(information: Tensor, tolerance: float = 1e-10) -> Tensor:
    """The terms that say nothing beyond the terms before them, as R's `coxph` finds them."""
    floor = tolerance * information.diagonal().max()
    factor, failed = torch.linalg.cholesky_ex(information)
    found = torch.zeros(len(information), dtype=torch.bool, device=information.device)
    if failed or factor.diagonal().min() ** 2 <= floor:
        factor = torch.zeros_like(information)
        for term in range(len(information)):
            left = information[term:, term] - factor[term:, :term] @ factor[term, :term]
            if left[0] > floor.clamp(min=tolerance):
                factor[term:, term] = left / left[0].sqrt()
            else:
                found[term] = True
    return found
