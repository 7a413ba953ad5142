"""How a patient's unknown values widen the interval of their cumulative hazard."""

from collections.abc import Callable

import numpy as np

from survcore.impute.imputer import gappy_blocks
from survcore.impute.spread import DRAWS
from survcore.models.encoder import Encoder
from survcore.stats.arrays import Floats, Integers
from survcore.stats.kaplan_meier import Z95

OfTerms = Callable[[Floats], Floats]  # patients x terms -> patients x times

BLOCK = 2**14  # cells whose draws are held at once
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
    blocks = list(gappy_blocks(np.where(np.isnan(terms), 0.0, known), BLOCK))
    typical = typical_margin_of(terms) if blocks else down
    for rows in blocks:
        drawn, place = _distinct(encoder.draws(known[rows]), terms[rows])
        extra = np.maximum((typical_margin_of(drawn) ** 2)[place].mean(1) - typical[rows] ** 2, 0)
        shifts = np.log(hazard_of(drawn) + TINY)[place] - np.log(hazard[rows, None] + TINY)
        # A finding that is uncommon but grave lies further out than a normal margin would reach.
        normal, ordered = Z95 * np.sqrt((shifts**2).mean(1)), np.sort(shifts, axis=1)
        down[rows] += extra + np.maximum(normal, -ordered[:, DRAWS // 40]) ** 2
        up[rows] += extra + np.maximum(normal, ordered[:, -1 - DRAWS // 40]) ** 2
    return hazard, np.sqrt(down).clip(max=WIDEST), np.sqrt(up).clip(max=WIDEST)


def _distinct(drawn: Floats, terms: Floats) -> tuple[Floats, Integers]:
    """Each patient's different draws, as rows, and patients x DRAWS: which row each is. An unknown stage has few."""
    changes = np.nan_to_num(drawn - terms[:, None], copy=False) @ np.random.default_rng(0).random(terms.shape[1])
    _, first, place = np.unique(np.arange(len(drawn))[:, None] + 1j * changes, return_index=True, return_inverse=True)
    return drawn.reshape(-1, terms.shape[1])[first], place.reshape(len(drawn), DRAWS)
