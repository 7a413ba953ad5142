"""A modality's terms as its networks see them. A wide table is cut to its leading principal components."""

from dataclasses import dataclass

import numpy as np

from survcore.data.schema import Schema
from survcore.models.inputs import SOFT_LIMIT, Inputs
from survcore.stats.arrays import Floats, Integers

MOST_AXES = 32
FEWEST_PATIENTS = 10  # for each axis, and on each side of a term's mean, so that no axis traces a single patient
MOST_DIRECT = 128  # terms that enter as they are, given as many patients for each as an axis would need
MOST_ROWS = 5000  # that axes are learnt from


@dataclass(frozen=True, eq=False)
class Projection:
    """It never sees the outcome. A narrow table has `inputs`, as DeepSurv does; a wide one has `kept` and `axes`."""

    inputs: Inputs | None
    kept: Integers
    axes: Floats  # kept terms x axes
    centre: Floats
    scale: float  # gives the widest direction a variance of 1

    @classmethod
    def learn(cls, terms: Floats, schema: Schema, clinical: bool) -> "Projection":
        sample, width = terms[:: 1 + len(terms) // MOST_ROWS], terms.shape[1]
        if width <= MOST_AXES or (width <= MOST_DIRECT and (clinical or len(terms) >= FEWEST_PATIENTS * width)):
            parts = Inputs.learn(terms, schema), np.zeros(0, dtype=np.int64), np.zeros((0, 0))
        else:
            above = (sample > 0).sum(0)
            kept = np.flatnonzero(np.minimum(above, len(sample) - above) >= min(FEWEST_PATIENTS, len(sample) // 4))
            parts = None, kept, _leading_axes(tamed(sample[:, kept]))
        x = cls(*parts, np.zeros(1), 1.0)(sample)
        widest = np.linalg.norm(x - x.mean(0), 2) / np.sqrt(len(x)) if x.size else 0.0
        return cls(*parts, x.mean(0), float(1 / widest) if widest > 1e-9 else 1.0)

    def __call__(self, terms: Floats) -> Floats:
        """patients x inputs"""
        x = self.inputs.for_network(terms) if self.inputs else tamed(terms[:, self.kept]) @ self.axes
        return (x - self.centre) * self.scale


def tamed(terms: Floats) -> Floats:
    """Softly clipped, so that an outlier decides nothing."""
    terms = terms.clip(-1e6, 1e6)
    return terms / np.sqrt(1 + (terms / SOFT_LIMIT) ** 2)


def _leading_axes(x: Floats) -> Floats:
    """terms x axes, by subspace iteration."""
    x = (x - x.mean(0)).astype(np.float32)
    axes = min(MOST_AXES, len(x) // FEWEST_PATIENTS, x.shape[1])
    basis = np.random.default_rng(0).standard_normal((x.shape[1], 2 * axes), dtype=np.float32)
    for _ in range(3):
        basis = x.T @ np.linalg.qr(x @ basis).Q
    return np.linalg.svd(basis, full_matrices=False).U[:, :axes].astype(float)
