"""Leaks are kept out whatever they are called, and honest predictors stay however strong they are."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import survcore as sc
from survcore.data.build import build_cohort
from survcore.data.recipe import Recipe
from survcore.data.table import read_table
from tests.data.samples import OUTCOME, export, read, said

FRAME = export(400)
TIME, DIED = FRAME["time_days"], FRAME["status"] == 1
RANDOM = np.random.default_rng(1)
NOISE = pd.Series(RANDOM.normal(size=400))
EARLIER = np.minimum(TIME, RANDOM.integers(1, 3000, 400))

UNFIT = {
    "only for the dead": (pd.Series(RANDOM.choice(["heart", "liver"], 400)).where(DIED), "who had the event"),
    "only for some of the dead": (NOISE.where(DIED & (NOISE > 0)), "who had the event"),
    "only for the living": (NOISE.where(~DIED), "did not have the event"),
    "only after a year": (NOISE.where(TIME > 365), "long enough"),
    "the status in other words": (np.where(DIED, RANDOM.choice(["a", "b"], 400), "c"), "who had the event"),
    "the status with slips": (DIED ^ (FRAME.index < 4), "who had the event"),
    "zero for the living": ((NOISE + 70) * DIED, "who had the event"),
    "the time in months": ((TIME / 30.4).round(1), "follow-up time"),
    "the logarithm of the time": (np.log(TIME), "follow-up time"),
    "an earlier endpoint": (EARLIER, "follow-up time"),
    "an earlier endpoint in months": ((EARLIER / 30.4375).round(2), "follow-up time"),
    "age at the end": (FRAME["age"] + TIME / 365.25, "plus the follow-up time"),
    "a level for the dead": (np.where(DIED & (TIME < 90), "Expired", "Home"), "deaths"),
    "a counter": (np.arange(400), "identifier"),
    "a record number": (RANDOM.choice(10**6, 400, replace=False) + 4 * 10**7, "identifier"),
    "free text": ([f"seen in room {number}" for number in range(400)], "free text"),
    "a date": (pd.date_range("2020", periods=400), "dates"),
    "a constant": (["Leeds", "leeds "] * 200, "same value"),
    "a copy in other units": (FRAME["age"] * 12, 'copy of "age"'),
    "a copy in codes": ((FRAME["sex"] == "male") * 1, 'copy of "sex"'),
}


@pytest.mark.parametrize("name", UNFIT)
def test_kept_out_by_its_values(name):
    values, reason = UNFIT[name]
    build = build_cohort(read_table(FRAME.assign(v17=values)), Recipe(**OUTCOME))
    assert list(build.cohort.kept_out) == ["v17"]
    assert build.columns[-1].role == "kept out"
    assert reason in build.columns[-1].reason
    assert "v17" in said(build.cohort)


@pytest.mark.parametrize(
    ("name", "stays"),
    [
        *((name, False) for name in ("DFS_STATUS", "relapse", "Best response", "lastContact", "是否复发", "hospdead")),
        *((name, True) for name in ("er_status", "prior_relapse", "recurrence_score", "father_died", "OS9", "5-FU")),
        *((name, True) for name in ("months_since_diagnosis", "survivin", "patient_platelets", "progesterone")),
    ],
)
def test_kept_out_by_its_name(name, stays):
    assert (name in read(FRAME.assign(**{name: (NOISE * 900).abs().round()})).features) == stays


def test_the_status_of_another_endpoint_goes_with_its_time():
    frame = FRAME.assign(mets_days=EARLIER, mets=(EARLIER < TIME) * 1)
    assert list(read(frame).kept_out) == ["mets_days", "mets"]


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.sampled_from([40, 150, 1000]), st.sampled_from([0.3, 3.0, 100.0]))
def test_strong_honest_predictors_stay(seed, size, follow_up):
    random = np.random.default_rng(seed)
    score, marker = random.normal(size=size), random.random(size) < 0.4
    dies, leaves = random.exponential(np.exp(-3 * score - 3 * marker)), random.uniform(0, follow_up, size)
    frame = pd.DataFrame({"t": np.minimum(dies, leaves), "e": dies < leaves, "score": score, "marker": marker})
    frame["lactate"] = np.where(score + random.normal(size=size) * 2 > 0, random.lognormal(size=size), np.nan)
    assert list(sc.read_cohort(frame, time="t", event="e").features) == ["score", "marker", "lactate"]


def test_a_large_cohort_is_screened_on_a_sample():
    frame = export(25_000).drop(columns="patient_id")
    frame = frame.assign(v1=frame["age"].where(frame["status"] == 1), v2=frame["age"].mask(frame.index == 7, 50.55))
    assert list(read(frame, id=None).kept_out) == ["v1"]


def test_the_user_overrules():
    frame = FRAME.assign(relapse=(NOISE > 0) * 1, site=np.resize([10, 2, 1], 400), age=[999, *FRAME["age"][1:]])
    default = read(frame)
    assert np.isnan(default.features["age"].iloc[0])
    assert "999" in said(default)
    chosen = {"include": "relapse", "exclude": ["sex"], "keep_codes": ["age"], "types": {"site": "category"}}
    cohort = read(frame, **chosen, labels={"age": "Age at entry"})
    assert (list(cohort.features), list(cohort.kept_out)) == (["arm", "age", "platelets", "relapse", "site"], ["sex"])
    assert cohort.features["site"].cat.categories.tolist() == ["1", "2", "10"]
    assert (cohort.features["age"].iloc[0], cohort.labels) == (999, {"age": "Age at entry"})
    assert any(notice.warning and "relapse" in notice.text for notice in cohort.notices)


def test_the_treatment_is_a_category_and_outlasts_its_copy():
    cohort = read(FRAME.assign(rx=(FRAME["arm"] == "Drug") * 1.0), treatment="rx")
    assert (cohort.treatment, cohort.features["rx"].cat.categories.tolist()) == ("rx", ["0", "1"])
    assert list(cohort.kept_out) == ["arm"]


def test_cautions():
    first = TIME[~DIED].min() > TIME
    frame = FRAME.assign(marker=first * 1, type=["carcinoid", *np.where(~DIED & (NOISE > 1), "benign", "usual")[1:]])
    cohort = read(frame)
    assert {"marker", "type"} <= set(cohort.features)
    for words in ("perfect separation", 'fewer than 5 patients have "carcinoid"', 'no patient with "benign"'):
        assert words in said(cohort)
    assert "30 patients" in said(read(FRAME[:30]))
    assert read(FRAME).notices == ()


def test_a_rare_level_at_the_end_of_a_large_cohort():
    frame = export(25_000)
    frame.loc[24_999, "sex"] = "other"
    assert 'fewer than 5 patients have "other"' in said(read(frame))
