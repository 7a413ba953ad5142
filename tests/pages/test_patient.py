import re

import pandas as pd
import pytest

from survcore.figures.style import TimeAxis
from survcore.study.cohort.intake import change, confirm
from survcore.study.modelling.trained import Trained
from survcore.study.patient.consulting import Desk
from survcore.study.study import delete_study
from tests.pages.running import answer, run, show, traces, widget, words
from tests.simulated import export
from tests.studies import confirmed, trained


@pytest.fixture
def model():
    return Trained.in_use(trained()).model


def hundred(app):
    """The headline's estimate and limits."""
    return [int(each) for each in re.search(r"about (\d+) .*between (\d+) and (\d+)", answer(app)).groups()]


def test_without_a_model_it_points_to_training():
    confirmed()
    assert "There is no model yet" in words(show("patient"))


def test_the_page_says_what_the_model_says(model):
    app = run(widget(show("patient").selectbox, "Patient").select("P0003"))
    patient = export().iloc[[2]]
    expected = [model.survival(patient, 1826), *model.survival_interval(patient, 1826)]
    assert hundred(app) == [round(100 * each.iloc[0, 0]) for each in expected]
    assert "alive at 5 years" in answer(app)
    assert set(traces(app)) == {"This patient", "Similar patients", "Whole cohort"}

    run(widget(app.select_slider, "Already alive").set_value(730.0))
    later, earlier = model.survival(patient, [1826, 730]).iloc[0]
    assert hundred(app)[0] == round(100 * later / earlier)
    assert "who are alive at 2 years" in answer(app)


def test_a_what_if_is_saved_even_if_its_results_are_never_sent(monkeypatch):
    study, app = trained(), show("patient")
    monkeypatch.setattr("pages.parts.live._markup", None)
    widget(app.slider, "age").set_value(70.0).run()
    assert Desk(study.reopened()).state.changes == {"age": 70.0}


def test_a_what_if_is_drawn_beside_the_patient_and_survives_a_refresh(model):
    app = show("patient")
    before = answer(app)
    run(widget(app.slider, "age").set_value(80.0))
    assert answer(app) == before
    older = round(100 * model.survival(export().head(1).assign(age=80), 1826).iloc[0, 0])
    for shown in (app, show("patient")):
        assert f"patients with age 80 instead of 63, about {older} are alive" in words(shown)
        assert "not the effect" in words(shown)
        assert traces(shown)["What if"]["y"][-1] < traces(shown)["This patient"]["y"][-1]
    assert "What if" not in traces(run(widget(app.slider, "age").set_value(63.0)))


def test_a_new_patient_may_have_unknowns_and_is_checked_against_the_range(model):
    app = run(widget(show("patient").selectbox, "Patient").select("New patient"))
    assert "Nothing is known" in words(app)
    run(widget(app.number_input, "age").set_value(70.0))
    run(widget(app.selectbox, "stage").select("II"))
    patient = pd.DataFrame({"age": [70], "stage": ["II"], "marker": [None], "treatment": [None]})
    assert hundred(app)[0] == round(100 * model.survival(patient, 1826).iloc[0, 0])
    assert "marker and treatment are unknown" in words(app)
    assert not app.warning
    assert "age 700 is outside the range" in words(run(widget(app.number_input, "age").set_value(700.0)))


def test_the_horizon_moves_on_past_the_time_already_lived(model):
    app = run(widget(show("patient").select_slider, "Already alive").set_value(2192.0))
    assert "who are alive at 6 years" in answer(app)
    assert "at 6.5 years" in answer(app)


def test_changes_to_a_record_are_named_and_can_be_undone(model):
    app = show("patient")
    before = answer(app)
    run(widget(app.number_input, "age").set_value(80.0))
    assert "Changed from this patient's record: age." in words(app)
    assert answer(app) != before
    assert answer(run(widget(app.button, "Back to the record").click())) == before
    run(widget(app.number_input, "age").set_value(80.0))
    assert "Changed from" not in words(run(widget(app.number_input, "age").set_value(63.0)))


def test_no_outlook_is_given_from_a_time_that_such_patients_do_not_reach(model):
    app = run(widget(show("patient").select_slider, "Already alive").set_value(2922.0))
    run(widget(app.number_input, "age").set_value(110.0))
    lived, patient = widget(app.select_slider, "Already alive").value, export().head(1).assign(age=110)
    here, next_offered = model.survival(patient, [lived, lived + 183]).iloc[0]
    assert here >= 0.01 > next_offered
    assert "8 years" not in widget(app.select_slider, "Already alive").options


def test_the_icons_are_never_none_or_all(model):
    app = run(widget(show("patient").number_input, "age").set_value(200.0))
    assert "fewer than 1 is alive" in answer(app)
    assert re.search(r"<1 +alive.*>99 +died", words(app))


def test_the_treatment_and_typed_values_are_listed_first():
    desk = Desk(trained())
    desk.edit("marker", 2.0)
    assert desk.listed[:2] == ("treatment", "marker")


@pytest.mark.parametrize(
    ("end", "unit", "labels"),
    [(230, "days", "0 1 2 3 4 5 6 7"), (1826, "days", "0 1 2 3 4 5"), (900, "days", "0 6 12 18 24")],
)
def test_the_time_axis_has_round_labels(end, unit, labels):
    assert TimeAxis(end, unit).layout()["ticktext"] == labels.split()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda study: confirm(change(study, exclude=("marker",))), "There is no model yet"),
        (lambda study: delete_study(study.id), "No study is open"),
    ],
)
def test_a_slider_on_a_study_changed_in_another_tab_leaves_no_old_curve(change, said):
    study = trained()
    app = show("patient")
    change(study)
    run(widget(app.slider, "age").set_value(80.0))
    assert said in words(app)
    assert answer(app) is None
