"""A modality's terms as its networks see them. A wide table is cut to its leading principal components."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from survcore.data.schema import Schema
from survcore.models.inputs import SKEWED, SOFT_LIMIT, Inputs
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.stats.rounding import nice_step, rounded

MOST_AXES = 32
FEWEST_PATIENTS = 10  # for each axis, and on each side of a term's mean
MOST_DIRECT = 128  # terms that enter as they are, if they are clinical or there are ten patients for each
MOST_ROWS, MOST_CELLS = 5000, 20_000_000  # that axes are learnt from
BLOCK = 2**17  # values tamed at once, which stay in the cache
LOG_OFFSET = 0.2  # of the distance from a skewed term's least value to its mean


@dataclass(frozen=True, eq=False)
class Columns:
    """A wide table's usable terms, with outliers tamed. Skewed ones, such as raw counts, enter as logarithms."""

    plain: Integers
    skewed: Integers
    low: Floats  # of each skewed term
    centre: Floats  # of its logarithm
    scale: Floats

    @classmethod
    def learn(cls, terms: Floats) -> "Columns":
        kept, is_skewed = is_common(terms), np.einsum("ij,ij,ij->j", terms, terms, terms) > SKEWED * len(terms)
        skewed = np.flatnonzero(kept & is_skewed)
        least = terms.min(0)[skewed]
        least = rounded(least, nice_step(-least / 50), np.floor)  # it was a patient's own value
        raw = cls(np.flatnonzero(kept & ~is_skewed), skewed, least, np.zeros(1), np.ones(1))
        logs = raw._logs(terms)
        return replace(raw, centre=logs.mean(0), scale=logs.std(0))

    def __call__(self, terms: Floats) -> Floats:
        """patients x columns"""
        tamed, size = np.empty((len(terms), len(self.plain) + len(self.skewed))), 1 + BLOCK // terms.shape[1]
        for start in range(0, len(terms), size):
            block, out = terms[start : start + size], tamed[start : start + size]
            np.concatenate([block.take(self.plain, axis=1), self._logs(block)], axis=1, out=out)
            x = torch.from_numpy(out).clamp_(-1e6, 1e6)
            x.mul_(torch.addcmul(x.new_ones(1), x, x, value=SOFT_LIMIT**-2).rsqrt_())
        return tamed

    def _logs(self, terms: Floats) -> Floats:
        x = terms.take(self.skewed, axis=1)
        np.maximum(np.subtract(x, (1 + LOG_OFFSET) * self.low, out=x), -LOG_OFFSET * self.low, out=x)
        return np.divide(np.subtract(np.log(x, out=x), self.centre, out=x), self.scale, out=x)


@dataclass(frozen=True, eq=False)
class Projection:
    """It never sees the outcome. A narrow table has `inputs`, as DeepSurv does; a wide one has `columns` and `axes`."""

    inputs: Inputs | None
    columns: Columns | None
    axes: Floats  # columns x axes
    centre: Floats
    scale: float  # gives the widest direction a variance of 1

    @classmethod
    def learn(cls, terms: Floats, schema: Schema, clinical: bool) -> "Projection":
        width, inputs, columns, axes = terms.shape[1], None, None, np.zeros((0, 0))
        sample = terms[:: 1 + max(len(terms) // MOST_ROWS, terms.size // MOST_CELLS)]
        if width <= MOST_AXES or (width <= MOST_DIRECT and (clinical or len(terms) >= FEWEST_PATIENTS * width)):
            inputs = Inputs.learn(terms, schema)
            x = inputs.for_network(sample)
        else:
            columns = Columns.learn(sample)
            x = (tamed := columns(sample)) @ (axes := _leading_axes(tamed))
        widest = np.linalg.norm(x - x.mean(0), 2) / np.sqrt(len(x)) if x.size else 0.0
        return cls(inputs, columns, axes, x.mean(0), float(1 / widest) if widest > 1e-9 else 1.0)

    def __call__(self, terms: Floats, has: Flags) -> tuple[Floats, Floats]:
        """The inputs, and the columns that a member may pick from. Both are 0 for patients who lack the modality."""
        terms = terms if has.all() else np.where(has[:, None], terms, 0.0)
        columns = self.columns(terms) if self.columns else terms[:, :0]
        columns[~has] = 0
        x = self.inputs.for_network(terms) if self.inputs else columns @ self.axes
        x -= self.centre
        x *= self.scale * has[:, None]
        return x, columns


def is_common(terms: Floats) -> Flags:
    """The terms with enough patients on each side of the mean. A private mutation would single out its carrier."""
    return np.minimum((terms > 0).sum(0), (terms < 0).sum(0)) >= min(FEWEST_PATIENTS, max(len(terms) // 4, 1))


def levelled(x: np.ndarray) -> np.ndarray:
    """The longest tenth of the rows shortened, in place, so that no component is one odd patient's own row."""
    length = np.sqrt(np.einsum("ij,ij->i", x, x)) + 1e-9
    x *= np.minimum(np.quantile(length, 0.9) / length, 1)[:, None]
    return x


def _leading_axes(columns: Floats) -> Floats:
    """columns x axes, by subspace iteration."""
    x = columns.astype(np.float32)
    x = levelled(np.subtract(x, x.mean(0), out=x))
    axes = min(MOST_AXES, len(x) // FEWEST_PATIENTS, x.shape[1])
    # The basis is kept along the shorter side, where it is quick to orthogonalise.
    wide = len(x) < x.shape[1]
    short = x if wide else x.T
    basis = np.random.default_rng(0).standard_normal((len(short), min(2 * axes, len(short))), dtype=np.float32)
    for _ in range(3):
        basis = np.linalg.qr(short @ (short.T @ basis)).Q
    across = (short.T @ basis).astype(float)
    turn = np.linalg.eigh(across.T @ across).eigenvectors[:, ::-1][:, :axes]
    found = (across if wide else basis) @ turn
    return found / np.linalg.norm(found, axis=0).clip(min=1e-9)
