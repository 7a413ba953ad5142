"""A column of cells read as numbers, labels or dates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survcore.data import dates, values
from survcore.data.cohort import Notice
from survcore.data.files.cells import Cells
from survcore.data.recipe import Question
from survcore.data.vocabulary import DATE, IDENTIFIER, says, unit_in
from survcore.stats.arrays import Flags, Floats
from survcore.words import count, listing, quoted

SAMPLE = 500
# With more distinct numbers than this, a column is a measurement, and a few words in it are slips and not levels.
FEW_NUMBERS = 10
MOST_LEVELS = 1000
_DASHES = ("-", "(-)", "–", "−", "－", "（-）")
_DIGITS_AND_SIGNS = re.compile(r"\W*\d[\d\W]*")
_POSITIVE = re.compile(r"\(?\d?\++\)?|pos(?:itive)?|阳性", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Column:
    """Each reading is made when first asked for, and kept."""

    name: str
    cells: Cells
    decimal: str | None = None
    suffix: str = ""  # the unit that was written after each number

    @classmethod
    def read(cls, name: str, cells: Cells, decimal: str | None) -> "Column":
        stripped, suffix = _without_unit(cells)
        bare = cls(name, stripped, decimal, suffix)
        return bare if not suffix or bare.kind == "number" else cls(name, cells, decimal)

    @property
    def title(self) -> str:
        """The name with whatever else the file says about the column."""
        return f"{self.name} {self.cells.description}".strip()

    @property
    def unit(self) -> str | None:
        """The unit of time that the file states for the column, else the one in its name."""
        return unit_in(self.cells.description) or unit_in(self.name)

    @cached_property
    def _both_ways(self) -> tuple[Floats, Floats]:
        return values.read_both_ways(self.cells.texts)

    @cached_property
    def mark(self) -> str | None:
        """The column's decimal mark, where anything shows it."""
        proven = values.proven_mark(*self._both_ways) if self.cells.texts else None
        # Fractions that were already converted in bulk are evidence for the file's own mark.
        return self.decimal if not proven or (self.decimal and (self.cells.numbers % 1 > 0).any()) else proven

    @cached_property
    def _text_numbers(self) -> Floats:
        (point, comma), decimal = self._both_ways, self.mark
        if decimal is None and (doubtful := values.comma_in_doubt(point, comma)).any():
            raise Question(
                f'"{self.cells.texts[int(np.argmax(doubtful))]}" in column "{self.name}" can be read in two ways. '
                "Say which is the decimal mark.",
                "decimal",
                (".", ","),
            )
        return values.settle(point, comma, decimal)

    @cached_property
    def numbers(self) -> Floats:
        if self.cells.codes is None:
            return self.cells.numbers
        return np.where(self.cells.codes >= 0, self.cells.spread(self._text_numbers, np.nan), self.cells.numbers)

    @cached_property
    def _text_is_gap(self) -> Flags:
        return np.array([values.is_unmeasured(text) for text in self.cells.texts], dtype=bool)

    @property
    def recorded(self) -> Flags:
        """Which rows hold something other than a gap, for a column that should hold numbers or dates."""
        recorded = self.cells.filled & ~self.cells.spread(self._text_is_gap, False)
        if self.kind != "date":
            return recorded
        placeholders = np.array([dates.is_placeholder(text) for text in self.cells.texts], dtype=bool)
        return recorded & ~self.cells.spread(placeholders, False) & ~np.isin(self.cells.numbers, dates.PLACEHOLDERS)

    @property
    def has_words(self) -> bool:
        """Whether some cells are neither numbers nor gaps."""
        return self.cells.codes is not None and bool((np.isnan(self._text_numbers) & ~self._text_is_gap).any())

    @cached_property
    def number_notices(self) -> tuple[Notice, ...]:
        """What was done to cells that are not plain numbers."""
        if self.cells.codes is None:
            return ()
        failed, counts = np.isnan(self._text_numbers), self.cells.counts
        limits = ~failed & np.array([values.is_limit(text) for text in self.cells.texts], dtype=bool)
        notices = []
        for chosen, fate, warning in (
            (limits, "written as a limit ({}). The limit itself stands in for the value", False),
            (failed & ~self._text_is_gap, "that could not be read as a number ({}), taken as missing", True),
        ):
            if chosen.any():
                examples = listing(
                    quoted(self.cells.texts[place][:30] for place in np.flatnonzero(chosen).tolist()), most=4
                )
                cells = count(int(counts[chosen].sum()), "cell")
                notices.append(Notice(f'Column "{self.name}" has {cells} {fate.format(examples)}.', warning))
        return tuple(notices)

    @property
    def mixture_notices(self) -> list[Notice]:
        """For a column not read as numbers: whether it may be a measurement with many like `(1.5)` or `1.5-`."""
        texts, numbers = self.cells.texts[:SAMPLE], self.cells.numbers[:SAMPLE]
        odd = [text for text in texts if _DIGITS_AND_SIGNS.fullmatch(text)]
        if not odd:
            return []
        read = np.fmax(*values.read_both_ways(odd))
        unread = quoted(text[:30] for text, number in zip(odd, read, strict=True) if np.isnan(number))
        distinct = np.count_nonzero(~np.isnan(np.unique(np.append(numbers, read))))
        if not unread or distinct <= max(FEW_NUMBERS, len(texts) / 10) or says(IDENTIFIER, self.name):
            return []
        text = f'Column "{self.name}" was not read as numbers, since it has cells such as {listing(unread[:2])}.'
        return [Notice(f"{text} If it is a measurement, write those as plain numbers, such as -1.5.", warning=True)]

    @cached_property
    def spellings(self) -> pd.Categorical:
        """The cells as they are written, with only the gaps taken out. IDs are read this way."""
        texts = list(self.cells.texts)
        codes = np.full(len(self.cells.numbers), -1) if self.cells.codes is None else self.cells.codes
        if not np.isnan(self.cells.numbers).all():
            places, distinct = pd.factorize(self.cells.numbers)
            codes = np.where(places >= 0, places + len(texts), codes)
            texts += map(values.label_text, distinct.tolist())
        # Beside `+`, `2+` or `positive`, a dash is a negative result.
        dashes = _DASHES if any(map(_POSITIVE.fullmatch, texts[:FEW_NUMBERS])) else ()
        if any(text.casefold().startswith(("neg", "阴")) for text in texts[:FEW_NUMBERS]):
            dashes = ()
        present = [text if text in dashes or not values.is_missing(text) else None for text in texts]
        return _recoded(codes, *pd.factorize(np.array(present, dtype=object)))

    @cached_property
    def labels(self) -> pd.Categorical:
        """The cells as sorted levels. Spellings that differ only in case or spaces take the commonest one."""
        written = self.spellings
        texts = written.categories.tolist()
        keys = [values.label_key(text) or "" for text in texts]
        sizes = np.bincount(written.codes.astype(np.int64) + 1, minlength=len(texts) + 1)[1:]
        commonest: dict[str, str] = {}
        for place in np.argsort(-sizes, kind="stable").tolist():
            commonest.setdefault(keys[place], texts[place])
        order = list(dict.fromkeys(keys)) if self.cells.declared else sorted(commonest, key=_sort_key)
        position = {key: place for place, key in enumerate(order)}
        return _recoded(written.codes, [position[key] for key in keys], [commonest[key] for key in order])

    @cached_property
    def days(self) -> Floats:
        """2 x rows, in days since 1970: the dates read with the day first, then with the month first."""
        of_text = dates.read_dates(self.cells.texts)
        digits = np.array([float(text) if text.isdecimal() else np.nan for text in self.cells.texts])
        of_text = np.where(np.isnan(digits), of_text, dates.dates_from_numbers(digits))
        serial = dates.dates_from_numbers(self.cells.numbers)
        return np.stack([np.fmax(self.cells.spread(reading, np.nan), serial) for reading in of_text])

    @cached_property
    def kind(self) -> str:
        """`number`, `category`, `date`, `text` or `empty`."""
        cells = self.cells
        if cells.declared:
            return "category" if len(self.spellings.categories) else "empty"
        if cells.codes is None:
            return "empty" if np.isnan(cells.numbers).all() else self._number_or_date()
        plain_numbers = int(np.count_nonzero(~np.isnan(cells.numbers)))
        step = max(1, len(cells.texts) // SAMPLE)
        pairs = zip(cells.texts[::step], cells.counts[::step] * step, strict=True)
        sample = {text: int(number) for text, number in pairs if not values.is_unmeasured(text)}
        weights = np.array(list(sample.values()), dtype=int)
        recorded = plain_numbers + weights.sum()
        if not recorded:
            return "category" if len(self.spellings.categories) else "empty"
        dated = sum(number for text, number in sample.items() if dates.looks_like_date(text))
        if dated and dated + np.count_nonzero(~np.isnan(dates.dates_from_numbers(cells.numbers))) > 0.7 * recorded:
            return "date"
        read = np.fmax(*values.read_both_ways(sample))
        exact = ~np.isnan(read) & ~np.array([values.is_limit(text) for text in sample], dtype=bool)
        share = (plain_numbers + weights[~np.isnan(read)].sum()) / recorded
        if share >= 0.7:
            distinct = len(np.unique(np.append(cells.numbers[~np.isnan(cells.numbers)][:100_000], read[exact])))
            measured = distinct > min(FEW_NUMBERS, recorded / 2)
            # Among a few codes, `none` is a level, and a lone word is a slip.
            slips = weights[~exact].sum() <= 0.01 * recorded and "none" not in map(str.casefold, cells.texts[:SAMPLE])
            # Site codes such as 05, 44 and 4B are all of one length, and more than a few have letters.
            lettered = [text for text, value in zip(sample, read, strict=True) if np.isnan(value)]
            coded = len(lettered) >= 3 and len(set(map(len, sample))) == 1 and all(map(str.isalnum, sample))
            if (measured and not (coded and share < 0.98)) or slips:
                return self._number_or_date()
        levels = len(self.spellings.categories)
        if levels > MOST_LEVELS:
            return "text"
        levels = len(self.labels.categories)
        wordy = levels > 20 and np.median([len(text) for text in sample] or [0]) > 50
        return "text" if levels > max(12, recorded / 2) or wordy else "category"

    def _number_or_date(self) -> str:
        """Bare day numbers are dates only where the name says so."""
        if says(DATE, self.name) and not says(IDENTIFIER, self.name):
            known = self.numbers[~np.isnan(self.numbers) & ~np.isin(self.numbers, dates.PLACEHOLDERS)]
            if len(known) and np.mean(~np.isnan(dates.dates_from_numbers(known))) > 0.9:
                return "date"
        return "number"


def _recoded(codes: np.ndarray, level_of_code: ArrayLike, levels: Sequence[str]) -> pd.Categorical:
    narrow = np.append(level_of_code, -1).astype(np.int8 if len(levels) < 127 else np.int32)
    return pd.Categorical.from_codes(narrow[codes], pd.Index(levels, dtype=object), validate=False)


def _without_unit(cells: Cells) -> tuple[Cells, str]:
    """`58 years` is 58 where every cell has that same unit, which then describes the column."""
    if len(cells.texts) <= FEW_NUMBERS or cells.declared:
        return cells, ""
    texts, units = [], set()
    for text in cells.texts:
        found = values.split_unit(text)
        if not found and not values.is_unmeasured(text):
            return cells, ""
        texts.append(found[0] if found else text)
        units |= {found[1]} if found else set()
    if len(units) != 1 or not np.isnan(cells.numbers).all():
        return cells, ""
    unit = units.pop()
    return replace(cells, texts=texts, description=f"{cells.description} {unit}".strip()), unit


def _sort_key(key: str) -> tuple[bool, float, str]:
    number = values.read_number(key, ".") if not values.is_limit(key) else np.nan
    return (True, 0.0, key) if np.isnan(number) else (False, number, key)
