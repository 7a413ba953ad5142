from dataclasses import replace
from functools import cache

import numpy as np
import plotly.graph_objects as go
import pytest

import survcore as sc
from survcore.figures import benefit, benefit_details, evidence
from survcore.figures.options import Options, arm_colours
from survcore.report.handout import handout
from survcore.treatment.comparison import compare
from survcore.treatment.what_if import along, missing_tests
from tests.browser.journeys import pdf_pages
from tests.simulated import competing_export, export, late_export

DRUG = '化疗 <b>#panic("x")'
VALUES = {"age": 60.0, "marker": None, "stage": "III"}
COHORTS = {
    "plain": (export, {"event": "death"}),
    "competing": (competing_export, {"event": "status", "event_value": "progression", "censored": "censored"}),
    "late": (late_export, {"event": "death", "entry": "entry_days"}),
}


@cache
def fitted(kind):
    """Nobody under 55 had the drug."""
    make, outcome = COHORTS[kind]
    table = make(500)
    table["treatment"] = np.where((table["treatment"] == "drug") & (table["age"] >= 55), DRUG, "placebo")
    cohort = sc.read_cohort(table, time="time_days", id="patient_id", treatment="treatment", **outcome)
    return sc.fit_recommender(cohort, 1826)


def shown(recommender, arm=DRUG, comparator="placebo", **changes):
    comparison = compare(recommender, VALUES | changes, comparator=comparator, worthwhile=0.02)
    colours = arm_colours((), recommender.arms)
    return Options(recommender, comparison, arm, comparator, VALUES, changes, colours)


def checked(figure):
    return go.Figure(figure.to_dict())


def printed(options):
    (page,) = pdf_pages(handout(options, tuple(VALUES), "张伟", "Study"))
    return page.replace(" ", "")


@pytest.mark.parametrize("kind", COHORTS)
def test_the_curves_the_table_and_the_icons_agree_with_the_advice(kind):
    recommender = fitted(kind)
    options = shown(recommender)
    free = {each.arm: each.chance.free for each in options.comparison.options}
    curves = [trace for trace in checked(benefit.arms_figure(options)).data if trace.name]
    assert [np.interp(5, trace.x, trace.y) for trace in curves] == pytest.approx(list(free.values()), abs=1e-3)
    assert "<b>" not in curves[1].name
    _, chances, gains, *_ = benefit.benefit_table(options).values()
    assert [cell.split("%")[0] for cell in chances] == [str(round(100 * free[arm])) for arm in ("placebo", DRUG)]
    gain = round(100 * (free[DRUG] - free["placebo"]))
    assert gains[1].startswith(f"{gain:+d} (")
    for each in (options, shown(recommender, "placebo", DRUG)):
        groups = benefit.people(each, each.benefit)
        assert sum(people for people, *_ in groups) == 100
        assert groups[1][:2] == (gain, options.colours[DRUG])
    assert benefit_details.tests_table(missing_tests(recommender, VALUES))["Unknown value"] == ["marker"]


def test_the_benefit_along_a_value_has_a_gap_where_nobody_had_the_arm():
    options = shown(fitted("plain"))
    figure = checked(benefit_details.along_figure(options, along(options.recommender, VALUES, "age", "placebo")))
    (gain,) = (trace for trace in figure.data if trace.name == "Gain")
    assert min(gain.x) >= 54
    assert figure.layout.shapes[0].x1 == min(gain.x)
    young = along(options.recommender, VALUES | {"age": 45.0}, "stage", "placebo")
    assert set(checked(benefit_details.along_figure(options, young)).layout.yaxis2.ticktext) == {"cannot say"}


@pytest.mark.parametrize("kind", COHORTS)
def test_the_cohorts_figures_hold_its_evidence(kind):
    recommender = fitted(kind)
    found, colours = recommender.evidence, arm_colours((), recommender.arms)
    above, below = checked(evidence.overlap_figure(recommender, found, DRUG, "#000000")).data
    assert (sum(above.customdata), sum(below.y)) == (recommender.basis.patients[DRUG], pytest.approx(-1, abs=0.01))
    assert checked(evidence.balance_figure(found.balance, True)).layout.yaxis.ticktext[0] == "age"
    table = evidence.effects_table(recommender, found, "placebo")
    assert "nan" not in str(table)
    assert (table["Adjusted"] == ["cannot say"] * 2) == (kind == "late")
    if found.free:
        contrast = found.contrast(DRUG, "placebo")
        point = checked(evidence.effects_figure(recommender, found, "placebo", colours)).data[2]
        assert point.x[0] == pytest.approx(100 * contrast.benefit.estimate)
        assert len(checked(evidence.groups_figure(contrast, "#000000")).layout.yaxis.ticktext) > 1
        assert checked(evidence.followed_figure(recommender, found.followed)).data


@pytest.mark.parametrize("worthwhile", [0, 0.9])
def test_the_headline_counts_the_same_two_arms_as_the_icons(worthwhile):
    table = export(900)
    table.loc[(table["treatment"] == "drug") & (table.index % 2 == 0), "treatment"] = "generic"
    cohort = sc.read_cohort(table, time="time_days", event="death", treatment="treatment")
    recommender, values = sc.fit_recommender(cohort, 1826, randomised=True), {"age": 62.0, "stage": "II"}
    found = compare(recommender, values, 1826, "placebo", worthwhile)
    assert found.verdict.rival != "placebo"
    options = Options(recommender, found, found.verdict.best, "placebo", values, {}, {})
    first, rest = benefit.headline(options)
    assert first.count(".") == 1
    assert rest
    headline = f"{first} {rest}"
    assert options.benefit.sentence in headline
    assert headline.lower().count("of 100") == 1
    assert found.verdict.reason.partition(":")[0] in headline
    assert found.verdict.rival in benefit.benefit_sentences(options)[-1]


def test_the_handout_is_one_page_that_says_where_its_effect_comes_from():
    recommender = fitted("competing")
    page = printed(options := shown(recommender))
    assert options.comparison.verdict.reason.replace("patients like this", "people like you").replace(" ", "") in page
    assert "notrandomised" in page
    randomised = replace(recommender, basis=replace(recommender.basis, randomised=True))
    assert "arandomisedtrial" in printed(shown(randomised))
    trial = sc.Trial(0.7, 0.6, 0.8, "A $journal$, 2020", "surgery")
    assert trial.text.replace(" ", "") in printed(shown(recommender.with_trial(trial, "placebo"), "surgery"))


def test_the_handout_gives_no_number_for_an_arm_that_the_data_cannot_speak_for():
    page = printed(shown(fitted("plain"), age=45.0))
    assert DRUG.replace(" ", "") + "cannotsay" * 3 in page
    assert "someonewithage45insteadof60" in page
    assert page.count("died") == 1
    assert "%(" not in printed(shown(fitted("plain"), age=700.0))
