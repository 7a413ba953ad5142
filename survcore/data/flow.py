"""From rows to patients: who is left out, and why."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from survcore.data.cohort import Notice
from survcore.data.column import Column
from survcore.data.dates import read_date
from survcore.data.follow_up import read_days
from survcore.data.recipe import REPEATS, Filter, Question, Recipe
from survcore.data.sentinels import without_codes
from survcore.data.table import Table
from survcore.data.values import label_key, read_number
from survcore.errors import InputError
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.words import capitalised, count, listing

# Up to this share of patients with clashing rows are slips; more than that is a table with a row for each visit.
MOST_CLASHES = 0.05
NAMED = 8


@dataclass(frozen=True)
class Step:
    """One box of the flow diagram. The first has left out nothing; the last one's `remaining` are the patients."""

    reason: str
    left_out: int
    remaining: int


class Flow:
    """The rows still in, with a step and a notice for each group that was left out."""

    def __init__(self, table: Table, id: str | None) -> None:
        self.table = table
        self.ids = table.columns[id].spellings if id else None
        self.kept = np.ones(len(table), dtype=bool)
        self.steps = [Step("Rows in the table", 0, len(table))]
        self.notices: list[Notice] = []

    def leave_out(self, rows: Flags, reason: str, warning: bool = True) -> None:
        """`reason` completes `Left out 3 rows ...`."""
        leaving = np.flatnonzero(rows & self.kept)
        if not len(leaving):
            return
        self.kept[leaving] = False
        self.steps.append(Step(capitalised(reason), len(leaving), int(self.kept.sum())))
        self.notices.append(Notice(f"Left out {count(len(leaving), 'row')} {reason}: {self.name(leaving)}.", warning))
        if not self.kept.any():
            raise InputError(f"No patients are left after leaving out the {count(len(leaving), 'row')} {reason}.")

    def name(self, rows: Integers) -> str:
        """`rows 3 (V003) and 50 (V050)`."""
        names = [str(number) for number in self.table.rows[rows[:NAMED]]]
        if self.ids is not None:
            pairs = zip(names, self.ids[rows[:NAMED]], strict=True)
            names = [f"{number} ({id})" if isinstance(id, str) else number for number, id in pairs]
        more = [f"{len(rows) - NAMED:,} more"] if len(rows) > NAMED else []
        return f"{'rows' if len(rows) > 1 else 'row'} {listing(names + more, most=NAMED + 1)}"

    def index(self, id: str | None) -> pd.Index:
        numbers = self.table.rows[self.kept]
        if self.ids is None:
            return pd.Index(numbers)
        ids = np.asarray(self.ids[self.kept], dtype=object)
        unnamed = self.ids.codes[self.kept] < 0
        ids[unnamed] = [f"(row {number})" for number in numbers[unnamed]]
        if unnamed.any():
            text = f'"{id}" is blank in {count(int(unnamed.sum()), "row")}, each counted as a patient of its own.'
            self.notices.append(Notice(text))
        return pd.Index(ids, name=id)

    def apply(self, rule: Filter, recipe: Recipe) -> None:
        """A row whose value is missing is not known to be eligible, so it is left out."""
        column = self.table.find(rule.column, "filters")
        eligible = column.recorded if not rule.values else _holds(column, rule)
        if rule.low is not None or rule.high is not None:
            if column.kind == "date":
                values = np.floor(read_days(self.table, column, recipe.day_first, "filters"))
            else:
                values = column.numbers if column.name in recipe.keep_codes else without_codes(column.numbers)[0]
            eligible &= (values >= _bound(column, rule.low, -np.inf)) & (values <= _bound(column, rule.high, np.inf))
        self.leave_out(~eligible, f"that did not meet the condition {rule}", warning=False)

    def one_row_each(self, time: Floats, event: Integers, repeats: str | None) -> None:
        """Keep one row for each ID, so that no patient can be on both sides of a split."""
        if self.ids is None:
            return
        rows = np.flatnonzero(self.kept & (self.ids.codes >= 0))
        sizes = np.bincount(self.ids.codes[rows])
        patients = np.count_nonzero(sizes)
        if patients == len(rows):
            return
        rows = rows[sizes[self.ids.codes[rows]] > 1]
        outcomes = pd.DataFrame({"id": self.ids.codes[rows], "time": time[rows], "event": event[rows]}, index=rows)
        versions = outcomes.drop_duplicates()["id"]
        clashing = outcomes["id"].isin(versions[versions.duplicated()])
        clashes = outcomes["id"][clashing].nunique()
        if repeats is None and clashes > max(1, MOST_CLASHES * patients):
            by = self._tells_apart(rows)
            remedy = (
                f'Each patient has a row for each value of "{by}", so keep one value with an eligibility filter'
                if by
                else "Check the ID column"
            )
            raise Question(
                f"The same ID is on rows with different outcomes for {count(clashes, 'patient')}, such as in "
                f"{self.name(outcomes[clashing].sort_values('id', kind='stable').index.to_numpy()[:2])}. "
                f"{remedy}, or say which row of each patient counts.",
                "repeats",
                REPEATS,
            )
        if repeats in (None, "drop"):
            self.leave_out(self._flags(rows[clashing]), "whose ID is on another row with a different outcome")
            outcomes = outcomes[~clashing]
        if repeats == "longest":
            outcomes = outcomes.sort_values(["time", "event"], ascending=False, kind="stable")
        elif repeats == "last":
            outcomes = outcomes[::-1]
        extra = outcomes["id"].duplicated().to_numpy()
        kept = outcomes.index.to_series().groupby(outcomes["id"]).transform("first").to_numpy()[extra]
        leaving = outcomes.index.to_numpy()[extra]
        same = np.ones(len(leaving), dtype=bool)
        for column in self.table.columns.values():
            for values in (column.cells.numbers, column.cells.codes):
                if values is not None:
                    same &= (values[leaving] == values[kept]) | (np.isnan(values[leaving]) & np.isnan(values[kept]))
        self.leave_out(self._flags(leaving[same]), "repeating another row with the same ID", warning=False)
        counted = repeats if repeats in ("last", "longest") else "first"
        self.leave_out(self._flags(leaving), f"with a repeated ID and other values (the {counted} row counts)")

    def _tells_apart(self, rows: Integers) -> str | None:
        """A column such as the type of endpoint, whose few values each occur once for every repeated ID."""
        ids = np.asarray(self.ids[rows].codes if self.ids is not None else rows, dtype=np.int64)
        each = len(rows) / len(np.unique(ids))
        for name, column in islice(self.table.columns.items(), 200):
            if column.kind in ("number", "category"):
                codes = column.spellings.codes[rows]
                if len(np.unique(codes)) == each and len(np.unique(ids * (codes.max() + 2) + codes)) == len(rows):
                    return name
        return None

    def _flags(self, rows: Integers) -> Flags:
        flags = np.zeros(len(self.kept), dtype=bool)
        flags[rows] = True
        return flags


def _holds(column: Column, rule: Filter) -> Flags:
    labels = column.labels
    keys = [label_key(level) for level in labels.categories]
    wanted = [label_key(column.cells.value_labels.get(label_key(value) or "", value)) for value in rule.values]
    if absent := [value for value, key in zip(rule.values, wanted, strict=True) if key not in keys]:
        levels = labels.categories[:50].tolist()
        text = f'Column "{column.name}" never holds "{absent[0]}". It holds {listing(levels, most=12)}.'
        raise Question(text, "filters", levels)
    return np.append([key in wanted for key in keys], False)[labels.codes]


def _bound(column: Column, end: str | None, otherwise: float) -> float:
    if end is None:
        return otherwise
    value, other = read_date(end) if column.kind == "date" else (read_number(end, "."),) * 2
    if value != other:
        wanted = "a date written as YYYY-MM-DD" if column.kind == "date" else "a number"
        raise Question(f'The limit "{end}" on column "{column.name}" must be {wanted}.', "filters")
    return float(np.floor(value)) if column.kind == "date" else value
