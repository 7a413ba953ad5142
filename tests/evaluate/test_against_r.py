"""The whole path from a file to the panel, against tests/reference/validation.R."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from survcore.evaluate.accuracy import auc, brier
from survcore.evaluate.concordance import harrell_c
from survcore.evaluate.decision import decision_curve
from survcore.evaluate.proportionality import proportionality
from survcore.stats.aalen_johansen import AalenJohansen
from survcore.stats.censoring import Censoring
from tests.public_data import public

R = json.loads((Path(__file__).parents[1] / "reference" / "validation.json").read_text())
COMPETING = {
    "mgus2": ("first_event_months", "first_event", "progression"),
    "pbc": ("time_days", "status", "dead"),
    "prostate_seer_simulated": ("time_months", "status", "prostate cancer death"),
}


@cache
def fitted(name):
    """The training cohort, its Cox model, and the validation."""
    if name == "gbsg":
        training, cohort = (
            sc.read_cohort(public(f"cohorts/{each}.csv"), "rfs_days", "rfs_event", id="patient_id")
            for each in ("rotterdam", "gbsg")
        )
    else:
        time, status, event = COMPETING[name]
        table = pd.read_csv(public(f"cohorts/{name}.csv"))[[time, status, *R[name]["terms"]]].dropna()
        training = cohort = sc.read_cohort(table, time, status, event_value=event, censored="censored")
    model = sc.train(training, "cox")
    return training, model, sc.validate(model, cohort, horizon=R[name]["horizon"])


@pytest.mark.parametrize("name", R)
def test_every_score(name):
    found, expected = fitted(name)[2].scores["estimate"].to_dict(), dict(R[name]["estimates"])
    if name in COMPETING:
        # R ranks by the risk at the horizon; ours is over all follow-up, and is checked with the errors below.
        del found["harrell_c"], expected["harrell_c"]
    assert found == pytest.approx(expected, abs=2e-6)


@pytest.mark.parametrize("name", COMPETING)
def test_riskregression_from_end_to_end(name):
    found = fitted(name)[2].scores["estimate"]
    assert found[list(R[name]["csc"])].to_dict() == pytest.approx(R[name]["csc"], abs=1e-3)


def test_uno_is_that_of_the_survival_package():
    assert fitted("gbsg")[2].results["uno_c"].estimate == pytest.approx(R["gbsg"]["uno_from_survival"], abs=1e-6)


@pytest.mark.parametrize("name", R)
def test_standard_errors_and_net_benefit(name):
    result, expected = fitted(name)[2], R[name]
    time, event, predicted = result.cohort.time, result.cohort.event, result.table["predicted_event"].to_numpy()
    outcome, c = Censoring(time, event).at(result.horizon), harrell_c(time, event, predicted)
    assert c.value == pytest.approx(expected["estimates"]["harrell_c"], abs=1e-6)
    assert c.error == pytest.approx(expected["errors"]["harrell_c"], rel=1e-4)
    assert outcome.mean(outcome.happened).error == pytest.approx(expected["errors"]["observed"], rel=1e-6)
    # riskRegression divides by n - 1, and takes the censoring curve's influence from Nelson-Aalen.
    assert auc(outcome, predicted).error == pytest.approx(expected["errors"]["auc"], rel=0.01)
    assert brier(outcome, predicted).error == pytest.approx(expected["errors"]["brier"], rel=0.01)
    curve = decision_curve(outcome, predicted, np.array(expected["thresholds"]))
    assert curve.model == pytest.approx(expected["net_benefit"], abs=1e-8)


@pytest.mark.parametrize("name", COMPETING)
@pytest.mark.parametrize("cause", [1, 2])
def test_aalen_johansen(name, cause):
    cohort, expected = fitted(name)[0], R[name]["aalen_johansen"]
    curve = AalenJohansen.estimate(cohort.time, cohort.event, cause)
    steps = np.searchsorted(curve.free.times, expected["times"], side="right") - 1
    assert curve.at(expected["times"])[0] == pytest.approx(expected["incidence"][cause - 1], abs=1e-10)
    assert curve.error[steps] == pytest.approx(expected["error"][cause - 1], abs=1e-9)


@pytest.mark.parametrize("name", R)
def test_proportional_hazards(name):
    cohort, model, _ = fitted(name)
    table, expected = proportionality(model, cohort).table, R[name]["zph"]
    assert list(table.index[:-1]) == expected["columns"][:-1]
    for column in ("statistic", "degrees", "p"):
        assert list(table[column]) == pytest.approx(expected[column], rel=1e-4, abs=1e-7)


def test_gbsg_is_told_that_grade_1_is_new_and_no_unit_is_suspected():
    texts = [str(notice) for notice in fitted("gbsg")[2].notices]
    assert len(texts) == 1
    assert '"grade"' in texts[0]
