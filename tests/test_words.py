import pytest

from survcore.words import duration, labelled, listing, number, percent, roughly, share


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


def test_a_count_may_be_none_or_all_and_an_estimate_may_not():
    assert [share(each) for each in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
    said = [roughly(people, "has", "have") for people in (0, 1, 2, 100)]
    assert said == ["fewer than 1 has", "about 1 has", "about 2 have", "more than 99 have"]
    assert roughly(9) == "about 9"


def test_a_message_calls_columns_by_their_labels():
    labels = {"AGE": "Age at surgery", "T": "Tumour size", "a=b": "Equal"}
    said = labelled('AGE aside, "AGE", "T=T2", "a=b" and "GRADE" are "T2".', labels)
    assert said == 'AGE aside, "Age at surgery", "Tumour size=T2", "Equal" and "GRADE" are "T2".'
