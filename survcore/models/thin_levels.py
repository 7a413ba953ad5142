"""The levels of a category that are rare or lack an event, which a plain Cox fit cannot take as it finds them."""

import math
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from survcore.data.cohort import Cohort
from survcore.data.schema import LEAST_NAMED
from survcore.models.encoder import Encoder
from survcore.stats.arrays import Floats
from survcore.stats.rounding import FEWEST_PATIENTS


@dataclass(frozen=True)
class ThinLevels:
    """Each is given by its term."""

    moved_references: tuple[int, ...]  # in place of thin first levels
    gappy: tuple[int, ...]  # thin, in a column with gaps
    mostly_gaps: tuple[int, ...]  # those of them whose ratios are in effect against the patients with a gap
    eventless: tuple[tuple[int, int], ...]  # of the other columns: (cause, term)

    @classmethod
    def of(cls, encoder: Encoder, cohort: Cohort) -> "ThinLevels":
        moved, gappy, mostly_gaps, eventless = [], [], [], []
        for place, column in enumerate(encoder.schema.columns):
            if len(column.levels) < 2:
                continue
            codes, start = column.codes(cohort.features[column.name]), int(encoder.schema.starts[place])
            shape, known = (len(cohort.causes) + 1, len(column.levels)), codes >= 0
            cells = np.bincount(cohort.event[known] * shape[1] + codes[known], None, math.prod(shape)).reshape(shape)
            no_event = (cells[1:] == 0) & cells[1:].any(axis=1, keepdims=True)  # causes x levels
            lacking = no_event | (cells.sum(0) < min(FEWEST_PATIENTS, LEAST_NAMED * len(cohort)))
            lacking[:, list(column.rare)] = True
            if lacking[0, 0] and not lacking[0].all() and len(column.levels) > 2:
                moved.append(start + int(np.where(lacking[0], 0, cells.sum(0)).argmax()))
            is_thin = lacking.any(axis=0) | (lacking.any() and len(column.levels) == 2)
            gappy += (thin := (start + np.flatnonzero(is_thin & ~known.all())).tolist())
            if known.mean() < 0.5 and column.name != cohort.treatment:  # no arm is ever guessed
                mostly_gaps += thin
            else:
                eventless += [(cause, start + level) for cause, level in np.argwhere(no_event).tolist()]
        return cls(tuple(moved), tuple(gappy), tuple(mostly_gaps), tuple(eventless))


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


def mixing(terms: Floats, coefficients: Floats, eventless: tuple[tuple[int, int], ...], encoder: Encoder) -> Floats:
    """members x patients x causes: what to add to log hazards. coefficients: members x terms x causes.

    The log ratio of a level without events is very low, and its share in a gap's fill would outweigh all the rest.
    So the hazards of such levels and of the others are averaged, and not their logarithms.
    """
    added, owner = np.zeros((len(coefficients), len(terms), coefficients.shape[2])), encoder.schema.owner
    for (cause, place), pairs in groupby(eventless, lambda pair: (pair[0], owner[pair[1]])):
        levels = encoder.imputer.scaling.terms_of(int(place))
        chances = (terms[:, levels] * encoder.scale[levels] + encoder.centre[levels]).round(6).clip(0, 1)
        rows, spared = np.flatnonzero(chances.max(axis=1) < 1), np.isin(levels, [term for _, term in pairs])
        sides = chances[rows] * np.stack([spared, ~spared])[:, None]  # 2 x patients x levels
        sums = np.einsum("spl,ml->smp", sides, coefficients[:, levels, cause] / encoder.scale[levels])
        shares = sides.sum(-1)[:, None].clip(min=1e-300)
        added[:, rows, cause] += np.logaddexp(*(np.log(shares) + sums / shares)) - sums.sum(0)
    return added
