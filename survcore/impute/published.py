"""The paper's rule: a gap takes the mean over donors of proximity at least 0.9. It keeps its donors' rows."""

from dataclasses import dataclass

import numpy as np
import torch

from survcore.impute.clusters import Clusters, proximity
from survcore.impute.imputer import gappy_blocks, sample_rows
from survcore.stats.arrays import Floats, Integers
from survcore.work.monitor import Monitor

LEAST_PROXIMITY = 0.9
BLOCK = 256  # patients compared with every donor at once


@dataclass(frozen=True, eq=False)
class PublishedRule:
    """Patients are clustered with their gaps at the mean. A gap that no donor can fill keeps the mean."""

    clusters: Clusters
    donors: Floats  # patients x standardised terms, with NaN gaps
    labels: Integers  # patients x runs

    @classmethod
    def learn(cls, terms: Floats, seed: int, device: torch.device, monitor: Monitor) -> "PublishedRule":
        donors = sample_rows(terms, seed)
        rows = np.nan_to_num(donors)
        clusters = Clusters.learn(rows, seed, device, monitor, fewest=0)
        return cls(clusters, donors, clusters.labels(rows))

    def fill(self, terms: Floats) -> Floats:
        """Fill each NaN of patients x terms, in place."""
        values, known = np.nan_to_num(self.donors), (~np.isnan(self.donors)).astype(float)
        for rows in gappy_blocks(terms, BLOCK * terms.shape[1]):
            near = proximity(self.clusters.labels(np.nan_to_num(terms[rows])), self.labels) >= LEAST_PROXIMITY
            means = (near @ values / np.maximum(near @ known, 1)).round(9)
            terms[rows] = np.where(np.isnan(terms[rows]), means, terms[rows])
        return terms
