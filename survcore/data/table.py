"""The first step: a file becomes typed columns."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from survcore.data.cohort import Notice
from survcore.data.column import Column
from survcore.data.files import tidy
from survcore.data.files.source import Source, read_grid
from survcore.data.recipe import Question, Recipe
from survcore.data.values import label_text, usual_mark
from survcore.data.vocabulary import words
from survcore.errors import InputError
from survcore.stats.arrays import Integers
from survcore.words import listing, quoted

LONGEST_LABEL = 60


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """`rows` numbers the rows from 1, below the header. `reading` holds the reading choices that were asked for;
    `encoding`, `separator`, `sheet` and `features_in_rows` say what was used. `sheets` names every sheet.
    """

    name: str
    columns: Mapping[str, Column]
    rows: Integers
    notices: tuple[Notice, ...]
    labels: Mapping[str, str]
    reading: Recipe
    encoding: str | None
    separator: str | None
    sheet: str | None
    sheets: tuple[str, ...]
    features_in_rows: bool

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<Table: {len(self):,} x {len(self.columns):,}>"

    @property
    def kinds(self) -> dict[str, str]:
        return {name: column.kind for name, column in self.columns.items()}

    def preview(self, rows: int = 10, columns: int = 100) -> pd.DataFrame:
        """The top left corner, as text."""
        shown = range(min(rows, len(self)))
        corner = list(self.columns.values())[:columns]
        return pd.DataFrame(
            {each.name: [each.cells.text_at(row) for row in shown] for each in corner}, self.rows[:rows]
        )

    def find(self, name: str, field: str) -> Column:
        """The column that a field of the recipe names. Case, spaces and punctuation may differ if only one fits."""
        if (exact := self.columns.get(label_text(name))) is not None:
            return exact
        alike = self._by_words.get(words(name).replace(" ", ""), [])
        if len(alike) == 1 and words(name) and not {"+", "-"} & {name[-1], alike[0][-1]}:
            return self.columns[alike[0]]
        close = alike or difflib.get_close_matches(name, self.columns)
        named = quoted(close or self.columns)
        advice = f"Did you mean {listing(named, joiner='or')}?" if close else f"Its columns are {listing(named, 12)}."
        raise Question(f'The table has no column "{name}". {advice}', field, close)

    @cached_property
    def _by_words(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.columns:
            found.setdefault(words(name).replace(" ", ""), []).append(name)
        return found


def read_table(source: Source, recipe: Recipe | None = None, *, name: str | None = None) -> Table:
    """Read a path, the bytes of a file, or a DataFrame.

    Of the recipe, the reading choices are used, and the outcome's columns help to pick a workbook's sheet.
    """
    recipe = recipe or Recipe()
    grid = read_grid(source, recipe)
    turned = tidy.has_features_in_rows(grid) if recipe.features_in_rows is None else recipe.features_in_rows
    if turned and len(grid.columns) > 1 and grid.height:
        grid = tidy.transpose(grid)
    grid, rows = tidy.drop_other_rows(grid)
    if not len(rows):
        raise InputError("The table is empty: it has no rows of data under the column names.")
    names, renamed = tidy.unique_names(grid.names)
    decimal = recipe.decimal or grid.decimal or usual_mark(text for cells in grid.columns for text in cells.texts[:100])
    columns = {
        unique: Column.read(unique, cells, decimal)
        for unique, given, cells in zip(names, grid.names, grid.columns, strict=True)
        if given or cells.filled.any()
    }
    for column in columns.values():
        _ = column.kind  # a doubt about the decimal mark is raised now, and not when the table is shown
    labels = {each: label for each, label in zip(names, grid.labels, strict=False) if 0 < len(label) <= LONGEST_LABEL}
    if name is None:
        name = (
            "the table" if isinstance(source, bytes | pd.DataFrame) else str(source).replace("\\", "/").split("/")[-1]
        )
    notices = (*grid.notices, *renamed)
    return Table(
        name,
        columns,
        rows,
        notices,
        labels,
        recipe.reading,
        grid.encoding,
        grid.separator,
        grid.sheet,
        grid.sheets,
        turned,
    )
