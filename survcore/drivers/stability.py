"""Which features the refits agree on, beyond what they make of planted noise."""

from dataclasses import dataclass

import numpy as np
import torch

from survcore.drivers.candidates import Candidates
from survcore.stats.arrays import Flags, Floats, Integers

CHANCE = 2.5  # the chi-squared that a feature must be worth to a refit, after shrinkage, to count as selected
AGREED = 0.8  # the share of refits that must select a stable feature
UNLUCKY = 0.1  # the chance that the best of the features would pass the bar, were worth a plain chi-squared
ALIKE = 0.7  # the correlation from which one feature can stand in for another


@dataclass(frozen=True)
class Feature:
    """`frequency` is the share of refits that selected it or one of its `stand_ins`.

    `worth` is the mean chi-squared that the refits' predictors lose without them.
    """

    name: str
    label: str
    frequency: float
    worth: float
    stable: bool = False
    stand_ins: tuple[str, ...] = ()  # labels
    linked: bool = False  # whether, taken alone, it clearly goes with the outcome


def rank_features(
    worth: Floats, candidates: Candidates, labels: dict[str, str], signal: bool, linked: Flags, freedom: Integers
) -> tuple[tuple[Feature, ...], tuple[Feature, ...]]:
    """The real and the planted features, best first. worth: refits x candidates. `labels` are by name, in order.
    So are `linked`, and each feature's degrees of `freedom`.

    Of two features that say the same, each refit takes one, and neither would seem stable. So the better is credited
    with the refits that took the other in its place. Planted features have the same correlations, and the same help.
    """
    from scipy.special import chdtri

    names, worth = list(labels), worth.copy()
    stand_ins: dict[int, list[str]] = {}
    used = [int(each) for each in np.argsort(-worth.mean(0), kind="stable") if worth[:, each].max() >= CHANCE]
    for place, best in enumerate(used):
        for other in used[place + 1 :]:
            instead = (worth[:, best] < CHANCE) & (worth[:, other] >= CHANCE)
            if instead.any() and worth[:, best].max() >= CHANCE and _likeness(candidates, best, other) >= ALIKE:
                worth[instead, best], worth[instead, other] = worth[instead, other], 0.0
                stand_ins.setdefault(best, []).append(labels[names[other % len(names)]])
    frequency, strength = (worth >= CHANCE).mean(0), worth.mean(0)
    # The best idle feature beats every planted one half the time. So it takes a link of its own too, or a high worth.
    alone = np.pad(linked, (0, len(strength) - len(names)))
    credible = alone | (strength > np.resize(chdtri(freedom, UNLUCKY / len(names)), len(strength)))
    stable = signal & credible & (frequency >= AGREED) & (strength > strength[candidates.real :].max())

    def feature(place: int) -> Feature:
        name, others = names[place % len(names)], tuple(stand_ins.get(place, ()))
        found = float(frequency[place]), float(strength[place]), bool(stable[place])
        return Feature(name, labels[name], *found, others, bool(alone[place]))

    order = np.lexsort((~alone, -strength, -frequency, ~stable)).tolist()
    real, planted = ([feature(each) for each in order if (each < candidates.real) == side] for side in (True, False))
    return tuple(real), tuple(planted)


def _likeness(candidates: Candidates, first: int, second: int) -> float:
    """The closest correlation between an input of one and an input of the other."""
    one, other = (candidates.x[:, candidates.owner == each].T for each in (first, second))
    return float(torch.corrcoef(torch.cat([one, other]))[: len(one), len(one) :].nan_to_num().abs().max())
