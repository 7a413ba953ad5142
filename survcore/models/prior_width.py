"""How wide a ridge's prior should be, where there are too few events for the data to settle it.

Few patients cannot tell many small effects from none. An interval under the likeliest prior would then be far too
narrow, so it is made under the widest one that the data leave plausible.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from survcore.models.newton import Point

# Of the variance of patients' log hazards: its range, and beforehand the deviation of its logarithm about 0.
LEAST, MOST, DEVIATION = 0.01, 25.0, 1.2
CAUTION = 0.9  # the quantile of that variance under which intervals are made


@dataclass(frozen=True)
class PriorWidth:
    """Each term's prior precision."""

    typical: Tensor
    cautious: Tensor
    covariance: Tensor  # of the coefficients, under the cautious prior

    @classmethod
    def of(cls, point: Point, penalty: Tensor, spread: Tensor) -> "PriorWidth":
        """Multiples of `penalty`, weighed by marginal likelihood on the quadratic at `point`.

        `spread` is each term's mean square.
        """
        shape = penalty * (spread / penalty).sum()  # the prior under which log hazards have a variance of 1
        root = shape.rsqrt()
        values, vectors = torch.linalg.eigh(point.information * root.outer(root))
        values, axes = values.clamp(min=0), vectors * root[:, None]
        pull = (point.information @ point.coefficients + point.gradient) @ axes
        logs = torch.linspace(math.log(LEAST), math.log(MOST), 200, dtype=root.dtype, device=root.device)
        variances = logs.exp()[:, None]
        evidence = (pull**2 / (values + 1 / variances) - (values * variances).log1p()).sum(1)
        weights = ((evidence - (logs / DEVIATION) ** 2) / 2).softmax(0)
        upper = variances[(weights.cumsum(0) < CAUTION).sum()]
        return cls(shape / (weights @ logs).exp(), shape / upper, axes / (values + 1 / upper) @ axes.T)
