"""Means and covariances of the terms, and what they say about a patient's gaps given the rest of the row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcore.stats.arrays import Flags, Floats, Integers
from survcore.work.monitor import Monitor

MOST_TERMS = 256  # with a full covariance matrix; a wider table is described by factors
MOST_FACTORS = 32
MOST_LEVERAGE = 0.6  # of one patient on the factors; with ten patients for each factor, the mean is 0.1
MOST_ROUNDS = 12
MOST_VALUES = 2**20  # in one batch of small matrices
MANY_GAPS = 32  # terms, as when a category of many levels is unknown. Such rows share their work where they can
FEWEST_KNOWN = 5  # patients, for a rare term to be predicted at all
RIDGES = np.geomspace(3e-4, 30, 21)
RARE_SHARE, ENOUGH_PER_TERM = 0.5, 20  # a term is rare with under half the usual patients, and under 20 for each term


@dataclass(frozen=True, eq=False)
class Gaussian:
    """The covariance is loadings @ loadings.T + diag(noise). It is `full` when there is a factor for every term."""

    mean: Floats
    loadings: Floats  # terms x factors
    noise: Floats

    @classmethod
    def of_rows(cls, rows: Floats) -> "Gaussian":
        """From standardised rows without gaps."""
        if rows.shape[1] > MOST_TERMS:
            return cls.of_factors(rows)
        return cls.of_moments(np.zeros(rows.shape[1]), rows.T @ rows / len(rows), len(rows))

    @classmethod
    def of_moments(cls, mean: Floats, covariance: Floats, patients: float) -> "Gaussian":
        """With the ridge under which the terms predict one another best, by generalised cross-validation."""
        values, vectors = np.linalg.eigh(covariance)
        values = values.clip(min=0)
        inverse = 1 / (values[:, None] + RIDGES)
        errors = ((vectors**2 @ (values[:, None] * inverse**2)) / (vectors**2 @ inverse) ** 2).sum(0)
        ridge = RIDGES[np.argmin(errors / np.maximum(1 - (values @ inverse + 1) / max(patients, 1), 1e-3) ** 2)]
        return cls(mean, vectors * np.sqrt(values / (1 + ridge)), np.full(len(mean), ridge / (1 + ridge)))

    @classmethod
    def of_factors(cls, rows: Floats) -> "Gaussian":
        """The leading principal components by subspace iteration, each less what noise alone would have given it.

        A patient odd enough to have a component nearly to themselves is left out, for it would be their own row.
        """
        while True:
            gaussian = cls._of_leading(rows)
            scores = rows @ gaussian.loadings[:, gaussian.loadings.any(axis=0)]
            ordinary = (np.linalg.qr(scores).Q ** 2).sum(1) <= MOST_LEVERAGE
            if ordinary.all():
                return gaussian
            rows = rows[ordinary]

    @classmethod
    def _of_leading(cls, rows: Floats) -> "Gaussian":
        patients, terms = rows.shape
        factors = min(MOST_FACTORS, patients // 10, terms - 1)
        basis = np.random.default_rng(0).standard_normal((terms, factors + 8))
        for _ in range(2):
            basis = rows.T @ np.linalg.qr(rows @ basis).Q
        values, vectors = np.linalg.eigh(basis.T @ basis / patients)
        values, vectors = values[len(values) - factors :].clip(min=1e-9), vectors[:, len(values) - factors :]
        chance = max(1 - values.sum() / terms, 0) * (1 + terms / patients)
        loadings = basis @ vectors * (1 - chance / values).clip(min=0) / np.sqrt(patients)
        return cls(np.zeros(terms), loadings, (1 - (loadings**2).sum(1)).clip(min=0.02))

    @cached_property
    def full(self) -> bool:
        return self.loadings.shape[0] == self.loadings.shape[1]

    @cached_property
    def covariance(self) -> Floats:
        return self.loadings @ self.loadings.T + np.diag(self.noise)

    @cached_property
    def precision(self) -> Floats:
        """Of the terms when `full`, and otherwise of the factors given every term."""
        if self.full:
            return np.linalg.inv(self.covariance).astype(float)
        return np.eye(self.loadings.shape[1]) + self.loadings.T @ self._weighted

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        """count x terms: departures from the mean."""
        shared: Floats = random.standard_normal((count, self.loadings.shape[1])) @ self.loadings.T
        shared += random.standard_normal(shared.shape) * np.sqrt(self.noise)
        return shared

    def expect(self, terms: Floats) -> tuple[Floats, Floats]:
        """Patients x terms with NaN gaps: the same with each gap at its conditional mean, and its deviation."""
        gaps = np.isnan(terms)
        departures, variance = self.condition(terms - self.mean, gaps)
        return np.where(gaps, departures + self.mean, terms), np.sqrt(variance)

    def condition(self, departures: Floats, gaps: Flags, scatter: Floats | None = None) -> tuple[Floats, Floats]:
        """Departures from the mean with those at `gaps` predicted, and the variance left there: patients x terms.

        When `full`, the gaps' covariances are added to `scatter`.
        """
        known, variance = np.where(gaps, 0.0, departures), np.zeros(gaps.shape)
        if not self.full:
            pull = known @ self._weighted
            for row, places, reach in self._reaches(gaps):
                known[row, places] = reach @ pull[row]
                variance[row, places] = (reach * self.loadings[places]).sum(1) + self.noise[places]
            return known, variance
        pull = known @ self.precision
        for rows, places, covariance in self._covariances(gaps):
            pulled = pull[rows, places].reshape(len(covariance), -1, places.shape[1])
            known[rows, places] = -(pulled @ covariance.mT).reshape(len(rows), -1)
            variance[rows, places] = covariance.diagonal(axis1=1, axis2=2)
            if scatter is not None:
                pairs = places[:, :, None] * gaps.shape[1] + places[:, None]
                total = np.bincount(pairs.ravel(), covariance.ravel(), scatter.size).reshape(scatter.shape)
                scatter += total * (len(rows) // len(covariance))
        return known, variance

    def unexplained(self, sample: Floats, gaps: Flags) -> Floats:
        """gaps x draws: what each patient's known terms would leave unexplained of one `sample`, draws x terms."""
        left, counts = np.empty((np.count_nonzero(gaps), len(sample))), gaps.sum(axis=1)
        starts = counts.cumsum() - counts
        if not self.full:
            pull = self._weighted.T @ sample.T
            for row, places, reach in self._reaches(gaps):
                own = sample.T[places]
                left[starts[row] : starts[row] + len(places)] = own - reach @ (pull - self._weighted[places].T @ own)
            return left
        pull = self.precision @ sample.T
        for rows, places, covariance in self._covariances(gaps):
            left[starts[rows] + np.arange(places.shape[1])] = covariance @ pull[places]
        return left

    @cached_property
    def _weighted(self) -> Floats:
        return self.loadings / self.noise[:, None]

    def _reaches(self, gaps: Flags) -> Iterator[tuple[int, Integers, Floats]]:
        """Unless `full`: each row with gaps, their places, and gaps x factors: how far its known terms move them."""
        for row in np.flatnonzero(gaps.any(axis=1)).tolist():
            loadings = self.loadings[places := np.flatnonzero(gaps[row])]
            yield row, places, loadings @ np.linalg.inv(self.precision - loadings.T @ self._weighted[places])

    def _covariances(self, gaps: Flags) -> Iterator[tuple[Integers, Integers, Floats]]:
        """When `full`: batches of rows (rows x 1), their gaps' places, and those gaps' covariance given the rest.

        The last two are given for each row, or once for all.
        """
        counts, batched = gaps.sum(axis=1), gaps.copy()
        for rows in _same_gaps(gaps, np.flatnonzero(counts >= MANY_GAPS)):
            if len(rows) * counts[rows[0]] >= 2 * MANY_GAPS:
                places, batched[rows] = np.flatnonzero(gaps[rows[0]]), False
                yield rows[:, None], places[None], self._left_in(places, np.flatnonzero(~gaps[rows[0]]))[None]
        for rows, places in _equally_gappy(batched):
            yield rows, places, np.linalg.inv(self.precision.take(places[:, :, None] * gaps.shape[1] + places[:, None]))

    def _left_in(self, gaps: Integers, known: Integers) -> Floats:
        """The gaps' covariance, given the known terms. Whichever are fewer are solved for."""
        if len(gaps) <= len(known):
            return np.linalg.inv(_block(self.precision, gaps, gaps)).astype(float, copy=False)
        across = _block(self.covariance, known, gaps)
        explained = across.T @ (np.linalg.inv(_block(self.covariance, known, known)) @ across)
        return _block(self.covariance, gaps, gaps) - explained


@dataclass(frozen=True, eq=False)
class Expectation:
    """Training rows with their gaps at the conditional means, and the mean covariance which that leaves out."""

    rows: Floats  # patients x the terms that are not rare
    left_out: Floats
    known_share: float
    is_rare: Flags
    rare: Floats  # patients x rare terms, with NaN gaps

    def gaussian(self, chosen: Integers | slice = slice(None)) -> Gaussian:
        """The estimate from some of the rows."""
        rows = self.rows[chosen]
        common = _of_filled(rows, self.left_out, self.known_share)
        return _with_rare(common, rows - common.mean, self.rare[chosen], self.is_rare) if self.is_rare.any() else common


def _of_filled(rows: Floats, left_out: Floats, known_share: float) -> Gaussian:
    centred = rows - rows.mean(0)
    return Gaussian.of_moments(rows.mean(0), centred.T @ centred / len(rows) + left_out, len(rows) * known_share)


def _with_rare(common: Gaussian, centred: Floats, rare: Floats, is_rare: Flags) -> Gaussian:
    """Each rare term is a ridge regression on the common ones, plus a residual as large as it is in unseen patients.

    EM would fit such a term's few patients almost exactly, and then be sure of wild fills for all the others.
    """
    intercepts, slopes, residuals = np.zeros(rare.shape[1]), np.zeros((centred.shape[1], rare.shape[1])), rare.copy()
    for terms in _same_gaps(np.isnan(rare).T, np.arange(rare.shape[1])):
        if len(known := np.flatnonzero(~np.isnan(rare[:, terms[0]]))) >= FEWEST_KNOWN:
            cells = np.ix_(known, terms)
            intercepts[terms], slopes[:, terms], residuals[cells] = _ridge(centred[known], rare[cells])
    size = np.sqrt((np.nansum(residuals**2, axis=0) + 1) / np.maximum((~np.isnan(residuals)).sum(0), 1))
    informative = (~np.isnan(residuals)).sum(1) > 0
    informative[0] = True  # so that there is a row, even if these patients have none of the terms
    left = expectation_maximisation(residuals[informative] / size, Monitor()).gaussian()
    order = np.argsort(np.argsort(is_rare, kind="stable"))
    reach = np.hstack([np.eye(len(slopes)), slopes])
    covariance = reach.T @ common.covariance @ reach
    covariance[len(slopes) :, len(slopes) :] += left.covariance * np.outer(size, size)
    loadings = np.linalg.cholesky(covariance[np.ix_(order, order)]).astype(float)
    return Gaussian(np.append(common.mean, intercepts + size * left.mean)[order], loadings, np.zeros(len(order)))


def _ridge(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """Intercepts, slopes and leave-one-out residuals, under each term's best ridge. y: patients x terms."""
    x_mean, y_mean = x.mean(0), y.mean(0)
    x, y = x - x_mean, y - y_mean
    values, vectors = np.linalg.eigh(x.T @ x)
    scores, inverse = x @ vectors, 1 / (values[:, None].clip(min=0) + len(x) * RIDGES)
    unexplained, pull = 1 - 1 / len(x) - scores**2 @ inverse, scores.T @ y
    errors = np.stack([y - scores @ (pull * each[:, None]) for each in inverse.T]) / unexplained.T[..., None]
    best = (errors**2).sum(1).argmin(0)
    slopes = vectors @ (pull * inverse[:, best])
    return y_mean - x_mean @ slopes, slopes, errors[best, :, np.arange(len(best))].T


def expectation_maximisation(terms: Floats, monitor: Monitor) -> Expectation:
    """Full covariances from standardised terms with NaN gaps."""
    patients = (~np.isnan(terms)).sum(0)
    is_rare = patients < min(RARE_SHARE * np.quantile(patients, 0.9), ENOUGH_PER_TERM * len(patients))
    terms, rare = terms[:, ~is_rare], terms[:, is_rare]
    gaps = np.isnan(terms)
    rows, known = np.where(gaps, 0.0, terms), (~gaps).astype(float)
    # Each pair's own patients give a close start, but not a valid matrix, so the least eigenvalues are raised.
    values, vectors = np.linalg.eigh(rows.T @ rows / (known.T @ known + 5))
    gaussian = Gaussian(np.zeros(len(values)), vectors * np.sqrt(values.clip(min=0)), np.full(len(values), 0.01))
    for _ in range(MOST_ROUNDS):
        monitor.check()
        scatter, before = np.zeros((len(values), len(values))), rows
        rows = gaussian.condition(terms - gaussian.mean, gaps, scatter)[0] + gaussian.mean
        found = Expectation(rows, scatter / len(rows), float(known.mean()), is_rare, rare)
        if ((rows - before) ** 2).sum() <= 0.02**2 * gaps.sum():
            break
        gaussian = _of_filled(rows, found.left_out, found.known_share)
    return found


def factors_with_gaps(terms: Floats, monitor: Monitor) -> Gaussian:
    """Factors from standardised terms with NaN gaps, by filling the gaps and fitting again."""
    gaussian = Gaussian.of_factors(np.nan_to_num(terms))
    for _ in range(2):
        monitor.check()
        gaussian = Gaussian.of_factors(gaussian.expect(terms)[0])
    return gaussian


def _block(matrix: Floats, rows: Integers, columns: Integers) -> Floats:
    return matrix.take(rows, 0).take(columns, 1)


def _same_gaps(gaps: Flags, rows: Integers) -> list[Integers]:
    """These rows, in groups that lack the very same terms."""
    groups: dict[bytes, list[int]] = {}
    for row, pattern in zip(rows.tolist(), np.packbits(gaps[rows], axis=1), strict=True):
        groups.setdefault(pattern.tobytes(), []).append(row)
    return [np.array(group) for group in groups.values()]


def _equally_gappy(gaps: Flags) -> Iterator[tuple[Integers, Integers]]:
    """Batches of rows (rows x 1) that have the same number of gaps, with the gaps' places (rows x gaps)."""
    counts = gaps.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike, size = np.flatnonzero(counts == count), max(1, MOST_VALUES // count**2)
        for start in range(0, len(alike), size):
            rows = alike[start : start + size]
            yield rows[:, None], gaps[rows].nonzero()[1].reshape(len(rows), count)
