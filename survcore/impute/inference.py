"""Completed tables for Rubin's rules. They see the outcome, so they serve inference and never a prediction."""

from collections.abc import Iterator

import numpy as np

from survcore.impute.gaussian import Gaussian, expectation_maximisation
from survcore.impute.imputer import BLOCK, gappy_blocks, sample_rows
from survcore.nets.monitor import Monitor
from survcore.stats.arrays import Floats, Integers
from survcore.stats.kaplan_meier import KaplanMeier

WARM_UP, SPACING = 3, 2  # steps of the chain before the first table, and between tables
PRIOR_PATIENTS = 0.5  # the weight of a prior of uncorrelated terms, which keeps the covariance invertible


def proper_imputations(
    terms: Floats, time: Floats, event: Integers, count: int, seed: int, monitor: Monitor
) -> Iterator[Floats]:
    """`count` completions of patients x standardised terms, each valid until the next is asked for.

    The terms are taken as jointly normal with each cause's event indicator and Nelson-Aalen hazard (White and Royston).
    Data augmentation draws the means and covariances from their posterior, then the gaps given those, in turn.
    Draws are neither rounded nor clipped, since that would bias a regression on them.
    """
    table = np.hstack([terms, _outcome(time, event)])
    gaps, random = np.isnan(table), np.random.default_rng([seed, 2])
    blocks = list(gappy_blocks(table, BLOCK))
    gaussian = expectation_maximisation(sample_rows(table, seed), monitor).gaussian()
    for step in range(-WARM_UP, SPACING * (count - 1) + 1):
        for rows in blocks:
            monitor.check()
            # A free draw, moved by the regression on its distance from the known cells, is a conditional draw.
            free = gaussian.mean + gaussian.sample(len(rows), random)
            moved = free + gaussian.condition((table[rows] - free)[:, None], gaps[rows])[0][:, 0]
            table[rows] = np.where(gaps[rows], moved, table[rows])
        if step >= 0 and step % SPACING == 0:
            yield table[:, : terms.shape[1]]
        gaussian = _posterior_draw(table, random)


def _outcome(time: Floats, event: Integers) -> Floats:
    """patients x (2 x causes), standardised."""
    columns = []
    for cause in np.unique(event[event > 0]):
        curve = KaplanMeier.estimate(time, event == cause)
        columns += [event == cause, (curve.events / curve.at_risk).cumsum()[np.searchsorted(curve.times, time)]]
    outcome = np.stack(columns, axis=1)
    return (outcome - outcome.mean(0)) / outcome.std(0).clip(min=1e-6)


def _posterior_draw(table: Floats, random: np.random.Generator) -> Gaussian:
    """Normal and inverse Wishart, the latter by Bartlett's decomposition."""
    (patients, width), mean = table.shape, table.mean(0)
    scatter = table.T @ table - patients * np.outer(mean, mean) + PRIOR_PATIENTS * np.eye(width)
    bartlett = np.tril(random.standard_normal((width, width)), -1)
    bartlett += np.diag(np.sqrt(random.chisquare(max(patients, width + 2) - np.arange(width))))
    root = np.linalg.solve(bartlett, np.linalg.cholesky(scatter).T).T
    return Gaussian(mean + root @ random.standard_normal(width) / np.sqrt(patients), root, np.zeros(width))
