import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from survcore import InputError
from survcore.data.schema import Schema

SCHEMA = Schema.learn(
    pd.DataFrame(
        {
            "age": [50.0, 70.0],
            "empty": np.nan,
            "grade": pd.Categorical(["1", "High"], ["1", "2", "High"]),
            "bmi": [20.5, 30],
        }
    )
)
GAP = np.nan


def test_it_holds_only_what_the_training_rows_show():
    assert SCHEMA.terms == ["age", "grade=1", "grade=High", "bmi"]
    assert [(each.low, each.high, each.whole) for each in SCHEMA.columns[::2]] == [(50, 70, True), (20.5, 30, False)]


@pytest.mark.parametrize("copies", [1, 40])
def test_raw_rows_are_read_however_they_are_typed(copies):
    rows = {
        "extra": "x",
        "bmi": [21, None, pd.NA, 4],
        "grade": [1.0, " high", "n/a", "2"],
        "age ": ["61", "62,5", "", 63],
    }
    patients = pd.concat([pd.DataFrame(rows)] * copies)
    expected = [[61, 1, 0, 21], [62.5, 0, 1, GAP], [GAP] * 4, [63, GAP, GAP, 4]]
    assert_array_equal(SCHEMA.matrix(patients), expected * copies)
    assert SCHEMA.unseen(patients) == ["grade"]
    assert SCHEMA.unseen(patients.head(3)) == []


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"age": "old", "bmi": 1}, '"age" must hold numbers, but row 1'),
        ({"age": np.inf, "bmi": 1}, '"age" holds an infinite'),
        ({"age": 1}, 'no column "bmi"'),
        ({"age": 1, "age ": 2, "bmi": 1}, 'more than one column "age"'),
    ],
)
def test_a_bad_row_is_refused_with_its_column(columns, message):
    with pytest.raises(InputError, match=message):
        SCHEMA.matrix(pd.DataFrame([columns | {"grade": "1"}]))
