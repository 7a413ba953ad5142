"""The parts against R, and against cases solved by hand."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import survcore as sc
from survcore.stats.influence import Score
from survcore.treatment import robust
from survcore.treatment.averages import Contrast, robust_mean
from survcore.treatment.comparison import compare
from survcore.treatment.followed import weighted_kaplan_meier, weighted_log_rank
from survcore.treatment.hazards import Hazards
from survcore.treatment.verdicts import Standing, benefit_phrase, spoken

R = json.loads((Path(__file__).parents[1] / "reference" / "treatment.json").read_text())
TABLE = pd.DataFrame(R["cohort"])
TIME, EVENT, ARM, WEIGHT = (TABLE[name].to_numpy() for name in ("time", "event", "arm", "weight"))


def constant_hazards(*rates):
    estimate = np.array([[[np.log(rate)] * 2 + [0]] for rate in rates])
    return Hazards(np.array([0.0, 4.0, 10.0]), estimate, np.zeros(0), np.zeros((len(rates), 1, 2)))


def test_weighted_curves_and_their_test_agree_with_r():
    curve = weighted_kaplan_meier(TIME, EVENT > 0, WEIGHT)
    np.testing.assert_allclose(curve.at(R["times"]), [R["survival"], R["low"], R["high"]], rtol=1e-8)
    assert weighted_log_rank(TIME, EVENT > 0, ARM == 1, WEIGHT) ** 2 == pytest.approx(R["robust_score"])


def test_the_adjusted_hazard_ratio_is_close_to_r_and_its_interval_no_narrower():
    cohort = sc.Cohort(TABLE[["x", "arm"]].astype(float), TIME, EVENT, treatment="arm")
    ratio, low, high = sc.fit_recommender(cohort, 5).hazard_ratios.loc["1", "0"]
    assert ratio == pytest.approx(R["hazard_ratio"][0], rel=0.04)
    assert 0.97 < np.log(high / low) / np.log(R["hazard_ratio"][2] / R["hazard_ratio"][1]) < 1.25


def test_the_robust_benefit_and_the_restricted_mean_are_close_to_r():
    recommender = sc.fit_recommender(sc.Cohort(TABLE[["x", "arm"]].astype(float), TIME, EVENT, treatment="arm"), 5)
    benefit, (difference, error) = recommender.evidence.contrast("1", "0").benefit, R["risk_difference"]
    assert benefit.estimate == pytest.approx(-difference, abs=error / 3)
    assert benefit.high - benefit.low == pytest.approx(2 * 1.96 * error, rel=0.1)
    means = [each.mean_time.estimate for each in compare(recommender, {"x": 0.5}).options]
    assert means == pytest.approx(R["restricted_mean"], rel=0.03)


def test_a_mean_that_rests_on_a_few_heavy_weights_takes_students_limits():
    scores = np.append(np.zeros(96), [-10, -10, 10, 10])
    assert robust_mean(scores).plain().high == pytest.approx(2.776 * 0.2, abs=1e-3)


def test_curves_incidence_and_restricted_mean_have_their_closed_forms():
    course = constant_hazards(0.1, 0.3).expected(np.zeros((1, 1, 1))).course(np.array([0.0, 4.0, 5.0]))
    gone = 1 - np.exp(-2)
    assert course[0][0, 0, -1, 0] == pytest.approx(1 - gone)
    assert course[1].sum(-2).ravel() == pytest.approx([gone / 4, 3 * gone / 4])
    assert course[2].sum() == pytest.approx(gone / 0.4)


def robust_outcomes(time, event, hazards):
    times = robust.steps_to(5.0, hazards.edges)
    chances = robust.outlooks(hazards, np.zeros((len(time), 1)), 0, times)
    followed = robust.still_followed(time, event, 0 * event, times)[0]
    return chances[..., 0] + robust.surprises(chances, times, time, event, followed)


@given(st.lists(st.tuples(st.floats(0, 10), st.integers(1, 2)), min_size=1, max_size=20))
def test_without_censoring_the_robust_outcome_is_the_outcome(rows):
    time, event = map(np.array, zip(*rows, strict=True))
    found = robust_outcomes(time, event, constant_hazards(0.1, 0.3))
    np.testing.assert_allclose(found, [time > 5, (time <= 5) & (event == 1)], atol=1e-9)


def test_the_robust_mean_survives_wrong_hazards_and_confounding():
    random = np.random.default_rng(0)
    sick = random.random(40_000) < 0.5
    chance = np.where(sick, 0.8, 0.2)
    arm = (random.random(len(sick)) < chance).astype(int)
    death, last_seen = random.exponential(np.where(sick, 4, 20)), random.uniform(0, 10, len(sick))
    time, event, wrong = np.minimum(death, last_seen), (death <= last_seen).astype(int), constant_hazards(0.5)
    surprise = np.zeros(len(sick))
    for rows in (arm == 0, arm == 1):
        surprise[rows] = robust_outcomes(time[rows], event[rows], wrong)[0] - np.exp(-2.5)
    found = robust.scores(np.full((len(sick), 2), np.exp(-2.5)), surprise, arm, 1 / np.where(arm, chance, 1 - chance))
    assert found.mean(0) == pytest.approx([np.exp([-1.25, -0.25]).mean()] * 2, abs=0.015)


@pytest.mark.parametrize("means", [(0, 0), (0, 0, -9), (0, 0, 0), (0,) * 6])
def test_a_false_clear_win_is_rare_however_many_arms_tie(means):
    random = np.random.default_rng(0)
    errors = np.linspace(1, 2, len(means))
    free = 0.5 + (means + errors * random.normal(size=(3000, len(means)))) / 100
    drawn = free[..., None] + errors[:, None] * random.normal(size=(3000, len(means), 400)) / 100
    wins = Standing.of(free, [drawn], np.zeros(free.shape, dtype=int)).lead[:, 1] > 0
    assert 0 < wins.mean() < 0.06


def test_e_values_match_vanderweele_and_dings_example():
    for ratio in (Score(3.9, 1.8, 8.7), Score(1 / 3.9, 1 / 8.7, 1 / 1.8)):
        contrast = Contrast("a", "b", Score(), ratio, ())
        assert (contrast.e_value, contrast.e_value_of_limit) == pytest.approx((7.26, 3.0), abs=0.01)
    assert Contrast("a", "b", Score(), Score(1.2, 0.9, 1.6), ()).e_value_of_limit == 1


@pytest.mark.parametrize(
    ("benefit", "words"),
    [
        (Score(0.09, 0.03, 0.15), "about 9 more are alive with A than with B (between 3 and 15)"),
        (Score(-0.01, -0.04, -0.002), "about 1 fewer is alive with A than with B (between under 1 and 4)"),
        (Score(0.05, -0.002, 0.1), "about 5 more are alive with A than with B (between no difference and 10 more)"),
        (Score(0.002, -0.03, 0.04), "about as many are alive with A as with B (between 3 fewer and 4 more)"),
    ],
)
def test_benefit_in_words(benefit, words):
    assert benefit_phrase(benefit, "alive", "A", "B") == f"of 100 patients like this, {words}"


def test_bare_labels_take_their_columns_name():
    assert [spoken(arm, "chemo") for arm in ("Yes", "no", "2", "5FU")] == ["chemo", "no chemo", "chemo 2", "5FU"]
