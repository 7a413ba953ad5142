"""Proposing a recipe, saving it, and replaying it on a later export."""

import contextlib
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import survcore as sc
from survcore.data.build import build_cohort
from survcore.data.propose import propose
from survcore.data.recipe import Filter, Question, Recipe
from survcore.data.table import read_table
from tests.data.samples import assert_is_the_export, export, with_dates

FRAME = export()
DATED = with_dates(FRAME)
DIED, DAYS = FRAME["status"] == 1, FRAME["time_days"]
WORDED = FRAME.assign(status=np.where(DIED, "Dead", "Alive"))


def test_the_proposal():
    assert propose(read_table(WORDED)) == Recipe(
        id="patient_id",
        time="time_days",
        unit="days",
        event="status",
        event_value=("Dead",),
        censored=("Alive",),
        event_name="death",
        treatment="arm",
    )


LAYOUTS = {
    "two dates": DATED.assign(born=pd.Timestamp("1950-01-01")),
    "a date of death": DATED.drop(columns="status").assign(
        date_of_death=DATED["last_seen"].where(DIED), last_seen=DATED["last_seen"].mask(DIED, DATED["entry"])
    ),
    "two times": WORDED.drop(columns="time_days").assign(
        days_to_death=DAYS.where(DIED), days_to_last_follow_up=DAYS.where(~DIED)
    ),
    "two endpoints": FRAME.assign(pfs_days=DAYS // 2, pfs_status=1 - np.eye(120)[0], os_days=DAYS, os_status=DIED).drop(
        columns=["time_days", "status"]
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_proposal_finds_the_outcome(name):
    table = read_table(LAYOUTS[name])
    assert_is_the_export(build_cohort(table, propose(table)).cohort, FRAME)


def test_what_is_unsure_stays_open():
    assert propose(read_table(FRAME.rename(columns={"status": "censor"}))).event_value == ()
    assert (
        propose(read_table(FRAME.assign(status=np.resize(["alive", "dead", "non-cancer death"], 120)))).censored is None
    )
    unrelated = FRAME[["age", "sex"]].assign(er_status=DIED, year=DAYS % 5 + 2000, pack_years=DAYS)
    assert propose(read_table(unrelated)) == Recipe()


NAMES = st.lists(
    st.sampled_from(["id", "time", "status", "death", "date", "arm", "last_seen", ""]), min_size=1, max_size=4
)
CELLS = st.sampled_from([None, 0, 1, 2.5, -1, 1e308, "1,234", "dead", "alive", "01/02/2020", "NA", True, pd.NaT, [1]])


@given(NAMES, st.data())
def test_any_table_gives_a_proposal_and_then_a_cohort_or_an_input_error(names, data):
    rows = data.draw(st.lists(st.lists(CELLS, min_size=len(names), max_size=len(names)), max_size=6))
    table = read_table(pd.DataFrame([[1] * len(names), *rows], columns=names))
    recipe = propose(table)
    assert {recipe.id, recipe.time, recipe.event} <= {None, *table.columns}
    with contextlib.suppress(sc.InputError):
        assert build_cohort(table, recipe).cohort.events >= 2


def test_changing_the_status_column_forgets_its_values():
    table = read_table(WORDED.assign(relapse=np.resize(["no", "yes"], 120)))
    confirmed = build_cohort(table, propose(table)).recipe
    cohort = build_cohort(table, confirmed.changed(event="relapse")).cohort
    assert (cohort.events, cohort.causes) == (60, ("recurrence",))


def test_replay(tmp_path):
    table = read_table(WORDED)
    chosen = Recipe(filters=(Filter("age", low=20.0),), labels={"age": "年龄"}, types={"sex": "category"})
    confirmed = build_cohort(table, propose(table, chosen)).recipe
    confirmed.save(path := tmp_path / "recipe.json")
    assert Recipe.load(path) == confirmed

    later = export(200, seed=5)
    worded = later.assign(status=np.where(later["status"], "DEAD", "alive"))
    assert_is_the_export(sc.read_cohort(worded, recipe=path), later)
    with pytest.raises(Question, match='no column "arm"'):
        sc.read_cohort(worded.drop(columns="arm"), recipe=path)
    worded.loc[0, "status"] = "Lost"
    with pytest.raises(Question, match='now also holds "Lost"'):
        sc.read_cohort(worded, recipe=path)
    assert sc.read_cohort(worded, recipe=path, censored=["alive", "lost"]).event[0] == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3}, "newer"),
        ({"format": "other"}, "not a Survcore recipe"),
        ({"recipe": []}, "damaged"),
        ({"recipe": {"colour": 1}}, 'has no "colour"'),
        ({"version": "2"}, 'whole number for its "version"'),
        ({"recipe": {"day_first": "false"}}, "day_first"),
        ({"recipe": {"exclude": "age"}}, "exclude"),
        ({"recipe": {"unit": "moons"}}, "moons"),
    ],
)
def test_a_bad_recipe_file(change, cause):
    with pytest.raises(sc.InputError, match=cause):
        Recipe.from_json(json.dumps(json.loads(Recipe().to_json()) | change))


def test_a_recipe_saved_again_by_an_editor(tmp_path):
    recipe, path = Recipe(labels={"age": "Âge"}), tmp_path / "recipe.json"
    for encoding in ("utf-8-sig", "utf-16"):
        path.write_text(recipe.to_json(), encoding)
        assert Recipe.load(path) == recipe
    path.write_text(recipe.to_json(), "cp1252")
    with pytest.raises(sc.InputError, match="save it as UTF-8"):
        Recipe.load(path)
    with pytest.raises(sc.InputError, match="JSON at line 2"):
        Recipe.from_json(recipe.to_json().replace("\n", "\n// mine\n", 1))
