"""The levels of a category that are rare or lack an event, which a plain Cox fit cannot take as it finds them."""

import math

import numpy as np

from survcore.data.cohort import Cohort
from survcore.data.schema import LEAST_NAMED
from survcore.models.encoder import Encoder
from survcore.stats.arrays import Floats
from survcore.stats.rounding import FEWEST_PATIENTS


def thin_levels(encoder: Encoder, cohort: Cohort) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The terms that become references in place of thin first levels, and the thin terms of columns with gaps."""
    moved, gappy = [], []
    for place, column in enumerate(encoder.schema.columns):
        if len(column.levels) < 2:
            continue
        codes, start = column.codes(cohort.features[column.name]), int(encoder.schema.starts[place])
        shape, known = (len(cohort.causes) + 1, len(column.levels)), codes >= 0
        cells = np.bincount(cohort.event[known] * shape[1] + codes[known], minlength=math.prod(shape)).reshape(shape)
        lacking = (cells[1:] == 0) & cells[1:].any(axis=1, keepdims=True)  # causes x levels
        lacking |= cells.sum(0) < min(FEWEST_PATIENTS, LEAST_NAMED * len(cohort))
        lacking[:, list(column.rare)] = True
        if lacking[0, 0] and not lacking[0].all() and len(column.levels) > 2:
            moved.append(start + int(np.where(lacking[0], 0, cells.sum(0)).argmax()))
        thin = lacking.any(axis=0) | (lacking.any() and len(column.levels) == 2)
        gappy += (start + np.flatnonzero(thin & ~known.all())).tolist()
    return tuple(moved), tuple(gappy)


def settled(terms: Floats, thin: tuple[int, ...], encoder: Encoder) -> Floats:
    """patients x terms, with each patient wholly in or out of the `thin` levels.

    A gap's fill holds a sliver of every level, and those slivers alone would set a thin level's ratio, at any size.
    """
    if not thin:
        return terms
    places, terms = list(thin), terms.copy(order="K")
    centre, scale = encoder.centre[places], encoder.scale[places]
    terms[:, places] = (np.rint(terms[:, places] * scale + centre).clip(0, 1) - centre) / scale
    return terms
