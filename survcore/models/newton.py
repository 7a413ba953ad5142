"""Maximising Cox's partial likelihood for one cause, by Newton's method."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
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
    at_risk: Tensor  # event times x terms, latest first: the weighted sum of the terms that each time's events meet
    inverse_squares: Tensor  # event times: 1 / total weight ** 2, summed over those events
    score: Tensor

    @property
    def drift(self) -> Tensor:
        """event times x terms: how the baseline's jump falls as each coefficient rises."""
        return self.at_risk * (self.inverse_squares / self.score.max().exp())[:, None]


class Likelihood:
    """x: patients x terms, latest first, on the device. sets: one cause's, on the CPU, with at least one event."""

    def __init__(self, x: Tensor, sets: RiskSets) -> None:
        def placed(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).to(x.device)

        events = np.flatnonzero(sets.event.numpy())
        stops, share = sets.stop.numpy()[events], sets.share.numpy()[events]
        firsts = np.flatnonzero(share == 0)  # of the events at each time
        sizes = np.append(firsts[1:], len(events)) - firsts
        self.x, self.sets, self.last_rows = x, sets.to(x.device), torch.from_numpy(stops[firsts] - 1)
        self._rows, self._entering = torch.arange(stops[-1], device=x.device), placed(np.append(0, stops[firsts[:-1]]))
        self._events, self._firsts = placed(events), placed(firsts)
        self._powers = placed(np.column_stack([np.ones_like(share), share, share * share]))
        ties = sizes[is_tie := sizes > 1]
        self._tie_times, self._tied = placed(np.flatnonzero(is_tie)), placed(events[is_tie.repeat(sizes)])
        self._tie_firsts = placed(ties.cumsum() - ties)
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
        surplus, size = sets.event - expected, BLOCK if x.is_cpu else 64 * BLOCK
        for rows in (slice(start, start + size) for start in range(0, len(x), size)):
            information += _squares(block := x[rows], expected[rows])
            gradient.addmv_(block.T, surplus[rows])

        # An event meets the mean (S - f T) / total, where S and T are the weighted sums of x over its risk set and its
        # tied events. Their outer products are summed a time at once, so no patients x terms x terms tensor is needed.
        at_risk = _bags(x, self._rows, self._entering, weight[: len(self._rows)]).cumsum_(0)
        if sets.entries and len(self._late):
            at_risk -= _bags(x, self._late, self._not_yet, weight[self._late]).cumsum_(0)
        moments = _bags(self._powers, self._rows[: len(events)], self._firsts, totals.take(events) ** -2)  # of f
        if len(self._tied):  # by completing the square
            plain, once, twice = moments.index_select(0, self._tie_times).unbind(1)
            leaving, lost = _bags(x, self._tied, self._tie_firsts, weight.take(self._tied)), once / -plain
            at_risk.index_add_(0, self._tie_times, leaving * lost.unsqueeze(1))
            information -= _squares(leaving, twice.addcmul(once, lost))
        information -= _squares(at_risk, plain := moments.select(1, 0))
        return Point(coefficients, likelihood, gradient, information, at_risk, plain, score)


def _squares(x: Tensor, weights: Tensor) -> Tensor:
    """The weighted sum of the rows' outer products. NumPy works out only one triangle, which torch cannot."""
    rows = x * weights.clamp(min=0).sqrt_().unsqueeze(1)
    return torch.from_numpy((on_host := rows.numpy()).T @ on_host) if x.is_cpu else rows.T @ rows


def _bags(values: Tensor, rows: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    """Weighted sums of `values[rows]`, one for each run of rows, in one pass and in a repeatable order."""
    return embedding_bag(rows, values, starts, mode="sum", per_sample_weights=weights)


@dataclass(frozen=True)
class Solution:
    coefficients: Tensor
    covariance: Tensor
    diverging: Tensor  # terms whose coefficient was still growing when the likelihood no longer was
    point: Point  # one last, short step before the coefficients


def maximise(
    likelihood: Likelihood, start: Point, penalty: Tensor, monitor: Monitor, within: float = 1e-6, gain: float = 1e-11
) -> Solution:
    """`penalty` is each term's prior precision: 0 leaves it free, and infinity holds it at 0.

    The last step is one by which no term moves a log hazard more than `within`, or which adds less than `gain` to the
    chi-squared statistic. It leaves an error of about its own square, and so is taken unchecked.
    """
    free = penalty.isfinite()
    precision, both_free = torch.where(free, penalty, 1.0), (free[:, None] & free).to(penalty.dtype)
    prior, factor, moved = precision.diag(), None, torch.ones_like(penalty)

    def objective(point: Point) -> float:
        return float(point.likelihood) - float(precision @ point.coefficients.square()) / 2

    point, height, last_step = start, objective(start), torch.zeros_like(penalty)
    for _ in range(MOST_STEPS):
        monitor.check()
        found, failed = torch.linalg.cholesky_ex(prior.addcmul(point.information, both_free))
        if failed:
            break
        factor, gradient = found, point.gradient.addcmul(precision, point.coefficients, value=-1).mul_(free)
        step = gradient.unsqueeze(1).cholesky_solve(factor).squeeze(1)
        moved = step.abs().mul_(likelihood.reach)
        if (furthest := float(moved.max())) < within or float(gradient @ step) < gain:
            last_step = step
            break
        # A step that shifts a log hazard by more than 30 is a leap of faith, which an outlier can provoke.
        floor, length = height - 1e-11 * abs(height), min(30 / furthest, 1)
        for halvings in range(20):
            trial = likelihood.at(point.coefficients.add(step, alpha=length / 2**halvings))
            if (height := objective(trial)) >= floor:
                point = trial
                break
        else:
            break
    covariance = torch.zeros_like(prior) if factor is None else torch.cholesky_inverse(factor).mul_(both_free)
    return Solution(point.coefficients + last_step, covariance, moved > 0.01, point)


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
