import numpy as np
import pandas as pd
import pytest

import survcore as sc
from survcore.command import main
from survcore.data.describe import compare
from survcore.data.recipe import Question
from tests.simulated import competing_export, late_export


def read(table, **choices):
    return sc.read_cohort(table, "time_days", "death", **{"entry": "entry_days", "id": "patient_id"} | choices)


def said(cohort):
    return " ".join(map(str, cohort.notices))


def test_the_entry_and_what_is_made_from_it_are_never_predictors():
    table = late_export()
    table = table.assign(wait=table["entry_days"] / 7, watched=table["time_days"] - table["entry_days"])
    cohort = read(table)
    assert cohort.entry.tolist() == table["entry_days"].tolist()
    assert list(cohort.features) == ["age", "marker", "stage", "treatment"]
    assert "entry_days" not in read(table, include="entry_days").features


def test_dates_and_other_units_give_the_same_entry():
    table, origin = late_export(), pd.Timestamp("2010-03-01")
    dates = {name: origin + pd.to_timedelta(table[f"{name}_days"], "D") for name in ("entry", "time")}
    dated = table.drop(columns=["entry_days", "time_days"]).assign(
        diagnosed=origin, sequenced=dates["entry"], left=dates["time"]
    )
    cohort = sc.read_cohort(dated, start="diagnosed", end="left", entry="sequenced", event="death", unit="weeks")
    assert cohort.entry * 7 == pytest.approx(table["entry_days"])
    weekly = read(table.assign(entry_weeks=table["entry_days"] / 7), entry="entry_weeks")
    assert weekly.entry == pytest.approx(table["entry_days"])
    assert "converted from weeks to days" in said(weekly)
    with pytest.raises(Question, match="holds dates, but follow-up is a length of time"):
        read(table.assign(sequenced=dates["entry"]), entry="sequenced")


def test_rows_that_were_never_under_observation_are_left_out_and_named():
    table = late_export().astype({"entry_days": float})
    table.loc[:3, "entry_days"] = [table["time_days"][0], table["time_days"][1] + 5, np.nan, -30]
    cohort = read(table)
    assert (len(cohort), cohort.entry[0]) == (len(table) - 3, 0)
    for words in ("2 rows whose follow-up ended by their entry", "1 row with a missing", "before the start in 1 row"):
        assert words in said(cohort)


@pytest.mark.parametrize(
    ("column", "message"),
    [("time_days", "has another use"), ("stage", "not a length of time"), ("year", "is not before")],
)
def test_a_column_that_cannot_be_the_entry_is_asked_about(column, message):
    with pytest.raises(Question, match=message) as asked:
        read(late_export().assign(year=4020), entry=column)
    assert asked.value.field == "entry"


def test_a_landmark_moves_the_entries_too():
    table = late_export()
    kept = table[table["time_days"] > 200]
    assert read(table, landmark=200).entry.tolist() == (kept["entry_days"] - 200).clip(lower=0).tolist()
    assert read(table, landmark=table["entry_days"].max()).entry is None


def test_a_patient_with_a_row_for_each_period_entered_at_the_first():
    table = late_export()
    middle = (table["entry_days"] + table["time_days"]) / 2
    periods = pd.concat([table.assign(time_days=middle, death=0), table.assign(entry_days=middle)])
    assert read(periods, repeats="longest").entry.tolist() == table["entry_days"].tolist()


def test_an_entry_that_was_not_chosen_is_pointed_out():
    assert "choose it as the delayed entry" in said(read(late_export(), entry=None))
    assert "delayed entry" not in said(read(late_export()))


def test_groups_are_compared_from_one_start():
    table = late_export(600)
    table.loc[table["stage"] == "III", ["entry_days", "time_days"]] += 400
    table.loc[:4, ["stage", "entry_days", "time_days"]] = ["IV", 2000, 2500]
    comparison = compare(read(table), "stage")
    assert {curve.start for curve in comparison.curves.values()} == {400}
    assert comparison.undrawn == ("IV",)


def test_the_command_takes_an_entry_and_gives_each_causes_incidence(tmp_path, capsys):
    late_export().to_csv(tmp_path / "late.csv", index=False)
    assert main(["inspect", str(tmp_path / "late.csv"), "--entry", "entry_days"]) == 0
    assert 'entered late, and count only after "entry_days"' in capsys.readouterr().out
    competing_export().to_csv(tmp_path / "two.csv", index=False)
    assert main(["inspect", str(tmp_path / "two.csv"), "--event-value", "progression", "--censored", "censored"]) == 0
    printed = capsys.readouterr().out
    for words in ("incidence of progression (Aalen-Johansen)", "incidence of death", "cause-specific log-rank"):
        assert words in printed
