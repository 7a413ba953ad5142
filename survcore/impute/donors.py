"""The donors' correction: how far the starting estimate missed in patients who cluster with this one."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import embedding_bag

from survcore.impute.clusters import CLUSTERS, RUNS
from survcore.stats.arrays import Floats, Integers
from survcore.stats.rounding import FEWEST_PATIENTS

# Totals are kept only roughly. Exact ones of two clusters that differ by one patient would give that patient away.
RESIDUAL_STEP, COUNT_STEP = 0.05, 5
LARGEST_RESIDUAL = 4.0


@dataclass(frozen=True, eq=False)
class Donors:
    """A mean weighted by proximity is a ratio of sums over a patient's clusters, so no patient needs to be kept."""

    totals: np.ndarray  # (runs x clusters) x (2 x terms): the donors' summed residuals, then how many they are

    @classmethod
    def of(cls, sums: Floats) -> "Donors":
        """From `cluster_sums`. A cluster in which under ten patients have a term says nothing about it."""
        total, count = np.split(sums, 2, axis=1)
        mean = np.round(total / np.maximum(count, 1) / RESIDUAL_STEP) * RESIDUAL_STEP
        count = np.where(count < FEWEST_PATIENTS, 0, count // COUNT_STEP * COUNT_STEP)
        return cls(np.hstack([mean * count, count]).astype(np.float32))

    def residuals(self, labels: Integers) -> Floats:
        """patients x terms, from patients x runs."""
        sums = embedding_bag(torch.from_numpy(_slots(labels)), torch.tensor(self.totals).double(), mode="sum")
        total, count = np.split(sums.numpy(), 2, axis=1)
        return total / np.maximum(count, 1)


def cluster_sums(labels: Integers, residuals: Floats) -> Floats:
    """(runs x clusters) x (2 x terms), from labels (patients x runs) and residuals that are NaN where there is none."""
    members = np.zeros((len(labels), RUNS * CLUSTERS), dtype=np.float32)
    np.put_along_axis(members, _slots(labels), 1, axis=1)
    values = np.hstack([np.nan_to_num(residuals).clip(-LARGEST_RESIDUAL, LARGEST_RESIDUAL), ~np.isnan(residuals)])
    return (members.T @ values.astype(np.float32)).astype(float)


def _slots(labels: Integers) -> Integers:
    return np.ascontiguousarray(labels + CLUSTERS * np.arange(RUNS))
