"""How the modalities' log hazards are combined, for whichever of them a patient has."""

from dataclasses import dataclass

import numpy as np
import torch

from survcore.models.newton import Likelihood
from survcore.nets.risk_sets import RiskSets
from survcore.stats.arrays import Flags, Floats

WEIGHTINGS = ("stacked", "published", "equal")
PRIOR_MEAN, PRIOR_DEVIATION = 0.5, 0.5  # of a slope; an ensemble that is right on its own has a slope of 1
# A further table is taken to be as likely noise as real. Its z then has a mean of 0 or REAL_Z, and varies more than a
# plain z does, because each fold is predicted from the others.
REAL_Z, Z_DEVIATION = 3.0, 1.2
LEAST_SLOPE = 1e-3  # so that there are weights, and a ranking, where nothing predicts
MOST_STEPS = 20
LEAST_OVERLAP = 20  # imagined patients, in whom two modalities are unrelated


@dataclass(frozen=True, eq=False)
class Mix:
    """One cause's log hazard is a weighted sum of the modalities'. Every array has the modalities on each axis."""

    weighting: str
    slopes: Floats  # for a patient who has every modality
    slope_covariance: Floats
    covariance: Floats  # of the modalities' out-of-fold log hazards
    errors: Floats  # the paper's matrix M, under the published weighting

    def given(self, has: Flags) -> Floats:
        """The slopes for a patient who has these modalities."""
        if has.all() or not has.any():
            return self.slopes * has
        slopes, own = np.zeros(len(has)), np.ix_(has, has)
        if self.weighting == "stacked":
            # The best stand-in for the whole sum: a modality takes over what it shares with the absent ones.
            slopes[has] = non_negative(self.covariance[own], self.covariance[has] @ self.slopes)
        else:
            slopes[has] = closed_form(self.errors[own])
        return slopes

    @property
    def weights(self) -> Floats:
        return self.shares(self.slopes)

    def shares(self, slopes: Floats) -> Floats:
        """Slopes (... x modalities) as weights that add up to 1. Stacked ones are for standardised log hazards."""
        sizes = slopes * np.sqrt(self.covariance.diagonal()) if self.weighting == "stacked" else slopes
        return sizes / sizes.sum(-1, keepdims=True)


def closed_form(errors: Floats) -> Floats:
    """The paper's w = M^-1 1 / (1' M^-1 1). The slight ridge makes modalities that err alike share equally."""
    solved = np.linalg.solve(errors + (1e-9 * errors.trace() or 1) * np.eye(len(errors)), np.ones(len(errors)))
    return solved / solved.sum()


def non_negative(curvature: Floats, pull: Floats) -> Floats:
    """The x >= 0 that minimises x' curvature x / 2 - pull' x."""
    from scipy.optimize import nnls

    root = np.linalg.cholesky(curvature)
    return nnls(root.T, np.linalg.solve(root, pull))[0]


def score_covariance(scores: Floats, has: Flags) -> Floats:
    """Both are patients x modalities, and the scores are centred. Each pair goes by the patients who have both."""
    known = has.astype(float)
    deviation = np.sqrt((scores**2).sum(0) / known.sum(0)).clip(min=1e-6)
    standard = scores / deviation
    correlation = standard.T @ standard / (known.T @ known + LEAST_OVERLAP)
    np.fill_diagonal(correlation, 1)
    values, vectors = np.linalg.eigh(correlation)
    return (vectors * values.clip(min=0.01)) @ vectors.T * np.outer(deviation, deviation)


def stacked(scores: Floats, has: Flags, sets: RiskSets, clinical: Flags) -> Mix:
    """Cox's regression on the out-of-fold log hazards, with slopes that are shrunk and never negative.

    scores, has: patients x modalities, latest first. A log hazard that a patient lacks is predicted from their others.
    """
    covariance = score_covariance(scores, has)
    filled = scores.copy()
    for pattern, rows in patterns(has):
        reach = np.linalg.solve(covariance[np.ix_(pattern, pattern)], covariance[np.ix_(pattern, ~pattern)])
        filled[np.ix_(rows, ~pattern)] = scores[np.ix_(rows, pattern)] @ reach
    slopes, doubt = _slopes(filled, sets, clinical)
    if not slopes.any():
        slopes = LEAST_SLOPE * np.where(clinical.any(), clinical, True)
    return Mix("stacked", slopes, doubt, covariance, np.zeros((0, 0)))


def averaged(weighting: str, errors: Floats, best: Mix) -> Mix:
    """The closed form's weights. Their distance from the `best` slopes counts as doubt, since a mean is too timid."""
    weights = closed_form(errors)
    doubt = best.slope_covariance + np.diag((best.slopes - weights) ** 2)
    return Mix(weighting, weights, doubt, best.covariance, errors)


def patterns(has: Flags) -> list[tuple[Flags, Flags]]:
    """Each combination of modalities that occurs in patients x modalities, with the patients who have just that."""
    keys = np.ascontiguousarray(has).view(f"V{has.shape[1]}").ravel()
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    return [(has[row], kind == each) for each, row in enumerate(first)]


def _slopes(scores: Floats, sets: RiskSets, clinical: Flags) -> tuple[Floats, Floats]:
    """The posterior mode and its covariance, by Newton's method with each step held to slopes of 0 or more."""
    precision, slopes = np.eye(scores.shape[1]) / PRIOR_DEVIATION**2, np.zeros(scores.shape[1])
    if not sets.event.any():
        return slopes, np.linalg.inv(precision).astype(float)
    likelihood = Likelihood(torch.from_numpy(scores), sets)

    def derivatives() -> tuple[Floats, Floats]:
        point = likelihood.at(torch.from_numpy(slopes))
        return point.gradient.numpy(), point.information.numpy()

    gradient, information = derivatives()
    # This ridge multiplies a slope by the chance that its table is real. It leaves the doubt about the slope as it is.
    ridge = np.diag((information + precision).diagonal() * _odds_of_noise(gradient, information, clinical))
    prior_pull = PRIOR_MEAN / PRIOR_DEVIATION**2
    for _ in range(MOST_STEPS):
        move = non_negative(information + precision + ridge, information @ slopes + gradient + prior_pull) - slopes
        reach = (scores @ move).std()
        slopes = slopes + move / max(1, reach)
        if reach < 1e-5:
            break
        gradient, information = derivatives()
    return slopes, np.linalg.inv(information + precision).astype(float)


def _odds_of_noise(gradient: Floats, information: Floats, clinical: Flags) -> Floats:
    """By each table's score test beside the clinical data alone, so that two tables alike do not hide each other."""
    shared = information[:, clinical] / information.diagonal()[clinical].clip(min=1e-12)
    left = information.diagonal() - (shared * information[:, clinical]).sum(1)
    z = (gradient - shared @ gradient[clinical]) / np.sqrt(left.clip(min=1e-9))
    return ~clinical * np.exp((REAL_Z * (REAL_Z / 2 - z) / Z_DEVIATION**2).clip(max=10))
