"""How each term is spread over the training cohort, as means of 10 or more patients."""

import numpy as np

from survcore.impute.bulk import Bulk
from survcore.stats.arrays import Floats
from survcore.stats.rounding import nice_step, rounded

SLICES = 16
FEWEST_IN_SLICE = 10
MOST_ROWS = 4096


def slice_means(terms: Floats, bulk: Bulk, seed: int) -> Floats | None:
    """slices x terms: each term's values in rising order, cut into equal slices and averaged. terms: patients x terms.

    Each term is sorted by itself, so a slice says nothing of which values went together in a patient.
    """
    if not (slices := min(SLICES, len(terms) // FEWEST_IN_SLICE)):
        return None
    if len(terms) > MOST_ROWS:
        terms = terms[np.random.default_rng(seed).choice(len(terms), MOST_ROWS, replace=False)]
    ordered = np.clip(terms.T, bulk.low[:, None], bulk.high[:, None], order="C")
    ordered.sort()
    edges = np.linspace(0, len(terms), slices + 1).round().astype(int)
    # Rounded, since all but one of a slice's patients may share a value, such as 0 or the mean that fills a gap.
    return rounded((np.add.reduceat(ordered, edges[:-1], axis=1) / np.diff(edges)).T, nice_step(bulk.scale / 100))
