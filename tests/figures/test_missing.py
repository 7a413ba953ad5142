from dataclasses import replace

import numpy as np
import plotly.graph_objects as go
import pytest

import survcore as sc
from survcore.data.schema import Column
from survcore.figures import fill_check, fills, gaps
from survcore.impute.comparison import DEFAULT, SHARES, Comparison, Score, compare
from survcore.impute.fills import Donor, Fill, PatientFills
from survcore.impute.review import Distribution, review
from tests.simulated import export

MARKUP = "<b>stage</b>"


@pytest.fixture(scope="module")
def cohort():
    table = export(120).rename(columns={"stage": MARKUP})
    table.loc[:59, [MARKUP, "treatment"]] = None
    return sc.read_cohort(table, time="time_days", event="death", id="patient_id", treatment="treatment")


@pytest.fixture(scope="module")
def reviewed(cohort):
    return review(cohort)


def checked(figure):
    return go.Figure(figure.to_dict())


def scored(errors, cells=200, coverage=0.9):
    errors = dict.fromkeys(fill_check.METHODS, 1.0) | errors
    scores = (
        Score(method, share, cells, error, None, 0.99, 0.95) for share in SHARES for method, error in errors.items()
    )
    return Comparison(100, 10, tuple(scores), coverage)


def test_rates_and_patterns_line_up(reviewed):
    figure = checked(gaps.gaps_figure(reviewed.missingness))
    rates, patterns = figure.data
    assert figure.layout.yaxis.ticktext == ("&lt;b&gt;stage&lt;/b&gt;", "treatment (never filled)", "marker")
    assert rates.x == (0.5, 0.5, 0.05)
    sizes = [int(size) for size in figure.layout.xaxis2.ticktext]
    assert (np.array(patterns.z) @ sizes).tolist() == [60, 60, 6]
    assert gaps.caution(reviewed.missingness).startswith(f'Over 40% of the values are missing in "{MARKUP}". ')


def test_each_distribution_adds_up_with_rare_levels_pooled(reviewed):
    many = Column("site", "site", tuple(map(str, range(25))))
    for distribution in (*reviewed.distributions, Distribution(many, np.zeros(0), np.full(25, 0.04), np.eye(25)[24])):
        figure = checked(fills.distribution_figure(distribution))
        assert [sum(trace.y) for trace in figure.data] == pytest.approx([1, 1], abs=0.002)
    assert figure.layout.xaxis.ticktext[::9] == ("24", "16 others")


@pytest.mark.parametrize("flat", [False, True])
def test_only_patients_with_fills_move_between_views_on_the_same_axes(reviewed, flat):
    before, after = (checked(fills.projection_figure(reviewed.projection, each, flat)) for each in (False, True))
    assert {trace.type for trace in after.data} == {"scatter" if flat else "scatter3d"}
    assert before.layout == after.layout
    assert before.data[0] == after.data[0]
    assert before.data[1].x != after.data[1].x
    assert len(after.data[1].x) == 63


def test_a_patients_table_gives_ranges_chances_and_donors():
    found = (
        Fill(Column("a", "Albumin"), 3.4567, 2.5, 4.25, {}),
        Fill(Column("s", "Stage", ("I", "II")), "II", None, None, {"I": 0.3, "II": 0.7}),
    )
    assert fills.fills_table(PatientFills("1", 2, found, (Donor("7", 0.95, (3.1, None)),)), ["Patient 7"]) == {
        "Missing value": ["Albumin", "Stage"],
        "Filled with": ["3.46", "II"],
        "90% range, or chances": ["2.5 to 4.25", "II (70%), I (30%)"],
        "Patient 7 (95%)": ["3.1", "no value"],
    }


@pytest.mark.parametrize(
    ("comparison", "said", "unsaid"),
    [
        (scored({DEFAULT: 0.7, "KNN": 0.69}), "30% less error than the column's average. No other method", "rough"),
        (scored({DEFAULT: 0.8, "KNN": 0.6}), '"KNN" did best, with 25% less error than Survcore', "No other"),
        (scored({DEFAULT: 0.99}), "no better than by the column's average", "narrow"),
        (scored({}, coverage=0.7), "held 70% of the hidden numbers, so they are too narrow", "Categories"),
        (scored({}, cells=20), "With only 60 hidden values", "did best"),
    ],
)
def test_the_verdict_claims_no_more_than_the_scores_show(comparison, said, unsaid):
    assert said in fill_check.verdict(comparison)
    assert unsaid not in fill_check.verdict(comparison)


def test_a_fluke_in_the_smallest_round_does_not_decide_the_verdict():
    errors = {0.05: 0.88, 0.10: 1.0, 0.15: 1.0}
    scores = tuple(
        replace(score, cells=round(1000 * score.share), rmse=errors[score.share] if score.method == "KNN" else 1.0)
        for score in scored({}).scores
    )
    assert "No other method" in fill_check.verdict(Comparison(100, 10, scores, 0.9))


def test_the_check_draws_every_score(cohort):
    comparison = compare(cohort)
    drawn = [x for trace in checked(fill_check.check_figure(comparison)).data for x in trace.x]
    assert len(drawn) == 3 * 7 * 4
    assert sorted(drawn) == pytest.approx(np.sort(comparison.table.drop(columns="cells"), axis=None), abs=1e-6)


def test_a_table_of_categories_is_judged_on_categories_alone(cohort):
    comparison = compare(replace(cohort, features=cohort.features[[MARKUP, "treatment"]]))
    assert fill_check.verdict(comparison).startswith("Categories were right")
    assert len(checked(fill_check.check_figure(comparison)).data) == 3 * 3
    assert set(fill_check.check_table(comparison)["Error in numbers (RMSE)"]) == {"none hidden"}
