import io
from threading import Event

import numpy as np
import openpyxl
import pandas as pd
import pytest

from survcore.impute.review import Review
from survcore.study.cohort import filling, intake
from survcore.study.cohort.filling import Filling
from survcore.study.jobs import Job, find_job
from survcore.study.modelling.training import run_training
from survcore.study.patient.consulting import Desk
from survcore.study.study import open_study
from tests.pages.running import answer, run, show, traces, wait_for, widget, words
from tests.simulated import export
from tests.studies import QUICK, confirmed

PATIENT = "One patient's filled values, beside similar patients"


def reviewed(table=None, **choices):
    study = confirmed(table, **choices)
    assert Filling(study).review.start().finished.wait(120)
    return open_study(study.id)


def opened(app, *titles):
    for title in titles:
        app.session_state[title] = True
    return run(app)


def test_it_counts_the_fills_and_says_how_models_use_them():
    reviewed()
    app = show("missing")
    assert answer(app) == (
        '12 missing values (1% of the table) were filled in, for 12 of 240 patients. Only "marker" needed it.'
    )
    assert traces(app)["Missing"]["x"] == [0.05]
    assert "without the patients it is tested on" in words(app)
    assert "The treatment is never filled" in words(app)


def test_a_cohort_without_gaps_gets_a_sentence_and_no_job():
    study = confirmed(export().drop(columns="marker"))
    app = show("missing")
    assert answer(app) == "No value is missing in this cohort, so nothing was filled in."
    assert not app.get("plotly_chart")
    assert find_job(study.id, Filling(study).review.part) is None


def test_gaps_in_the_treatment_alone_are_shown_and_not_filled():
    table = export().drop(columns="marker")
    table.loc[:9, "treatment"] = None
    study = confirmed(table, treatment="treatment")
    app = show("missing")
    assert answer(app) == "Nothing was filled in. The treatment is unknown for 10 patients, and is never filled."
    assert find_job(study.id, Filling(study).review.part) is None


def test_the_patient_is_shared_with_the_patient_page_even_before_training():
    study = reviewed()
    app = opened(show("missing"), PATIENT)
    assert widget(app.selectbox, "Patient with gaps").value == "P0008"
    widget(app.selectbox, "Patient with gaps").select("P0048")
    assert widget(opened(app, PATIENT).selectbox, "Patient with gaps").value == "P0048"

    desk = Desk(run_training(open_study(study.id), QUICK, Job()))
    assert (desk.state.patient, desk.state.horizon) == ("P0048", desk.reference.horizon)
    desk.choose("P0068")
    assert widget(opened(show("missing"), PATIENT).selectbox, "Patient with gaps").value == "P0068"
    desk.choose("P0001")
    assert "Nothing was filled for Patient P0001" in words(opened(show("missing"), PATIENT))
    assert Desk(open_study(study.id)).state.patient == "P0001"


def test_without_ids_patients_are_rows():
    study = reviewed(export().drop(columns="patient_id"))
    last = str(Filling(study).fills.loc[lambda fills: fills > 0].index[-1])
    assert not Filling(study).choose("nobody")
    assert Filling(study).choose(last)
    assert widget(opened(show("missing"), PATIENT).selectbox, "Patient with gaps").value == last


def test_the_check_is_kept_until_the_cohort_changes():
    study = reviewed()
    wanted = Filling(study).comparison
    run(widget(show("missing").button, "Run the check").click())
    wait_for(study, wanted.part)
    assert find_job(study.id, wanted.part).fraction == 1
    page = words(opened(show("missing"), "The methods, the measures and every score"))
    assert "The 90% ranges held" in page
    assert page.count("Posterior draw") == 5  # its meaning, three rounds at random, and one like the real gaps

    intake.confirm(intake.change(open_study(study.id), exclude=("marker",)))
    assert "The 90% ranges held" not in words(show("missing"))


def test_the_check_stops_when_it_is_cancelled(monkeypatch):
    study, released, finished = reviewed(), Event(), []
    compare = filling.compare

    def held(cohort, monitor):
        released.wait(60)
        finished.append(compare(cohort, monitor=monitor))

    monkeypatch.setattr(filling, "compare", held)
    app = run(widget(show("missing").button, "Run the check").click())
    run(widget(app.button, "Cancel").click())
    released.set()
    wait_for(study, Filling(study).comparison.part)
    app = show("missing")
    assert not finished
    assert "Cancelled" in words(app)
    assert widget(app.button, "Run the check")


def test_both_downloads_mark_the_filled_cells_and_change_no_other():
    table = export().rename(columns={"age": "outcome"})
    table.loc[:9, "treatment"] = None
    gaps = table["marker"].isna()
    found = Filling(reviewed(table, treatment="treatment", time="time_days", event="death", include=("outcome",)))
    review = found.study.load(found.review.part, Review)

    csv = pd.read_csv(io.BytesIO(found.csv(review)))
    assert csv["patient"].tolist() == table["patient_id"].tolist()
    assert csv["outcome"].tolist() == table["outcome"].tolist()
    assert (csv["outcome_"] != "censored").tolist() == (table["death"] == 1).tolist()
    assert csv["follow-up (days)"].tolist() == table["time_days"].tolist()
    assert csv["marker (filled)"].tolist() == gaps.tolist()
    assert csv["marker"].notna().all()
    assert csv["marker"][~gaps].tolist() == table["marker"][~gaps].tolist()
    assert csv["treatment"].isna().sum() == 10

    sheet = openpyxl.load_workbook(io.BytesIO(found.xlsx(review))).active
    shaded = [cell for row in sheet.iter_rows() for cell in row if cell.fill.fill_type]
    assert {sheet.cell(1, cell.column).value for cell in shaded} == {"marker"}
    assert [cell.row - 2 for cell in shaded] == np.flatnonzero(gaps).tolist()
    assert [cell.value for cell in shaded] == pytest.approx(csv["marker"][gaps].tolist())


@pytest.mark.parametrize(("patients", "genes"), [(30, 0), (60, 1000)])
def test_every_detail_draws_for_tiny_and_wide_cohorts(patients, genes):
    random = np.random.default_rng(0)
    wide = pd.DataFrame(random.normal(size=(patients, genes)).round(2)).add_prefix("gene ")
    table = pd.concat([export(patients), wide.mask(random.random(wide.shape) < 0.1)], axis=1)
    reviewed(table.rename(columns={"marker": "<b>胆红素</b> ![x](y)"}))
    app = show("missing")
    app = opened(app, *(expander.label for expander in app.expander))
    assert len(app.get("plotly_chart")) == 1 + (6 if genes else 1) + 4
    assert "<b>胆红素</b> ![x](y)" in words(app)
    assert ("the first 60 of" in words(app)) == bool(genes)
