import io

import numpy as np
import pandas as pd
import pytest

from survcore.data.recipe import Filter
from survcore.errors import InputError
from survcore.models import reuse
from survcore.report.spreadsheet import to_xlsx
from survcore.study import recommending, sharing
from survcore.study.cohort import tables
from survcore.study.jobs import Job
from survcore.study.lists import list_files
from survcore.study.lists.list_scoring import Scorer
from survcore.study.modelling import fusing
from survcore.study.patient.arm_check import checked_outlook
from survcore.study.patient.consulting import Desk
from survcore.study.study import open_study
from survcore.treatment.comparison import compare
from tests import studies
from tests.simulated import competing_export, export


def cohort(patients=400, seed=0):
    """999 stands for a gap, and nobody of stage I has the drug."""
    table = export(patients, seed)
    table["smoker"] = np.random.default_rng(seed).integers(0, 2, patients)
    table["site"] = np.where(np.arange(patients) % 3, "côlon", "rectum")
    table.loc[table["stage"] == "I", "treatment"] = "placebo"
    return table.fillna({"marker": 999})


CLEAN = cohort(40, seed=5).drop(columns=["time_days", "death"])
CLEAN["age"], CLEAN["marker"] = CLEAN["age"].clip(45, 80), CLEAN["marker"].clip(1, 9).where(CLEAN["marker"] < 999)


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SURVCORE_HOME", str(home := tmp_path_factory.mktemp("home")))
        study = studies.trained(cohort(), filters=(Filter("age", low="40"),))
        recommending.own_fit(study).result()
        return home, open_study(study.id)


@pytest.fixture
def study(studied, monkeypatch):
    monkeypatch.setenv("SURVCORE_HOME", str(studied[0]))
    return studied[1]


def scores(study, table, **options):
    scorer = Scorer(study)
    content = table if isinstance(table, bytes) else table.to_csv(index=False).encode()
    return scorer.score(scorer.read(content, **options), [1826]).table


def changed(**cells):
    table = CLEAN.astype(object)
    for name, value in cells.items():
        table.loc[0, name] = value
    return table


def test_each_row_is_what_the_pages_say_of_that_patient(study):
    patients = CLEAN.assign(treatment=["drug", "placebo", "drug", None] * 10, stage=["I", "II", "III", "I", "I"] * 8)
    table, fitted = scores(study, patients), recommending.own_fit(study).result()
    for (_, patient), (_, row) in zip(patients.head(14).iterrows(), table.iterrows(), strict=False):
        desk = Desk(study)
        desk.update(patient=None, horizon=1826.0, values=patient.drop("patient_id").dropna().to_dict())
        checked = checked_outlook(desk, fitted)
        if checked.outlook is None:
            assert row["scored"] == "no"
            assert checked.withheld in row["note"]
            assert row.filter(regex="^(survival|risk)").isna().all()
        else:
            chance = checked.outlook.chance
            assert row.filter(like="survival").tolist() == pytest.approx(
                [chance.free, chance.low, chance.high], abs=1e-6
            )
            assert row["risk_group_of_5"] == checked.outlook.group[0]
    assert set(table["scored"].head(14)) == {"yes", "no"}


@pytest.mark.parametrize("worthwhile", [0.0, 0.05])
def test_advice_is_the_recommenders_however_the_list_is_split(study, worthwhile, monkeypatch):
    monkeypatch.setattr(reuse, "MOST_PATIENTS", 128)
    patients, scorer = cohort(300, seed=6).sample(500, replace=True, random_state=0), Scorer(study)
    found = scorer.score(scorer.read(patients, extrapolate=True), [365, 1826], worthwhile=worthwhile).table
    expected = scorer.adviser.recommend(patients, 1826, worthwhile)
    assert found["reason"].tolist() == expected["reason"].tolist()
    alone = (compare(scorer.adviser, row, 1826, worthwhile=worthwhile) for _, row in patients.tail(25).iterrows())
    assert found["reason"].tail(25).tolist() == [each.verdict.reason for each in alone]
    assert (found["clear"] == "yes").tolist() == expected["clear"].tolist()
    np.testing.assert_allclose(found[["lead_low", "free:drug"]], expected[["low", "free:drug"]], atol=2e-6)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
        CLEAN.to_csv(index=False, sep="\t", na_rep="n/a").encode("utf-16"),
        CLEAN.fillna({"marker": 999}),
        CLEAN.rename(columns={"age": " AGE", "marker": "Marker."}).assign(stage=" " + CLEAN["stage"].str.lower()),
        CLEAN.assign(smoker=CLEAN["smoker"] == 1, ward="east").iloc[:, ::-1],
        to_xlsx(CLEAN),
    ],
    ids=["european", "utf-16", "sentinel", "spelling", "order", "workbook"],
)
def test_a_list_saved_in_another_way_scores_the_same(study, saved):
    pd.testing.assert_frame_equal(scores(study, saved), scores(study, CLEAN))


@pytest.mark.parametrize(
    ("cells", "scored", "words"),
    [
        ({"age": 720}, "no", "Far outside"),
        ({"age": 999}, "no", "Far outside"),
        ({"marker": -9}, "no", "Far outside"),
        ({"age": 101}, "with caution", "extrapolation: age"),
        ({"age": "6O"}, "with caution", "taken as unknown: age"),
        ({"age": 39}, "with caution", "at least 40"),
        ({"stage": "IV"}, "with caution", "taken as unknown: stage"),
        ({"treatment": "aspirin"}, "no", "nobody in the cohort had it"),
        ({"marker": None}, "yes", "Unknown: marker"),
        (dict.fromkeys(CLEAN.columns[1:]), "no", "Nothing is known"),
    ],
)
def test_a_doubtful_cell_is_told_beside_its_row_and_changes_no_other(study, cells, scored, words):
    table = scores(study, changed(**{"treatment": "placebo"} | cells))
    assert table["scored"][0] == scored
    assert words in table["note"][0]
    assert np.isnan(table["survival_5_years"][0]) == (scored == "no")
    pd.testing.assert_frame_equal(table[1:].astype(object), scores(study, CLEAN)[1:].astype(object))


@pytest.mark.parametrize(
    "column", [{"marker": CLEAN["marker"] * 8}, {"age": CLEAN["age"] / 10}, {"smoker": CLEAN["smoker"] + 1}]
)
def test_a_column_in_another_unit_is_not_scored_even_where_it_is_in_range(study, column):
    table = scores(study, patients := CLEAN.assign(**column).dropna())
    assert table.filter(regex="^(survival|risk|best|lead|free)").isna().all(axis=None)
    assert table["note"].str.contains("another unit").all()
    assert set(scores(study, patients, extrapolate=True)["scored"]) == {"with caution"}


def test_a_missing_column_is_unknown_and_said_in_every_row(study):
    table = scores(study, CLEAN.drop(columns="marker"))
    assert table["note"].str.contains("Missing from the file, so unknown: marker").all()
    assert table["survival_5_years"].equals(scores(study, CLEAN.assign(marker=None))["survival_5_years"])
    assert set(scores(study, CLEAN.drop(columns="treatment"))["scored"]) == {"yes"}


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (CLEAN.rename(columns={"age": "age (months)"}), 'may be "age"'),
        (CLEAN.assign(Age=50), "more than one column"),
        (pd.concat([CLEAN, CLEAN["age"]], axis=1), "more than one column"),
        (CLEAN.assign(stage=CLEAN["stage"].str.len()), 'needs "I", "II" or "III"'),
        (CLEAN[["patient_id", "age"]], "lacks 4 of the 5"),
    ],
)
def test_a_list_that_would_need_a_guess_is_refused(study, table, words):
    with pytest.raises(InputError, match=words):
        scores(study, table)


def test_a_filled_in_template_of_one_patient_scores_the_same_from_the_model_file(study):
    received = sharing.receive("colon.survmodel", sharing.model_file(study))
    names = pd.read_excel(io.BytesIO(Scorer(received).template())).columns
    one = CLEAN[names][:1]
    pd.testing.assert_frame_equal(
        scores(received, to_xlsx(one)).astype(object), scores(study, CLEAN)[:1].astype(object)
    )


def test_where_events_compete_the_chances_add_up():
    study = studies.trained(
        competing_export().drop(columns="treatment"),
        event="status",
        event_value=("progression",),
        censored=("censored",),
    )
    table, model = scores(study, CLEAN), Scorer(study).model
    assert table["incidence_5_years"].tolist() == pytest.approx(model.incidence(CLEAN, [1826])[1826].tolist(), abs=2e-6)
    assert table.filter(regex="_5_years$").sum(axis=1).tolist() == pytest.approx([1] * 40, abs=3e-6)
    assert (table["incidence_5_years_low"] < table["incidence_5_years"]).all()


def test_a_further_table_is_joined_by_id_and_not_used_on_another_scale():
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 8)).round(2), export()["patient_id"]).add_prefix(
        "G"
    )
    study = tables.add_table(
        studies.confirmed(export().drop(columns="treatment")), "genes.csv", genes.to_csv().encode()
    )
    study = fusing.run_fusion(study, fusing.Request(members=5, folds=2), Job())
    study = list_files.give_list(study, "new.csv", CLEAN.to_csv(index=False).encode())

    def scored(table):
        desk = Desk(list_files.give_table(open_study(study.id), "genes", "g.csv", table.to_csv().encode()))
        return list_files.scores(desk).result().table

    table, joined = scored(genes[29::-1]), CLEAN.join(genes[:30].add_prefix("genes:"), on="patient_id")
    expected = Scorer(study).model.survival(joined, [1826])[1826]
    assert table["survival_5_years"].tolist() == pytest.approx(expected.tolist(), abs=1e-6)
    assert 'Without "genes"' in table["note"][30]
    assert scored(genes[:30] * 100)["scored"].tolist() == ["no"] * 30 + ["yes"] * 10
