import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from survcore.data.dates import read_date
from survcore.data.sentinels import without_codes
from survcore.data.values import is_missing, label_key, parse_numbers, read_number

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "numbers", "unreadable"),
    [
        (["1,234.5", "1,000", " 7 "], [1234.5, 1000, 7], []),
        (["1.234,5", "1.000", "−0,5"], [1234.5, 1000, -0.5], []),
        (["1 234,5", "1'234", "１２"], [1234.5, 1234, 12], []),
        (["<0.5", "≥ 25", "45%", "1e3"], [0.5, 25, 45, 1000], []),
        (["NA", "[Not Available]", "", None, "ND", "不详"], [NAN] * 6, []),
        (["1,234", "1.234"], [NAN, 1.234], [0]),
        (["1,5", 2.345, True], [1.5, 2.345, 1], []),
        (["about 5", "1-2", "1.2.3", "1e999", [1]], [NAN] * 5, [0, 1, 2, 3, 4]),
        ([1.0, np.inf, NAN], [1, NAN, NAN], [1]),
    ],
)
def test_numbers(cells, numbers, unreadable):
    values, failed = parse_numbers(pd.Series(cells))
    np.testing.assert_array_equal(values, numbers)
    assert np.flatnonzero(failed).tolist() == unreadable


@given(st.integers(-(10**11), 10**11), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_grouping_reads_back(cents, marks):
    written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert read_number(written, marks[1]) == cents / 100


def test_label_keys():
    assert {label_key(value) for value in (1, 1.0, "1", " 1.0 ", True, np.int8(1), "TRUE")} == {"1"}
    assert {label_key(value) for value in ("Stage II", " stage  ii", "ＳＴＡＧＥ II.")} == {"stage ii"}
    assert {label_key(value) for value in (None, NAN, pd.NA, pd.NaT, "  ")} == {None}
    assert label_key("12345678901234567") != label_key("12345678901234568")
    assert [is_missing(value) for value in ("Unknown", "n/a", "None", "no", 0)] == [True, True, False, False, False]


SPELLINGS = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%d.%m.%y",
    "%d %B %Y",
    "%b %d, %Y",
    "%d%b%Y",
    "%Y年%m月%d日",
    "%Y-%m-%dT00:00:00Z",
]


@given(st.dates(pd.Timestamp("1960-01-01").date(), pd.Timestamp("2024-12-31").date()), st.sampled_from(SPELLINGS))
def test_any_date_reads_back(day, spelling):
    assert read_date(day.strftime(spelling))[0] == (pd.Timestamp(day) - pd.Timestamp("1970-01-01")).days


@pytest.mark.parametrize(
    ("usual", "odd", "codes"),
    [
        (range(30, 90), [999], [999]),
        (range(30, 90), [998, 999, -9], [-9, 998, 999]),
        (range(30, 90), [-1], [-1]),
        ([0, 1, 2] * 10, [9], [9]),
        (range(30, 96), [99], []),
        (range(10, 91), [99, 99], []),
        (range(1, 992, 10), [999], []),
        ([0, 1, 2] * 10, [-1] * 5, []),
        (range(-8, 20), [-9], []),
        ([0] * 30, [99] * 10, []),
    ],
)
def test_codes_for_missing(usual, odd, codes):
    numbers, found = without_codes(np.array([*usual, *odd], dtype=float))
    assert found == codes
    assert np.isnan(numbers).sum() == len(codes)
