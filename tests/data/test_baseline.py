"""What was not known when follow-up began is kept out where that is clear, and named where it is not."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from survcore.data.baseline import LATER
from survcore.data.build import build_cohort
from survcore.data.propose import propose
from survcore.data.recipe import Recipe
from survcore.data.table import read_table
from survcore.store.model_file import dossier_of, from_bytes
from tests.data.samples import OUTCOME, export, read, with_dates

FRAME = export(300)
RANDOM = np.random.default_rng(3)
CLEAR = [
    *("RADIATION_TREATMENT_ADJUVANT", "adjuvantChemo", "adj_rt", "Postoperative radiotherapy", "post-op complications"),
    *(
        "subsequent_systemic_therapy",
        "CEA 3 months after surgery",
        "psa_change_from_baseline",
        "offtrt",
        "术后辅助化疗",
    ),
]
DOUBTFUL = [
    *("CHEMOTHERAPY", "RADIO_THERAPY", "hormone_therapy", "postop_cea", "second_line", "cd4_week_20", "psa_6_months"),
    *("lactate_last", "transplant", "days_to_surgery", "responder", "放疗", "reoperation", "off_treatment_UPDRS"),
]
AT_START = [
    *("HISTORY_NEOADJUVANT_TRTYN", "neo-adjuvant chemo", "prior_adjuvant_therapy", "planned_adjuvant", "adjuvant_arm"),
    *(
        "postmenopausal",
        "fev1_post_bronchodilator",
        "postop_stage",
        "adj_calcium",
        "preop_radiation",
        "zdv_last_30_days",
    ),
    *(
        "therapy_at_diagnosis",
        "weight_loss_6_months",
        "creatinine_day_1",
        "peak_flow",
        "chemokine",
        "新辅助化疗",
        "术后病理分级",
    ),
]


def flags():
    return RANDOM.integers(0, 2, len(FRAME))


def doubts(cohort):
    return " ".join(notice.text for notice in cohort.notices if notice.warning and notice.text.startswith("Check that"))


def test_each_column_is_kept_out_or_named_or_left_alone():
    cohort = read(FRAME.assign(**{name: flags() for name in (*CLEAR, *DOUBTFUL, *AT_START)}))
    assert list(cohort.kept_out) == CLEAR
    (kept_out,) = (notice for notice in cohort.notices if notice.text.startswith("Kept out"))
    assert kept_out.warning
    assert all(f'"{name}"' in kept_out.text for name in CLEAR)
    assert [name for name in cohort.features if f'"{name}"' in doubts(cohort)] == DOUBTFUL


def test_the_values_settle_some_doubts():
    columns = {
        "surgery": RANDOM.choice(["Lobectomy", "Wedge"], 300),
        "days_to_diabetes": -RANDOM.integers(0, 9000, 300),
        "setting": RANDOM.choice(["Neoadjuvant", "Adjuvant", "None"], 300),
    }
    assert doubts(read(FRAME.assign(**columns))).startswith('Check that "setting" was')


def test_a_useless_later_therapy_does_not_flatter_the_model():
    random = np.random.default_rng(0)
    time = random.exponential(300, 600)
    frame = pd.DataFrame({"t": time, "e": random.random(600) < 0.8, "marker": random.normal(size=600)})
    frame["adjuvant"] = (random.uniform(30, 180, 600) < time) & (random.random(600) < 0.7)

    def concordance(**choices):
        cohort = sc.read_cohort(frame, time="t", event="e", **choices)
        risk = 1e-3 * cohort.features["marker"] - cohort.features.get("adjuvant", 0)
        return sc.concordance(cohort.time, cohort.event, risk)

    assert concordance(include="adjuvant") > 0.6
    assert concordance() == pytest.approx(0.5, abs=0.05)
    assert concordance(landmark=180) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("choice", [{"treatment": "adjuvant"}, {"include": "adjuvant"}, {"landmark": 90}])
def test_it_stays_with_a_warning_where_the_user_has_a_use_for_it(choice):
    cohort = read(FRAME.assign(adjuvant=flags()), **choice)
    assert "adjuvant" in cohort.features
    assert 'Check that "adjuvant"' in doubts(cohort)


def test_a_copy_goes_with_it_unless_it_is_the_arm():
    given = flags()
    frame = FRAME.assign(adjuvant_rt=given, v1=1 - given)
    frame.insert(0, "adjuvant_drug", FRAME["arm"] == "Drug")
    assert list(read(frame).features) == ["arm", "age", "sex", "platelets"]


@pytest.mark.parametrize("name", ["randomised_to", "treatment_allocation", "pathological_nodes"])
def test_what_was_known_at_the_start_outlasts_its_later_copy(name):
    given = flags()
    cohort = read(FRAME.assign(adjuvant_therapy=given, **{name: 1 - given}))
    assert (list(cohort.kept_out), cohort.features.columns[-1]) == (["adjuvant_therapy"], name)


def test_a_heading_in_a_comment_counts():
    headings = "#Patient,Days,Status,Arm,Age,Sex,Platelets,Adjuvant Postoperative Therapy Indicator\n"
    assert list(read((headings + FRAME.assign(v1=flags()).to_csv(index=False)).encode()).kept_out) == ["v1"]


def test_the_start_of_the_clock_counts():
    frame = with_dates(FRAME).assign(adjuvant=flags(), days_from_scan_to_surgery=RANDOM.integers(1, 60, 300))
    for start, kept_out in (("scan_date", ["adjuvant", "days_from_scan_to_surgery"]), ("relapse_date", [])):
        cohort = read(frame.rename(columns={"entry": start}), time=None, start=start, end="last_seen")
        assert list(cohort.kept_out) == kept_out


def test_a_recipe_of_version_1_gives_the_cohort_that_it_gave():
    table = read_table(FRAME.assign(adjuvant=flags()))
    today = build_cohort(table, propose(table, Recipe(**OUTCOME)))
    assert today.columns[-1].reason == LATER
    assert Recipe.from_json(today.recipe.to_json()) == today.recipe

    saved = today.recipe.to_json().replace('"version": 2', '"version": 1')
    assert "version" not in json.loads(saved)["recipe"]
    earlier = build_cohort(table, Recipe.from_json(saved))
    assert list(earlier.cohort.features) == ["arm", "age", "sex", "platelets", "adjuvant"]
    assert (earlier.columns[-1].reason, earlier.recipe.to_json()) == (None, saved)  # a study compares the text
    assert '"adjuvant"' in doubts(earlier.cohort)
    assert "adjuvant" in build_cohort(table, earlier.recipe.changed(exclude=("age",))).cohort.features


def test_the_recipe_in_an_earlier_model_file_is_of_version_1():
    with zipfile.ZipFile(Path(__file__).parents[1] / "store" / "samples" / "version-2.zip") as sample:
        assert dossier_of(from_bytes(sample.read("shared.survmodel"), "shared")).recipe.version == 1
