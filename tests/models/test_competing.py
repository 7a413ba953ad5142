"""Competing causes in every model, against R and against simulations whose truth is known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from tests.models.truths import followed, normal
from tests.public_data import public
from tests.reference.frozen_competing import INCIDENCE

KINDS = ("cox", "spline", "deepsurv", "discrete", "blend")
TIMES = np.array([1.0, 3.0, 6.0])


def rates(features):
    x0, x1 = features["x0"].to_numpy(), features["x1"].to_numpy()
    return 0.1 * np.exp(0.6 * x0), 0.25 * np.exp(0.3 * x0 + 0.6 * x1)


def simulated(patients, seed):
    features = normal(patients, 3, seed)
    event, other = np.random.default_rng(seed).exponential(1 / np.stack(rates(features)))
    return followed(features, np.minimum(event, other), seed, 1 + (other < event), ("relapse", "death"))


def truth(features, given=0.0):
    event, other = (rate[:, None] for rate in rates(features))
    return event / (event + other) * -np.expm1(-(event + other) * (TIMES - given))


@cache
def fitted(kind):
    if kind == "recalibrated":
        return sc.recalibrate(fitted("cox"), simulated(1000, 2), 3.0)
    return sc.train(simulated(4000, 0), kind)


@pytest.mark.parametrize("name", INCIDENCE)
def test_cox_incidence_is_that_of_r(name):
    r = INCIDENCE[name]
    table = pd.read_csv(public(f"cohorts/{r['file']}"))[[r["time"], r["status"], *r["terms"]]].dropna()
    cohort = sc.read_cohort(table, r["time"], r["status"], event_value=r["causes"][0], censored="censored")
    untied, patients = (
        replace(cohort, time=cohort.time + np.arange(1, len(cohort) + 1) / len(cohort) / 2),
        table.head(8),
    )
    model = sc.train(untied, "cox")
    for cause, expected in enumerate(r["survival"], start=1):
        assert model.incidence(patients, r["times"], cause=cause).to_numpy() == pytest.approx(
            np.array(expected), abs=1e-5
        )
    # riskRegression takes a product limit, which overshoots 1 for the sickest, and its errors are robust ones.
    model, chance = sc.train(cohort, "cox"), np.array(r["riskRegression"])
    moderate = (chance > 0.02) & (chance < 0.6)
    assert model.incidence(patients, r["times"]).to_numpy()[moderate] == pytest.approx(chance[moderate], abs=0.005)
    if error := r["error"]:
        low, high = (limit.to_numpy() for limit in model.incidence_interval(patients, r["times"]))
        assert np.median(((high - low) / 3.92 / error)[moderate]) == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("kind", KINDS)
def test_mean_incidence_is_within_two_points_of_the_truth(kind):
    new = normal(4000, 3, 1)
    assert fitted(kind).incidence(new, TIMES).mean().to_numpy() == pytest.approx(truth(new).mean(0), abs=0.02)


def test_counting_the_competing_cause_as_censoring_overstates_the_risk():
    cohort, new = simulated(4000, 0), normal(4000, 3, 1)
    naive = sc.train(replace(cohort, event=(cohort.event == 1).astype(int), causes=("relapse",)), "cox")
    assert naive.incidence(new, 6.0).mean().item() > truth(new).mean(0)[-1] + 0.15
    assert sc.aalen_johansen(cohort).at(TIMES)[0] == pytest.approx(truth(new).mean(0), abs=0.02)


@pytest.mark.parametrize("kind", [*KINDS, "recalibrated"])
def test_the_interval_holds_the_estimate_and_unknowns_widen_it(kind):
    model, new, times = fitted(kind), normal(40, 3, 1), [0, 1e-9, 1, 3, 6]
    for options in ({}, {"cause": 2}, {"given": 1.0}):
        low, high = model.incidence_interval(new, times, **options)
        estimate = model.incidence(new, times, **options)
        assert ((low >= 0) & (low <= estimate) & (estimate <= high) & (high <= 1)).all(axis=None)
    low, high = model.incidence_interval(new, TIMES)
    assert ((low <= truth(new)) & (truth(new) <= high)).mean(axis=None) > 0.75
    assert (high - low).mean(axis=None) < 0.12
    low_unknown, high_unknown = model.incidence_interval(new[:8].assign(x0=np.nan), TIMES)
    assert (high_unknown - low_unknown).mean(axis=None) > 2 * (high - low).mean(axis=None)


def test_cox_intervals_cover_the_truth_95_times_in_100():
    new, covered = normal(20, 3, 999), []
    for seed in range(60):
        model = sc.train(simulated(400, seed), "cox")
        for given in (0.0, 0.5):
            low, high = model.incidence_interval(new, TIMES, given=given)
            covered.append((low <= truth(new, given)) & (truth(new, given) <= high))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)


def test_with_one_cause_the_interval_is_that_of_survival():
    cohort = simulated(300, 0)
    model = sc.train(replace(cohort, event=np.minimum(cohort.event, 1), causes=("death",)), "cox")
    assert model.incidence_interval(cohort, TIMES)[0].equals(1 - model.survival_interval(cohort, TIMES)[1])
    for call in (lambda: model.incidence_interval(cohort, TIMES, cause=2), lambda: sc.aalen_johansen(cohort, 3)):
        with pytest.raises(sc.InputError, match="event code"):
            call()
