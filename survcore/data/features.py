"""The columns beside the outcome: their types, and which of them are predictors."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survcore.data.baseline import LATER, clearly_later, named_as_at_start
from survcore.data.cohort import Notice
from survcore.data.column import MOST_LEVELS, Column
from survcore.data.display_names import column_labels
from survcore.data.notation import PLAIN, Notation
from survcore.data.recipe import Question, Recipe
from survcore.data.screening import LEAK, Values, filled, screen
from survcore.data.sentinels import without_codes
from survcore.data.table import Table
from survcore.data.values import is_unmeasured, read_number
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.words import count, listing, number, quoted

MOST_ARMS = 30
MOST_NOTICES = 15
BY_CHOICE = "You left it out."


@dataclass(frozen=True)
class ColumnUse:
    """`role` is `id`, `time`, `start`, `end`, `fallback`, `entry`, `event`, `treatment`, `predictor` or `kept out`.

    `reason` says why the column is kept out, or why it would be had the user not included it.
    `missing` counts the patients without a value.
    """

    name: str
    kind: str
    role: str
    label: str
    missing: int
    reason: str | None = None


@dataclass(frozen=True, eq=False)
class Features:
    """`why_kept_out` are the notices on the columns that are not predictors."""

    predictors: pd.DataFrame
    kept_out: pd.DataFrame
    uses: tuple[ColumnUse, ...]
    why_kept_out: tuple[Notice, ...]
    notices: tuple[Notice, ...]
    notations: dict[str, Notation]


def choose_features(
    table: Table, recipe: Recipe, kept: Flags, index: pd.Index, time: Floats, event: Integers, entry: Floats | None
) -> Features:
    """`time`, `event` and `entry` are those of the kept rows."""
    roles = {getattr(recipe, role): role for role in ("entry", "event", "fallback", "end", "start", "time", "id")}
    if recipe.treatment and recipe.treatment in roles:
        raise Question(
            f'"{recipe.treatment}" is the {roles[recipe.treatment]}, so it is not the treatment.', "treatment"
        )
    if recipe.treatment in recipe.exclude:
        raise Question(f'"{recipe.treatment}" is the treatment, so it cannot be left out.', "exclude")
    forced = {*recipe.include, recipe.treatment or ""} - set(recipe.exclude)
    rows = slice(None) if kept.all() else kept
    typed: dict[str, Values] = {}
    kinds, said, codes = {}, {}, {}
    for name, column in table.columns.items():
        if name not in roles:
            kinds[name] = _kind(column, recipe, name in forced)
            typed[name], said[name], codes[name] = _typed(column, kinds[name], rows, name in recipe.keep_codes)

    excluded = set(recipe.exclude)
    screened = {name: values for name, values in typed.items() if name not in excluded}
    later = dict.fromkeys(screened.keys() & clearly_later(table, recipe), LATER)
    # A copy of a later column is as late, unless its own name says otherwise.
    early = set(filter(named_as_at_start, screened)) if later else set()
    reasons = later | screen(screened, kinds, table.labels, time, event, forced | early, entry)
    reasons |= dict.fromkeys(excluded, BY_CHOICE)
    out = [name for name in typed if name in reasons and name not in forced]
    predictors = [name for name in typed if name not in reasons or name in forced]
    why = _kept_out_notices({name: reasons[name] for name in out if name not in excluded})
    notices = [
        Notice(f'"{name}" is a predictor by your choice. {reasons[name]}', warning=True)
        for name in predictors
        if name in reasons
    ]
    notices += few([notice for name in predictors for notice in said[name]])
    guessed = (name for name in screened if kinds[name] in ("category", "text") and name not in recipe.types)
    notices += few([notice for name in guessed for notice in table.columns[name].mixture_notices])
    if recipe.treatment:
        notices += _check_arms(recipe.treatment, typed[recipe.treatment])

    labels, uses = column_labels(table, recipe), []
    for name, column in table.columns.items():
        if name in roles:
            missing = 0 if roles[name] in ("id", "event") else int(np.count_nonzero(~column.recorded[rows]))
            uses.append(ColumnUse(name, column.kind, roles[name], labels.get(name, name), missing))
        else:
            role = "kept out" if name in reasons and name not in forced else "predictor"
            role = "treatment" if name == recipe.treatment else role
            missing = len(index) - int(np.count_nonzero(filled(typed[name])))
            uses.append(ColumnUse(name, kinds[name], role, labels.get(name, name), missing, reasons.get(name)))
    written = ((name, _notation(table.columns[name], kinds[name], codes[name])) for name in predictors)
    notations = {name: notation for name, notation in written if notation != PLAIN}
    frames = _frame(typed, predictors, index), _frame(typed, out, index)
    return Features(*frames, tuple(uses), tuple(why), tuple(notices), notations)


def _frame(typed: dict[str, Values], names: list[str], index: pd.Index) -> pd.DataFrame:
    """The numbers go in as one matrix, since pandas is slow to take thousands of columns one by one."""
    numbers = {name: typed[name] for name in names if isinstance(typed[name], np.ndarray)}
    matrix = np.array(list(numbers.values())).reshape(len(numbers), len(index))
    labels = pd.DataFrame({name: typed[name] for name in names if name not in numbers}, index)
    both = pd.concat([pd.DataFrame(matrix.T, index, list(numbers)), labels], axis=1, copy=False)
    return both.reindex(columns=names, copy=False)


def _notation(column: Column, kind: str, codes: list[float]) -> Notation:
    labelled = tuple(column.cells.value_labels.items())
    if kind != "number":
        return Notation(value_labels=labelled)
    codes = codes + [read_number(code, ".") for code, label in labelled if is_unmeasured(label)]
    numeric = tuple(sorted({code for code in codes if not np.isnan(code)}))
    return Notation(numeric, column.suffix, column.mark == ",", column.has_words, labelled)


def few(notices: list[Notice]) -> list[Notice]:
    """A wide table could have a notice for each of its columns."""
    if len(notices) <= MOST_NOTICES:
        return notices
    notices = sorted(notices, key=lambda each: not each.warning)
    shown, rest = notices[:MOST_NOTICES], notices[MOST_NOTICES:]
    return [*shown, Notice(f"There are {count(len(rest), 'more notice')} like these.", any(n.warning for n in rest))]


def _kind(column: Column, recipe: Recipe, forced: bool) -> str:
    kind = "category" if column.name == recipe.treatment else recipe.types.get(column.name, column.kind)
    if forced and kind == "date":
        text = f'"{column.name}" holds dates, which cannot be a predictor. Add a column with the year or the age.'
        raise Question(text, "include")
    return "category" if forced and kind == "text" else kind


def _typed(
    column: Column, kind: str, rows: Flags | slice, keep_codes: bool
) -> tuple[Values, list[Notice], list[float]]:
    """The values, what was done to them, and the codes that were taken as gaps."""
    if kind == "empty":
        return np.full(len(column.cells.numbers), np.nan)[rows], [], []
    if kind == "number":
        notices = list(column.number_notices)
        if column.kind != "number" and np.isnan(column.numbers).all():
            raise Question(f'Column "{column.name}" holds no numbers, so it must be a category.', "types")
        numbers, codes = (column.numbers, []) if keep_codes else without_codes(column.numbers)
        if codes:
            cells = count(int(np.isin(column.numbers, codes).sum()), "cell")
            text = f'In "{column.name}", {listing(map(number, codes), joiner="or")} lies far from every other value'
            notices.append(Notice(f"{text} and was taken as a code for missing ({cells}).", warning=True))
        return numbers[rows], notices, codes
    if kind != "category":
        return column.spellings[rows], [], []
    if (levels := len(column.spellings.categories)) > MOST_LEVELS:
        text = f'Column "{column.name}" has {levels:,} different values; a category may have {MOST_LEVELS:,}.'
        raise Question(text, "include" if column.kind == "text" else "types")
    labels, notices = column.labels, []
    if merged := quoted(text for text in column.spellings.categories if text not in labels.categories):
        notices.append(Notice(f'In "{column.name}", {listing(merged)} joined the same label spelt the usual way.'))
    return labels if isinstance(rows, slice) else labels[rows].remove_unused_categories(), notices, []


def _kept_out_notices(reasons: dict[str, str]) -> list[Notice]:
    grouped = defaultdict(list)
    for name, reason in reasons.items():
        grouped[reason].append(f'"{name}"')
    notices = []
    leak = (LEAK.partition("{")[0], LATER)
    for reason, names in sorted(grouped.items(), key=lambda item: not item[0].startswith(leak)):
        why = reason.replace("It ", "Each ", 1) if len(names) > 1 else reason
        notices.append(Notice(f"Kept out of the predictors: {listing(names, most=40)}. {why}", reason == LATER))
    return few(notices)


def _check_arms(name: str, arms: pd.Categorical) -> list[Notice]:
    if not len(arms.categories):
        raise Question(f'"{name}" is empty, so it cannot be the treatment.', "treatment")
    if len(arms.categories) > MOST_ARMS:
        text = f'"{name}" has {len(arms.categories):,} different values. A treatment has at most {MOST_ARMS} arms.'
        raise Question(text, "treatment")
    unknown = int(np.count_nonzero(arms.codes < 0))
    return (
        [Notice(f'The treatment "{name}" is missing for {count(unknown, "patient")}.', warning=True)] if unknown else []
    )
