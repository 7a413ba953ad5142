import numpy as np
import pandas as pd
import pytest

import survcore as sc
from survcore.command import main
from survcore.data.describe import compare, groups, median_follow_up, table_one
from tests.data.samples import export, read

SMALL = sc.Cohort(
    pd.DataFrame({"arm": pd.Categorical(list("aaaabbbb")), "age": [10, 20, 30, np.nan, 40, 50, 60, 70]}),
    np.arange(1.0, 9),
    np.array([1, 1, 0, 2, 1, 0, 0, 0]),
    causes=("relapse", "death"),
    labels={"age": "Age"},
    kept_out=pd.DataFrame({"site": [1.0, 2] * 4}),
)


def test_table_one():
    table = table_one(SMALL, "arm")
    assert list(table) == ["Characteristic", "Level", "All", "arm: a", "arm: b"]
    assert table.to_numpy().tolist() == [
        ["Patients", "", "8", "4", "4"],
        ["Events", "relapse", "3 (38%)", "2 (50%)", "1 (25%)"],
        ["Competing events", "death", "1 (12%)", "1 (25%)", "0 (0%)"],
        ["Age", "median (quartiles)", "40 (25 to 55)", "20 (15 to 25)", "55 (47.5 to 62.5)"],
        ["Age", "missing", "1", "1", "0"],
    ]


def test_median_follow_up():
    # The reverse curve is 5/6 at time 3, 5/9 at 6 and 5/18 at 7.
    assert median_follow_up(SMALL) == 7


def test_a_measurement_is_cut_into_thirds():
    comparison = compare(SMALL, "age")
    sizes = {name: curve.patients for name, curve in comparison.curves.items()}
    assert sizes == {"30 or less": 3, "over 30 to 50": 2, "over 50": 2}
    assert (comparison.missing, comparison.test.degrees) == (1, 2)


def test_any_column_groups():
    assert list(compare(SMALL, "site").curves) == ["1", "2"]
    assert "rate of relapse does not clearly differ (cause-specific" in compare(SMALL, "arm").sentence
    frame = export().assign(ward=[f"W{row % 11}" for row in range(120)], nodes=[0] * 110 + list(range(1, 11)))
    assert groups(read(frame), "ward").categories[-1] == "(4 other values)"
    assert groups(read(frame), "nodes").value_counts().to_dict() == {"0 or less": 110, "over 0": 10}
    with pytest.raises(sc.InputError, match="weight"):
        compare(SMALL, "weight")


def test_inspect(tmp_path, capsys):
    frame = export()
    frame.assign(time_days=frame["time_days"].mask(frame.index == 0, -1), centre="A").to_csv(
        tmp_path / "a.csv", index=False
    )
    assert main(["inspect", str(tmp_path / "a.csv")]) == 0
    text = capsys.readouterr().out
    assert f"{frame['status'][1:].sum()} had the event" in text
    for words in (
        "a.csv",
        "Of 119 patients",
        "-1  With a negative",
        "centre: category, kept out",
        "log-rank",
        "Table 1",
    ):
        assert words in text
