"""The habits of real exports: several endpoints, registry codes, other languages, and rows read again to predict."""

import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

import survcore as sc
from survcore.command import main
from survcore.data.build import build_cohort
from survcore.data.files import limits
from survcore.data.propose import propose
from survcore.data.recipe import Question, Recipe
from survcore.data.schema import Schema
from survcore.data.sentinels import without_codes
from survcore.data.table import read_table
from survcore.store.container import pack, unpack
from tests.data.samples import assert_is_the_export, export, read, said

FRAME = export(400)
TIME, DIED = FRAME["time_days"], FRAME["status"] == 1
RANDOM = np.random.default_rng(2)
RELAPSE = np.floor(TIME * RANDOM.random(400)).where(RANDOM.random(400) < 0.4)
YEAR = RANDOM.integers(2005, 2012, 400) + RANDOM.random(400)


def proposed(source):
    table = read_table(source)
    return build_cohort(table, propose(table))


def schema_of(cohort):
    return unpack(pack(Schema.learn(cohort.features, cohort.labels, cohort.notations)), Schema, "The schema")


def test_xls():
    """The workbook holds `with_dates(export(20))` under a title."""
    path = Path(__file__).with_name("export.xls")
    assert_is_the_export(read(path, time=None, start="entry", end="last_seen"), export(20))
    with pytest.raises(sc.InputError, match="damaged"):
        read(path.read_bytes()[:1500])


@pytest.mark.parametrize(("event", "time"), [(None, "dtime"), ("recur", "rtime")])
@pytest.mark.parametrize("step", [1, -1])
def test_each_status_is_proposed_with_its_own_time(event, time, step):
    columns = {"rtime": np.fmin(RELAPSE, TIME), "recur": RELAPSE.notna() * 1, "dtime": TIME, "death": DIED * 1}
    frame = pd.DataFrame(columns).iloc[:, ::step]
    recipe = propose(read_table(frame), Recipe(event=event))
    assert (recipe.event, recipe.time) == (event or "death", time)


@pytest.mark.parametrize(
    "leaks",
    [
        {"v1": RELAPSE, "v2": RELAPSE.notna() * 1, "v3": FRAME["platelets"].where(RELAPSE.notna())},
        {"v1": np.fmin(RELAPSE, TIME), "v2": np.where(RELAPSE.notna(), "a", "b")},
        {"v1": TIME // 365},
        {"v1": np.where(TIME > 730, "long", "short")},
        {"v1": np.floor(YEAR + TIME / 365.25)},
        {"v1": RANDOM.permutation(400) + 1},
        {"column 1": RANDOM.choice(900, 400, replace=False)},
    ],
)
def test_what_follow_up_brought_is_kept_out(leaks):
    assert list(read(FRAME.assign(year=np.floor(YEAR), **leaks)).kept_out) == list(leaks)


def test_the_year_of_entry_stays_under_a_common_closing_date():
    dies, closes = RANDOM.exponential(90, 400), 2013 - YEAR
    frame = FRAME.assign(time_days=np.minimum(dies, closes) * 365, status=dies < closes, year=np.floor(YEAR))
    frame = frame.assign(smoker=RANDOM.random(400) < 0.1, nipple_discharge=RANDOM.random(400) < 0.3)
    assert list(read(frame).kept_out) == []


def test_a_row_for_each_endpoint_is_pointed_out(tmp_path, capsys):
    frame = pd.concat([FRAME.assign(etype=2), FRAME.assign(etype=1, time_days=np.fmin(RELAPSE, TIME))])
    with pytest.raises(Question, match='a row for each value of "etype"'):
        read(frame)
    assert_is_the_export(read(frame, filters={"etype": 2}), FRAME)
    frame.to_csv(tmp_path / "long.csv")
    assert main(["inspect", str(tmp_path / "long.csv"), "--filter", "etype", "2", "--filter", "sex", "male"]) == 0
    assert f"Of {(FRAME['sex'] == 'male').sum()} patients" in capsys.readouterr().out


def test_a_matched_set_is_not_the_patient():
    frame = FRAME.rename(columns={"patient_id": "id"}).assign(**{"case.id": np.arange(400) // 4})
    assert len(sc.read_cohort(frame, time="time_days", event="status")) == 400


@pytest.mark.parametrize(("name", "values"), [("no_event", 1 - DIED), ("death_status", 2 - DIED)])
def test_a_status_that_may_run_the_other_way_is_asked_about(name, values):
    with pytest.raises(Question, match="Say which value is the event"):
        read(FRAME.assign(**{name: values}), event=name)


@pytest.mark.parametrize(
    ("time", "event", "dead", "alive", "relapse"),
    [
        ("Überlebenszeit (Monate)", "Status", "verstorben", "lebt", "Rezidiv"),
        ("Durée de suivi (mois)", "Décès", "oui", "non", "Récidive"),
        ("Supervivencia (meses)", "Status", "fallecido", "no fallecido", "Recidiva"),
    ],
)
def test_other_languages(time, event, dead, alive, relapse):
    frame = pd.DataFrame({time: TIME / 8, event: np.where(DIED, dead, alive), relapse: RELAPSE.notna() * 1})
    cohort = proposed(frame.assign(age=FRAME["age"]).to_csv(sep=";", decimal=",", index=False).encode("cp1252")).cohort
    assert (cohort.unit, cohort.causes, list(cohort.features)) == ("months", ("death",), ["age"])
    assert_array_equal([cohort.time, cohort.event], [TIME / 8, DIED])


@pytest.mark.parametrize(
    ("labels", "gaps"),
    [(["-", "1+", "2+"], 0), (["(-)", "(+)"], 0), (["-", "pos"], 0), (["-", "pos", "neg", "neg"], 100)],
)
def test_a_dash_is_a_negative_result_unless_another_label_is(labels, gaps):
    assert read(FRAME.assign(her2=np.resize(labels, 400))).features["her2"].isna().sum() == gaps


@pytest.mark.parametrize(
    ("odd", "codes"),
    [([95, 97, 98, 99], [95, 97, 98, 99]), ([990, 998, 999], [990, 998, 999]), ([88], []), ([95] * 3, [])],
)
def test_registry_codes(odd, codes):
    assert without_codes(np.array([*range(40), *odd], dtype=float))[1] == codes


def test_raw_rows_are_read_as_their_file_was():
    ages = RANDOM.integers(30, 86, 400)
    frame = FRAME.assign(
        age=[f"{age}{'+' * (age == 85)} years" for age in ages.tolist()],
        ecog=np.resize([0, 1, 2, 9], 400),
        platelets=["clotted", *(f"{count:,}".replace(",", ".") for count in FRAME["platelets"][1:])],
        **{"body  mass": np.where(ages > 80, 999, RANDOM.normal(27, 4, 400).round(1))},
    )
    data = frame.to_csv(sep=";", decimal=",", index=False).encode()
    cohort = read(data)
    assert_array_equal(cohort.features["age"], ages)
    schema, raw = schema_of(cohort), pd.read_csv(io.BytesIO(data), sep=";", keep_default_na=False)
    for rows in (slice(None), slice(3, 4), slice(0, 1)):
        assert_array_equal(schema.matrix(raw[rows]), schema.matrix(cohort.features[rows]))
    with pytest.raises(sc.InputError, match='"age" must hold numbers'):
        schema.matrix(raw.assign(age="6 months"))


def test_spss_labels_name_the_columns_and_codes_predict(tmp_path):
    frame = pd.DataFrame({"v1": TIME, "v2": 2 - DIED, "v3": RELAPSE.notna() * 1, "sex": np.resize([1, 2, 3], 400)})
    frame["age"] = [61, -5, *FRAME["age"][2:]]
    pyreadstat.write_sav(
        frame,
        tmp_path / "cohort.sav",
        missing_ranges={"age": [-5]},
        column_labels={"v1": "Survival time (days)", "v3": "Recurrence"},
        variable_value_labels={"v2": {1: "Dead", 2: "Alive"}, "sex": {1: "Male", 2: "Female", 3: "Unknown"}},
    )
    cohort = proposed(tmp_path / "cohort.sav").cohort
    assert_array_equal([cohort.time, cohort.event], [TIME, DIED])
    assert '"v3"' in said(cohort)
    assert_array_equal(
        schema_of(cohort).matrix(frame[:3]), [[0, 1, 61], [1, 0, np.nan], [np.nan, np.nan, frame["age"][2]]]
    )


@pytest.mark.parametrize(("row", "noun"), [(b"1;" * 999 + b"1\r", "cells"), (b"a," * 1000, "columns")])
def test_a_gzip_past_a_limit_is_refused_before_it_is_unpacked(row, noun, monkeypatch):
    data = gzip.compress(row * 1000)
    monkeypatch.setattr(limits, "MOST_CELLS", 500_000)
    monkeypatch.delattr(gzip, "decompress")
    with pytest.raises(sc.InputError, match=f"too large.*{noun}"):
        read(data)
