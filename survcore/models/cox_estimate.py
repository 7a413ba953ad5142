"""Cox's estimates for one cause: the plain fit where it exists, and the mildest repair where it does not."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from survcore.models.lone_patients import roughly
from survcore.models.newton import Likelihood, Point, Solution, maximise, redundant
from survcore.models.prior_width import PriorWidth
from survcore.nets.risk_sets import RiskSets
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.work.monitor import Monitor

# The prior on a term that separates the outcomes: its log hazard ratio over two standard deviations, or between a
# category's levels, has this standard deviation. That puts 95% of the prior on ratios from 1/50 to 50.
SEPARATION_PRIOR = 2.0
MOST_ROUNDS = 8  # of choosing a ridge's penalty


@dataclass(frozen=True)
class Estimate:
    """On the scale of the standardised terms."""

    coefficients: Floats
    errors: Floats
    draws: Floats  # members x terms: departures from the coefficients
    drift: Floats  # event times x axes: how the baseline's jump falls along each axis of the fit
    directions: Floats  # axes x members: the draws, on those axes
    event_rows: Integers  # a patient at each of those times
    dropped: Flags  # terms that repeat earlier ones, or never vary
    tamed: Flags  # terms that separate the outcomes
    penalty: Floats  # each term's prior precision, as `maximise` takes it
    shrunk: bool = field(kw_only=True)  # every term has a ridge penalty


@torch.inference_mode()
def estimate(x: Tensor, sets: RiskSets, members: int, generator: torch.Generator, monitor: Monitor) -> Estimate:
    """x: patients x standardised terms, latest first."""
    patients, terms = x.shape
    if terms >= patients - 1:
        return _wide(x, sets, members, generator, monitor)
    likelihood = Likelihood(x, sets)
    start = likelihood.at(x.new_zeros(terms))
    dropped = redundant(start.information)
    penalty = torch.where(dropped, math.inf, x.new_zeros(terms))
    solution = maximise(likelihood, start, penalty, monitor)
    tamed, shrunk = solution.diverging, False
    if tamed.any():
        contrast = (x.amax(0) - x.amin(0)).where(((x == x.amax(0)) | (x == x.amin(0))).all(0), 2.0)
        # With this many, the terms that do not separate are overfitted too.
        shrunk = int(tamed.sum()) > max(5, min(terms // 2, int(sets.event.sum()) // 10))
        if not shrunk:
            penalty = penalty + tamed * (contrast / SEPARATION_PRIOR) ** 2
            solution = maximise(likelihood, start, penalty, monitor)
        if shrunk := shrunk or bool(solution.diverging.any()):
            solution, width = _ridge(likelihood, start, monitor)
            penalty = width.typical
            dropped = tamed = torch.zeros_like(tamed)
    draws = normal_draws(solution.covariance, members, generator)
    parts = (solution.coefficients, solution.covariance.diagonal().sqrt(), draws, solution.point.drift, draws.T)
    return Estimate(*_on_host(*parts, likelihood.last_rows, dropped, tamed, penalty), shrunk=shrunk)


def _wide(x: Tensor, sets: RiskSets, members: int, generator: torch.Generator, monitor: Monitor) -> Estimate:
    """A ridge fit lies in the span of the patients, so it is solved there. Outside it, the prior is all there is."""
    values, vectors = torch.linalg.eigh(x @ x.T)
    kept = values > 1e-10 * values[-1]
    mix = vectors[:, kept] / values[kept].sqrt()  # patients x axes: the span's axes are x.T @ mix
    likelihood = Likelihood(mix * values[kept], sets)
    solution, width = _ridge(likelihood, likelihood.at(x.new_zeros(mix.shape[1])), monitor)
    precision = float(width.cautious[0])
    inside = normal_draws(solution.covariance, members, generator)
    outside = torch.randn(members, x.shape[1], generator=generator, dtype=x.dtype).to(x.device) / math.sqrt(precision)
    draws = roughly(outside + (inside - outside @ x.T @ mix) @ mix.T @ x)
    learnt = mix @ (mix.T / precision - solution.covariance @ mix.T)
    variance = 1 / precision - (learnt @ x).mul_(x).sum(0)
    none = torch.zeros(x.shape[1], dtype=torch.bool)
    parts = (mix @ solution.coefficients @ x, variance.sqrt(), draws, solution.point.drift, inside.T)
    penalty = torch.full_like(variance, float(width.typical[0]))
    return Estimate(*_on_host(*parts, likelihood.last_rows, none, none, penalty), shrunk=True)


def _ridge(likelihood: Likelihood, start: Point, monitor: Monitor) -> tuple[Solution, PriorWidth]:
    """The fit under the typical prior, with its covariance under the cautious one."""
    spread = likelihood.x.square().mean(0)
    penalty = spread.sum().expand(len(spread))
    for _ in range(MOST_ROUNDS):
        solution = maximise(likelihood, start, penalty, monitor)
        start, width = solution.point, PriorWidth.of(solution.point, penalty, spread)
        if (width.typical[0] / penalty[0]).log().abs() < 0.05:
            break
        penalty = width.typical
    return replace(solution, covariance=width.covariance), width


def normal_draws(covariance: Tensor, members: int, generator: torch.Generator) -> Tensor:
    """Normal draws about 0. With more members than terms, their sample covariance is exactly `covariance`."""
    normal = torch.randn(members, len(covariance), generator=generator, dtype=covariance.dtype)
    if members > len(covariance):
        normal = torch.linalg.qr(normal - normal.mean(0)).Q * math.sqrt(members - 1)
    values, vectors = torch.linalg.eigh(covariance)
    return normal.to(covariance.device) @ (vectors * values.clamp(min=0).sqrt()) @ vectors.T


def _on_host(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.cpu().numpy() for tensor in tensors]
