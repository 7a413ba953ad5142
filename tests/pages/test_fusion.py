import json
import shutil
from dataclasses import asdict

import numpy as np
import plotly.graph_objects as go
import pytest

import survcore as sc
from survcore.data.recipe import Filter
from survcore.figures import fusion as told
from survcore.study.cohort import intake, tables
from survcore.study.cohort.demos import DEMOS
from survcore.study.cohort.simulated_demo import simulated_tables
from survcore.study.jobs import Job
from survcore.study.modelling import selecting
from survcore.study.modelling.fusing import Request, fusion_of, job_name, run_fusion
from survcore.study.modelling.hospital import HOSPITAL, Hospital, add_hospital
from survcore.study.modelling.trained import JOINED, Trained, models_of
from survcore.study.patient.consulting import Desk
from survcore.study.study import open_study
from tests.drivers.gates import hurry
from tests.pages.running import answer, run, settled, show, wait_for, widget, words
from tests.studies import confirmed

QUICK = Request(members=5, folds=2)
TABLES = simulated_tables()


def csv(table):
    return table.to_csv(index=False).encode()


@pytest.fixture(scope="module")
def fused_once(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SURVCORE_HOME", str(folder := tmp_path_factory.mktemp("fused")))
        return folder, run_fusion(intake.start_demo(DEMOS["simulated"]), QUICK, Job()).id


@pytest.fixture
def study(fused_once, home):
    """The demo, fused and never trained."""
    shutil.copytree(fused_once[0], home, dirs_exist_ok=True)
    return open_study(fused_once[1])


def upload(app, name, table, label=""):
    return run(widget(app.file_uploader, label).upload(name, csv(table)))


def test_a_new_label_leaves_a_fused_model_as_it_was(study):
    before = fusion_of(study)
    name = before.trained.cohort.features.columns[0]
    after = fusion_of(intake.confirm(intake.change(study, labels={name: "Renamed"})))
    assert after.model.risk(after.trained.cohort).equals(before.model.risk(before.trained.cohort))
    assert Desk(after.trained.study).label_of(name) == "Renamed"


def test_the_demo_finds_what_was_simulated_and_says_that_it_is_simulated(study):
    fusion, app = fusion_of(study), show("fusion")
    assert "Simulated" in study.name
    assert [each.finding == "adds" for each in fusion.comparison.additions] == [True, False]
    assert answer(app).startswith('"genes" adds to the clinical data.')
    patient = fusion.trained.cohort.features[:1]
    chance = fusion.model.survival(patient, [Desk(study).horizon]).iloc[0, 0]
    assert f"**Fused**  \n{chance:.0%}" in words(app)
    figures = [
        told.addition_figure(fusion.comparison),
        told.comparison_figure(fusion.comparison, "days", by_auc=True),
        told.weight_figure(fusion.model),
        told.correlation_figure(fusion.model),
        told.overlap_figure(
            {"genes": study.load(tables.joining(study, tables.uploads(study)[0]).part, tables.Joining).match}
        ),
        *told.patient_figures(fusion.model, fusion.model.curves(patient, [0, 365, 730])).values(),
    ]
    assert all(go.Figure(figure.to_dict()).data for figure in figures)


def test_tables_are_added_refused_renamed_and_removed():
    study = confirmed(TABLES["clinical"], id="Patient")
    genes = TABLES["genes"].replace({"SIM-001": "**stranger**"})
    app = upload(show("fusion"), "data_*genes*.csv", genes)
    assert answer(app).startswith(f"Of 600 patients, {len(genes) - 1} are in the table.")
    assert "No patient matches 1 ID in it: **stranger**" in words(app)
    app = upload(app, "other.csv", genes.assign(Patient="nobody"))
    assert "None of its IDs matches" in words(app)
    run(widget(app.text_input, "Name").set_value("clinical"))
    assert [each.name for each in tables.uploads(open_study(study.id))] == ["*genes*"]
    run(widget(app.text_input, "Name").set_value("基因"))
    assert [each.name for each in tables.uploads(open_study(study.id))] == ["基因"]
    assert "Upload further tables" in words(run(widget(app.button, "Remove").click()))
    assert not list(study.folder.glob("table.*"))


def test_a_new_recipe_drops_the_fusion_and_the_tables_are_joined_again(study):
    study = intake.confirm(intake.change(study, filters=(Filter("Stage", ("I",)),)))
    assert fusion_of(study) is None
    assert not models_of(study)
    kept = TABLES["clinical"].query("Stage == 'I'")["Patient"]
    both = (kept.isin(TABLES["genes"]["Patient"]) & kept.isin(TABLES["scans"]["Patient"])).sum()
    assert answer(settled(show("fusion"))).startswith(f"Of {len(kept)} patients, {both} are in both tables.")

    # As a restart finds a fusion that it cut short.
    study = open_study(study.id).save(fusing=asdict(QUICK))
    show("fusion")
    wait_for(study, job_name(study))
    assert len(fusion_of(open_study(study.id)).trained.cohort) == len(kept)
    intake.confirm(intake.change(open_study(study.id), id=None))
    assert "no patient ID" in words(show("fusion"))


def test_features_are_selected_among_the_further_tables_too(study, monkeypatch):
    hurry(monkeypatch)
    app = run(widget(show("features").button, "Find the features").click())
    wait_for(study, selecting.job_name(study, selecting.WITH_TABLES))
    rows = json.loads(run(app).get("plotly_chart")[0].proto.spec)["layout"]["yaxis"]["ticktext"]
    assert any("genes:" in row for row in rows)
    assert answer(run(app.radio[0].set_value(selecting.SELECTION))).startswith("Find which features")


def test_a_further_table_drops_the_fusion(study):
    study = tables.add_table(study, "genes.csv", csv(TABLES["genes"]))
    assert [each.name for each in tables.uploads(study)] == ["genes", "scans", "genes 2"]
    assert fusion_of(study) is None
    assert JOINED not in study


def test_a_patients_tables_are_used_left_out_or_uploaded(study):
    app, desk = show("patient"), Desk(study)
    model, first = desk.model, desk.cohort.features[:1]

    def expected(patient):
        return f"about {100 * model.survival(patient, [desk.horizon]).iloc[0, 0]:.0f} "

    assert [each.label for each in app.number_input] == ["Age"]
    assert expected(first) in answer(app)
    run(widget(app.toggle, "Use genes").set_value(False))
    without = first.drop(columns=list(desk.tables["genes"]))
    assert expected(without) in answer(app)
    assert expected(without) != expected(first)
    assert 'is without "genes"' in words(app)

    run(app.selectbox("patient").set_value("New patient"))
    assert [each.disabled for each in app.toggle] == [True, True]
    run(widget(app.text_input, "The patient's ID").set_value("SIM-001"))
    scaled = TABLES["genes"].set_index("Patient").mul(50).reset_index()
    assert "The table was not used" in words(upload(app, "genes.csv", scaled, "The patient's genes"))
    run(widget(app.text_input, "The patient's ID").set_value("SIM-001"))
    upload(app, "genes.csv", TABLES["genes"], "The patient's genes")
    assert expected(first[list(desk.tables["genes"])].reindex(columns=first.columns)) in answer(app)
    run(app.selectbox("patient").set_value("SIM-002"))
    run(app.selectbox("patient").set_value("New patient"))
    assert "Nothing is known" in words(app)


@pytest.mark.parametrize(
    ("page", "said"),
    [("train", "The fused model stays"), ("validate", "600 patients"), ("treatment", "on the clinical values alone")],
)
def test_other_pages_work_with_the_fused_model_alone(study, page, said):
    assert said in words(settled(show(page)))


def test_another_hospital_is_tested_with_or_without_its_tables(study):
    random = np.random.default_rng(0)
    theirs = TABLES["clinical"][:300].assign(Age=lambda table: table["Age"] + random.random(300))
    theirs["Follow-up (days)"] += random.random(300).round(2)
    study = intake.confirm(add_hospital(study, "theirs.csv", csv(theirs)), HOSPITAL).save(elsewhere=True)
    Hospital(study).confirm()
    model, horizon = Trained.in_use(study).model, Trained.in_use(study).reference.horizon

    def headline(**modalities):
        cohort = sc.read_cohort(theirs, "Follow-up (days)", "Event", id="Patient", modalities=modalities)
        return sc.validate(model, cohort, horizon).headline

    def settled(app):
        while answer(app) is None:
            assert not app.error
            run(app)
        return app

    app = settled(show("validate"))
    assert 'This test is without "genes" or "scans"' in words(app)
    assert answer(app) == headline()
    app = settled(upload(app, "genes.csv", TABLES["genes"], "The hospital's genes"))
    assert 'This test is without "scans"' in words(app)
    assert "unlike those in the cohort" not in words(app)
    assert answer(app) == headline(genes=TABLES["genes"]) != headline()
    shifted = TABLES["scans"].set_index("Patient").add(3).reset_index()
    assert "unlike those in the cohort" in words(settled(upload(app, "ct.csv", shifted, "The hospital's scans")))
