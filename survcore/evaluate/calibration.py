"""Whether predicted chances come true at a horizon. Nothing here assumes that hazards are proportional."""

import math
from dataclasses import astuple, dataclass

import numpy as np

from survcore.evaluate.predictions import percentiles
from survcore.stats.aalen_johansen import AalenJohansen
from survcore.stats.arrays import Floats, Integers
from survcore.stats.binomial import BinomialFit, chance_of, fit_binomial, log_hazard
from survcore.stats.censoring import Outcome
from survcore.stats.influence import Estimate, Score
from survcore.stats.kaplan_meier import Z95

EVENTS_TO_BEND = 20  # with fewer events, or fewer patients without, the curve is straight on the log-log scale
DRAWS = 1000


@dataclass(frozen=True, eq=False)
class Curve:
    """The observed chance of the event, with 95% limits, against the predicted one. Empty if it cannot be estimated."""

    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


def calibration_slope(outcome: Outcome, predicted: Floats, fold: Integers) -> Estimate | None:
    """1 is right; below it, predictions are too extreme. Only differences within a fold count."""
    score = log_hazard(predicted)
    score -= (np.bincount(fold, score) / np.maximum(np.bincount(fold), 1))[fold]
    if (spread := float(score.std())) < 1e-6:
        return None
    fit = fit_binomial(outcome, np.stack([np.ones(len(score)), score / spread]))
    return Estimate(float(fit.coefficients[1]) / spread, fit.influence[1] / spread) if fit else None


def smooth_calibration(outcome: Outcome, predicted: Floats) -> tuple[Curve, Score]:
    """A restricted cubic spline with three knots, and the ICI: its mean distance from the predictions."""
    score = log_hazard(predicted)
    centre, spread = score.mean(), score.std()
    knots = np.quantile(score, [0.1, 0.5, 0.9])

    def terms(chances: Floats) -> Floats:
        return _spline((log_hazard(chances) - centre) / (spread or 1), (knots - centre) / (spread or 1))

    fewest = min(np.count_nonzero(outcome.happened), np.count_nonzero(outcome.weight * ~outcome.happened))
    size = 1 if spread < 1e-6 else 3 if fewest >= EVENTS_TO_BEND and np.diff(knots).min() > 1e-3 * spread else 2
    everyone = terms(predicted)
    fit = fit_binomial(outcome, everyone[:size]) or (fit_binomial(outcome, everyone[:2]) if size == 3 else None)
    if fit is None:
        return Curve(*np.empty((4, 0))), Score()
    size, root = len(fit.coefficients), _root(fit)
    shown = np.linspace(np.quantile(predicted, 0.01), np.quantile(predicted, 0.99), 100)
    line, margin = fit.coefficients @ terms(shown)[:size], Z95 * np.linalg.norm(root @ terms(shown)[:size], axis=0)
    curve = Curve(shown, chance_of(line), chance_of(line - margin), chance_of(line + margin))

    # The ICI has a corner at 0, where its influence misleads. But it cannot be out by more than the curve's own mean
    # error, whose 95th percentile is drawn from the coefficients' spread.
    ici = outcome.average(np.abs(chance_of(fit.coefficients @ everyone[:size]) - predicted))
    typical = terms(np.quantile(predicted, np.arange(0.005, 1, 0.01)))[:size]
    drawn = fit.coefficients + np.random.default_rng(0).normal(size=(DRAWS, size)) @ root
    errors = np.abs(chance_of(drawn @ typical) - chance_of(fit.coefficients @ typical)).mean(axis=1)
    reach = math.hypot(np.quantile(errors, 0.95), Z95 * ici.error)
    return curve, Score(ici.value, max(ici.value - reach, 0.0), min(ici.value + reach, 1.0))


def grouped_calibration(outcome: Outcome, predicted: Floats, horizon: float) -> Curve:
    """Aalen-Johansen in up to ten groups by predicted chance. A group not followed to the horizon is left out."""
    time, event = outcome.censoring.time, outcome.censoring.event
    groups = int(np.clip(np.count_nonzero(outcome.happened) // 10, 2, 10))
    group, points = (percentiles(predicted) * groups).astype(int), []
    for each in np.unique(group):
        rows = np.flatnonzero(group == each)
        centre = predicted[rows].mean()
        if outcome.censoring.entry is None:
            observed, low, high = map(float, AalenJohansen.estimate(time[rows], event[rows]).at(horizon))
        elif outcome.weight[rows].any():
            # A group's own early risk sets would be too small, so it takes the weights of the whole cohort.
            share = outcome.mean(outcome.happened & (group == each)) / outcome.mean(group == each)
            observed, low, high = astuple(share.proportion(len(rows)))
            centre = np.average(predicted[rows], weights=outcome.weight[rows])
        else:
            continue
        if min(observed, 1 - observed) < 1e-12:
            known = int(np.count_nonzero(outcome.weight[rows]))
            limits = Estimate(observed, np.zeros(0)).proportion(known or 1)
            low, high = limits.low, limits.high
        if not math.isnan(observed):
            points.append((centre, observed, low, high))
    return Curve(*np.array(points).reshape(-1, 4).T.copy())


def _spline(x: Floats, knots: Floats) -> Floats:
    """A constant, a line, and a cubic that is straight outside the three knots: 3 x patients."""
    first, middle, last = (np.maximum(x - knot, 0) for knot in knots)
    ratio = (knots[2] - knots[0]) / (knots[2] - knots[1] or 1)
    bend = first**2 * first - ratio * middle**2 * middle + (ratio - 1) * last**2 * last
    return np.stack([np.ones(len(x)), x, bend / ((knots[2] - knots[0]) ** 2 or 1)])


def _root(fit: BinomialFit) -> Floats:
    """R such that R'R is the coefficients' covariance."""
    values, vectors = np.linalg.eigh(fit.influence @ fit.influence.T)
    return (vectors * np.sqrt(np.maximum(values, 0))).T
