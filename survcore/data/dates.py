"""Dates as people type them, read as days since 1970."""

import math
import re
from collections.abc import Iterable
from datetime import date

import numpy as np

from survcore.data.values import plain
from survcore.stats.arrays import Floats

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = rf"(?P<name>{_MONTHS.replace(' ', '|')})[a-z]*"
_DAY, _YEAR, _GAP = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)", r"[-/., ]{0,2}"
_CLOCK = (
    r"(?:(?:t|:|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|[+-]\d\d:?(?:\d\d)?)?)?"
)
_YEAR_FIRST, _YEAR_LAST, *_NAMED = (
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{spelling}{_CLOCK}", re.ASCII)
    for spelling in (
        rf"(?P<year>\d{{4}})[-/.年] ?(?P<month>\d\d?)[-/.月] ?{_DAY}[日.]?",
        rf"{_DAY}[-/.] ?(?P<month>\d\d?)[-/.] ?{_YEAR}",
        rf"{_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}",
        rf"{_MONTH}{_GAP}{_DAY}[-/., ]{{1,2}}{_YEAR}",
        rf"(?P<year>\d{{4}}){_GAP}{_MONTH}{_GAP}{_DAY}",
    )
)
_EPOCH = date(1970, 1, 1).toordinal()
EXCEL_EPOCH = date(1899, 12, 30).toordinal() - _EPOCH
# Databases write 1900-01-01 or 9999-12-31 where they have no date.
FIRST_YEAR, LAST_YEAR = 1901, 2098
PLACEHOLDERS = (0, 19000101, 99991231, 99999999)
_PLACEHOLDER = re.compile(r"(?<!\d)(?:0000|1753|1800|1899|1900|2099|2999|9999)(?!\d)|^0+(?:[-/.:]0+)+$")


def _days(year: int, month: int, day: int) -> float:
    try:
        return date(year, month, day).toordinal() - _EPOCH if FIRST_YEAR <= year <= LAST_YEAR else math.nan
    except ValueError:
        return math.nan


def _match(text: str) -> re.Match[str] | None:
    text = plain(text)
    return next(filter(None, (spelling.fullmatch(text) for spelling in (_YEAR_FIRST, _YEAR_LAST, *_NAMED))), None)


def looks_like_date(text: str) -> bool:
    return _match(text) is not None


def is_placeholder(text: str) -> bool:
    return _PLACEHOLDER.search(text) is not None


def has_open_order(text: str) -> bool:
    """Whether a date is spelt like 01/02/2024, which does not say which number is the month."""
    return _YEAR_LAST.fullmatch(plain(text)) is not None


def read_date(text: str) -> tuple[float, float]:
    """A date with the day first, and with the month first. Either is NaN where it is impossible."""
    found = _match(text)
    if found is None:
        return math.nan, math.nan
    part = found.groupdict()
    year, day = int(part["year"]), int(part["day"])
    month = _MONTHS.split().index(part["name"]) + 1 if "name" in part else int(part["month"])
    if len(part["year"]) == 2:
        year += 2000 if 2000 + year <= date.today().year + 1 else 1900
    hour = int(part["hour"] or 0)
    if part["half"]:
        hour = hour % 12 + 12 * (part["half"] == "pm")
    clock = (hour + int(part["minute"] or 0) / 60 + float(part["second"] or 0) / 3600) / 24
    as_written = _days(year, month, day) + clock
    return as_written, _days(year, day, month) + clock if found.re is _YEAR_LAST else as_written


def read_dates(texts: Iterable[str]) -> Floats:
    """2 x texts: the day-first reading, then the month-first one."""
    return np.array([read_date(text) for text in texts], dtype=float).reshape(-1, 2).T


def dates_from_numbers(numbers: Floats) -> Floats:
    """Excel's day numbers from 1927 on, and numbers like 20240131. Anything else, such as a bare year, is NaN."""
    days = np.where((numbers >= 10_000) & (numbers < 72_000), numbers + EXCEL_EPOCH, np.nan)
    packed = (numbers >= 1e7) & (numbers < 1e8)
    distinct, place = np.unique(numbers[packed].astype(int), return_inverse=True)
    days[packed] = np.array([_days(n // 10_000, n // 100 % 100, n % 100) for n in distinct.tolist()])[place]
    return days
