"""Risk that fades or grows over follow-up. If the sick are treated, ignoring it blames early deaths on the arm."""

import numpy as np

from survcore.stats.arrays import Floats
from survcore.treatment.likelihood import Likelihood
from survcore.treatment.penalised import Point, posterior
from survcore.work.monitor import Monitor

FADING = 0.15  # the prior deviation of the change in a score's log hazard ratio, along a curve in time


def curves_in_time(share: Floats) -> Floats:
    """intervals x 2, from each one's share of the events: a steady change, and a brief one, like an operation's."""
    passed = share.cumsum() - share / 2
    curves = np.stack([passed, np.exp(-8 * passed)], axis=1)
    curves -= share @ curves
    return curves / np.sqrt(share @ curves**2 + 1e-3)


def fading_of(likelihood: Likelihood, directions: Floats, monitor: Monitor) -> Floats:
    """terms x intervals: how far each term's weight departs from its mean. All 0 unless that is likelier than not.

    directions: terms x scores, each with a deviation of 1. Every arm has its own rate in every interval here, so
    that an effect of treatment which changes in time is not mistaken for this.
    """
    events, count = likelihood.observed[:, : likelihood.intervals], directions.shape[1]
    basis = np.column_stack([np.ones(likelihood.intervals), curves_in_time(events.sum(0) / events.sum())])
    scores, observed = [own.x @ directions for own in likelihood.arms], np.zeros((likelihood.intervals, count))
    for own, score in zip(likelihood.arms, scores, strict=True):
        np.add.at(observed, own.interval[own.event == likelihood.cause], score[own.event == likelihood.cause])

    def at(coefficients: Floats) -> Point:
        weights = basis @ coefficients.reshape(3, count)  # intervals x scores
        value, gradient, spread = (observed * weights).sum(), observed.copy(), np.zeros((len(basis), count, count))
        for own, score, had in zip(likelihood.arms, scores, events, strict=True):
            cells = own.spent * np.exp((score @ weights.T).clip(max=50))
            cells /= (total := cells.sum(0).clip(min=1e-300))
            means, squares = cells.T @ score, cells.T @ (score[:, None] * score[..., None]).reshape(len(score), -1)
            value, gradient = value - had @ np.log(total), gradient - had[:, None] * means
            spread += had[:, None, None] * (squares.reshape(spread.shape) - means[:, None] * means[..., None])
        information = np.einsum("kc,kd,kij->cidj", basis, basis, spread).reshape(3 * count, 3 * count)
        return Point(float(value), (basis.T @ gradient).ravel(), lambda: information)

    fit = posterior(at, np.zeros(3 * count), np.repeat([4.0, FADING**2, FADING**2], count), monitor)
    change, covariance = fit.mode[count:], fit.covariance[count:, count:]
    log_odds = change @ np.linalg.solve(covariance, change) + np.linalg.slogdet(covariance / FADING**2)[1]
    return directions @ (basis[:, 1:] @ change.reshape(2, count)).T * (log_odds > 0)
