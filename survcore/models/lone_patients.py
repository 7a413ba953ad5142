"""Members' draws of coefficients, made so that no patient's row can be solved from their covariance.

A term that only one patient has is estimated from that patient, so regressing its draws on the others gives their row.
"""

import numpy as np
import torch
from torch import Tensor

from survcore.data.schema import too_few
from survcore.stats.arrays import Floats, Integers


def lone_terms(x: Floats) -> tuple[Integers, Floats]:
    """The columns of a design in which only a handful of patients differ from the rest, and the rest's values."""
    few, first = too_few(len(x)), x[:64]
    usual = np.sort(first, axis=0)[len(first) // 2]
    found = np.flatnonzero((first != usual).sum(0) < few)
    differing = (x[:, found] != usual[found]).sum(0)
    found = found[(differing > 0) & (differing < few)]
    return found, usual[found]


def unlinked(draws: Floats, generator: torch.Generator) -> Floats:
    """members x terms: fresh draws with the same spreads, which go with nothing else."""
    fresh = torch.randn(draws.shape, generator=generator, dtype=torch.float64).numpy()
    return (fresh - fresh.mean(0)) / fresh.std(0) * draws.std(0)


def roughly(draws: Tensor) -> Tensor:
    """members x terms, for a fit with more terms than patients. Exact draws would span the patients' rows."""
    step = draws.std(0).clamp(min=1e-300) / 4
    return (draws / step).round() * step
