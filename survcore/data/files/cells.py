"""A file's contents before they are interpreted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from survcore.data.cohort import Notice
from survcore.data.files.limits import check_shape
from survcore.data.values import label_text, label_texts
from survcore.stats.arrays import Flags, Floats, Integers

# Whole numbers from here on lose digits as floats, which would merge two IDs.
EXACT = 2**53


@dataclass(frozen=True, eq=False)
class Cells:
    """One column. A cell is a number, or a text, or blank; each distinct text is held once.

    `numbers` is NaN where the cell is not a plain number, and `codes` is its place in `texts`, or -1.
    `description` is what the file says about the column and `value_labels` what it says about its codes.
    `heading` is its name in a comment above the column names, as cBioPortal writes one.
    `declared` means that the source calls the column a category, with `texts` in the order of its levels.
    """

    numbers: Floats
    codes: NDArray[np.signedinteger[Any]] | None = None
    texts: Sequence[str] = ()
    description: str = ""
    value_labels: Mapping[str, str] = field(default_factory=dict)
    declared: bool = False
    heading: str = ""

    @classmethod
    def from_distinct(cls, codes: NDArray[Any], numbers: Floats, texts: Sequence[str]) -> "Cells":
        """Row i holds distinct value `codes[i]`. Those that are NaN in `numbers` are spelt in `texts`, in order."""
        tidy = np.array([text or None for text in label_texts(texts)], dtype=object)
        merged, distinct = pd.factorize(tidy)
        text_of = np.full(len(numbers) + 1, -1, dtype=np.int32)
        text_of[np.flatnonzero(np.isnan(numbers))] = merged
        # A column of labels alone takes no memory for its numbers.
        by_row = np.append(numbers, np.nan)[codes] if len(texts) < len(numbers) else np.broadcast_to(np.nan, len(codes))
        return cls(by_row, text_of[codes] if len(distinct) else None, distinct.tolist())

    @classmethod
    def from_series(cls, series: pd.Series) -> "Cells":
        if series.dtype.kind in "iuf":
            numbers = series.to_numpy(dtype=float, na_value=np.nan, copy=True)
            numbers[np.isinf(numbers)] = np.nan
            if series.dtype.kind == "f" or not (np.abs(numbers) >= EXACT).any():
                return cls(numbers)
        if series.dtype.kind == "m":
            return cls((series / pd.Timedelta(days=1)).to_numpy(dtype=float, na_value=np.nan), description="days")
        if isinstance(series.dtype, pd.CategoricalDtype):
            levels = [label_text(level) for level in series.cat.categories]
            cells = cls.from_distinct(series.cat.codes.to_numpy(), np.full(len(levels), np.nan), levels)
            return replace(cells.take(np.arange(len(series))), declared=True)
        try:
            codes, distinct = pd.factorize(series)
        except TypeError:  # lists and dicts cannot be hashed
            codes, distinct = pd.factorize(series.map(label_text))
        values = distinct.tolist()
        numbers = np.array([_as_number(value) for value in values], dtype=float)
        return cls.from_distinct(codes, numbers, [cell_text(values[i]) for i in np.flatnonzero(np.isnan(numbers))])

    def spread(self, of_text: NDArray[Any], otherwise: Any) -> NDArray[Any]:
        """For each row, the entry of `of_text` for its text, or `otherwise` where it has none."""
        if self.codes is None:
            return np.full(len(self.numbers), otherwise)
        return np.append(of_text, otherwise)[self.codes]

    @property
    def filled(self) -> Flags:
        return ~np.isnan(self.numbers) if self.codes is None else ~np.isnan(self.numbers) | (self.codes >= 0)

    @cached_property
    def counts(self) -> Integers:
        """How many rows hold each text."""
        if self.codes is None:
            return np.zeros(0, dtype=np.int64)
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def text_at(self, row: int) -> str:
        code = -1 if self.codes is None else int(self.codes[row])
        return self.texts[code] if code >= 0 else label_text(self.numbers[row])

    def take(self, rows: Integers) -> "Cells":
        """These rows, and only the texts that they use."""
        if self.codes is None:
            return replace(self, numbers=self.numbers[rows])
        codes = self.codes[rows]
        used = np.unique(codes[codes >= 0])
        renumbered = np.where(codes >= 0, np.searchsorted(used, codes), -1).astype(np.int32) if len(used) else None
        return replace(self, numbers=self.numbers[rows], codes=renumbered, texts=[self.texts[i] for i in used])


def _as_number(value: Any) -> float:
    if isinstance(value, timedelta):
        return value.total_seconds() / 86_400
    # True and False stay words, as in a CSV file, so that an arm keeps its name.
    if isinstance(value, str | bool) or not isinstance(value, Real | Decimal):
        return np.nan
    return float(value) if -EXACT < value < EXACT else np.nan  # type: ignore[operator]


def cell_text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value.isoformat() if isinstance(value, date) else label_text(value)


@dataclass(frozen=True, eq=False)
class Grid:
    """Named columns of cells, and what was found out while reading them. `labels` follows `names`."""

    names: Sequence[str]
    columns: Sequence[Cells]
    notices: tuple[Notice, ...] = ()
    labels: Sequence[str] = ()
    decimal: str | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Grid":
        check_shape(*frame.shape)
        named_index = [frame.index.get_level_values(i) for i, name in enumerate(frame.index.names) if name is not None]
        series = [pd.Series(level) for level in named_index if level.name not in frame.columns]
        series += [column for _, column in frame.items()]
        return cls([name_text(column.name) for column in series], [Cells.from_series(column) for column in series])

    @property
    def height(self) -> int:
        return len(self.columns[0].numbers) if self.columns else 0


def name_text(name: Any) -> str:
    """A column's name as text; the parts of a tuple are joined."""
    return label_text(" ".join(map(label_text, name)) if isinstance(name, tuple) else name)
