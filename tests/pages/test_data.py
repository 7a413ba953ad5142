import json

import numpy as np
import pytest

import survcore as sc
from survcore.study.cohort import intake
from survcore.study.modelling.trained import Training
from survcore.study.study import list_studies, open_study
from tests.pages.running import answer, run, settled, show, traces, widget, words
from tests.public_data import FOLDER, public
from tests.simulated import export
from tests.studies import trained, uploaded

MESSY = json.loads((FOLDER / "messy/expected.json").read_text("utf-8")) if FOLDER.exists() else []
EXPORTS = {
    "cbioportal_paad_data_clinical_patient.txt": (185, 100, 19.94),
    "cbioportal_metabric_data_clinical_patient.txt": (1980, 1143, 155.73),
    "nationwidechildrens.org_clinical_patient_luad.txt": (503, 123, 1288),
    "NSCLCR01Radiogenomic_DATA_LABELS_2018-05-22_1500-shifted.csv": (211, 63, None),
    "TCGA-CDR-SupplementalTableS1.xlsx": (11094, 3592, 2421),
    "whas500.sav": (500, 215, 1627),
    "whas500.sas7bdat": (500, 215, 1627),
    "anderson.dta": (42, 30, 12),
    "support2_full.csv": (9105, 6201, 233),
}


def upload(name, content):
    return run(show("data").file_uploader[0].set_value((name, content, "application/octet-stream")))


def confirm(app):
    run(widget(app.button, "Yes, that is right").click())
    return list_studies()[0][0].load("cohort", sc.Cohort)


def figures(cohort):
    return len(cohort), cohort.events, sc.kaplan_meier(cohort).median


def test_an_upload_is_proposed_drawn_and_confirmed():
    table = export()
    app = upload("trial.csv", table.to_csv(index=False).encode())
    assert answer(app).startswith("Of 240 patients")
    assert f"{table['death'].sum()} died" in answer(app)
    assert list(traces(run(widget(app.selectbox, "Kaplan-Meier").select("stage")))) == ["I", "II", "III"]
    assert "log-rank" in words(app)
    cohort = confirm(app)
    assert (cohort.treatment, cohort.unit, list(cohort.features)) == (
        "treatment",
        "days",
        ["age", "marker", "stage", "treatment"],
    )


def test_a_large_confirmed_file_is_read_again_only_to_change_a_choice(monkeypatch):
    intake.confirm(uploaded())
    app = show("data")
    before = answer(app), traces(app)
    intake.forget_files()
    monkeypatch.setattr(intake, "MOST_READ_UNASKED", 0)
    with monkeypatch.context() as unread:
        unread.setattr(intake, "read_table", None)
        assert (answer(run(app)), traces(app)) == before
    run(widget(app.button, "See or change").click())
    assert widget(app.selectbox, "Status column").value == "death"


def test_columns_that_cannot_be_guessed_are_asked_for():
    table = export().rename(columns={"time_days": "v1", "death": "v2"})
    uploaded(table)
    app = show("data")
    assert answer(app) is None
    assert widget(app.button, "Yes").disabled
    for label, value in {"Time column": "v1", "Its unit": "days", "Status column": "v2"}.items():
        run(widget(app.selectbox, label).select(value))
    run(widget(app.multiselect, "The event is").set_value(["1"]))
    assert answer(show("data")) == answer(app)
    assert confirm(app).events == table["v2"].sum()


@pytest.mark.parametrize("content", [b"", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), b"PK\x03\x04" + bytes(300)])
def test_a_bad_file_leaves_the_open_study_untouched(content):
    before = uploaded()
    settled(show("data"))  # which stores the overview that it draws
    before = before.reopened()
    app = upload("next.xlsx", content)
    assert app.error
    assert answer(app).startswith("Of 240 patients")
    assert [study.manifest for study in list_studies()[0]] == [before.manifest]


def test_every_detail_opens_and_a_condition_narrows_the_cohort():
    uploaded()
    app = show("data")

    def opened(changed):
        for expander in app.expander:
            app.session_state[expander.label] = True
        return run(changed)

    opened(app)
    assert "Characteristic" in words(app)
    assert app.dataframe[0].value["Column"].tolist() == ["age", "marker", "stage"]
    opened(widget(app.selectbox, "Keep only").select("age"))
    opened(widget(app.number_input, "At least").set_value(60))
    opened(widget(app.button, "Add").click())
    opened(widget(app.number_input, "Landmark").set_value(100))
    assert len(confirm(app)) == len(export().query("age >= 60 and time_days > 100"))


def test_a_column_is_retyped_relabelled_and_left_out():
    study = uploaded(export().assign(site=np.arange(240) % 3))
    uses = {use.name: use for use in intake.build_of(study).columns}
    study = intake.change_column(study, uses["site"], None, "category", "Hospital")
    cohort = intake.build_of(intake.change_column(study, uses["age"], False, None, None)).cohort
    assert cohort.features["site"].cat.categories.tolist() == ["0", "1", "2"]
    assert cohort.labels["site"] == "Hospital"
    assert "age" not in cohort.features


def test_changed_choices_never_pass_off_the_old_model_as_current():
    study = trained()
    app = run(widget(show("data").multiselect, "The event is").set_value(["0"]))
    assert "removes the models" in words(app)
    assert "not confirmed yet" in words(show("patient"))
    confirm(app)
    assert "training" not in open_study(study.id)
    assert "There is no model yet" in words(show("patient"))


def test_renaming_the_event_or_a_column_keeps_the_models_and_their_figures():
    study = trained()
    before = answer(show("patient"))
    app = run(widget(show("data").text_input, "Call it").set_value("relapse"))
    assert "keeps your models" in words(app)
    assert confirm(app).causes == ("relapse",)
    assert open_study(study.id).version("training") == study.version("training")
    assert answer(show("patient")) == before.replace("alive", "free of relapse") != before

    intake.change(open_study(study.id), labels={"age": "Age at surgery"})
    app = show("data")
    assert "keeps your models" in words(app)
    confirm(app)
    app = show("patient")
    assert answer(app) == before.replace("alive", "free of relapse")
    assert widget(app.number_input, "Age at surgery")
    trends = open_study(study.id).load("training", Training).proportionality
    assert "Age at surgery" in [trend.label for trend in trends.columns]


def test_a_cbioportal_export_is_labelled_with_its_display_names_or_its_codes_in_words():
    headings = {
        "patient_id": ("PATIENT_ID", "#Patient Identifier"),
        "time_days": ("OS_DAYS", "Overall Survival (Days)"),
        "death": ("OS_STATUS", "Overall Survival Status"),
        "age": ("AGE", "Diagnosis Age"),
        "treatment": ("RADIATION_ADJUVANT", "Did patient start adjuvant postoperative radiation?"),
        "marker": ("CA19_LEVEL", "Marker"),
        "stage": ("AJCC_PATHOLOGIC_TUMOR_STAGE", "Neoplasm Disease Stage American Joint Committee on Cancer Code"),
    }
    codes, names = zip(*headings.values(), strict=True)
    above = "\t".join(names) + "\n#" + "\t".join(["STRING"] * len(names)) + "\n"
    content = above + export()[list(headings)].to_csv(sep="\t", index=False, header=codes)
    study = intake.change(intake.start_study("patients.txt", content.encode()), labels={"CA19_LEVEL": "Mine"})
    cohort = intake.build_of(study).cohort
    assert [cohort.labels[name] for name in cohort.features] == ["Diagnosis Age", "Mine", "AJCC pathologic tumor stage"]
    app = show("data")
    assert 'Kept out of the predictors: "Adjuvant radiation".' in words(app)
    assert "Adjuvant radiation" in widget(app.selectbox, "Treatment").options
    assert '"Overall Survival Status" is 1' in answer(app)
    assert '"RADIATION_ADJUVANT"' in " ".join(map(str, cohort.notices))


@pytest.mark.parametrize(
    ("names", "proposed"),
    [(["hormone_therapy"], "hormone_therapy"), (["Chemo", "arm"], "arm"), (["chemotherapy", "radiotherapy"], None)],
)
def test_a_therapy_is_proposed_as_the_treatment_unless_there_is_a_choice(names, proposed):
    table = export()
    arm = table.pop("treatment")
    assert intake.draft(uploaded(table.assign(**dict.fromkeys(names, arm)))).treatment == proposed


def test_true_and_false_arms_keep_their_names_in_every_format():
    table = export().assign(treatment=lambda table: table["treatment"] == "drug")
    for study in (uploaded(table), intake.start_study("cohort.parquet", table.to_parquet())):
        assert intake.build_of(study).cohort.features["treatment"].cat.categories.tolist() == ["False", "True"]


@pytest.mark.parametrize("case", MESSY, ids=lambda case: case["file"])
def test_each_messy_file_gives_its_listed_answer(case):
    app = upload(case["file"], public(f"messy/{case['file']}").read_bytes())
    if "censored" in case or case["kind"] == "censor_is_one":
        assert answer(app) is None
        run(widget(app.multiselect, "The event is").set_value([str(case["event_value"])]))
    if "censored" in case:
        run(widget(app.multiselect, "Which values mean").set_value([str(value) for value in case["censored"]]))
    assert all(word in words(app) for word in case.get("must_mention", ()))
    assert (answer(app) is None) == (case["outcome"] == "refuse")
    if "if_day_first" in case:
        run(widget(app.selectbox, "How are dates").select(True))
        case = case["if_day_first"]
    if "patients" in case:
        assert figures(confirm(app)) == (case["patients"], case["events"], case["median_survival"])


@pytest.mark.parametrize("name", EXPORTS)
def test_each_export_is_confirmed_as_proposed(name):
    app = upload(name, public(f"exports/{name}").read_bytes())
    assert figures(confirm(app)) == pytest.approx(EXPORTS[name], abs=0.01)
