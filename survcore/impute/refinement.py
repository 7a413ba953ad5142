"""What a cohort with gaps adds to the Gaussian estimate, and the rehearsal on hidden cells that weighs each part."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from survcore.impute.clusters import Clusters
from survcore.impute.donors import Donors, cluster_sums
from survcore.impute.gaussian import Gaussian, expectation_maximisation
from survcore.impute.restorer import Restorer, plan_for, split_for
from survcore.impute.scaling import Scaling
from survcore.impute.spread import Spread
from survcore.impute.tails import Tails
from survcore.nets.batches import FOLDS
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.work.monitor import Monitor

PARTS = 8  # the rehearsal hides one part of each patient's columns at a time
PRIOR_CELLS = 50  # for a term's network weight, the other terms count for as much as this many of its own cells
SHARED_NOISE = 0.3
TOGETHER = 0.7  # the correlation of their gaps above which two columns are hidden as one


@dataclass(frozen=True, eq=False)
class Refinement:
    tails: Tails
    restorer: Restorer
    network_weight: Floats  # for each term: how much of the networks' change the starting estimate takes
    clusters: Clusters
    donors: Donors
    donor_weight: float
    spread: Spread

    @classmethod
    def learn(
        cls, terms: Floats, scaling: Scaling, seed: int, device: torch.device, monitor: Monitor
    ) -> tuple[Gaussian, "Refinement"]:
        """The Gaussian of the tamed terms, and its refinement, from patients x terms with NaN gaps.

        In the rehearsal, cells of each network's held-out patients are hidden and filled from the other patients.
        """
        tails = Tails.learn(terms)
        expectation = expectation_maximisation(tails.tamed(terms), monitor)
        gaussian = expectation.gaussian()
        restorer = Restorer.learn(terms, partial(tails.expect, gaussian), scaling, seed, device, monitor)
        clusters = Clusters.learn(gaussian.expect(tails.tamed(terms))[0], seed, device, monitor)

        training, held = (rows.numpy() for rows in split_for(len(terms), seed))
        repeats = int(np.clip(plan_for(len(terms)).rehearsals // held.size, 1, PARTS))
        blocks = _blocks(np.isnan(terms[:, scaling.schema.starts]))[scaling.schema.owner]
        truth, hidden = _hide(terms[held], blocks, repeats, np.random.default_rng(seed))  # members x rows x terms
        shown = zip(training, np.where(hidden, np.nan, truth), strict=True)
        linear, deviation = np.stack([tails.expect(expectation.gaussian(others), rows) for others, rows in shown], 1)
        parts = np.where(hidden, truth, np.nan), linear, deviation, restorer.changes(linear, deviation)
        truth, linear, deviation, bend = (part.reshape(-1, terms.shape[1]) for part in parts)
        monitor.check()

        network_weight = _network_weight(truth - linear, bend, scaling.importance, len(held))
        start = scaling.possible(linear + network_weight * bend)
        groups = np.tile(held, repeats).ravel() % FOLDS
        donors, nudge = _rehearse_donors(clusters.labels(tails.tamed(start)), truth - start, groups)
        donor_weight = _overall_weight(*_products(truth - start, nudge), scaling.importance)
        final = scaling.possible(start + donor_weight * nudge)
        spread = Spread.learn(truth - final, final, deviation)
        return gaussian, cls(tails, restorer, network_weight, clusters, donors, donor_weight, spread)

    def start(self, linear: Floats, deviation: Floats) -> Floats:
        """The starting estimate, from the Gaussian's fills and their deviations."""
        return linear + self.network_weight * self.restorer.changes(linear, deviation).mean(0)

    def labels(self, start: Floats) -> Integers:
        """patients x runs: the clusters of rows that have their starting estimate."""
        return self.clusters.labels(self.tails.tamed(start))

    def correction(self, start: Floats) -> Floats:
        if not self.donor_weight:
            return np.zeros_like(start)
        return self.donor_weight * self.donors.residuals(self.labels(start))


def _blocks(gaps: Flags) -> Integers:
    """For each column, the first column that is missing in nearly the same patients, like a panel of tests."""
    both = gaps.T.astype(float) @ gaps
    count, patients = both.diagonal(), len(gaps)
    spread = np.sqrt(count * (patients - count))
    together = patients * both - np.outer(count, count) > TOGETHER * np.outer(spread, spread)
    return (together | np.eye(len(count), dtype=bool)).argmax(axis=1)


def _hide(terms: Floats, blocks: Integers, repeats: int, random: np.random.Generator) -> tuple[Floats, Flags]:
    """Copies of the rows, and the known cells to hide in each. No cell is hidden twice, so counts are of patients."""
    part = random.integers(PARTS, size=(*terms.shape[:2], len(blocks)))[..., blocks]
    copies = np.tile(terms, (1, repeats, 1))
    return copies, np.concatenate([part == repeat for repeat in range(repeats)], axis=1) & ~np.isnan(copies)


def _rehearse_donors(labels: Integers, errors: Floats, groups: Integers) -> tuple[Donors, Floats]:
    """All the donors, and for each row the mean error of its donors in the other groups of patients."""
    sums = np.stack([cluster_sums(labels[groups == group], errors[groups == group]) for group in range(FOLDS)])
    nudge = np.zeros_like(errors)
    for group, own in enumerate(sums):
        nudge[groups == group] = Donors.of(sums.sum(0) - own).residuals(labels[groups == group])
    return Donors.of(sums.sum(0)), nudge


def _products(errors: Floats, change: Floats) -> tuple[Floats, Floats]:
    """For each term, the two sums whose ratio is the multiple of `change` that best explains the errors."""
    change = np.where(np.isnan(errors), 0.0, change)
    return (np.nan_to_num(errors) * change).sum(0), (change**2).sum(0)


def _overall_weight(agreement: Floats, size: Floats, importance: Floats) -> float:
    return float(np.clip(agreement @ importance / (size @ importance + 1e-9), 0, 1))


def _network_weight(errors: Floats, bend: Floats, importance: Floats, members: int) -> Floats:
    agreement, size = _products(errors, bend)
    prior = PRIOR_CELLS * size / np.maximum((~np.isnan(errors)).sum(0), 1) + 1e-9
    weight = np.clip((agreement + prior * _overall_weight(agreement, size, importance)) / (size + prior), 0, 1)
    # That is one member's weight. Part of its noise is its own, and the members' mean has less of that part.
    return weight / (weight + (1 - weight) * (SHARED_NOISE + (1 - SHARED_NOISE) / members))
