"""Cox's model for one cause with a ridge penalty on each group of terms, chosen by marginal likelihood."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from survcore.models.newton import Likelihood, maximise
from survcore.models.prior_width import PriorWidth
from survcore.nets.risk_sets import RiskSets
from survcore.work.monitor import Monitor

# The prior variance of the log hazard that all the lines, and all the waves, explain: where it starts, and its range.
LINES, WAVES = (0.3, 0.01, 25.0), (0.1, 0.003, 5.0)
DOUBT = 1.0  # terms' worth of evidence that the waves must overcome before anything bends
POOLING = 1.0  # terms' worth of evidence that pulls each number's waves towards the variance of them all
SHARING = 3  # rounds in which they move away from it
# In a cohort this large, a step costs seconds. The fit stops within a tenth of a standard error in any direction.
LARGE_COHORT, CLOSE_ENOUGH = 50_000, 0.01
NEARLY_THERE = 0.25  # for a refit's last step, which is then under half a standard error and leaves about a hundredth


@dataclass(frozen=True)
class Ridge:
    coefficients: Tensor
    covariance: Tensor
    penalty: Tensor
    width: PriorWidth | None  # for the intervals, where there are more lines than events


def fit_ridge(x: Tensor, sets: RiskSets, groups: Tensor, monitor: Monitor) -> Ridge:
    """x: patients x terms, latest first. groups: 0 for each line, and from 1 up for the waves of each number."""
    likelihood, is_line = Likelihood(x, sets), groups == 0
    membership = (groups == torch.arange(int(groups.max()) + 1, device=x.device)[:, None]).to(x.dtype)
    spread = torch.linalg.vector_norm(x, dim=0) ** 2 / len(x)
    lines = x.new_tensor(LINES) / spread[is_line].sum().clamp(min=1e-6)
    waves = x.new_tensor(WAVES) / spread[~is_line].sum().clamp(min=1e-6)
    line, wave = lines[0], waves[0]
    variance, point = torch.where(is_line, line, wave), likelihood.at(x.new_zeros(x.shape[1]))
    settled = partial(maximise, gain=CLOSE_ENOUGH) if len(x) > LARGE_COHORT else maximise

    def evidence(variance: Tensor) -> tuple[Tensor, Tensor]:
        """Each group's sum of squared coefficients and effective number of terms, on the quadratic at `point`."""
        monitor.check()
        covariance = torch.cholesky_inverse(torch.linalg.cholesky(point.information + (1 / variance).diag()))
        coefficients = covariance @ (point.information @ point.coefficients + point.gradient)
        return membership @ coefficients**2, membership @ (1 - covariance.diagonal() / variance).clamp(min=1e-12)

    for _ in range(2):
        point = settled(likelihood, point, 1 / variance, monitor).point
        # MacKay's fixed point: a prior variance is the mean square of the effective terms.
        for _ in range(20):
            squares, effective = evidence(variance)
            line = (squares[0] / effective[0]).clamp(lines[1], lines[2])
            wave = (squares[1:].sum() / (effective[1:].sum() + DOUBT)).clamp(waves[1], waves[2])
            before, variance = variance, torch.where(is_line, line, wave)
            if (variance / before).log().abs().max() < 0.02:
                break
    # Then the waves' variance is shared out, so that a number that really bends is not held back by those that do not.
    for _ in range(SHARING if len(membership) > 1 else 0):
        squares, effective = evidence(variance)
        variance = torch.where(is_line, line, ((squares + POOLING * wave) / (effective + POOLING))[groups])
    solution = settled(likelihood, point, 1 / variance, monitor)
    width = PriorWidth.of(solution.point, 1 / variance, spread) if is_line.sum() > sets.event.sum() else None
    return Ridge(solution.coefficients, solution.covariance, 1 / variance, width)


def refit(ridge: Ridge, x: Tensor, sets: RiskSets, monitor: Monitor) -> Tensor:
    """The coefficients that the same penalty gives on other patients."""
    if not sets.event.any():
        return torch.zeros_like(ridge.coefficients)
    likelihood = Likelihood(x, sets)
    start = likelihood.at(ridge.coefficients)
    return maximise(likelihood, start, ridge.penalty, monitor, gain=NEARLY_THERE).coefficients


def without(ridge: Ridge, x: Tensor, sets: RiskSets, share: float) -> Tensor:
    """Nearly `refit` on everyone but these patients, a small `share` of a large cohort: one step undoes their pull."""
    if not sets.event.any():
        return ridge.coefficients
    return ridge.coefficients - ridge.covariance @ Likelihood(x, sets).at(ridge.coefficients).gradient / (1 - share)
