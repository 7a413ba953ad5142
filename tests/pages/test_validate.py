from threading import Event

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from survcore.evaluate.panel import panel
from survcore.study.cohort import intake
from survcore.study.jobs import Job
from survcore.study.modelling import scoring
from survcore.study.modelling.hospital import HOSPITAL, Hospital, add_hospital
from survcore.study.modelling.recalibrating import job_name
from survcore.study.modelling.trained import Trained, models_of
from survcore.study.modelling.training import run_training
from survcore.study.patient.consulting import Desk
from survcore.study.study import open_study
from tests.pages.running import answer, run, settled, show, wait_for, widget, words
from tests.simulated import export
from tests.studies import QUICK, trained


@pytest.fixture
def study():
    return trained().save(model="cox")


def abroad(study, table, confirm=True):
    study = add_hospital(study.save(elsewhere=True), "theirs.csv", table.to_csv(index=False).encode())
    if not confirm:
        return study
    hospital = Hospital(intake.confirm(study, HOSPITAL))
    hospital.confirm()
    return hospital.study


def press(app, label):
    return settled(run(widget(app.button, label).click()))


def expected(study, table, horizon=1826):
    cohort = sc.read_cohort(table, time="time_days", event="death", id="patient_id")
    return sc.validate(Trained(study, "cox").model, cohort, horizon)


def sicker():
    table = export(400, seed=5)
    return table.assign(time_days=np.ceil(table["time_days"] * 0.6))


def test_the_scores_are_those_of_the_held_out_patients_at_the_shared_horizon(study):
    cohort = study.load("cohort", sc.Cohort)
    app = settled(run(widget(settled(show("validate")).selectbox, "Horizon").select(1096.0)))
    held_out = panel(cohort, Trained(study, "cox").held_out, 1096)
    assert answer(app) == held_out.headline
    assert Desk(open_study(study.id)).state.horizon == 1096
    for expander in app.expander:
        app.session_state[expander.label] = True
    app.session_state["subgroups-by"] = "stage"
    shown = words(settled(run(app))).replace("\u00a0", " ")
    assert held_out.results["uno_c"].text(".3f") in shown
    third = panel(cohort, Trained(study, "cox").held_out, 1096, rows=np.flatnonzero(cohort.features["stage"] == "III"))
    assert third.results["harrell_c"].text(".3f") in shown
    table = scoring.Scoring.held_out(Trained(study, "cox")).table(1096)
    assert table["patient"].tolist() == export()["patient_id"].tolist()
    assert table["predicted_event"].mean() == pytest.approx(held_out.results["expected"].estimate)


def test_a_slow_panel_shows_progress_and_is_worked_out_once(study, monkeypatch):
    calls, go_on = [], Event()

    def slow(*arguments, **options):
        calls.append(go_on.wait(60))
        return panel(*arguments, **options)

    monkeypatch.setattr(scoring, "panel", slow)
    app = show("validate")
    assert app.get("progress")
    assert answer(app) is None
    go_on.set()
    assert "AUC" in answer(settled(app))
    assert answer(show("validate")) == answer(app)
    assert calls == [True]


def test_a_horizon_past_the_hospitals_follow_up_is_refused_with_the_longest(study):
    table = export(seed=1)
    table = table.assign(
        death=table["death"] * (table["time_days"] <= 1200), time_days=table["time_days"].clip(0, 1200)
    )
    abroad(study, table)
    app = settled(show("validate"))
    assert answer(app) is None
    assert "The longest horizon that works is 1200 days" in words(app)
    assert answer(press(app, "Use 3 years")) == expected(study, table, 1096).headline


def test_other_names_labels_and_units_give_the_scores_of_the_plain_file(study):
    plain = export(seed=1)
    theirs = pd.DataFrame(
        {
            "Age at entry": plain["age"] * 12,
            "CRP": plain["marker"],
            "stage": plain["stage"].replace({"III": "advanced"}),
            "treatment": plain["treatment"],
            "follow_up_weeks": plain["time_days"] / 7,
            "status": plain["death"].map({0: "alive", 1: "dead"}),
        }
    )
    own = abroad(study, theirs, confirm=False).choice("draft")
    app = run(widget(show("validate").text_input, "Call it").set_value("dying"))
    assert intake.draft(open_study(study.id), HOSPITAL).event_name == "dying"
    assert open_study(study.id).choice("draft") == own
    app = press(app, "Yes, that is right")
    assert '"marker" will be unknown' in answer(app)
    assert '"age" may be in another unit' in words(app)
    run(widget(app.selectbox, "marker").select("CRP"))
    run(widget(settled(app).selectbox, "“advanced” means").select("III"))
    run(settled(app).number_input("factor-age").set_value(1 / 12))
    app = settled(show("validate"))
    assert not app.warning
    assert answer(press(app, "Test the model")) == expected(study, plain).headline


def test_labels_where_the_model_needs_numbers_are_unknown_until_they_are_given_one(study):
    plain = export(seed=1).assign(marker=np.tile([2.0, 4.0], 120))
    abroad(study, plain.assign(marker=np.tile(["low", "raised"], 120)))
    app = settled(show("validate"))
    assert 'needs numbers for "marker"' in words(app)
    app = press(app, "Change the columns")
    for label, value in (("low", 2), ("raised", 4)):
        settled(run(widget(app.number_input, f"“{label}”").set_value(value)))
    assert answer(press(app, "Test the model")) == expected(study, plain).headline


def test_training_patients_are_never_scored_as_another_hospital(study):
    own, strangers = export(), export(200, seed=3).assign(patient_id=range(200))
    followed_on = own.assign(time_days=own["time_days"] + 100 * (own["death"] == 0))
    for table in (own.sample(frac=1, random_state=0), own[::2], followed_on, own.assign(age=own["age"] + 1)):
        abroad(study, table)
        app = settled(show("validate"))
        assert "none are shown" in answer(app)
        assert not app.get("plotly_chart")
        assert not [button for button in app.button if "Recalibrate" in button.label]
    abroad(study, pd.concat([own[:100], strangers]))
    app = settled(show("validate"))
    assert "100 of this file's patients" in words(app)
    assert answer(app) == expected(study, strangers).headline


def recalibrated(study):
    study = abroad(study, sicker())
    app = settled(show("validate"))
    assert "too low" in answer(app)
    run(widget(app.button, "Recalibrate at 5 years").click())
    wait_for(study, job_name(Trained(study, "cox"), Hospital(study).matched().part))
    assert Trained.in_use(open_study(study.id)).name == "cox"
    return press(run(app), "Use it")


def test_a_recalibrated_model_is_used_beside_the_old_and_tested_without_its_own_patients(study):
    app = recalibrated(study)
    study = open_study(study.id)
    desk, theirs = Desk(study), Hospital(study).cohort
    assert list(models_of(study).values())[::5] == ["Cox", "Cox, recalibrated"]
    assert "no clear bias" in answer(app)
    apparent = sc.validate(desk.model, theirs, 1826).results
    assert apparent["observed_expected"].estimate == pytest.approx(1, abs=1e-3)
    retested = sc.cross_validate(theirs, lambda part: sc.recalibrate(desk.model.base, part, 1826), 1826)
    assert answer(app) == retested.headline
    assert retested.results["calibration_slope"].text() in words(app).replace("\u00a0", " ")
    assert apparent["calibration_slope"].text() != retested.results["calibration_slope"].text()
    assert desk.reference.whole.patients == 400
    assert "theirs.csv" in desk.reference.origin
    assert "Of 100 patients" in answer(app := show("patient"))
    assert desk.reference.origin in words(app)

    app = show("train")
    for expander in app.expander:
        app.session_state[expander.label] = True
    assert 'Training again removes "Cox, recalibrated"' in words(run(app))
    study.save(elsewhere=False)
    app = settled(show("validate"))
    assert "scores of Cox, which it was made from" in words(app)
    assert "240 patients" in answer(app)


def test_a_recalibrated_model_outlives_only_what_changes_nothing(study):
    app = recalibrated(study)
    assert 'removes "Cox, recalibrated"' in words(app)
    app = press(press(app, "Change the outcome"), "Yes, that is right")
    press(press(app, "Change the columns"), "Test the model")
    with pytest.raises(sc.InputError):
        add_hospital(study, "empty.csv", b"")
    assert Trained.in_use(open_study(study.id)).is_recalibrated
    abroad(open_study(study.id), export(seed=2), confirm=False)
    assert Desk(open_study(study.id)).reference.whole.patients == 240
    assert widget(show("train").selectbox, "Model in use").value == "cox"

    recalibrated(open_study(study.id))
    study = run_training(open_study(study.id), QUICK, Job())
    assert len(models_of(study)) == 5
    assert "400 patients" in answer(settled(show("validate")))
    assert not [part for part in intake.detach(study, HOSPITAL).manifest.parts if "hospital" in part or "match" in part]


def test_another_hospitals_columns_are_not_said_to_be_kept_out(study):
    table = sicker()
    table = table.assign(adjuvant=table.index % 2)
    study = add_hospital(study, "abroad.csv", table.to_csv(index=False).encode())
    cohort = intake.build_of(study, HOSPITAL).cohort
    assert intake.build_of(study, HOSPITAL).cohort is cohort
    assert "adjuvant" in cohort.kept_out
    assert not any("adjuvant" in notice.text for notice in cohort.notices)
