"""Delayed entry in every model and score, against R and against simulations whose truth is known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

import survcore as sc
from survcore.evaluate.concordance import harrell_c
from survcore.evaluate.proportionality import proportionality
from survcore.nets.intervals import IntervalOutcomes, interval_loss
from tests.models.truths import curves, normal
from tests.reference.frozen_competing import DELAYED, delayed_cohort

KINDS = ("cox", "spline", "deepsurv", "discrete", "blend")
TIMES = np.array([2.0, 4.0, 7.0])
SHAPE = 1.3


def scale(features):
    return 5 * np.exp(-0.5 * features["x0"] + 0.3 * features["x1"]).to_numpy()


def simulated(patients, seed, earliest=0.0, latest=4.0):
    """Only those who live to their entry are seen."""
    features, random = normal(patients, 3, seed), np.random.default_rng(seed)
    death, entry = scale(features) * random.weibull(SHAPE, patients), random.uniform(earliest, latest, patients)
    time = np.minimum(death, entry + random.uniform(2, 10, patients))
    everyone = sc.Cohort(features, time, (death <= time).astype(int), "years", ("death",), entry=entry)
    return everyone.take(np.flatnonzero(death > entry))


@cache
def fitted(kind):
    return sc.train(simulated(8000, 0), kind)


@pytest.mark.parametrize("name", DELAYED)
def test_cox_and_c_are_those_of_r(name):
    r, cohort = DELAYED[name], delayed_cohort(name)
    model = sc.train(cohort, "cox")
    assert model.record.start == r["start"]
    assert list(model.hazard_ratios["coefficient"]) == pytest.approx(r["coefficients"], abs=1e-6)
    assert list(model.hazard_ratios["standard_error"]) == pytest.approx(r["errors"], abs=1e-6)
    if len(cohort.causes) == 1:
        patients = cohort.features[:4]
        assert model.survival(patients, r["times"]).to_numpy() == pytest.approx(np.array(r["curves"]), abs=1e-6)
        low = model.survival_interval(patients, r["times"])[0].to_numpy()
        assert low == pytest.approx(np.array(r["curves_low"]), abs=0.005)
    if r["zph"]:
        assert list(proportionality(model, cohort).table["statistic"]) == pytest.approx(r["zph"], rel=1e-4)
    x = cohort.features["x"].to_numpy()
    assert sc.concordance(cohort.time, cohort.event, x, cohort.entry) == pytest.approx(r["concordance"], abs=1e-9)
    assert harrell_c(cohort.time, cohort.event, x, entry=cohort.entry).error == pytest.approx(r["concordance_error"])


@pytest.mark.parametrize("kind", KINDS)
def test_mean_survival_is_within_two_points_of_the_truth(kind):
    new = normal(4000, 3, 1)
    assert fitted(kind).record.start == 0
    found = fitted(kind).survival(new, TIMES).mean().to_numpy()
    assert found == pytest.approx(curves(scale(new), SHAPE, TIMES).mean(0), abs=0.02)


def test_ignoring_entry_is_too_hopeful():
    new, naive = normal(4000, 3, 1), sc.train(replace(simulated(8000, 0), entry=None), "cox")
    assert (naive.survival(new, TIMES).mean().to_numpy() > curves(scale(new), SHAPE, TIMES).mean(0) + 0.05).all()


@pytest.mark.parametrize("kind", KINDS)
def test_where_no_one_entered_early_curves_start_later_and_say_so(kind, tmp_path):
    cohort, new = simulated(5000, 0, earliest=1.5), normal(2000, 3, 1)
    # One patient, alone at risk, would take every curve to 0.
    cohort.entry[0], cohort.time[0], cohort.event[0] = 0.1, 0.5, 1
    sc.train(cohort, kind).save(tmp_path / "model")
    model = sc.load_model(tmp_path / "model")
    assert 1.5 < model.record.start < 1.55
    assert "still free of any event at 18" in str(model.notices[0])
    truth = curves(scale(new), SHAPE, TIMES) / curves(scale(new), SHAPE, [model.record.start])
    assert model.survival(new, TIMES).mean().to_numpy() == pytest.approx(truth.mean(0), abs=0.035)
    assert sc.validate(model, simulated(6000, 3, latest=0.01), 4.0).results[
        "observed_expected"
    ].estimate == pytest.approx(1, abs=0.1)


def test_scores_are_those_that_a_cohort_followed_from_the_start_gives():
    model, late = fitted("cox"), simulated(12_000, 5)
    found = sc.validate(model, late, 4.0)
    expected = sc.validate(model, replace(simulated(12_000, 5, latest=0.0), entry=None), 4.0).scores["estimate"]
    scores = found.scores.drop("harrell_c")
    margin = np.maximum(0.75 * (scores["high"] - scores["low"]), 0.004)
    assert ((scores["estimate"] - expected.drop("harrell_c")).abs() < margin).all()
    assert found.calibration_groups.observed == pytest.approx(found.calibration_groups.predicted, abs=0.08)
    assert sc.validate(model, replace(late, entry=None), 4.0).results["observed_expected"].high < 0.8


def test_recalibration_allows_for_entry():
    hopeful, new = sc.train(replace(simulated(3000, 0), entry=None), "cox"), normal(4000, 3, 1)
    mended = sc.recalibrate(hopeful, simulated(8000, 2), 4.0)
    assert mended.survival(new, 4.0).mean().item() == pytest.approx(curves(scale(new), SHAPE, [4.0]).mean(), abs=0.025)


def test_hazard_ratios_pooled_over_gaps_allow_for_entry():
    cohort = simulated(3000, 4)
    gappy = cohort.features.assign(x0=cohort.features["x0"].mask(np.arange(len(cohort)) % 4 == 0))
    whole, pooled = (sc.train(each, "cox").hazard_ratios for each in (cohort, replace(cohort, features=gappy)))
    assert list(pooled["coefficient"]) == pytest.approx(list(whole["coefficient"]), abs=0.045)


def test_the_interval_likelihood_counts_only_the_time_after_entry():
    hazard = torch.tensor([0.2, 0.3, 0.5], dtype=torch.float64)
    place, entered = torch.tensor([[2.0, 1.0, 2.5]]).double(), torch.tensor([[0.5, 1.75, 2.25]]).double()
    outcomes = IntervalOutcomes.of(place, torch.tensor([[1, 1, 0]]), 3, 1, entered)
    log_hazard = hazard.log().expand(1, 3, 1, 3).clone().requires_grad_()
    likelihood = -(0.1 + 0.3) + np.log(-np.expm1(-0.5)) + np.log(-np.expm1(-0.3 / 4)) - 0.5 / 4
    assert interval_loss(log_hazard, outcomes).item() == pytest.approx(-likelihood / 2)
    assert torch.autograd.gradcheck(lambda values: interval_loss(values, outcomes), log_hazard)
