"""A list of patients as a model's values. Whatever was not taken as written is noted beside its row."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from survcore.consult.list_columns import Sources
from survcore.consult.row_notes import CAUTION, FINE, WITHHELD, RowNotes
from survcore.data.cohort import Notice
from survcore.data.column import Column as Written
from survcore.data.features import few
from survcore.data.flow import Flow
from survcore.data.recipe import Question, Recipe
from survcore.data.schema import Column
from survcore.data.sentinels import HIGH, LOW
from survcore.data.table import Table
from survcore.data.values import is_limit
from survcore.errors import InputError
from survcore.evaluate.case_mix import in_other_unit
from survcore.models.model import Model
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.words import count, listing, number, number_range, quoted, shortened

UNSEEN = "\0unseen"  # the level that stands for any which training never saw
FEWEST_TO_JUDGE = 5  # values, before a column is judged as a whole
MOST_SLIPS = 0.2  # a smaller share of wild values are slips in single cells, and say nothing of their column


@dataclass(frozen=True, eq=False)
class PatientList:
    """`values` is indexed by ID, or by row in the file. A patient whose note is WITHHELD must get no estimate."""

    values: pd.DataFrame
    notes: RowNotes
    notices: tuple[Notice, ...]
    doubted: bool = False  # some values look mistaken, and are scored only on request

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Integers) -> "PatientList":
        return replace(self, values=self.values.iloc[rows], notes=self.notes.of(rows))


def without_unseen(values: pd.DataFrame) -> pd.DataFrame:
    """A model takes an unseen level as unknown, whereas a recommender abstains."""
    known = values.copy(deep=False)
    for name in values.select_dtypes("category"):
        known[name] = values[name].cat.remove_categories(UNSEEN)
    return known


def guide(columns: Sequence[Column]) -> dict[str, list[str]]:
    """What to write in each column of a list."""
    return {
        "Column": [each.name + f" ({each.label})" * (each.label != each.name) for each in columns],
        "What to write": [_wanted(each) for each in columns],
    }


def read_patients(
    table: Table, model: Model, columns: Sequence[Column], sources: Sources, recipe: Recipe, extrapolate: bool = False
) -> PatientList:
    """`recipe` is the cohort's, with this table's ID column. `extrapolate` scores even values that look mistaken."""
    flow, patients = Flow(table, recipe.id), len(table)
    values: dict[str, Floats | pd.Categorical] = {}
    unknown, unread, outside, wild, converted = (dict[str, Flags]() for _ in range(5))
    notices: list[Notice] = []
    encoder = model.encoder
    moments = dict(zip(encoder.schema.terms, np.c_[encoder.centre, encoder.scale].tolist(), strict=True))
    for column in columns:
        name, source = column.name, sources[column.name]
        read, strange = _values(column, None if source is None else table.columns[source], patients)
        values[name], unread[name], unknown[name] = read, strange, pd.isna(read) & ~strange
        if source is not None and strange.any():
            notices.append(_strange_notice(column, table.columns[source], strange, ~unknown[name], flow))
        if isinstance(read, pd.Categorical) or source is None:
            continue
        if any(map(is_limit, table.columns[source].cells.texts[:1000])):
            notices.append(Notice(f'In "{source}", a limit such as "<5" stands in for the value.'))
        far, beyond = _far(column, read), (read < column.low) | (read > column.high)
        other_unit = name in moments and _in_other_unit(column, read, far, *moments[name])
        if not (other_unit or beyond.any()):
            continue
        span = number_range(column.low, column.high)
        ranged = f"{name} ({span} in the cohort)"
        if other_unit:
            converted[ranged] = ~np.isnan(read)
            text = f'"{source}" seems to be in another unit or coding: its median is {number(np.nanmedian(read))}'
            notices.append(Notice(f"{text}, and the cohort's values ran from {span}. Convert it.", True))
        else:
            wild[ranged], outside[ranged] = far, beyond & ~far

    if absent := quoted(name for name, source in sources.items() if source is None):
        text = f"The file has no column {listing(absent, joiner='or')}, which counts as unknown for everyone."
        notices.insert(0, Notice(text, absent != [f'"{model.record.treatment}"']))
    if flow.ids is None:
        notices.append(Notice("No column seems to hold IDs, so the patients are numbered by their rows."))
    elif (again := flow.ids.codes[flow.ids.codes >= 0]).size > len(flow.ids.categories):
        text = f"An earlier row's ID is repeated in {count(again.size - len(flow.ids.categories), 'row')}."
        notices.append(Notice(f"{text} Each row is scored by itself.", warning=True))
    lacking = {name: unknown.pop(name) for name, source in sources.items() if source is None}
    lacking_arm = {name: lacking.pop(name) for name in [model.record.treatment] if name in lacking}
    mistaken = CAUTION if extrapolate else WITHHELD
    notes = (
        RowNotes.blank(patients)
        .naming(converted, "The whole column seems to be in another unit or coding: {}.".format, mistaken)
        .naming(wild, "Far outside the range, so check the value and its unit: {}.".format, mistaken)
        .naming(unread, "Not a value that the model knows, so taken as unknown: {}.".format, CAUTION)
        .naming(outside, "Outside the range, so an extrapolation: {}.".format, CAUTION)
        .naming(_ineligible(table, recipe), "Not known to meet the cohort's condition that {}.".format, CAUTION)
        .naming(lacking, "Missing from the file, so unknown: {}.".format, CAUTION)
        .naming(lacking_arm | unknown, "Unknown: {}.".format, FINE)
    )
    frame = pd.DataFrame(values, index=flow.index(recipe.id))
    doubted = any(rows.any() for rows in (converted | wild).values())
    return PatientList(frame, notes, (*table.notices, *flow.notices, *few(notices)), doubted)


def _values(column: Column, written: Written | None, patients: int) -> tuple[Floats | pd.Categorical, Flags]:
    """The values, and which cells held something that is neither one of them nor a gap."""
    if column.levels:
        codes = np.full(patients, -1) if written is None else _level_codes(column, written)
        levels = pd.Index([*column.levels, UNSEEN], dtype=object)
        return pd.Categorical.from_codes(np.where(codes == -2, len(column.levels), codes), levels), codes == -2
    if written is None:
        return np.full(patients, np.nan), np.zeros(patients, dtype=bool)
    if written.suffix and column.notation.unit not in ("", written.suffix):
        text = f'"{written.name}" is in "{written.suffix}", and the model\'s is in "{column.notation.unit}".'
        raise InputError(f"{text} Convert it.")
    numbers, cells = written.numbers, written.cells
    if (strange := np.isnan(numbers)).any():
        strange &= written.recorded
    if cells.codes is not None and strange.any():
        # The cohort's own ways of writing, such as a unit after each number or a label for a code.
        places = np.unique(cells.codes[strange])
        of_text = np.full(len(cells.texts), np.nan)
        of_text[places] = column.notation.numbers(pd.Series([cells.texts[each] for each in places], dtype=object))[0]
        numbers = np.where(strange, cells.spread(of_text, np.nan), numbers)
    return column.notation.without_codes(numbers), strange & np.isnan(numbers)


def _level_codes(column: Column, written: Written) -> Integers:
    cells = written.cells
    of_text = cells.spread(column.codes(np.array(cells.texts, dtype=object)), -1)
    codes = np.where(np.isnan(cells.numbers), of_text, column.codes(np.array(cells.numbers)))
    if (codes == -2).any():
        with suppress(Question):  # a level may be a number that is written with a decimal comma
            codes = np.where((codes == -2) & ~np.isnan(written.numbers), column.codes(np.array(written.numbers)), codes)
    return codes


def _strange_notice(column: Column, written: Written, strange: Flags, filled: Flags, flow: Flow) -> Notice:
    """A column that mostly holds such cells is coded in another way, so the list is refused."""
    rows = np.flatnonzero(strange)
    examples = listing(dict.fromkeys(quoted(shortened(written.cells.text_at(row), 30) for row in rows[:100])), 4)
    text = f'"{written.name}" holds {examples} where the model needs {_wanted(column)}'
    if len(rows) >= FEWEST_TO_JUDGE and len(rows) > filled.sum() / 2:
        raise InputError(f"{text}. Write them as the model does, or leave them empty if they are unknown.")
    return Notice(f"{text}: {flow.name(rows)}.", warning=True)


def _wanted(column: Column) -> str:
    levels = listing(quoted(column.levels), 12, "or")
    span = f"{number_range(column.low, column.high)} {column.notation.unit}".strip()
    return levels or f"a number ({span} in the cohort)"


def _is_coded(column: Column) -> bool:
    return column.whole and (column.low, column.high) in ((0, 1), (1, 2))


def _far(column: Column, values: Floats) -> Flags:
    """Beyond the cohort's range by over half its width, or under a tenth of the least value of a positive measure."""
    # The next step of a scale, such as grade 1 beside 2 and 3, is not far. A third code for yes or no is.
    margin = max((column.high - column.low) / 2, column.whole and not _is_coded(column))
    least = max(column.low - margin, column.low / 10) if column.low >= 0 else column.low - margin
    return (values > column.high + margin) | (values < least)


def _in_other_unit(column: Column, values: Floats, far: Flags, centre: float, scale: float) -> bool:
    """Then even the values that happen to lie within the range are wrong."""
    kept = ~np.isnan(values)
    if far.any():
        kept[far] = ~np.isin(values[far], [*HIGH, *LOW])
    values, far = values[kept], far[kept]
    if _is_coded(column) and not (values % 1).any():
        # 1 and 2 for 0 and 1, or the reverse.
        shifted = ({column.high, column.high + 1}, {column.low - 1, column.low})
        if set(np.unique(values).tolist()) in shifted:
            return True
    if len(values) < FEWEST_TO_JUDGE:
        return False
    slips = np.count_nonzero(far) / len(far)
    usual = values if slips > MOST_SLIPS else values[~far]
    # Later patients lie beyond the cohort's years of diagnosis, which is an extrapolation and no change of unit.
    moved_on = not slips and abs(usual.mean() - centre) < 0.02 * abs(centre)
    return not moved_on and in_other_unit(column, centre, scale, usual)


def _ineligible(table: Table, recipe: Recipe) -> dict[str, Flags]:
    """By each condition whose column the list has."""
    found = {}
    for rule in recipe.filters:
        flow = Flow(table, None)
        with suppress(InputError):  # the column is absent, or nobody is left
            flow.apply(rule, Recipe(day_first=recipe.day_first))
        found[str(rule)] = ~flow.kept
    return found
