"""What was filled in, summarised from a sample so that it stays small however large the cohort is."""

from dataclasses import dataclass

import numpy as np
import torch

from survcore.data.cohort import Cohort
from survcore.data.schema import Column, Schema
from survcore.impute.clusters import Clusters
from survcore.impute.imputer import Imputer, most_rows
from survcore.impute.missingness import Missingness, missingness
from survcore.nets.device import falls_back, pick_device
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.work.monitor import Monitor, Progress

BINS = 24
MOST_POINTS = 1500


@dataclass(frozen=True, eq=False)
class Distribution:
    """Shares of a column's observed and of its filled values, by level or between `edges`. End bins take the tails."""

    column: Column
    edges: Floats  # empty for a category
    observed: Floats
    filled: Floats


@dataclass(frozen=True, eq=False)
class Projection:
    """Patients x 3 principal components of the completed table: with gaps at the column's mean, and as filled."""

    before: Floats
    after: Floats
    had_gaps: Flags
    explained: Floats  # each component's share of the variance


@dataclass(frozen=True, eq=False)
class Review:
    """It describes single patients, so it belongs to a study and never to a model."""

    missingness: Missingness
    distributions: tuple[Distribution, ...]
    projection: Projection
    imputer: Imputer
    clusters: Clusters
    donor_rows: Integers  # the positions in the cohort of the patients who can be shown as donors
    donor_labels: np.ndarray  # those patients x runs

    @property
    def donor_weight(self) -> float:
        """How much of the donors' correction the fills take, from 0 to 1."""
        return self.imputer.refinement.donor_weight if self.imputer.refinement else 0.0


@falls_back
def review(
    cohort: Cohort, seed: int = 0, device: str | torch.device = "auto", monitor: Monitor | None = None
) -> Review:
    """Fits the imputer as training with this seed would, except that rare values are not kept apart."""
    where, monitor = pick_device(device, len(cohort)), monitor or Monitor()
    monitor.report(Progress(0.0))
    schema = Schema.learn(cohort.features, cohort.labels, cohort.notations)
    imputer, terms, _ = Imputer.learn(schema, cohort.features, cohort.treatment, seed, where, monitor)
    monitor.report(Progress(0.7))
    rows = np.random.default_rng(seed).permutation(len(terms))[: most_rows(terms.shape[1])]
    known = terms[rows]
    filled, gaps = imputer.fill(known.copy(), monitor=monitor), np.isnan(known) & ~imputer.treatment

    overview, values = missingness(cohort), imputer.scaling.values(filled)
    positions = {column.name: position for position, column in enumerate(schema.columns)}
    shown = [positions[each.name] for each in overview.columns if each.name in positions and not each.is_treatment]
    distributions = tuple(_distribution(schema.columns[at], values[:, at], gaps[:, schema.starts[at]]) for at in shown)
    weighted = filled[:MOST_POINTS] * np.sqrt(imputer.scaling.importance) * ~imputer.treatment
    inputs = cluster_inputs(imputer, known)
    clusters = (
        imputer.refinement.clusters if imputer.refinement else Clusters.learn(inputs, seed, where, monitor.silent())
    )
    labels = clusters.labels(inputs).astype(np.int8)
    monitor.report(Progress(1.0))
    return Review(overview, distributions, _projection(weighted, gaps[:MOST_POINTS]), imputer, clusters, rows, labels)


def cluster_inputs(imputer: Imputer, known: Floats) -> Floats:
    """Terms with NaN gaps, as the clusters see them."""
    start = imputer.bulk.inward(imputer.fill(known.copy(), "start")) * ~imputer.treatment
    return imputer.refinement.tails.tamed(start) if imputer.refinement else start


def _distribution(column: Column, values: Floats, gaps: Flags) -> Distribution:
    low, high = np.quantile(values, [0.005, 0.995])
    if column.levels:
        edges = np.arange(len(column.levels) + 1) - 0.5
    elif column.whole and abs(values).max() < 1e12:
        width = (high - low) // BINS + 1
        edges = np.floor(low) - 0.5 + width * np.arange((np.ceil(high) - np.floor(low)) // width + 2)
    else:
        edges = np.linspace(low, high, BINS + 1)
    bins = np.searchsorted(edges[1:-1], values)
    observed, filled = (
        np.bincount(bins[part], minlength=len(edges) - 1) / max(part.sum(), 1) for part in (~gaps, gaps)
    )
    return Distribution(column, np.zeros(0) if column.levels else edges.astype(float), observed, filled)


def _projection(after: Floats, gaps: Flags) -> Projection:
    centred = after - after.mean(0)
    # Through the smaller of the two Gram matrices.
    wide = centred.shape[1] > len(centred)
    values, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    axes, top = np.zeros((after.shape[1], 3)), vectors[:, ::-1][:, :3]
    axes[:, : top.shape[1]] = centred.T @ top / np.sqrt(values[::-1][:3].clip(min=1e-9)) if wide else top
    before = (np.where(gaps, 0.0, after) - after.mean(0)) @ axes
    explained = ((centred @ axes) ** 2).sum(0) / max(values.sum(), 1e-9)
    return Projection(before, centred @ axes, gaps.sum(axis=1) > 0, explained)
