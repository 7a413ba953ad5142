"""Draws for Rubin's rules. They see the outcome, so they serve inference and never a prediction."""

from dataclasses import dataclass

import numpy as np

from survcore.impute.gaussian import Gaussian, expectation_maximisation
from survcore.impute.imputer import BLOCK, gappy_blocks, sample_rows
from survcore.stats.arrays import Floats, Integers
from survcore.work.monitor import Monitor

PROPOSALS = 16
PRIOR_PATIENTS = 0.5  # the weight of a prior of uncorrelated terms, which keeps the covariance invertible


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a proportional-hazards fit to the present table says."""

    coefficients: Floats  # terms x causes, drawn from their posterior
    events: Floats  # patients x causes
    hazard: Floats  # patients x causes: the Nelson-Aalen baseline at the patient's time, times their hazard ratio


class Chain:
    """Data augmentation that agrees with Cox's model: normal terms, weighted by the likelihood of the outcome.

    Draws are neither rounded nor clipped, since that would bias a regression on them.
    """

    def __init__(self, terms: Floats, seed: int, monitor: Monitor) -> None:
        """terms: patients x standardised terms with NaN gaps. It becomes `table`, and is completed in place."""
        self.table, self._gaps, self._monitor = terms, np.isnan(terms), monitor
        self.random, self._blocks = np.random.default_rng([seed, 2]), list(gappy_blocks(terms, BLOCK))
        self._gaussian = expectation_maximisation(sample_rows(terms, seed), monitor).gaussian()
        for rows in self._blocks:
            terms[rows] = self._gaussian.expect(terms[rows])[0]

    def step(self, outcome: Outcome) -> None:
        """Draw every gap anew, and then the terms' means and covariances from their posterior."""
        for rows in self._blocks:
            self._monitor.check()
            self.table[rows] = np.where(self._gaps[rows], self._redrawn(rows, outcome), self.table[rows])
        self._gaussian = _posterior_draw(self.table, self.random)

    def _redrawn(self, rows: Integers, outcome: Outcome) -> Floats:
        """The outcome depends on the gaps only through the log hazards, so those are drawn first."""
        gaussian, present, coefficients = self._gaussian, self.table[rows], outcome.coefficients
        along = coefficients.T @ gaussian.loadings @ gaussian.loadings.T + coefficients.T * gaussian.noise
        copies = np.empty((len(rows), 2 + len(along), len(gaussian.mean)))
        copies[:, 0], copies[:, 1], copies[:, 2:] = (
            present - gaussian.mean,
            gaussian.sample(len(rows), self.random),
            along,
        )
        # What the known cells leave unexplained: of the row, of a free draw, and of the covariance with the scores.
        left = copies - gaussian.condition(copies, self._gaps[rows])[0]
        reach, now = left[:, 2:], left[:, 0] @ coefficients
        covariance = reach @ coefficients + 1e-8 * np.eye(len(along))
        scores = _metropolis(now, covariance, outcome.events[rows], outcome.hazard[rows], self.random)
        pull = np.linalg.solve(covariance, (scores - left[:, 1] @ coefficients)[..., None])
        return present - left[:, 0] + left[:, 1] + (pull * reach).sum(1)


def _metropolis(now: Floats, covariance: Floats, events: Floats, hazard: Floats, random: np.random.Generator) -> Floats:
    """Log hazards (patients x causes) with a normal prior about 0, given the outcome. `hazard` is that at `now`."""
    root, scores, likelihood = np.linalg.cholesky(covariance), now.copy(), -hazard.sum(1)
    for _ in range(PROPOSALS):
        change = np.einsum("pij,pj->pi", root, random.standard_normal(now.shape)) - now
        proposed = (events * change - hazard * np.exp(change.clip(max=50))).sum(1)
        taken = proposed - likelihood > -random.exponential(size=len(now))
        scores[taken], likelihood[taken] = (now + change)[taken], proposed[taken]
    return scores


def _posterior_draw(table: Floats, random: np.random.Generator) -> Gaussian:
    """Normal and inverse Wishart, the latter by Bartlett's decomposition."""
    (patients, width), mean = table.shape, table.mean(0)
    scatter = table.T @ table - patients * np.outer(mean, mean) + PRIOR_PATIENTS * np.eye(width)
    bartlett = np.tril(random.standard_normal((width, width)), -1)
    bartlett += np.diag(np.sqrt(random.chisquare(max(patients, width + 2) - np.arange(width))))
    root = np.linalg.solve(bartlett, np.linalg.cholesky(scatter).T).T.astype(float)
    return Gaussian(mean + root @ random.standard_normal(width) / np.sqrt(patients), root, np.zeros(width))
