"""Fitting a model's level and spread of risk to another cohort."""

from dataclasses import replace
from datetime import date

import numpy as np

from survcore.data.cohort import Cohort, Notice
from survcore.errors import InputError
from survcore.evaluate.calibration import calibration_slope
from survcore.evaluate.horizons import FEWEST_EVENTS, check_horizon, model_limit, model_start, unit_ratio
from survcore.evaluate.panel import ENOUGH_EVENTS
from survcore.models.incidence import leaving
from survcore.models.model import Model
from survcore.models.recalibrated import Recalibrated, hazards_until, log_score, rescale
from survcore.stats.arrays import Floats
from survcore.stats.binomial import log_hazard
from survcore.stats.influence import Estimate
from survcore.stats.truncation import weighting
from survcore.words import count, duration

_BEYOND_REPAIR = (
    "Recalibration cannot mend this model here: its risks do not rise steadily with the observed ones. "
    "Check the columns and units, or train a new model on these patients."
)


def recalibrate(
    model: Model, cohort: Cohort, horizon: float | None = None, *, slope: bool | None = None
) -> Recalibrated:
    """A new model whose mean risk at the horizon is the one observed in this cohort, for competing events too.

    With `slope`, its calibration slope here becomes 1 as well; by default that takes 100 events by the horizon.
    To test the result, cross-validate `lambda part: recalibrate(model, part, horizon)` on the cohort.
    """
    from scipy.optimize import approx_fprime, root

    horizon = check_horizon(cohort, horizon, model_limit(model, cohort))
    if (len(model.record.causes) > 1) != (len(cohort.causes) > 1):
        raise InputError(
            "Only one of the model and this cohort has competing events, so their risks mean different things. "
            "Code the outcome alike in both, or train a new model."
        )
    outcome = weighting(cohort.time, cohort.event, cohort.entry, model_start(model, cohort)).at(horizon)
    given = outcome.censoring.start * unit_ratio(model, cohort)
    events, competing = int(np.count_nonzero(outcome.happened)), outcome.event > 1
    if events < FEWEST_EVENTS:
        raise InputError(
            f"Fewer than {FEWEST_EVENTS} events fall within the model's follow-up. Choose a later horizon."
        )
    own_horizon = min(horizon * unit_ratio(model, cohort), model.record.follow_up)
    hazard = hazards_until(model, cohort, own_horizon, given)
    centre = float(log_score(hazard).mean())
    score = log_score(hazard) - centre
    tilted = (events >= ENOUGH_EVENTS if slope is None else slope) and score.std() > 1e-6
    free = np.array([True, tilted, np.count_nonzero(competing) >= FEWEST_EVENTS and hazard[..., 1:].any()])
    observed = outcome.mean(outcome.happened), outcome.mean(competing)

    def shifts(values: Floats) -> Floats:
        every = np.zeros(len(free))
        every[free] = values
        return every

    def faults(values: Floats) -> list[Estimate]:
        """What validation would find wrong after these shifts, one fault for each. They are solved for 0."""
        scaled = rescale(hazard, score, shifts(values))
        scaled = scaled - scaled[:, :1]
        chance = leaving(scaled[:, :-1], scaled[:, 1:]).sum(1)
        found = [observed[0] - outcome.average(chance[:, 0])]
        if tilted:
            fitted = calibration_slope(outcome, chance[:, 0], np.zeros(len(cohort), dtype=np.int64))
            if fitted is None or fitted.value <= 0:
                raise InputError(_BEYOND_REPAIR)
            # The reciprocal is linear in the tilt.
            found.append(Estimate(1 / fitted.value - 1, -fitted.influence / fitted.value**2))
        return [*found, observed[1] - outcome.average(chance[:, 1:].sum(1))] if free[2] else found

    def gap(values: Floats) -> Floats:
        return np.array([fault.value for fault in faults(values)])

    start = np.array([log_hazard(np.array(observed[0].value)) - centre, 0.0, 0.0])[free]
    # The solver takes steps in proportion to the values, so it is kept away from 0.
    found = root(lambda moved: gap(start + moved - 1), np.ones(len(start)), options={"eps": 1e-8, "factor": 0.5}).x
    found += start - 1
    jacobian = np.atleast_2d(approx_fprime(found, gap, 1e-4))
    if np.abs(gap(found)).max() > 1e-5 or np.linalg.cond(jacobian) > 1e8:
        raise InputError(_BEYOND_REPAIR)
    influence = np.linalg.solve(jacobian, np.stack([fault.influence for fault in faults(found)]))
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
