import numpy as np
import pytest

import survcore as sc
from survcore.evaluate.accuracy import auc, integrated_brier
from survcore.evaluate.concordance import uno_c
from survcore.stats.censoring import Censoring
from survcore.stats.entry import window
from survcore.stats.kaplan_meier import KaplanMeier
from survcore.stats.log_rank import log_rank
from survcore.stats.truncation import Truncation
from tests.reference.frozen_competing import DELAYED, delayed_cohort


@pytest.mark.parametrize("name", DELAYED)
def test_curves_and_log_rank_are_those_of_r(name):
    r, cohort = DELAYED[name], delayed_cohort(name)
    curve, incidence = sc.kaplan_meier(cohort), sc.aalen_johansen(cohort)
    assert np.array(curve.at(r["times"])) == pytest.approx(np.array([r["survival"], r["low"], r["high"]]))
    assert curve.at_risk_at(r["times"]).tolist() == r["at_risk"]
    assert incidence.at(r["times"])[0] == pytest.approx(r["incidence"])
    # With late entries R's jackknife is close to the delta method, and no longer equal to it.
    assert incidence.error[np.searchsorted(curve.times, r["times"], "right") - 1] == pytest.approx(
        r["incidence_error"], rel=0.04
    )
    untied = cohort.time - np.arange(1, len(cohort) + 1) / 1000
    test = log_rank(untied, cohort.event == 1, np.array(r["data"]["group"]), cohort.entry)
    assert test.statistic == pytest.approx(r["log_rank"])


@pytest.mark.parametrize("lived", [0, 4.5, 9])
def test_numbers_at_risk_at_any_time(lived):
    cohort, times = delayed_cohort("one_cause"), np.arange(lived + 0.5, 90, 0.5)
    curve = sc.kaplan_meier(cohort).given(lived)
    assert curve.at_risk_at(times).tolist() == [np.sum((cohort.entry < at) & (at <= cohort.time)) for at in times]
    assert curve.patients == np.sum(cohort.time > lived)


def test_no_curve_is_given_before_enough_have_entered_or_across_a_gap():
    entry = np.array([1.0, *[5] * 40, *[60] * 12])
    time = np.array([2.0, *np.arange(11, 51), *np.arange(70, 82)])
    happened = time != 50
    assert vars(window(time, happened, entry)) == {"start": 5, "thins": 41, "end": 50}
    survival = KaplanMeier.estimate(time, happened, entry).at([3, 5, 30, 55, 75])[0]
    assert survival == pytest.approx([np.nan, 1, 0.5, np.nan, np.nan], nan_ok=True)


def scores(weights, risk):
    outcome, times = weights.at(30), np.linspace(0, 30, 6)
    over_time = integrated_brier(weights, times, np.outer(times / 30, risk))
    return [outcome.mean(outcome.happened), auc(outcome, risk), uno_c(outcome, risk), over_time]


def test_without_delays_the_weights_are_the_usual_ones():
    cohort = delayed_cohort("competing")
    risk = 1 / (1 + np.exp(-cohort.features["x"].to_numpy()))
    usual, general = Censoring(cohort.time, cohort.event), Truncation(cohort.time, cohort.event, 0 * cohort.time, 0.0)
    for expected, found in zip(scores(usual, risk), scores(general, risk), strict=True):
        assert found.value == pytest.approx(expected.value)
        assert found.influence == pytest.approx(expected.influence, abs=1e-12)


def test_the_weights_give_aalen_johansen_and_the_jackknife_errors():
    cohort = delayed_cohort("competing")
    time, event, entry, risk = (
        cohort.time,
        cohort.event,
        cohort.entry,
        1 / (1 + np.exp(-cohort.features["x"].to_numpy())),
    )
    found = scores(Truncation(time, event, entry, 0.0), risk)
    assert found[0].value == pytest.approx(sc.aalen_johansen(cohort).at(30)[0])
    without = (np.delete(np.arange(len(time)), row) for row in range(len(time)))
    left_out = [
        [each.value for each in scores(Truncation(time[rows], event[rows], entry[rows], 0.0), risk[rows])]
        for rows in without
    ]
    assert [each.error for each in found] == pytest.approx(np.std(left_out, axis=0) * np.sqrt(len(time) - 1), rel=0.04)
