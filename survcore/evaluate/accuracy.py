"""The time-dependent AUC and the Brier score, as R's `riskRegression::Score` defines them."""

from collections.abc import Iterable

import numpy as np

from survcore.errors import InputError
from survcore.stats.arrays import Floats, Integers
from survcore.stats.censoring import Censoring, Outcome
from survcore.stats.folds import fold_rows
from survcore.stats.influence import Estimate


def auc(outcome: Outcome, risk: Floats, fold: Integers | None = None) -> Estimate:
    """The chance that a patient with the event by the horizon has a higher risk than one of the same fold without."""
    agreeing, pairs = np.zeros((2, len(risk)))
    happened = outcome.happened
    for rows in fold_rows(fold, len(risk)):
        rows = rows[outcome.weight[rows] > 0]
        levels, rank = np.unique(risk[rows], return_inverse=True)
        cell = 2 * rank + happened[rows]
        controls, cases = np.bincount(cell, outcome.weight[rows], 2 * len(levels)).reshape(-1, 2).T
        beaten = np.stack([cases.sum() - cases.cumsum() + cases / 2, controls.cumsum() - controls / 2], axis=1)
        agreeing[rows], pairs[rows] = beaten.ravel()[cell], np.array([cases.sum(), controls.sum()])[cell & 1]
    if not (total := outcome.weight @ pairs):
        raise InputError("No two patients can be compared: the AUC needs one with the event and one without.")
    value = float(outcome.weight @ agreeing / total)
    return Estimate(value, outcome.influence(outcome.weight * (agreeing - value * pairs) / (total / 2)))


def brier(outcome: Outcome, predicted: Floats) -> Estimate:
    """The mean squared error of the predicted chance of the event by the horizon."""
    return outcome.mean((outcome.happened - predicted) ** 2)


def unexplained(outcome: Outcome, predicted: Floats) -> Estimate:
    """The Brier score over that of giving everyone the observed risk. One minus this is the scaled Brier score."""
    observed = np.full(len(predicted), outcome.weight @ outcome.happened / len(predicted))
    return brier(outcome, predicted) / brier(outcome, observed)


def integrated_brier(censoring: Censoring, times: Floats, predicted: Iterable[Floats]) -> Estimate:
    """The Brier score averaged over rising `times` by the trapezoid rule. `predicted` is times x patients."""
    patients, happened = len(censoring.time), (censoring.event == 1).astype(float)
    edges = np.concatenate([times[:1], (times[1:] + times[:-1]) / 2, times[-1:]])
    shares = np.diff(edges) / (times[-1] - times[0]) / patients
    after_event, while_free, loss, part = np.zeros((4, patients))
    steps, free_totals = [], []
    for time, share, chance in zip(times, shares, predicted, strict=True):
        cut = censoring.cut(time)
        ended, weight = censoring.place < cut, censoring.free_weight(cut)
        np.multiply(happened, ended, out=loss)
        loss -= chance
        loss *= loss
        loss *= share
        after_event += np.multiply(loss, ended, out=part)
        loss -= part
        loss *= weight
        while_free += loss
        steps.append(cut // 2)
        free_totals.append(loss.sum())
    after_event *= censoring.event_weight
    parts = after_event + while_free
    through_weights = censoring.influence(np.append(censoring.step, steps), np.append(after_event, free_totals))
    return Estimate(float(parts.sum()), parts - parts.mean() + through_weights)
