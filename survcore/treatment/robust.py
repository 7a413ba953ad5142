"""Doubly robust scores: numbers whose mean, over any group of patients, is the group's outcome under an arm."""

import numpy as np

from survcore.stats.arrays import Floats, Integers
from survcore.stats.censoring import Censoring
from survcore.treatment.hazards import Hazards

STEPS = 50


def steps_to(horizon: float, edges: Floats) -> Floats:
    return np.union1d(edges[edges < horizon], np.linspace(edges[0], horizon, STEPS + 1))


def still_followed(time: Floats, event: Integers, arm: Integers, times: Floats) -> Floats:
    """arms x steps: the chance of not having been censored, in the middle of each step, by reverse Kaplan-Meier."""
    curves = (Censoring(time[arm == each], event[arm == each]) for each in range(arm.max() + 1))
    return np.array([each.followed[np.searchsorted(each.times, (times[1:] + times[:-1]) / 2)] for each in curves])


def outlooks(hazards: Hazards, x: Floats, arm: int, times: Floats) -> Floats:
    """2 x patients x times: for one still free at each time, the chance of being free at the last, and of the event."""
    own = hazards.expected(x[:, None])
    met = np.diff(own.passed(times), axis=0) * own.rates[:, arm, None, :, 0] @ own.fade.transpose(1, 2, 0)
    steps = met * own.risk[:, :, arm, 0].T[:, None]  # causes x steps x patients
    total, chances = steps.sum(0).clip(min=1e-30), np.zeros((len(times), 2, len(x)))
    staying, happening = np.exp(-total), -np.expm1(-total) * steps[0] / total
    chances[-1, 0] = 1
    for step in reversed(range(len(total))):
        np.multiply(staying[step], chances[step + 1], out=chances[step])
        chances[step, 1] += happening[step]
    return chances.transpose(1, 2, 0)


def surprises(chances: Floats, times: Floats, time: Floats, event: Integers, followed: Floats) -> Floats:
    """2 x patients: how much better than predicted each patient's two outcomes were, had nobody been censored.

    A patient's outlook changes as they live on or have an event, and without censoring the changes add up to the
    outcome less the prediction. Each is weighted by the inverse of `followed`, the chance of having been seen.
    Their mean is 0 under the right hazards, whatever drives censoring.
    """
    rows, step = np.arange(len(time)), (np.searchsorted(times, time) - 1).clip(0, len(times) - 2)
    part = ((time - times[step]) / np.diff(times)[step]).clip(0, 1)
    last_seen = (1 - part) * chances[:, rows, step] + part * chances[:, rows, step + 1]
    last = np.where((event > 0) & (time <= times[-1]), np.stack([0 * event, event == 1]), last_seen)
    path = np.where(np.arange(len(times)) <= step[:, None], chances, last[..., None])
    return np.diff(path) @ (1 / followed.clip(min=1e-3))


def scores(predicted: Floats, surprise: Floats, arm: Integers, weight: Floats) -> Floats:
    """patients x arms. `weight` is the inverse of each patient's chance of their own arm; it is scaled arm by arm."""
    weights = (arm[:, None] == np.arange(predicted.shape[1])) * weight[:, None]
    return predicted + weights / weights.mean(0).clip(min=1e-12) * surprise[:, None]
