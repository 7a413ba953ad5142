"""Cox's coefficients on a cohort with gaps, pooled over several completed tables by Rubin's rules."""

from dataclasses import dataclass

import numpy as np
import torch

from survcore.impute.inference import proper_imputations
from survcore.models.baseline import Timeline
from survcore.models.cox_estimate import Estimate
from survcore.models.newton import Likelihood, maximise
from survcore.nets.monitor import Monitor
from survcore.stats.arrays import Floats

FEWEST_TABLES, MOST_TABLES = 5, 20
MOST_CELLS = 20_000_000  # in all the tables together, beyond the fewest
MOST_TERMS = 1000


@dataclass(frozen=True, eq=False)
class Pooled:
    """For each standardised term."""

    coefficients: Floats
    errors: Floats  # 0 where nothing was estimated
    freedom: Floats  # of Student's t
    tables: int

    @classmethod
    def of(cls, coefficients: Floats, variances: Floats) -> "Pooled":
        """Rubin's rules, from tables x terms."""
        tables = len(coefficients)
        between = (1 + 1 / tables) * coefficients.var(axis=0, ddof=1)
        total = variances.mean(axis=0) + between
        missing_share = np.maximum(between / np.where(total > 0, total, 1), 1e-6)
        return cls(coefficients.mean(axis=0), np.sqrt(total), (tables - 1) / missing_share**2, tables)

    def student(self, statistics: Floats) -> tuple[Floats, Floats]:
        """How many errors make a 95% margin, and the p-values of these t statistics."""
        from scipy.special import stdtr, stdtrit

        return stdtrit(self.freedom, 0.975), 2 * stdtr(self.freedom, -np.abs(statistics))


def pool(
    design: Floats,
    reported: slice,
    timeline: Timeline,
    first: Estimate,
    seed: int,
    device: torch.device,
    monitor: Monitor,
) -> Pooled:
    """design: patients x terms with NaN gaps, latest first. Terms stay dropped or penalised as in the `first` fit."""
    tables = int(np.clip(MOST_CELLS // design.size, FEWEST_TABLES, MOST_TABLES))
    start, penalty = (torch.from_numpy(part).to(device) for part in (first.coefficients, first.penalty))
    fits = []
    for table in proper_imputations(design, timeline.time, timeline.code, tables, seed, monitor):
        likelihood = Likelihood(torch.from_numpy(np.ascontiguousarray(table)).to(device), timeline.sets[0])
        solution = maximise(likelihood, likelihood.at(start), penalty, monitor)
        fits.append(torch.stack([solution.point.coefficients, solution.covariance.diagonal()]))
    return Pooled.of(*torch.stack(fits, dim=1).cpu().numpy()[..., reported])
