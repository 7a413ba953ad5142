"""Regression of having had the event by a horizon, weighted for censoring, with the complementary log-log link."""

from dataclasses import dataclass

import numpy as np

from survcore.stats.arrays import Floats
from survcore.stats.censoring import Outcome

MOST_STEPS = 40


@dataclass(frozen=True, eq=False)
class BinomialFit:
    coefficients: Floats
    influence: Floats  # terms x patients


def log_hazard(chance: Floats) -> Floats:
    """The complementary log-log, kept finite at 0 and 1."""
    return np.log(-np.log1p(-np.clip(chance, 1e-12, 1 - 1e-12)))


def chance_of(score: Floats) -> Floats:
    return -np.expm1(-np.exp(np.clip(score, -200, 6)))


def fit_binomial(outcome: Outcome, terms: Floats) -> BinomialFit | None:
    """terms: terms x patients, the first all ones. None where they repeat each other or separate the outcomes."""
    cases, controls = outcome.happened, ~outcome.happened & (outcome.weight > 0)
    x, z = terms[:, cases], terms[:, controls]
    case_weight, control_weight = outcome.weight[cases], outcome.weight[controls]

    def at(coefficients: Floats) -> tuple[float, Floats, Floats, Floats]:
        """The log likelihood, its slope in each case's and each control's score, and the information."""
        hazard = np.exp(np.clip(coefficients @ x, -200, 6))
        chance = -np.expm1(-hazard)
        up = case_weight * hazard * np.exp(-hazard) / chance
        down = control_weight * np.exp(np.minimum(coefficients @ z, 200))
        information = (x * (up * (hazard / chance - 1))) @ x.T + (z * down) @ z.T
        return float(case_weight @ np.log(chance) - down.sum()), up, down, information

    coefficients = np.zeros(len(terms))
    coefficients[0] = log_hazard(case_weight.sum() / len(cases))
    likelihood, up, down, information = at(coefficients)
    for _ in range(MOST_STEPS):
        if np.linalg.cond(information) > 1e11:
            return None
        step = np.linalg.solve(information, x @ up - z @ down)
        if np.abs(step).max() < 1e-7:
            slope = np.zeros(len(cases))
            slope[cases], slope[controls] = up, -down
            parts = np.linalg.inv(information) @ terms * slope
            return BinomialFit(coefficients, np.stack([outcome.influence(part) for part in parts]))
        while (trial := at(coefficients + step))[0] < likelihood - 1e-11 * abs(likelihood):
            step /= 2
        coefficients += step
        likelihood, up, down, information = trial
    return None
