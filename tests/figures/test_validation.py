from dataclasses import replace

import numpy as np
import plotly.graph_objects as go
import pytest

import survcore as sc
from survcore.evaluate.calibration import Curve
from survcore.evaluate.case_mix import case_mix
from survcore.evaluate.panel import LABELS, Subgroup, subgroups
from survcore.figures import validation as told
from survcore.stats.influence import Score
from tests.simulated import export


def cohort_of(table):
    return sc.read_cohort(table, time="time_days", event="death", id="patient_id")


@pytest.fixture(scope="module")
def model():
    return sc.train(cohort_of(export()), "cox")


@pytest.fixture(scope="module")
def result(model):
    return sc.validate(model, cohort_of(export(600, seed=1)), 1826)


def named(figure):
    return {trace.name: trace for trace in go.Figure(figure.to_dict()).data}


def test_the_calibration_figure_draws_observed_against_predicted(result):
    traces, groups = named(told.calibration_figure(result)), result.calibration_groups
    assert traces["Smoothed"].x == pytest.approx(result.calibration.predicted, abs=1e-4)
    assert traces["Smoothed"].y == pytest.approx(result.calibration.observed, abs=1e-4)
    dots = traces["Groups of patients"]
    assert np.add(dots.y, dots.error_y.array) == pytest.approx(groups.high, abs=2e-4)
    assert np.subtract(dots.y, dots.error_y.arrayminus) == pytest.approx(groups.low, abs=2e-4)
    assert sum(traces["Patients"].y) == 600


@pytest.mark.parametrize(
    ("name", "score", "row", "said"),
    [
        ("auc", Score(0.7, 0.49, 0.85), 0, "Not clearly. Of two patients"),
        ("observed_expected", Score(0.8, 0.7, 0.9), 1, "No, they are too high."),
        ("observed_expected", Score(1.3, 1.1, 1.5), 1, "No, they are too low."),
        ("observed_expected", Score(1.0, 0.6, 1.6), 1, "No clear fault shows"),
        ("calibration_slope", Score(0.6, 0.4, 0.8), 2, "No, they differ less."),
        ("calibration_slope", Score(1.5, 1.2, 1.8), 2, "No, they differ more."),
        ("calibration_slope", Score(0.95, 0.8, 1.1), 2, "Yes"),
        ("calibration_slope", Score(0.7, 0.1, 1.3), 2, "No clear fault shows"),
        ("ici", Score(0.112, 0.05, 0.2), 3, "On average, about 11 in 100"),
    ],
)
def test_each_main_score_is_answered_in_plain_words_beside_its_name_and_value(result, name, score, row, said):
    _, answers, statistics = told.plain_table(replace(result, results=result.results | {name: score})).values()
    assert answers[row].startswith(said)
    assert statistics[row].replace("\u00a0", " ") == f"{LABELS[name]} {told.score_text(name, score)}"


def averaging(result, expected, ratio, **changes):
    risks = {"expected": Score(expected), "observed": Score(expected * ratio.estimate), "observed_expected": ratio}
    return replace(result, results=result.results | risks, **changes)


@pytest.mark.parametrize(
    ("expected", "changes", "said"),
    [(0.3, {}, "Yes"), (0.73, {}, "No clear"), (0.3, {"events": 94}, "No clear"), (0.3, {"seen": True}, "No clear")],
)
def test_yes_takes_enough_events_in_unseen_patients_and_a_gap_under_10_in_100(result, expected, changes, said):
    panel = averaging(result, expected, Score(0.91, 0.81, 1.03), **changes)
    assert told.plain_table(panel)["Answer"][1].startswith(said)


@pytest.mark.parametrize(("expected", "shown"), [(0.054, ("5.4", "4.9")), (0.0004, ("0.040", "0.036"))])
def test_risks_that_are_too_high_never_read_as_equal_to_those_observed(result, expected, shown):
    panel = averaging(result, expected, Score(0.9, 0.85, 0.95))
    assert "in {} of 100 patients, and an estimated {} had it".format(*shown) in told.plain_table(panel)["Answer"][1]
    assert "predicted {}%, and {}% was".format(*shown) in panel.headline


def test_acting_on_everyone_breaks_even_at_the_observed_risk(result):
    everyone = named(told.decision_figure(result))["Act on everyone"]
    assert np.interp(0, everyone.y[::-1], everyone.x[::-1]) == pytest.approx(result.scores.estimate.observed, abs=0.01)
    assert "between {:.0%} and {:.0%}".format(*result.decision.useful) in told.decision_sentence(result)
    useless = replace(result, decision=replace(result.decision, model=result.decision.everyone))
    assert "At no threshold" in told.decision_sentence(useless)


def test_what_cannot_be_estimated_is_said_to_be_absent(result):
    lacking = replace(result, results=dict.fromkeys(LABELS, Score()), calibration=Curve(*[np.empty(0)] * 4))
    assert set(list(told.score_table(lacking).values())[1]) == {"not\u00a0available"}
    assert set(told.plain_table(lacking)["Answer"]) == {"This could not be worked out."}
    assert "Smoothed" not in named(told.calibration_figure(lacking))
    found = (*subgroups(result.cohort, result.predictions, "stage", 1826), Subgroup("<b>rare", 3, 1, {}, "Too few."))
    assert told.subgroup_scores(found)["Harrell's C"][2:] == [found[2].results["harrell_c"].text(".3f"), told.ABSENT]
    for name in ("auc", "observed_expected"):
        assert go.Figure(told.subgroup_figure(found, name).to_dict()).layout.yaxis.ticktext[-1] == "&lt;b&gt;rare"


def test_the_case_mix_keeps_the_lines_that_differ_most(model, monkeypatch):
    table = export(seed=1)
    mix = case_mix(model, cohort_of(table.assign(age=table["age"] + 15)))
    assert told.case_mix_table(mix)["Unknown here"][:2] == ["", "5%"]
    monkeypatch.setattr(told, "MOST_LINES", 1)
    shown = told.case_mix_table(mix)
    assert shown["Column"] == ["age"]
    assert shown["Difference"][0].endswith("large")
