"""Splitting a cohort for cross-validation."""

import numpy as np

from survcore.stats.arrays import Integers


def assign_folds(event: Integers, folds: int, seed: int) -> Integers:
    """Each patient's fold. Folds differ by at most one in size, and in their number of each event code."""
    shuffled = np.random.default_rng(seed).permutation(len(event))
    dealt = shuffled[np.argsort(event[shuffled], kind="stable")]
    fold = np.empty(len(event), dtype=np.int64)
    fold[dealt] = np.arange(len(event)) % folds
    return fold


def fold_rows(fold: Integers | None, patients: int) -> list[Integers]:
    """The positions of each fold's patients. Without folds, everyone is in one."""
    if fold is None:
        return [np.arange(patients)]
    return [np.flatnonzero(fold == each) for each in np.flatnonzero(np.bincount(fold))]
