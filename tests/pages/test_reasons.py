import base64
import json
import re
from dataclasses import replace

import numpy as np
import plotly.graph_objects as go
import pytest
from hypothesis import given
from hypothesis import strategies as st
from streamlit.testing.v1 import AppTest

import survcore as sc
from survcore.drivers.explanations import explain_cohort, explain_patient
from survcore.figures import reasons, swarm
from survcore.report.drawing import to_svg
from survcore.report.patient import patient_report
from survcore.study import jobs
from survcore.study.patient import explaining
from survcore.study.patient.consulting import Desk
from survcore.study.patient.explaining import cohort_explanation, patient_explanation
from tests.browser.journeys import pdf_pages
from tests.pages.running import answer, run, show, widget, words
from tests.simulated import export
from tests.studies import confirmed, trained

WHY = "Why this outlook?"


def settled(app):
    """The page with its explanation open, once that has been worked out."""
    app.session_state[WHY] = True
    run(app)
    for job in list(jobs._jobs.values()):
        job.finished.wait()
    app.session_state[WHY] = True
    return run(app)


def waterfall(app):
    """Its SVG, in which the patient's own risk is the last label."""
    markup = next(each.proto.body for each in app.get("html") if 'class="still"' in each.proto.body)
    return base64.b64decode(re.search(r'base64,([^"]+)', markup)[1]).decode()


def test_the_waterfall_ends_at_the_headline_after_every_change(monkeypatch):
    trained()
    asked, explain = [], explaining.explain_patient
    monkeypatch.setattr(explaining, "explain_patient", lambda *given: asked.append(given) or explain(*given))
    app = show("patient")
    run(widget(app.slider, "age").set_value(40.0))
    assert not asked
    seen = set()
    for kind, label, value, explanations in [
        ("slider", "age", 80.0, 1),
        ("select_slider", "Look ahead", 1096.0, 1),
        ("select_slider", "Already alive", 730.0, 2),
        ("number_input", "age", 85.0, 3),
    ]:
        settled(widget(getattr(app, kind), label).set_value(value).root)
        alive = int(re.search(r"about (\d+)", answer(app))[1])
        assert re.findall(r">\s*(\d+)%\s*</text>", waterfall(app))[-1] == str(100 - alive)
        assert f"about {100 - alive} have died" in words(app)
        assert len(asked) == explanations
        seen.add(alive)
    assert len(seen) == 4
    assert '"age: 85"' in words(app)
    assert "The treatment's bar is not its benefit or harm" in words(app)
    assert not re.search("shap|feature", words(app), re.IGNORECASE)


def cohort_page():
    from pages.parts import session, shap_view

    shap_view.cohort_view(session.begin())


def test_the_cohort_view_ranks_the_true_drivers_first(monkeypatch):
    monkeypatch.setattr("streamlit.page_link", lambda *_, **__: None)
    confirmed()
    assert "Once there is a model" in words(run(AppTest.from_function(cohort_page)))
    study = trained(export(120))
    cohort_explanation(study).start().finished.wait()
    app = run(AppTest.from_function(cohort_page, default_timeout=60))
    assert re.search(r"died by 5 years moves most, .* with (age|stage)", words(app))
    dots = json.loads(run(app.selectbox[0].select("age")).get("plotly_chart")[1].proto.spec)["data"][0]
    assert sorted(dots["x"]) == sorted(export(120)["age"])
    assert np.corrcoef(dots["x"], dots["y"])[0, 1] > 0.9


def test_a_long_value_is_whole_and_the_average_is_not_called_the_cohorts():
    name, level = "Neoplasm Histologic Type Name", "Pancreas-Colloid (mucinous non-cystic) Carcinoma"
    table = export(120).replace("III", level).rename(columns={"stage": name})
    model = sc.train(sc.read_cohort(table, "time_days", "death"), "cox", pool=False)
    why = explain_patient(model, {name: level}, [1826])
    rows = reasons.waterfall(why, 1826).to_dict()["layout"]["yaxis"]["ticktext"]
    assert rows[:2] == ["The model's average prediction", f"{name}: {level}"]
    assert f"average prediction is about {100 * why.background[0]:.0f}. " in reasons.summary(why, 1826)
    assert level in reasons.summary(why, 1826)
    assert "can differ from what happened to the cohort" in reasons.how_to_read(why, 1826)


def test_figures_are_valid_and_the_report_is_one_page_with_names_as_text():
    name = "<b>年龄 $a$"
    desk = Desk(trained(export(120).rename(columns={"age": name})))
    desk.edit("stage", None)
    why, whole = patient_explanation(desk).result(), explain_cohort(desk.model, desk.cohort.take(np.arange(20)), 1826)
    unknown = replace(whole, held=whole.held * np.nan)
    named = reasons.waterfall(why, 1826), reasons.over_time(why, 1826, 3000), swarm.beeswarm(whole)
    for figure in named:
        assert "&lt;b&gt;年龄" in str(go.Figure(figure.to_dict()).to_dict())
    for column in whole.columns:
        for found in (whole, unknown):
            go.Figure(swarm.dependence(found, column.name).to_dict())
    assert "High value" in to_svg(swarm.beeswarm(whole), 400)
    desk.choose(None)
    assert "no single value stands out" in reasons.summary(patient_explanation(desk).result(), 1826).lower()
    (page,) = pdf_pages(patient_report(desk.outlook(), desk.reference, "P", "study", why=why))
    for expected in (WHY, f"{name}: ", "stage: unknown", "not what causes", reasons.summary(why, 1826)):
        assert expected.replace(" ", "") in page.replace(" ", "")


@given(st.lists(st.floats(0.01, 0.99), min_size=2, max_size=9))
def test_the_printed_bars_add_up(edges):
    (start, end), bars = reasons._labels(np.array(edges))
    printed = [float(bar.replace("−", "-")) for bar in bars]
    assert float(start[:-1]) + sum(printed) == pytest.approx(float(end[:-1]))
    assert np.abs(printed - 100 * np.diff(edges)).max() <= 1 + 1e-9
