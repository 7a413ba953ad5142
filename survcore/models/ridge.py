"""Cox's model for one cause with a ridge penalty on each group of terms, chosen by marginal likelihood."""

from dataclasses import dataclass

import torch
from torch import Tensor

from survcore.models.newton import Likelihood, maximise
from survcore.nets.monitor import Monitor
from survcore.nets.risk_sets import RiskSets

# The prior variance of the log hazard that all the lines, and all the waves, explain: where it starts, and its range.
LINES, WAVES = (0.5, 0.003, 25.0), (0.1, 0.003, 5.0)
POOLING = 1.0  # how many terms' worth of evidence pulls each number's waves towards the variance of them all


@dataclass(frozen=True)
class Ridge:
    coefficients: Tensor
    covariance: Tensor
    penalty: Tensor


def fit_ridge(x: Tensor, sets: RiskSets, groups: Tensor, monitor: Monitor) -> Ridge:
    """x: patients x terms, latest first. groups: 0 for each line, and from 1 up for the waves of each number."""
    likelihood, is_line = Likelihood(x, sets), groups == 0
    membership = (groups == torch.arange(int(groups.max()) + 1, device=x.device)[:, None]).to(x.dtype)
    spread = torch.linalg.vector_norm(x, dim=0) ** 2 / len(x)
    lines = x.new_tensor(LINES) / spread[is_line].sum().clamp(min=1e-6)
    waves = x.new_tensor(WAVES) / spread[~is_line].sum().clamp(min=1e-6)
    pooled, variance = waves[0], torch.where(is_line, lines[0], waves[0])
    point = likelihood.at(x.new_zeros(x.shape[1]))
    for _ in range(2):
        point = maximise(likelihood, point, 1 / variance, monitor).point
        # MacKay's fixed point, on the quadratic approximation there, so that no step goes back to the patients.
        target = point.information @ point.coefficients + point.gradient
        for _ in range(15):
            monitor.check()
            covariance = torch.cholesky_inverse(torch.linalg.cholesky(point.information + (1 / variance).diag()))
            squares = membership @ (covariance @ target) ** 2
            effective = membership @ (1 - covariance.diagonal() / variance).clamp(min=1e-12)
            pooled = (squares[1:].sum() / effective[1:].sum()).nan_to_num(0).clamp(waves[1], waves[2])
            each = (squares + POOLING * pooled) / (effective + POOLING)
            each[0] = (squares[0] / effective[0]).clamp(lines[1], lines[2])
            before, variance = variance, each[groups]
            if (variance / before).log().abs().max() < 0.05:
                break
    solution = maximise(likelihood, point, 1 / variance, monitor)
    return Ridge(solution.point.coefficients, solution.covariance, 1 / variance)


def refit(ridge: Ridge, x: Tensor, sets: RiskSets, monitor: Monitor) -> Tensor:
    """The coefficients that the same penalty gives on other patients."""
    if not sets.event.any():
        return torch.zeros_like(ridge.coefficients)
    likelihood = Likelihood(x, sets)
    return maximise(likelihood, likelihood.at(ridge.coefficients), ridge.penalty, monitor).point.coefficients
