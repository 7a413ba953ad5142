"""Draws for Rubin's rules. They see the outcome, so they serve inference and never a prediction."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from survcore.impute.gaussian import MOST_VALUES, Gaussian, expectation_maximisation
from survcore.impute.imputer import sample_rows
from survcore.stats.arrays import Flags, Floats, Integers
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
        self.table, self._monitor, self.random = terms, monitor, np.random.default_rng([seed, 2])
        self._gaussian = expectation_maximisation(sample_rows(terms, seed), monitor).gaussian()
        self._batches = list(_batches(np.isnan(terms)))
        # Every gap, patient after patient in the batches' order, and where each patient's gaps start.
        cells = [np.broadcast_arrays(rows[..., None], places[:, None]) for rows, places in self._batches]
        self._cells = tuple(np.concatenate([each[axis].ravel() for each in cells]) for axis in (0, 1))
        self._starts = np.flatnonzero(np.diff(self._cells[0], prepend=-1))
        terms[self._cells] = 0
        terms[self._cells] -= self._given_the_known(np.zeros((terms.shape[1], 0)))[0]

    def step(self, outcome: Outcome) -> None:
        """Draw every gap anew, and then the terms' means and covariances from their posterior.

        The outcome depends on the gaps only through the log hazards, so those are drawn first.
        """
        left, free, reach = self._given_the_known(outcome.coefficients)
        weights = outcome.coefficients[self._cells[1]]
        now, by_chance = (np.add.reduceat(each[:, None] * weights, self._starts) for each in (left, free))
        covariance = np.add.reduceat(reach[..., None] * weights[:, None], self._starts) + 1e-8 * np.eye(now.shape[1])
        rows = self._cells[0][self._starts]
        scores = _metropolis(now, covariance, outcome.events[rows], outcome.hazard[rows], self.random)
        pull = np.linalg.solve(covariance, (scores - by_chance)[..., None])[..., 0]
        pull = np.repeat(pull, np.diff(self._starts, append=len(left)), axis=0)
        self.table[self._cells] += free - left + (pull * reach).sum(1)
        self._gaussian = _posterior_draw(self.table, self.random)

    def _given_the_known(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """For each gap, what the patient's known values leave unexplained.

        That is: of its present value, of a free draw, and of its covariance with each cause's log hazard.
        """
        precision, (rows, terms) = self._gaussian.precision, self._cells
        left = (self.table @ precision)[rows, terms] - (self._gaussian.mean @ precision)[terms]
        free, reach, end = self.random.standard_normal(len(left)), np.empty((len(left), coefficients.shape[1])), 0
        for rows, places in self._batches:
            self._monitor.check()
            shape, own = (*rows.shape, places.shape[1]), slice(end, end := end + rows.size * places.shape[1])
            covariance = np.linalg.inv(precision[places[:, :, None], places[:, None]])
            left[own] = (left[own].reshape(shape) @ covariance).ravel()
            free[own] = (free[own].reshape(shape) @ np.linalg.cholesky(covariance).swapaxes(1, 2)).ravel()
            reach[own].reshape(*shape, reach.shape[1])[:] = (covariance @ coefficients[places])[:, None]
        return left, free, reach


def _batches(gaps: Flags) -> Iterator[tuple[Integers, Integers]]:
    """Patients who lack the very same terms share their work: patterns x their patients, and patterns x their terms.

    The patterns of a batch are alike in size, so the patients of one are dealt out in lots of 1, 2, 4 and so on.
    """
    packed = np.ascontiguousarray(np.packbits(gaps, axis=1))
    _, pattern, sizes = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_inverse=True, return_counts=True)
    rows, starts = np.argsort(pattern, kind="stable"), sizes.cumsum() - sizes
    patterns = gaps[rows[starts]]
    widths = patterns.sum(axis=1)
    for lot in 2 ** np.arange(int(sizes.max()).bit_length()):
        for width in np.unique(widths[sizes & lot > 0]):
            alike = np.flatnonzero((sizes & lot > 0) & (widths == width))
            for some in np.array_split(alike, min(len(alike), 1 + len(alike) * width**2 // MOST_VALUES)):
                dealt = (starts[some] + sizes[some] % lot)[:, None] + np.arange(lot)
                yield rows[dealt], patterns[some].nonzero()[1].reshape(len(some), width)


def _metropolis(now: Floats, covariance: Floats, events: Floats, hazard: Floats, random: np.random.Generator) -> Floats:
    """Log hazards (patients x causes) with a normal prior about 0, given the outcome. `hazard` is that at `now`."""
    root, shift, likelihood = np.linalg.cholesky(covariance), np.zeros_like(now), -hazard.sum(1)
    for _ in range(PROPOSALS):
        change = np.einsum("pij,pj->pi", root, random.standard_normal(now.shape)) - now
        proposed = (events * change - hazard * np.exp(change.clip(max=50))).sum(1)
        taken = proposed - likelihood > -random.exponential(size=len(now))
        shift, likelihood = np.where(taken[:, None], change, shift), np.where(taken, proposed, likelihood)
    return now + shift


def _posterior_draw(table: Floats, random: np.random.Generator) -> Gaussian:
    """Normal and inverse Wishart, the latter by Bartlett's decomposition."""
    (patients, width), mean = table.shape, table.mean(0)
    scatter = table.T @ table - patients * np.outer(mean, mean) + PRIOR_PATIENTS * np.eye(width)
    bartlett = np.tril(random.standard_normal((width, width)), -1)
    bartlett += np.diag(np.sqrt(random.chisquare(max(patients, width + 2) - np.arange(width))))
    root = np.linalg.solve(bartlett, np.linalg.cholesky(scatter).T).T.astype(float)
    return Gaussian(mean + root @ random.standard_normal(width) / np.sqrt(patients), root, np.zeros(width))
