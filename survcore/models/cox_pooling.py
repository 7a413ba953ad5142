"""Cox's coefficients on a cohort with gaps, pooled over several completed tables by Rubin's rules."""

from dataclasses import dataclass

import numpy as np
import torch

from survcore.impute.inference import Chain, Outcome
from survcore.models.baseline import Timeline
from survcore.models.cox_estimate import Estimate
from survcore.models.newton import Likelihood, maximise, redundant
from survcore.nets.risk_sets import RiskSets
from survcore.stats.arrays import Flags, Floats
from survcore.work.monitor import Monitor

FEWEST_TABLES, MOST_TABLES = 5, 20
MOST_CELLS = 20_000_000  # in all the tables together, beyond the fewest
MOST_TERMS = 1000
LEAST_INFLATION = 15.0  # of a term's variance by the others, for it to be checked as a repeat
WARM_UP, SPACING = 3, 2  # steps of the chain before the first table, and between tables
PRECISION = 5e-3  # of a log hazard in a refit, which is far finer than the tables agree


@dataclass(frozen=True, eq=False)
class Pooled:
    """For each standardised term."""

    coefficients: Floats
    errors: Floats  # 0 where nothing was estimated
    freedom: Floats  # of Student's t
    tables: int

    @classmethod
    def of(cls, coefficients: Floats, variances: Floats, spacing: float = np.inf) -> "Pooled":
        """Rubin's rules, from tables x terms that lie `spacing` steps apart in one chain.

        Successive steps correlate by the share of missing information, so such tables agree more than independent ones.
        """
        tables, lags = len(coefficients), np.arange(1, len(coefficients))[:, None]
        missing_share = np.zeros(coefficients.shape[1])
        for _ in range(5):
            alike = np.minimum(missing_share, 0.95) ** (spacing * lags) * (1 - lags / tables)
            effective = tables / (1 + 2 * alike.sum(0))
            between = coefficients.var(axis=0) * (effective + 1) / (effective - 1)
            total = variances.mean(axis=0) + between
            missing_share = np.maximum(between / np.where(total > 0, total, 1), 1e-6)
        freedom = (tables - 1) / (1 + 2 * (alike**2).sum(0)) / missing_share**2
        return cls(coefficients.mean(axis=0), np.sqrt(total), freedom, tables)

    def student(self, statistics: Floats) -> tuple[Floats, Floats]:
        """How many errors make a 95% margin, and the p-values of these t statistics."""
        from scipy.special import stdtr, stdtrit

        return stdtrit(self.freedom, 0.975), 2 * stdtr(self.freedom, -np.abs(statistics))


def repeats_where_known(filled: Floats, gaps: Flags) -> list[int]:
    """The terms with gaps that only repeat other terms wherever they are known. Both arrays are patients x terms.

    Their fills would hide that, and Cox would give them and their twins huge opposite coefficients.
    """
    inflation = np.linalg.inv(filled.T @ filled / len(filled) + 1e-6 * np.eye(filled.shape[1])).diagonal()
    suspects = np.flatnonzero(inflation > LEAST_INFLATION)
    suspects = suspects[np.argsort(gaps[:, suspects].sum(0), kind="stable")]
    known = filled[np.ix_(~gaps[:, suspects].any(axis=1), suspects)]
    if not len(suspects) or len(known) < len(suspects) + 10:
        return []
    covariance = np.atleast_2d(np.cov(known.T))
    repeats = redundant(torch.from_numpy(covariance), 1e-4).numpy() & (covariance.diagonal() > 0.01)
    return suspects[repeats & gaps[:, suspects].any(axis=0)].tolist()


def pool(
    design: Floats,
    reported: slice,
    timeline: Timeline,
    fits: dict[int, Estimate],
    seed: int,
    device: torch.device,
    monitor: Monitor,
) -> Pooled:
    """design: patients x terms with NaN gaps, latest first. Terms stay dropped or penalised as in each cause's fit."""
    tables = int(np.clip(MOST_CELLS // design.size, FEWEST_TABLES, MOST_TABLES))
    chain, kept = Chain(design, seed, monitor), []
    drawn = np.stack([fit.coefficients for fit in fits.values()], axis=1)
    starts = {cause: torch.from_numpy(fit.coefficients).to(device) for cause, fit in fits.items()}
    for step in range(-WARM_UP, SPACING * (tables - 1) + 1):
        chain.step(_outcome(chain.table, drawn, [timeline.sets[cause] for cause in fits]))
        x = torch.from_numpy(chain.table).to(device)
        for place, (cause, fit) in enumerate(fits.items()):
            likelihood, penalty = Likelihood(x, timeline.sets[cause]), torch.from_numpy(fit.penalty).to(device)
            solution = maximise(likelihood, likelihood.at(starts[cause]), penalty, monitor, PRECISION)
            mean, covariance = solution.coefficients.cpu().numpy(), solution.covariance.cpu().numpy()
            if not solution.diverging.any():
                starts[cause] = solution.coefficients
                drawn[:, place] = chain.random.multivariate_normal(
                    mean, covariance, check_valid="ignore", method="eigh"
                )
            if cause == 0 and step >= 0 and step % SPACING == 0:
                kept.append([mean, covariance.diagonal()])
    means, variances = np.stack(kept, axis=1)[..., reported]
    return Pooled.of(means, variances, SPACING)


def _outcome(table: Floats, coefficients: Floats, causes: list[RiskSets]) -> Outcome:
    scores = torch.from_numpy(coefficients.T @ table.T)
    hazards = [sets.expected(*sets.likelihood(score)[1:]) for sets, score in zip(causes, scores, strict=True)]
    return Outcome(coefficients, np.stack([sets.event.numpy() for sets in causes], 1), torch.stack(hazards, 1).numpy())
