"""Finding the column names among titles, comments and rows of units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from survcore.data.cohort import Notice
from survcore.data.dates import looks_like_date
from survcore.data.files.cells import Cells
from survcore.data.recipe import Question, Recipe
from survcore.data.values import is_unmeasured, label_text, label_texts, read_both_ways, shapes
from survcore.errors import InputError
from survcore.stats.arrays import Flags
from survcore.words import count

HEAD_ROWS, HEAD_COLUMNS = 200, 150


@dataclass(frozen=True)
class Header:
    """`row` holds the names and `body` is the first row of data; both count from 0."""

    names: list[str]
    descriptions: list[str]
    headings: list[str]
    row: int
    body: int
    notices: tuple[Notice, ...]

    def describe(self, columns: Sequence[Cells]) -> list[Cells]:
        return [
            replace(cells, description=description, heading=heading) if description or heading else cells
            for cells, description, heading in zip(columns, self.descriptions, self.headings, strict=True)
        ]

    def fitted(self, unnamed: int, named: int) -> "Header":
        """The header of the first `named` columns, after so many `unnamed` ones."""
        names, descriptions, headings = (
            [""] * unnamed + texts[:named] for texts in (self.names, self.descriptions, self.headings)
        )
        return replace(self, names=names, descriptions=descriptions, headings=headings)


def find_header(head: Sequence[Sequence[str]], width: int, recipe: Recipe) -> Header:
    """`head` is the top of the file. A row of names has words in the columns that hold numbers or dates below it."""
    if not any(label_text(cell) for row in head for cell in row):
        raise InputError("The file is empty.")
    shown = [_tidy(row, min(width, HEAD_COLUMNS)) for row in head]
    words, numbers = _words_and_numbers(shown)
    wordy = words > numbers
    if recipe.header_row is None:
        row = _row_of_names(shown, wordy)
        if numbers[row] and not words[row] and not recipe.features_in_rows and not _counts_up(shown[row]):
            raise Question(
                f"Row {row + 1} holds values where the column names should be. Add a row of names above the data, "
                "or say which row has them.",
                "header_row",
            )
    elif (row := recipe.header_row - 1) >= len(head):
        raise Question(f"The column names must be within the first {count(len(head), 'row')}.", "header_row")

    body = row + 1
    while body < len(head) - 1 and wordy[body] and not numbers[body]:
        body += 1
    rows = [_tidy(each, width) for each in head[:body]]
    names, below, blank = rows[row], rows[row + 1 :], [""] * width
    # A heading merged over several columns leaves blanks, which the neighbouring row fills.
    if below and any(lower and not upper for upper, lower in zip(names[1:], below[0][1:], strict=True)):
        names = [lower or upper for upper, lower in zip(names, below[0], strict=True)]
    elif row and 2 * sum(map(bool, rows[row - 1])) > width:
        names = [lower or upper for upper, lower in zip(rows[row - 1], names, strict=True)]
    notices = []
    if above := sum(map(any, rows[:row])):
        notices.append(f"The column names are in row {row + 1}; {count(above, 'row')} above them held no patients.")
    if below:
        notices.append(f"The {count(len(below), 'row')} under the column names held headings or units, not patients.")
    headings = next((each for each in rows[:row] if each[0].startswith("#") and any(each[1:])), blank)
    return Header(names, below[0] if below else blank, headings, row, body, tuple(map(Notice, notices)))


def _tidy(row: Sequence[str], width: int) -> list[str]:
    return [*label_texts(row[:width]), *[""] * (width - len(row))]


def _words_and_numbers(rows: list[list[str]]) -> tuple[np.ndarray, np.ndarray]:
    """For each row, how many words and how many numbers it has in the columns that are mostly numbers or dates."""
    place, distinct = pd.factorize(np.array(shapes(list(chain(*rows))), dtype=object))
    spelt = [text[:80] for text in distinct]
    measured = ~np.isnan(np.fmax(*read_both_ways(spelt))) | np.array([looks_like_date(text) for text in spelt])
    word = ~measured & ~np.array([is_unmeasured(text) for text in spelt])
    measured, word = (flags[place].reshape(len(rows), -1) for flags in (measured, word))
    filled = np.flatnonzero((measured | word).any(axis=1))
    lower = filled[len(filled) // 3 :]
    numeric = measured[lower].sum(axis=0) > word[lower].sum(axis=0)
    return word[:, numeric].sum(axis=1), measured[:, numeric].sum(axis=1)


def _row_of_names(rows: list[list[str]], wordy: Flags) -> int:
    """The first wordy row that is about as full of different names as any. A comment is the last resort."""
    distinct = np.array([len(set(row) - {""}) for row in rows])
    comment = np.array([row[0].startswith("#") and len(row[0]) > 1 for row in rows])
    filled = np.array([len(row) - row.count("") for row in rows])
    usual = np.median(filled[filled > 0]) if filled.any() else 0
    early = np.arange(len(rows)) < max(1, len(rows) - 1)
    for candidates in (wordy & ~comment & early, wordy & early):
        if (best := (distinct * candidates).max()) > usual / 2:
            first, *later = np.flatnonzero(candidates & (distinct >= 0.85 * best)).tolist()
            # Above a narrow table, the details of the export are as full as the names, but a blank row follows them.
            apart = [row for row in later if row < 30 and not filled[row - 1] and rows[row] != rows[first]]
            return apart[0] if apart else first
    return int(np.argmax(filled >= 0.8 * usual))


def _counts_up(row: list[str]) -> bool:
    """Whether the names are 0, 1, 2 and so on, as a matrix without names is saved."""
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 18]
    return len(numbers) >= max(3, len(row) - 1) and all(a < b for a, b in pairwise(numbers))
