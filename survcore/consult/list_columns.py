"""Finding a model's columns in a file of other patients, where nobody is at hand to confirm a guess."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.data.files.source import Source
from survcore.data.propose import propose_id
from survcore.data.recipe import Question, Recipe
from survcore.data.schema import Column
from survcore.data.table import Table, read_table
from survcore.errors import InputError
from survcore.evaluate.mapping import name_key, propose_mapping
from survcore.models.model import Model
from survcore.words import count, listing, quoted

Sources = Mapping[str, str | None]  # the file's column for each of the model's; None where the file has none


def list_table(source: Source, reading: Recipe, columns: Sequence[Column]) -> Table:
    """Where a short list leaves the way of reading it in doubt, the model's columns settle it."""
    # A workbook's sheet is picked by the columns that a recipe names.
    reading = reading.changed(event=columns[0].name) if columns else reading
    try:
        table = read_table(source, reading)
    except Question as question:
        if question.field == "separator" and reading.separator is None and len(columns) == 1:
            raise InputError("The list has only one column. Add one with the patients' IDs.") from None
        if question.field != "decimal" or not any(column.notation.decimal_comma for column in columns):
            raise
        table = read_table(source, reading := reading.changed(decimal=","))
    if table.features_in_rows and not any(column.name in table.columns for column in columns):
        return read_table(source, reading.changed(features_in_rows=False))
    return table


def find_columns(table: Table, model: Model, columns: Sequence[Column], chosen: Sources) -> dict[str, str | None]:
    """Names may differ in case, spaces and punctuation. One that is merely similar is asked about."""
    names = {column.name for column in columns}
    own = {name_key(name): name for name in names} | {name: name for name in names} if chosen else {}
    found: dict[str, str | None] = {}
    for name, source in chosen.items():
        if (target := own.get(name, own.get(name_key(name)))) is None:
            known = listing(quoted(column.name for column in columns), 12)
            raise InputError(f'The model reads no column "{name}". It reads {known}.')
        found[target] = table.find(source, "column").name if source else None
    alike: dict[str, list[str]] = {}
    taken = set(found.values())
    for name in table.columns:
        if name not in names and name not in taken:
            alike.setdefault(name_key(name), []).append(name)
    for column in columns:
        if column.name in found:
            continue
        exact, key = column.name in table.columns and column.name not in taken, name_key(column.name)
        others = alike.get(key, []) if key else []
        matches = [column.name] * exact + others or alike.get(name_key(column.label) or column.label, [])
        matches = matches + [copy for name in matches if (copy := f"{name} (2)") in table.columns and copy not in names]
        if len(matches) > 1:
            text = f'The file has more than one column for "{column.name}": {listing(quoted(matches))}.'
            raise Question(f"{text} Keep only the right one.", "column")
        found[column.name] = matches[0] if matches else None
        taken.update(matches)
    _check_absent(table, model, found, {own.get(name, own.get(name_key(name), "")) for name in chosen})
    return found


def find_id(table: Table, named: str | None, usual: str | None, found: Sources) -> str | None:
    """The column that the user `named`, else the one that the cohort had, else one that looks like an ID."""
    if named is not None:
        return table.find(named, "id").name
    with suppress(Question):
        if usual is not None:
            return table.find(usual, "id").name
    return propose_id(table, set(found.values()))


def _check_absent(table: Table, model: Model, found: Sources, settled: set[str]) -> None:
    absent = [name for name, source in found.items() if source is None and name not in settled]
    if not absent:
        return
    needed = found.keys() - {model.record.treatment}
    lacking = [name for name in absent if name in needed]
    if len(lacking) > len(needed) / 2:
        raise Question(
            f"The file lacks {len(lacking):,} of the {count(len(needed), 'column')} that the model reads: "
            f"{listing(quoted(lacking))}. Its own are {listing(quoted(table.columns))}. "
            "Give them the model's names.",
            "column",
        )
    taken = set(found.values())
    spare = {
        name: column.labels[:0] if column.kind == "category" else np.zeros(0)
        for name, column in table.columns.items()
        if name not in taken and column.kind != "date"
    }
    settled_too = {name: np.zeros(0) for name in found if name not in absent}
    nobody = Cohort(pd.DataFrame(spare | settled_too), np.zeros(0), np.zeros(0, dtype=np.int64))
    guesses = propose_mapping(model, nobody)
    if pairs := [f'"{guesses[name]}" may be "{name}"' for name in absent if guesses.get(name)]:
        raise Question(
            f"The file lacks a column that the model reads, but {listing(pairs)}. If so, rename it. "
            "If not, add an empty column with the model's name.",
            "column",
        )
