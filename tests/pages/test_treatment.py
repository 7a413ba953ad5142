import re

import numpy as np
import pytest

import survcore as sc
from survcore.study.cohort import intake
from survcore.study.cohort.allocation import randomised, say_randomised
from survcore.study.cohort.demos import DEMOS
from survcore.study.patient.consulting import Desk
from survcore.study.study import open_study
from tests.pages.running import answer, charts, opened, run, show, traces, widget, words
from tests.simulated import export
from tests.studies import trained


def fitted(study, randomised=False, horizon=1826, **options):
    return sc.fit_recommender(study.load("cohort", sc.Cohort), horizon, randomised, **options)


def advice(recommender, patient, **options):
    return recommender.recommend(patient, **options)["reason"].iloc[0]


def registry():
    """Nobody with stage I had the drug. The first patient is one of them."""
    table = export(400).sort_values("stage", kind="stable")
    return table.assign(treatment=table["treatment"].mask(table["stage"] == "I", "placebo"))


def enter_trial(app, ratio, low, high, had="None of them did"):
    widget(app.text_input, "Name of the treatment").set_value("*new* drug")
    widget(app.text_input, "Source").set_value("A journal, 2020")
    for label, value in (("Hazard ratio", ratio), ("Lower", low), ("Upper", high)):
        widget(app.number_input, label).set_value(value)
    for question in (box for box in app.selectbox if box.label.startswith("Did any")):
        question.select(had)
    return run(widget(app.button, "Use this trial").click())


def test_the_page_says_what_the_recommender_says_as_the_sliders_move():
    study, patient = trained(), export().head(1)
    app, recommender = show("treatment"), fitted(study)
    assert answer(app) == advice(recommender, patient)
    assert "assumed not" in words(app)
    assert [widget(app.selectbox, label).value for label in ("Option", "Compared")] == ["drug", "placebo"]
    assert "treatment" not in [each.label for each in app.selectbox]

    run(widget(app.select_slider, "Look ahead").set_value(1096.0))
    run(widget(app.slider, "Smallest").set_value(15))
    run(widget(app.slider, "age").set_value(75.0))
    expected = advice(recommender, patient.assign(age=75), horizon=1096, worthwhile=0.15)
    for shown in (app, show("treatment")):
        assert answer(shown) == expected.replace("). ", "). These figures are for someone with age 75 instead of 63. ")
    assert "at 3 years" in answer(show("patient"))

    run(widget(app.selectbox, "Option").select("placebo"))
    assert widget(app.selectbox, "Compared").value == "drug"
    assert "placebo costs on average" in words(app)
    assert fitted(study, horizon=1096).evidence.headline in words(opened(app))


def test_an_arm_keeps_its_colour_from_the_data_page():
    table = export()
    table.loc[:4, "treatment"] = "a rare one"
    trained(table)
    data = show("data")
    drawn = traces(run(widget(data.selectbox, "Kaplan-Meier").select("treatment")))
    app = show("treatment")
    assert {name.lower(): trace["line"]["color"] for name, trace in traces(app).items()} == {
        name: drawn[name]["line"]["color"] for name in ("drug", "placebo")
    }
    assert re.search(r"A rare one(\s+cannot say){3}", words(app))


def test_the_answer_on_randomisation_is_used_and_goes_with_the_cohort():
    study = trained()
    say_randomised(study, True)
    app = show("treatment")
    assert answer(app) == advice(fitted(study, randomised=True), export().head(1))
    assert not any("E-value" in each.label for each in app.expander)
    assert not app.warning
    study = intake.confirm(intake.change(open_study(study.id), exclude=("marker",)))
    assert set(study.manifest.parts) == {"source", "cohort", "account"}


@pytest.mark.parametrize(("key", "expected"), [("gbsg2", False), ("actg175", True)])
def test_only_a_wholly_randomised_demo_is_called_randomised(key, expected):
    assert randomised(intake.start_demo(DEMOS[key])) is expected


def test_neither_page_gives_a_number_for_an_arm_that_similar_patients_never_had():
    study = trained(registry())
    app = opened(show("treatment"))
    assert "cannot say, because similar patients never had drug" in answer(app)
    assert set(traces(app)) == {"Placebo"}
    assert re.search(r"Drug(\s+cannot say){3}", words(app))
    assert "E-value" in words(app)

    app = show("patient")
    assert "This patient" in traces(app)
    run(widget(app.selectbox, "treatment").select("drug"))
    assert "cannot say how this patient would do with drug" in answer(app)
    assert not charts(app)
    run(widget(app.number_input, "age").set_value(700.0))
    assert not charts(app)

    run(widget(app.number_input, "age").set_value(60.0))
    run(widget(app.selectbox, "stage").select("III"))
    assert "This patient" in traces(app)
    effect = re.search(r"about \d+ more are alive at 5 years with drug than with placebo", answer(show("treatment")))
    assert effect[0] in words(app)
    Desk(open_study(study.id)).suppose("stage", "I")
    app = show("patient")
    assert "What if" not in traces(app)
    assert "cannot say how the what-if patient would do with drug" in words(app)

    say_randomised(study, True)
    assert "marked as randomised, but the arms differ in stage: I" in words(show("treatment"))


def test_a_published_trial_stands_in_for_a_treatment_column():
    study = trained(export().drop(columns="treatment"))
    app = show("treatment")
    assert "no treatment column" in answer(app)
    assert "must lie between" in words(enter_trial(app, 0.5, 0.6, 0.8))
    enter_trial(app, 0.7, 0.6, 0.8)
    trial = sc.Trial(0.7, 0.6, 0.8, "A journal, 2020", "*new* drug")
    assert answer(app) == advice(fitted(study, trial=trial), export().head(1))
    assert trial.text in words(app)
    without, treated = (np.array(trace["y"]) for trace in traces(app).values())
    assert treated == pytest.approx(without**0.7, abs=2e-4)
    assert "no treatment column" in answer(run(widget(app.button, "Stop using").click()))


def test_one_arm_is_no_comparison_but_can_be_a_trials_untreated_arm():
    table = export().assign(treatment="placebo")
    table.loc[:3, "treatment"] = "drug"
    trained(table)
    assert "only 4 patients had it" in answer(show("patient"))
    app = show("treatment")
    assert "takes two arms" in answer(app)
    assert "went without" in enter_trial(app, 0.7, 0.6, 0.8).error[0].value
    widget(app.selectbox, "Which of the cohort").select("placebo")
    assert "with *new* drug than with placebo" in answer(enter_trial(app, 0.7, 0.6, 0.8))


def test_a_late_start_is_warned_of_and_its_landmark_is_drafted():
    table = export(500)
    table.loc[table["time_days"] < 500, "treatment"] = "placebo"
    study = trained(table)
    app = show("treatment")
    assert "starts after time zero" in app.warning[0].value
    assert answer(app).startswith("No clear difference")
    run(widget(app.number_input, "Landmark").set_value(500.0))
    assert run(widget(app.button, "Review this landmark").click()).title[0].value == "Data"
    study = open_study(study.id)
    assert intake.draft(study).landmark == 500
    assert "training" in study


def test_a_published_effect_is_not_added_to_one_already_in_the_cohort():
    trained(treatment=None)
    app = enter_trial(show("treatment"), 0.7, 0.6, 0.8, had="Some did")
    assert "counted twice" in words(app)
    assert "no treatment column" in answer(app)
