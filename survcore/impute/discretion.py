"""Keeping single patients out of what a model's imputer learns."""

import numpy as np

from survcore.data.schema import Schema
from survcore.impute.scaling import Scaling
from survcore.stats.arrays import Flags, Floats
from survcore.stats.rounding import FEWEST_PATIENTS, nice_step, round_range, rounded

FIRST_ROWS = 256  # in which most terms already show that they are not rare


def rare_terms(terms: Floats) -> Flags:
    """Those in which under ten patients differ from the usual value, such as a rare level or a test seldom done.

    terms: patients x standardised terms, with NaN gaps.
    """
    first = terms[:FIRST_ROWS]
    rare = np.minimum((first > 0).sum(0), (first < 0).sum(0)) < FEWEST_PATIENTS
    for block in np.array_split(np.flatnonzero(rare), 1 + int(rare.sum()) * len(terms) // 2**22):
        values = np.sort(terms[:, block], axis=0)
        known = (~np.isnan(values)).sum(0)
        usual = values[np.maximum(known - 1, 0) // 2, np.arange(len(block))]
        rare[block] = known - (values == usual).sum(0) < FEWEST_PATIENTS
    return rare


def rounded_scaling(scaling: Scaling, terms: Floats) -> tuple[Scaling, Flags]:
    """With round ranges, and a round mean and deviation where a few patients' values could be solved from them.

    `terms` are standardised again in place. Also gives the `rare_terms`.
    """
    schema, (low, high), rare = scaling.schema, scaling.ranges, rare_terms(terms)
    centre, scale, ends = (
        scaling.centre.copy(),
        scaling.scale.copy(),
        np.array(round_range(low, high, scaling.is_count)),
    )
    is_flag = schema.is_level | (scaling.is_count & (high - low == 1))
    for term in np.flatnonzero(rare & ~is_flag):
        if low[term] < high[term]:
            step = nice_step(scale[term] / 2)
            centre[term], scale[term] = rounded([centre[term], scale[term]], step)
            terms[:, term] = (terms[:, term] * scaling.scale[term] + scaling.centre[term] - centre[term]) / scale[term]
        elif np.count_nonzero(~np.isnan(terms[:, term])) < FEWEST_PATIENTS:
            centre[term] = ends[:, term] = rounded(centre[term], nice_step(abs(centre[term]) / 5))
        else:
            ends[:, term] = low[term]
    columns = tuple(
        column if column.levels else column.spanning(least, most)
        for column, least, most in zip(schema.columns, *ends[:, schema.starts].tolist(), strict=True)
    )
    return Scaling(Schema(columns), centre, scale), rare


def blend_in(terms: Floats, rare: Flags, scaling: Scaling) -> None:
    """Blank the rare terms in place. Their covariances with the others would be their few patients' own rows.

    A category's other levels would tell the same, so patients with a rare level are given the commonest.
    """
    schema = scaling.schema
    for position in np.unique(schema.owner[rare & schema.is_level]):
        levels = scaling.terms_of(position)
        commonest = levels[scaling.centre[levels].argmax()]
        moved = (terms[:, levels[rare[levels]]] > 0).any(axis=1)
        terms[moved, commonest] = (1 - scaling.centre[commonest]) / scaling.scale[commonest]
        # With the rare ones gone, the commonest may be all that is left.
        rare[commonest] |= np.count_nonzero(terms[:, commonest] < 0) < FEWEST_PATIENTS
    terms[:, rare] = 0
