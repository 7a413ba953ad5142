import re

import pandas as pd
import pytest

from survcore.study.training import Trained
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
