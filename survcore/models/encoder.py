"""A model's own preprocessing: raw rows to standardised terms without gaps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from survcore.data.cohort import Cohort
from survcore.data.schema import Schema
from survcore.nets.monitor import Monitor
from survcore.stats.arrays import Floats


@dataclass(frozen=True, eq=False)
class Encoder:
    """Learnt from training rows alone. A gap takes the median, or for a category the levels' shares."""

    schema: Schema
    fill: Floats
    centre: Floats
    scale: Floats

    @classmethod
    def learn(cls, cohort: Cohort, seed: int, device: torch.device, monitor: Monitor) -> tuple["Encoder", Floats]:
        """The encoder, and the cohort as it encodes it."""
        schema = Schema.learn(cohort.features, cohort.labels)
        matrix = schema.matrix(cohort.features)
        fill = np.nanmedian(matrix, axis=0)
        fill[schema.is_level] = np.nanmean(matrix[:, schema.is_level], axis=0)
        np.copyto(matrix, fill, where=np.isnan(matrix))
        centre, scale = standardise(matrix)
        return cls(schema, fill, centre, scale), matrix

    def encode(self, patients: pd.DataFrame) -> Floats:
        matrix = self.schema.matrix(patients)
        np.copyto(matrix, self.fill, where=np.isnan(matrix))
        matrix -= self.centre
        matrix /= self.scale
        return matrix


def standardise(matrix: Floats) -> tuple[Floats, Floats]:
    """Give each column mean 0 and deviation 1, in place, and return the centres and scales that did it.

    Going through the range first keeps squares of extreme values finite, and makes a constant exactly 0.
    """
    low, high = matrix.min(axis=0), matrix.max(axis=0)
    width = np.where(high > low, high - low, 1.0)
    matrix -= low
    matrix /= width
    mean = matrix.mean(axis=0)
    matrix -= mean
    deviation = np.where(high > low, np.sqrt(np.einsum("ij,ij->j", matrix, matrix) / len(matrix)), 1.0)
    matrix /= deviation
    return low + mean * width, deviation * width
