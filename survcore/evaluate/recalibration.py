"""Fitting a model's level and spread of risk to another cohort."""

from dataclasses import replace
from datetime import date

import numpy as np

from survcore.data.cohort import Cohort, Notice
from survcore.errors import InputError
from survcore.evaluate.horizons import FEWEST_EVENTS, check_horizon, model_limit, unit_ratio
from survcore.evaluate.panel import ENOUGH_EVENTS
from survcore.models.model import Model, _leaving
from survcore.models.recalibrated import Recalibrated, hazards_until, log_score, rescale
from survcore.stats.arrays import Floats
from survcore.stats.censoring import Censoring
from survcore.words import count, duration


def recalibrate(
    model: Model, cohort: Cohort, horizon: float | None = None, *, slope: bool | None = None
) -> Recalibrated:
    """A new model whose mean risk at the horizon is the one observed in this cohort, for competing events too.

    With `slope`, the spread of its risks is refitted as well; by default that takes 100 events by the horizon.
    To test the result, cross-validate `lambda part: recalibrate(model, part, horizon)` on the cohort.
    """
    from scipy.optimize import approx_fprime, root

    horizon = check_horizon(cohort, horizon, model_limit(model, cohort))
    if (len(model.record.causes) > 1) != (len(cohort.causes) > 1):
        raise InputError(
            "Only one of the model and this cohort has competing events, so their risks mean different things. "
            "Code the outcome alike in both, or train a new model."
        )
    outcome = Censoring(cohort.time, cohort.event).at(horizon)
    events, competing = int(np.count_nonzero(outcome.happened)), outcome.event > 1
    own_horizon = min(horizon * unit_ratio(model, cohort), model.record.follow_up)
    hazard = hazards_until(model, cohort, own_horizon)
    centre = float(log_score(hazard).mean())
    score = log_score(hazard) - centre
    tilted = (events >= ENOUGH_EVENTS if slope is None else slope) and score.std() > 1e-6
    free = np.array([True, tilted, np.count_nonzero(competing) >= FEWEST_EVENTS and hazard[..., 1:].any()])
    observed = np.stack([outcome.happened, outcome.happened * score, competing])[free]

    def shifts(values: Floats) -> Floats:
        every = np.zeros(len(free))
        every[free] = values
        return every

    def expected(values: Floats) -> Floats:
        """What each patient is predicted to add to `observed`."""
        scaled = rescale(hazard, score, shifts(values))
        chance = _leaving(scaled[:, :-1], scaled[:, 1:]).sum(1)
        return np.stack([chance[:, 0], chance[:, 0] * score, chance[:, 1:].sum(1)])[free]

    # The event's equations are solved for the risk as a whole, and for its rise with the score.
    targets = [outcome.mean(each) for each in observed]
    goal = np.array([target.value for target in targets])

    def gap(values: Floats) -> Floats:
        return expected(values).mean(1) - goal

    start = np.log(-np.log1p(-goal[0])) - centre
    found = root(gap, np.array([start, 0.0, 0.0])[free], method="lm").x
    jacobian = np.atleast_2d(approx_fprime(found, gap, 1e-6))
    if np.abs(gap(found)).max() > 1e-7 or np.linalg.cond(jacobian) > 1e8 or not -1 < shifts(found)[1] < 9:
        raise InputError(
            "Recalibration cannot mend this model here: its risks do not rise steadily with the observed ones. "
            "Check the columns and units, or train a new model on these patients."
        )
    influence = np.stack([target.influence for target in targets]) - (expected(found) - goal[:, None]) / len(cohort)
    influence = np.linalg.solve(jacobian, influence)
    covariance = np.zeros((len(free), len(free)))
    covariance[np.ix_(free, free)] = influence @ influence.T
    text = (
        f"The {'level and spread' if tilted else 'level'} of risk at {duration(horizon, cohort.unit)} was recalibrated "
        f"on {count(len(cohort), 'patient')} with {count(events, 'event')} by then. Other times follow in proportion."
    )
    return Recalibrated(
        record=replace(model.record, date=date.today().isoformat()),
        encoder=model.encoder,
        notices=(*model.notices, Notice(text)),
        base=model,
        horizon=own_horizon,
        centre=centre,
        shifts=shifts(found),
        covariance=covariance,
        outcomes=(len(cohort), cohort.events),
    )
