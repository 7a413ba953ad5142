"""Maximising Cox's partial likelihood for one cause, by Newton's method."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from survcore.nets.risk_sets import RiskSets
from survcore.work.monitor import Monitor

MOST_STEPS = 50
BLOCK = 4096  # rows multiplied at once, so that the product stays in the cache
SIDE_BY_SIDE = 16  # rows searched at once, since a short row is slow to search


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
        share = self.sets.share.take(self._events)
        self._powers = torch.stack([torch.ones_like(share), share, share * share], dim=1)
        if entries := self.sets.entries:
            self._late = entries.order[: int(entries.count[self.last_rows[-1]])]
            self._not_yet = pad(entries.count[self.last_rows[:-1].to(x.device)], (1, 0))

    @cached_property
    def reach(self) -> Tensor:
        """The range of each term."""
        *whole, rest = self.x.split(BLOCK)
        long_rows = (block.reshape(-1, SIDE_BY_SIDE * rest.shape[1]) for block in whole)
        ends = (end.view(SIDE_BY_SIDE, -1) for rows in long_rows for end in (rows.amin(0), rows.amax(0)))
        candidates = torch.cat([*ends, rest])
        return candidates.amax(0) - candidates.amin(0)

    def at(self, coefficients: Tensor) -> Point:
        x, sets, events = self.x, self.sets, self._events
        score = x.new_zeros(len(x)) if x.is_cpu and not coefficients.any() else x @ coefficients
        likelihood, weight, totals = sets.likelihood(score)
        expected = sets.expected(weight, totals)
        gradient, information = x.new_zeros(x.shape[1]), x.new_zeros(x.shape[1], x.shape[1])
        size = BLOCK if x.is_cpu else 64 * BLOCK
        for block, due, had in zip(*(each.split(size) for each in (x, expected, sets.event)), strict=True):
            information += _squares(block, due)
            gradient.addmv_(block.T, had - due)

        # An event meets the mean (S - f T) / total, where S and T are the weighted sums of x over its risk set and its
        # tied events. Their outer products are summed a time at once, so no patients x terms x terms tensor is needed.
        at_risk = _bags(x, self._rows, self._entering, weight[: len(self._rows)]).cumsum_(0)
        if sets.entries and len(self._late):
            at_risk -= _bags(x, self._late, self._not_yet, weight[self._late]).cumsum_(0)
        inverse = totals.take(events) ** -2
        plain, once, twice = _bags(self._powers, self._rows[: len(events)], self._tied, inverse).split(1, dim=1)
        drift = at_risk * plain
        if self.has_ties:
            leaving = _bags(x, events, self._tied, weight.take(events))
            drift.addcmul_(leaving, once, value=-1)
            shared = leaving.T @ (at_risk * once).addcmul_(leaving, twice, value=-0.5)
            information += shared + shared.T
        information -= _squares(at_risk, plain[:, 0])
        return Point(coefficients, likelihood, gradient, information, drift.mul_((-score.max()).exp()))


def _squares(x: Tensor, weights: Tensor) -> Tensor:
    """The weighted sum of the rows' outer products. NumPy works out only one triangle, which torch cannot."""
    rows = x * weights.clamp(min=0).sqrt_()[:, None]
    return torch.from_numpy((on_host := rows.numpy()).T @ on_host) if x.is_cpu else rows.T @ rows


def _bags(values: Tensor, rows: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    """Weighted sums of `values[rows]`, one for each run of rows, in one pass and in a repeatable order."""
    return embedding_bag(rows, values, starts, mode="sum", per_sample_weights=weights)


@dataclass(frozen=True)
class Solution:
    point: Point
    covariance: Tensor
    diverging: Tensor  # terms whose coefficient was still growing when the likelihood no longer was


def maximise(
    likelihood: Likelihood, start: Point, penalty: Tensor, monitor: Monitor, within: float = 1e-7, gain: float = 1e-11
) -> Solution:
    """`penalty` is each term's prior precision: 0 leaves it free, and infinity holds it at 0.

    It stops when no term would move a log hazard by more than `within`, or when a step would add less than `gain` to
    the chi-squared statistic.
    """
    free = penalty.isfinite()
    precision, both_free = torch.where(free, penalty, 1.0), free[:, None] & free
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
        moved = step.abs() * likelihood.reach
        if moved.max() < within or gradient @ step < gain:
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
