"""How a patient's unknown values widen the interval of their cumulative hazard."""

from collections.abc import Callable

import numpy as np

from survcore.impute.completions import Terms
from survcore.impute.spread import DRAWS
from survcore.models.encoder import Encoder
from survcore.stats.arrays import Floats, Integers
from survcore.stats.kaplan_meier import Z95

OfTerms = Callable[[Terms], Floats]  # -> rows x times

MOST_GAPS, PER_PATIENT = 2**12, 24  # gaps whose draws are held at once; a patient counts for so many more
WIDEST = 100.0
TINY = np.finfo(float).tiny


def widened(
    encoder: Encoder, terms: Floats, known: Floats, hazard_of: OfTerms, margin_of: OfTerms, typical_margin_of: OfTerms
) -> tuple[Floats, Floats, Floats]:
    """The hazard, and how far its 95% interval reaches down and up on the log scale. `known` is `terms` with gaps.

    Three variances add up: the model's own at the filled values; how much larger that is at real values than at
    their average, which `typical_margin_of` gives at a single time; and that of the hazard over the draws.
    """
    hazard, down = hazard_of(terms), margin_of(terms) ** 2
    up = down.copy()
    # What is still NaN is a modality that the patient lacks, which the model's own margin allows for.
    blocks = _gappy_lots((np.isnan(known) & ~np.isnan(terms)).sum(axis=1))
    typical = typical_margin_of(terms) if blocks else down
    for rows in blocks:
        drawn = encoder.completions(known[rows])
        extra = np.maximum((typical_margin_of(drawn) ** 2)[drawn.row].mean(1) - typical[rows] ** 2, 0)
        shifts = np.log(hazard_of(drawn) + TINY)[drawn.row] - np.log(hazard[rows, None] + TINY)
        # A finding that is uncommon but grave lies further out than a normal margin would reach.
        normal, ordered = Z95 * np.sqrt((shifts**2).mean(1)), np.sort(shifts, axis=1)
        down[rows] += extra + np.maximum(normal, -ordered[:, DRAWS // 40]) ** 2
        up[rows] += extra + np.maximum(normal, ordered[:, -1 - DRAWS // 40]) ** 2
    return hazard, np.sqrt(down).clip(max=WIDEST), np.sqrt(up).clip(max=WIDEST)


def _gappy_lots(gaps: Integers) -> list[Integers]:
    """The numbers of the patients who have gaps, from how many each has."""
    rows = np.flatnonzero(gaps)
    block = (gaps[rows] + PER_PATIENT).cumsum() // MOST_GAPS
    return np.split(rows, np.flatnonzero(np.diff(block)) + 1) if len(rows) else []
