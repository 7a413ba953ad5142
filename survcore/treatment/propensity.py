"""Each patient's chance of having been given each arm."""

from dataclasses import dataclass

import numpy as np

from survcore.stats.arrays import Flags, Floats, Integers
from survcore.treatment.hazards import scores_of
from survcore.treatment.penalised import FREE, Groups, Point, shrunk, weighted_squares
from survcore.work.monitor import Monitor

MOST_PRODUCTS = 10


@dataclass(frozen=True, eq=False)
class Propensity:
    """A penalised logistic regression of each arm against the rest. In a trial it is just the arms' shares."""

    intercepts: Floats  # arms
    weights: Floats  # terms x arms

    @classmethod
    def fit(cls, x: Floats, arm: Integers, groups: Groups, randomised: bool, monitor: Monitor) -> "Propensity":
        share = np.bincount(arm) / len(arm)
        fitted = np.zeros((1 + x.shape[1], len(share)))
        fitted[0] = np.log(share / (1 - share).clip(min=1e-12))
        if not randomised and len(share) > 1:
            for each in range(len(share)):
                mirrored = each == 1 and len(share) == 2
                fitted[:, each] = (
                    -fitted[:, 0] if mirrored else _logit(x, arm == each, fitted[:, each], groups, monitor)
                )
        return cls(fitted[0], fitted[1:])

    def __call__(self, x: Floats) -> Floats:
        """... x terms -> ... x arms"""
        chance = _chance(scores_of(x, self.weights) + self.intercepts)
        return chance / chance.sum(-1, keepdims=True)

    def sway(self, x: Floats, groups: Groups) -> Floats:
        """For each column that had gaps, the deviation of the log odds of an arm that it explains where recorded."""
        recorded = x[:, x.shape[1] - len(groups.unrecorded) :] < 0
        patients, variances = recorded.sum(0).clip(min=1), []
        for weights in self.weights.T:
            explained = x @ (groups.reading * weights).T * recorded
            variances.append((explained**2).sum(0) / patients - (explained.sum(0) / patients) ** 2)
        return np.sqrt(np.max(variances, axis=0).clip(min=0))


def telling_products(lines: Floats, arm: Integers, chance: Floats) -> Integers:
    """pairs x 2: the lines whose product says more about the arm than their sum did, beyond what chance would give."""
    strength, squares = np.zeros((lines.shape[1],) * 2), lines**2
    for each in range(chance.shape[1]):
        surprise = ((arm == each) - chance[:, each])[:, None]
        score, variance = lines.T @ (lines * surprise), squares.T @ (squares * surprise**2)
        strength = np.maximum(strength, np.triu(score**2 / (variance + 1e-9), 1))
    best = np.argsort(-strength, axis=None, kind="stable")[:MOST_PRODUCTS]
    best = best[strength.ravel()[best] > 2 * np.log(max(strength.size, 1)) + 2]
    return np.stack(np.divmod(best, max(len(strength), 1)), axis=1)


def _chance(score: Floats) -> Floats:
    return 1 / (1 + np.exp(-score.clip(-30, 30)))


def _logit(x: Floats, given: Flags, start: Floats, groups: Groups, monitor: Monitor) -> Floats:
    terms = np.column_stack([np.ones(len(x)), x])

    def at(coefficients: Floats) -> Point:
        score = terms @ coefficients
        chance, value = _chance(score), float(score @ given - np.logaddexp(0, score).sum())
        return Point(value, (given - chance) @ terms, lambda: weighted_squares(terms, chance * (1 - chance)))

    return shrunk(at, start, np.array([FREE]), groups, monitor).mode
