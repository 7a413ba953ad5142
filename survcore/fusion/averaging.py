"""The paper's fused prediction, a weighted mean of the modalities' probabilities, as a cumulative hazard."""

from collections.abc import Sequence

import numpy as np

from survcore.models.baseline import Baseline
from survcore.models.incidence import leaving
from survcore.stats.arrays import Floats

MOST_KNOTS = 64


def mean_hazard(
    baselines: Sequence[Baseline], ratios: Floats, weights: Floats, horizon: float, times: Floats
) -> Floats:
    """patients x times x causes. ratios: patients x baselines x causes. weights: patients x baselines.

    The mean is exact at the horizon and at other knots, and follows the first baseline between them. Where negative
    weights would take it back in time or beyond certainty, it is held level.
    """
    every = baselines[0].times
    knots = np.unique([*every[:: 1 + len(every) // MOST_KNOTS], *every[every <= horizon][-1:], every[-1]])
    chance = np.zeros((len(ratios), 1 + len(knots), ratios.shape[-1]))
    for place, baseline in enumerate(baselines):
        reached = ratios[:, place, None] * np.pad(baseline.hazard(knots), ((1, 0), (0, 0)))
        chance[:, 1:] += weights[:, place, None, None] * leaving(reached[:, :-1], reached[:, 1:]).cumsum(1)
    chance = np.maximum.accumulate(chance, axis=1)
    total, steps = -np.log1p(-chance.sum(-1, keepdims=True).clip(max=1 - 1e-12)), np.diff(chance, axis=1)
    rises = np.diff(total, axis=1) * steps / steps.sum(-1, keepdims=True).clip(min=1e-300)
    edges = np.append(0, baselines[0].hazard(knots).sum(-1))
    passed = ((baselines[0].hazard(times).sum(-1)[:, None] - edges[:-1]) / np.diff(edges).clip(min=1e-300)).clip(0, 1)
    return np.einsum("tk,pkc->ptc", passed, rises)
