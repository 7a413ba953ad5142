import pytest
from hypothesis import given
from hypothesis import strategies as st

from survcore.stats.round_times import round_times
from survcore.words import DAYS_IN, duration, listing, number, percent


@pytest.mark.parametrize(
    ("time", "unit", "said"),
    [
        (1826, "days", "5 years"),
        (365, "days", "1 year"),
        (548, "days", "18 months"),
        (30, "days", "30 days"),
        (60, "months", "5 years"),
        (12, "weeks", "12 weeks"),
        (0.5, "years", "6 months"),
        (1, "months", "1 month"),
        (1, "quarters", "3 months"),
        (0.25, "years", "3 months"),
        (48, "hours", "48 hours"),
        (7.5, None, "7.5 time units"),
    ],
)
def test_durations(time, unit, said):
    assert duration(time, unit) == said


def test_numbers_and_lists():
    assert [number(each) for each in (0, 1981, 265000, 0.012345, 2.5e-9)] == [
        "0",
        "1981",
        "265,000",
        "0.01235",
        "2.5e-09",
    ]
    assert [percent(each) for each in (0.004, 0.456, 0.996)] == ["<1%", "46%", ">99%"]
    assert [listing("abcd"[:size], most=3) for size in (1, 3, 4)] == ["a", "a, b and c", "a, b and 2 more"]


@given(st.floats(0.01, 1e5), st.sampled_from([None, *DAYS_IN]), st.integers(4, 24))
def test_round_times_rise_within_the_follow_up(end, unit, most):
    times = round_times(end, unit, most)
    assert 1 <= len(times) <= most
    assert times == sorted(set(times))
    assert 0 < times[0] <= times[-1] <= end
