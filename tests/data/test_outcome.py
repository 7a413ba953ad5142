"""The status, the time, and who is in the cohort."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import survcore as sc
from survcore.data.build import build_cohort
from survcore.data.recipe import Filter, Question, Recipe
from survcore.data.table import read_table
from tests.data.samples import OUTCOME, assert_is_the_export, export, read, said, with_dates

FRAME = export()
DATED = with_dates(FRAME)
BETWEEN = {"time": None, "start": "entry", "end": "last_seen"}
DIED = FRAME["status"] == 1


def recoded(name, censored, event):
    return FRAME.drop(columns="status").assign(**{name: [event if died else censored for died in DIED]})


def asked(source, **choices):
    with pytest.raises(Question) as question:
        read(source, **choices)
    assert f"`{question.value.field}=`" in str(question.value)
    assert "`" not in question.value.plain
    return question.value


@pytest.mark.parametrize(
    ("name", "censored", "event", "cause"),
    [
        ("status", 0, 1, "the event"),
        ("status", 1, 2, "the event"),
        ("died", "No", "Yes", "death"),
        ("hospital_death", False, True, "the event"),
        ("OS", 0, 1, "death"),
        ("status", "0:LIVING", "1:DECEASED", "death"),
        ("status", "Alive", "Died of disease", "the event"),
        ("DSS_status", "Alive", "Dead", "the event"),
        ("status", "Survivor", "Non-survivor", "the event"),
        ("status", "0:Not Recurred", "1:Recurred", "recurrence"),
        ("status", "no event", "event", "the event"),
        ("rfs_event", 0, 1, "recurrence or death"),
        ("status (0=dead, 1=alive)", 1, 0, "death"),
        ("censor", "alive", "dead", "death"),
        ("结局", "存活", "死亡", "death"),
        ("是否复发", "否", "是", "recurrence"),
        ("状态", "未死亡", "已死亡", "death"),
    ],
)
def test_the_event_is_understood(name, censored, event, cause):
    cohort = read(recoded(name, censored, event), event=name)
    assert_is_the_export(cohort, FRAME)
    assert cohort.causes == (cause,)


@pytest.mark.parametrize(
    ("name", "censored", "event"),
    [("censor", 1, 0), ("CNSR", 1, 0), ("cens", 0, 1), ("alive", "yes", "no"), ("died", 2, 1), ("status", "A", "B")],
)
def test_a_status_that_could_be_flipped_is_asked_about(name, censored, event):
    frame = recoded(name, censored, event)
    question = asked(frame, event=name)
    assert (question.field, set(question.options)) == ("event_value", {str(censored), str(event)})
    assert_is_the_export(read(frame, event=name, event_value=f" {event} ".swapcase()), FRAME)


def test_three_statuses():
    frame = FRAME.assign(status=np.resize(["alive", "Dead", "transplant"], len(FRAME)))
    assert asked(frame, event_value="dead").field == "censored"
    assert asked(frame, event_value="dead", censored="alvie").field == "censored"
    assert asked(frame, event_value="died", censored="alive").field == "event_value"
    competing = read(frame, event_value="dead", censored=["alive"])
    assert (competing.event[:3].tolist(), competing.causes) == ([0, 1, 2], ("death", "transplant"))
    assert "competing" in said(competing)
    assert read(frame, censored=["alive", "transplant"]).event[:3].tolist() == [0, 1, 0]
    assert read(frame, event_value=["dead", "transplant"], censored="alive").event[:3].tolist() == [0, 1, 1]


def test_blank_may_mean_alive():
    frame = recoded("status", None, "dead")
    assert_is_the_export(read(frame, censored=asked(frame).options), FRAME)


@pytest.mark.parametrize("events", [0, 1])
def test_too_few_events(events):
    with pytest.raises(sc.InputError, match=f"With {events} event"):
        read(FRAME.assign(status=(FRAME.index < events).astype(int)))


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%y", "%d-%b-%Y", "%Y%m%d", "%Y年%m月%d日"])
def test_time_between_dates(spelling):
    cohort = read(DATED.to_csv(index=False, date_format=spelling).encode(), **BETWEEN)
    assert_is_the_export(cohort, FRAME)
    assert cohort.unit == "days"


def test_excel_day_numbers_and_a_clock_on_one_side():
    serial = (DATED["last_seen"] - pd.Timestamp("1899-12-30")).dt.days
    frame = DATED.assign(last_seen=serial, entry=DATED["entry"] + pd.Timedelta(hours=14))
    assert_is_the_export(read(frame, **BETWEEN), FRAME)


def test_the_order_of_day_and_month():
    frame = FRAME.drop(columns="time_days").assign(entry="01/02/2020", last_seen="01/04/2020")
    assert asked(frame, **BETWEEN).field == "day_first"
    assert [read(frame, **BETWEEN, day_first=first).time[0] for first in (True, False)] == [60, 2]
    assert read(frame.assign(born="25/12/1950"), **BETWEEN).time[0] == 60
    proven = DATED.to_csv(index=False, date_format="%d/%m/%Y").encode()
    assert asked(proven, **BETWEEN, day_first=False).field == "day_first"


def test_dates_that_a_spreadsheet_half_converted():
    typed = [f"{day:%d/%m/%Y}" if day.day > 12 else f"{day:%Y-%d-%m}" for day in DATED["last_seen"]]
    with pytest.raises(sc.InputError, match="swapped their day and month"):
        read(DATED.assign(last_seen=typed), **BETWEEN)


def test_wrong_time_columns():
    assert asked(DATED, time=None, start="last_seen", end="entry").field == "start"
    assert asked(DATED, time="entry").field == "start"
    assert asked(FRAME, time="sex").field == "time"
    assert asked(FRAME, time="time_day").options[0] == "time_days"


def test_time_in_two_columns():
    days = FRAME["time_days"]
    frame = FRAME.drop(columns="time_days").assign(days_to_death=days.where(DIED), days_seen=days.where(~DIED, 1))
    assert asked(frame, time="days_to_death").field == "fallback"
    assert_is_the_export(read(frame, time=["days_to_death", "days_seen"]), FRAME)


def test_a_date_of_death_is_the_status():
    frame = DATED.drop(columns="status").assign(died_on=DATED["last_seen"].astype(str).where(DIED, "1900-01-01"))
    cohort = read(frame, time=None, start="entry", end=["died_on", "last_seen"], event="died_on")
    assert_is_the_export(cohort, FRAME)


@pytest.mark.parametrize(
    ("name", "unit"), [("OS_MONTHS", "months"), ("time (weeks)", "weeks"), ("生存时间（月）", "months"), ("time", None)]
)
def test_the_unit_comes_from_the_name(name, unit):
    frame = FRAME.assign(time_days=FRAME["time_days"] / 30).rename(columns={"time_days": name})
    assert (read(frame, time=name).unit, read(frame, time=name, unit="years").unit) == (unit, "years")


def test_bad_outcomes_are_left_out_counted_and_named():
    frame = FRAME.astype({"time_days": object, "status": object})
    frame.loc[:5, "time_days"] = [None, -3, 0, 999, 99999, "soon"]
    frame.loc[6, "status"] = "unknown"
    build = build_cohort(read_table(frame), Recipe(**OUTCOME))
    assert [(step.left_out, step.remaining) for step in build.flow] == [(0, 120), (1, 119), (3, 116), (1, 115)]
    assert build.cohort.time[:2].tolist() == [0, 999]
    assert "negative follow-up time: row 2 (P002)" in said(build.cohort)
    assert build.sentence.startswith("Of 115 patients")
    assert f'{build.cohort.events} had the event ("status" is 1)' in build.sentence


def test_repeated_ids():
    twice = pd.concat([FRAME, FRAME[:30]], ignore_index=True)
    assert_is_the_export(read(twice), FRAME)
    assert_is_the_export(read(twice, id=None), FRAME)
    assert read(twice.drop(columns="patient_id"), id=None).features.index.tolist() == list(range(1, 151))
    twice.loc[120, "time_days"] += 5
    assert read(twice).features.index.tolist() == FRAME["patient_id"][1:].tolist()
    twice.loc[121:, "time_days"] += 5
    assert asked(twice).field == "repeats"
    totals = {rule: read(twice, repeats=rule).time.sum() - FRAME["time_days"].sum() for rule in ("first", "longest")}
    assert totals == {"first": 0, "longest": 150}


@settings(max_examples=20)
@given(st.lists(st.integers(0, 29), max_size=40), st.sampled_from(["first", "last", "longest", "drop"]))
def test_every_row_is_accounted_for_and_no_patient_is_in_twice(extra, repeats):
    again = FRAME.iloc[extra]
    frame = pd.concat([FRAME, again.assign(time_days=again["time_days"] - np.arange(len(extra)) % 3 * 400)])
    build = build_cohort(read_table(frame), Recipe(**OUTCOME, repeats=repeats))
    assert build.cohort.features.index.is_unique
    assert len(frame) - sum(step.left_out for step in build.flow) == build.flow[-1].remaining == len(build.cohort)


def test_landmark():
    landmark = int(FRAME["time_days"].median())
    later = FRAME[FRAME["time_days"] > landmark]
    assert_is_the_export(read(FRAME, landmark=landmark), later.assign(time_days=later["time_days"] - landmark))


def test_filters():
    frame = DATED.assign(age=DATED["age"].mask(DATED.index < 3, 999))
    rules = [Filter("age", low=55), Filter("entry", high="2007-12-31"), Filter("arm", ("drug", "none"))]
    eligible = frame["age"].between(55, 200) & (frame["entry"] < "2008")
    assert_is_the_export(read(frame, **BETWEEN, filters=rules), FRAME[eligible])
    assert len(read(FRAME, filters={"sex": "Male"})) == (FRAME["sex"] == "male").sum()
    assert asked(FRAME, filters={"sex": "M"}).options == ("female", "male")
    with pytest.raises(sc.InputError, match="No patients are left"):
        read(FRAME, filters=[Filter("age", low=200)])
