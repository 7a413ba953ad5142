"""Each row's follow-up time: from a column, or between two dates."""

from dataclasses import dataclass

import numpy as np

from survcore.data.cohort import Notice
from survcore.data.column import Column
from survcore.data.dates import has_open_order
from survcore.data.recipe import Question, Recipe
from survcore.data.table import Table
from survcore.errors import InputError
from survcore.stats.arrays import Flags, Floats
from survcore.words import DAYS_IN, count, quoted

# Beyond this share of bad cells the fault lies with the choice of column, and leaving rows out would bias the rest.
MOST_BAD = 0.2
LONGEST_DAYS = 80 * 365


@dataclass(frozen=True)
class FollowUp:
    """`time` is NaN where it is unknown. `source` completes `Follow-up is ...`."""

    time: Floats
    unit: str | None
    source: str
    notices: tuple[Notice, ...]


def follow_up(table: Table, recipe: Recipe) -> FollowUp:
    if recipe.time and (recipe.start or recipe.end):
        raise Question("Follow-up comes from a column of times or from two dates, not both.", "time")
    if recipe.time:
        return _from_times([table.columns[name] for name in (recipe.time, recipe.fallback) if name], recipe)
    if recipe.start and recipe.end:
        return _from_dates(table, recipe.start, [name for name in (recipe.end, recipe.fallback) if name], recipe)
    if recipe.start or recipe.end:
        raise Question("Follow-up between dates needs a first date and a last one.", "end" if recipe.start else "start")
    raise Question("Say which column holds the follow-up time, or which two dates it runs between.", "time")


def entry_times(table: Table, recipe: Recipe, unit: str | None) -> FollowUp:
    """When each row came under observation, on the clock of follow-up and in its unit."""
    column = table.columns[recipe.entry or ""]
    if column.name in (recipe.time, recipe.end, recipe.fallback, recipe.event, recipe.id):
        raise Question(f'"{column.name}" has another use, so it is not the entry. Choose another column.', "entry")
    notices: list[Notice] = []
    if column.kind == "date" or column.name == recipe.start:
        if not recipe.start:
            raise Question(
                f'The entry "{column.name}" holds dates, but follow-up is a length of time. Give follow-up as two '
                "dates, or the entry as the time from the start.",
                "entry",
            )
        first = read_days(table, table.columns[recipe.start], recipe.day_first, "start")
        entry = _days_between(first, read_days(table, column, recipe.day_first, "entry")) / DAYS_IN[unit or "days"]
    else:
        _check_readable(column, ~np.isnan(column.numbers), "a length of time or a date", "entry")
        entry, notices = _without_code(column, recipe, column.unit or unit)
        # Two columns named in one unit are on one clock, whatever the recipe calls that unit.
        clock = (table.columns[recipe.time].unit if recipe.time else None) or unit
        if clock and column.unit not in (None, clock):
            entry = entry * DAYS_IN[column.unit or clock] / DAYS_IN[clock]
            notices.append(Notice(f'The entry "{column.name}" was converted from {column.unit} to {clock}.'))
        elif not (clock and column.unit):
            same = clock or "the unit of follow-up"
            notices.append(
                Notice(f'The entry "{column.name}" was read in {same}, counted from the start of follow-up.')
            )
    if early := int(np.count_nonzero(entry < 0)):
        notices.append(
            Notice(f'"{column.name}" is before the start in {count(early, "row")}, followed from the start.')
        )
    return FollowUp(np.maximum(entry, 0), unit, f'"{column.name}"', tuple(notices))


def _from_times(columns: list[Column], recipe: Recipe) -> FollowUp:
    units = {column.unit for column in columns if column.unit}
    if len(units) > 1:
        raise Question(f"The two time columns are in different units: {' and '.join(sorted(units))}.", "fallback")
    unit = recipe.unit or next(iter(units), None)
    notices, time = [], np.full(len(columns[0].cells.numbers), np.nan)
    if units - {unit}:
        text = f'"{columns[0].name}" seems to be in {units.pop()}, but was read as {unit} without conversion.'
        notices.append(Notice(text, warning=True))
    for column in reversed(columns):
        if column.kind == "date":
            text = f'Column "{column.name}" holds dates. Give the two dates that follow-up runs between.'
            raise Question(text, "start")
        _check_readable(column, ~np.isnan(column.numbers), "a length of time", "time")
        numbers, said = _without_code(column, recipe, unit)
        notices += said
        time = np.where(column.recorded, numbers, time)
    source = ", else ".join(quoted(column.name for column in columns))
    return FollowUp(time, unit, source + (f" in {unit}" if unit else ""), tuple(notices))


def _without_code(column: Column, recipe: Recipe, unit: str | None) -> tuple[Floats, list[Notice]]:
    numbers, notices = column.numbers, list(column.number_notices)
    if column.name not in recipe.keep_codes and (code := _code_for_unknown(numbers, unit)):
        cells = count(int((numbers == code).sum()), "cell")
        notices.append(Notice(f'In "{column.name}", {code:.0f} was taken as a code for missing ({cells}).', True))
        numbers = np.where(numbers == code, np.nan, numbers)
    return numbers, notices


def _code_for_unknown(time: Floats, unit: str | None) -> float | None:
    """A row of nines that no one could have been followed for. 999 days is under three years, so it is real."""
    longest = float(np.fmax.reduce(time, initial=0))
    if longest not in (99, 999, 9999, 99999, 999999):
        return None
    far_out = longest > 3 * np.max(time[time < longest], initial=0)
    impossible = unit is not None and longest * DAYS_IN[unit] > LONGEST_DAYS
    return longest if impossible or (far_out and longest >= (999 if unit in ("weeks", "months") else 9999)) else None


def _from_dates(table: Table, start: str, ends: list[str], recipe: Recipe) -> FollowUp:
    first = read_days(table, table.columns[start], recipe.day_first, "start")
    last = np.full(len(table), np.nan)
    for column in (table.columns[name] for name in reversed(ends)):
        # A date of death that cannot be read is not replaced by the last visit.
        last = np.where(column.recorded, read_days(table, column, recipe.day_first, "end"), last)
    time = _days_between(first, last)
    if np.count_nonzero(time < 0) > max(3, MOST_BAD * np.count_nonzero(~np.isnan(time))):
        raise Question(
            f'"{ends[0]}" is before "{start}" in {count(int((time < 0).sum()), "row")}, which gives negative times. '
            "Check which date comes first, and the order of day and month.",
            "start",
        )
    unit = recipe.unit or "days"
    source = f'from "{start}" to ' + ", else ".join(quoted(ends))
    return FollowUp(time / DAYS_IN[unit], unit, f"{source}, in {unit}", ())


def _days_between(first: Floats, last: Floats) -> Floats:
    """Times of day count only if both columns have them."""
    time = np.floor(last) - np.floor(first)
    if all(np.count_nonzero(days % 1 > 0) > len(days) / 2 for days in (first, last)):
        return np.where(time == 0, np.maximum(last - first, 0), last - first).round(6)
    return time


def read_days(table: Table, column: Column, day_first: bool | None, field: str) -> Floats:
    """A column's dates in days since 1970. The order of day and month is given, or proven, or asked for."""
    by_day, by_month = column.days
    _check_readable(column, ~np.isnan(np.fmax(by_day, by_month)), "a date", field)
    _check_half_converted(column)
    proofs = _proofs(column)
    if day_first is None:
        differ = np.abs(by_day - by_month) > 0
        if not proofs and differ.any():
            proofs = {proof for other in table.columns.values() if other.kind == "date" for proof in _proofs(other)}
        if len(proofs) > 1 or (not proofs and differ.any()):
            doubt = "The dates are written in both orders" if proofs else "No date shows which"
            example = column.cells.text_at(int(np.argmax(differ | (np.isnan(by_day) != np.isnan(by_month)))))
            raise Question(
                f'Column "{column.name}" has dates like {example}. {doubt}: say if the day or the month is first.',
                "day_first",
                (True, False),
            )
        day_first = proofs != {False}
    days, other = (by_day, by_month) if day_first else (by_month, by_day)
    against = np.isnan(days) & ~np.isnan(other)
    if against.any() and (day_first not in proofs or against.sum() > 0.05 * column.recorded.sum()):
        example = column.cells.text_at(int(np.argmax(against)))
        raise Question(
            f'Column "{column.name}" has {count(int(against.sum()), "date")} like {example}, where the '
            f"{'day' if day_first else 'month'} cannot come first. Change the order, or correct those dates.",
            "day_first",
            (True, False),
        )
    return days


def _proofs(column: Column) -> set[bool]:
    """True if some date can only be read with the day first, and False if some only with the month first."""
    no_day, no_month = np.isnan(column.days)
    return {order for order, shown in ((True, no_month & ~no_day), (False, no_day & ~no_month)) if shown.any()}


def _check_half_converted(column: Column) -> None:
    """Excel, set to the other order, turns 03/04 into the wrong real date and leaves 25/04 as text."""
    by_day, by_month = column.days
    typed = np.isnan(by_day) != np.isnan(by_month)
    if typed.sum() < 5:
        return
    open_order = column.cells.spread(np.array([has_open_order(text) for text in column.cells.texts]), False)
    converted = np.floor(by_day[~open_order & ~np.isnan(by_day)]).astype("datetime64[D]")
    if (
        len(converted) >= 5
        and (typed == open_order).all()
        and (converted - converted.astype("datetime64[M]") < 12).all()
    ):
        raise InputError(
            f'In column "{column.name}" a spreadsheet has converted only the dates whose day is 12 or less, and has '
            "probably swapped their day and month. Export the file again without opening it in a spreadsheet."
        )


def _check_readable(column: Column, read: Flags, noun: str, field: str) -> None:
    bad = column.recorded & ~read
    if bad.sum() > MOST_BAD * column.recorded.sum():
        example = column.cells.text_at(int(np.argmax(bad)))[:40]
        text = f'Column "{column.name}" has {count(int(bad.sum()), "cell")} like "{example}", which is not {noun}.'
        raise Question(f"{text} Correct them, or choose another column.", field)
