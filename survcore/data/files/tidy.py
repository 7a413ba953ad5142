"""Leaving one row for each record and one name for each column."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from survcore.data.cohort import Notice
from survcore.data.files.cells import Cells, Grid
from survcore.data.values import shapes
from survcore.data.vocabulary import FEATURE_HEADING, IDENTIFIER, TOTAL, is_duration, is_status, says, words
from survcore.stats.arrays import Flags, Integers
from survcore.words import count, listing, quoted

FOOT_ROWS = 20


def drop_other_rows(grid: Grid) -> tuple[Grid, Integers]:
    """Without empty rows, totals, footnotes and repeats of the header; and the numbers of the rows that remain."""
    filled = np.zeros(grid.height, dtype=np.int32)
    for cells in grid.columns:
        filled += cells.filled
    leading = [cells for cells in grid.columns[:6] if cells.filled.any()][:3]
    foot = np.zeros(grid.height, dtype=bool)
    foot[np.flatnonzero(filled)[-FOOT_ROWS:]] = True
    other = _repeated_headers(grid)
    for place, cells in enumerate(leading):
        # A total's label is the first thing in its row.
        first = ~np.any([earlier.filled for earlier in leading[:place]], axis=0)
        other |= first & _labelled_rows(cells, filled, foot, len(grid.columns))
    other |= _sum_row(grid.columns, np.flatnonzero((filled > 0) & ~other), grid.height)
    rows = np.flatnonzero((filled > 0) & ~other)
    if len(rows) == grid.height:
        return grid, rows + 1
    notices = grid.notices
    if other.any():
        starts = [
            next(filter(None, (cells.text_at(row) for cells in grid.columns))) for row in np.flatnonzero(other)[:50]
        ]
        named = listing(dict.fromkeys(quoted(text[:40] for text in starts)))
        notices += (
            Notice(f"Left out {count(int(other.sum()), 'row')} of totals, notes or headings, beginning {named}."),
        )
    return replace(grid, columns=[cells.take(rows) for cells in grid.columns], notices=notices), rows + 1


def _repeated_headers(grid: Grid) -> Flags:
    """Where exports were pasted one under another."""
    named = [(name, cells) for name, cells in zip(grid.names[:5], grid.columns, strict=False) if name]
    if len(named) < 2 or not all(name in cells.texts for name, cells in named):
        return np.zeros(grid.height, dtype=bool)
    return np.all([cells.codes == cells.texts.index(name) for name, cells in named], axis=0)


def _labelled_rows(cells: Cells, filled: np.ndarray, foot: Flags, width: int) -> Flags:
    """Totals and notes. `Total` is also a kind of operation, so it must be out of place in its column."""
    found = np.zeros(len(filled), dtype=bool)
    if cells.codes is None:
        return found
    counts, usual = cells.counts, np.median(filled)
    holds_labels = len(cells.texts) < counts.sum() / 2 and counts.sum() > len(filled) / 2
    rows = np.flatnonzero((cells.codes >= 0) & (foot | (filled < usual)))[-10_000:]
    codes = cells.codes[rows]
    places, spelt = pd.factorize(np.array(shapes([cells.texts[code] for code in codes.tolist()]), dtype=object))
    total = np.array([TOTAL.fullmatch(words(text)) is not None for text in spelt], dtype=bool)[places]
    worded = np.array([" " in text or not text[0].isalnum() for text in spelt], dtype=bool)[places]
    out_of_place = (counts[codes] == 1) & (filled[rows] < usual) if holds_labels else True
    found[rows] = (total & out_of_place) | (worded & (filled[rows] == 1) & (width > 2))
    return found


def _sum_row(columns: Sequence[Cells], rows: Integers, height: int) -> Flags:
    """A last row without a label, whose numbers are the sums of those above."""
    found = np.zeros(height, dtype=bool)
    if len(rows) > 10:
        numeric = [cells.numbers for cells in columns[:100] if cells.numbers[rows[-1]] > 2]
        sums = [np.nansum(numbers[rows[:-1]]) for numbers in numeric]
        found[rows[-1]] = 2 * np.isclose(sums, [numbers[rows[-1]] for numbers in numeric], rtol=1e-4).sum() > len(sums)
    return found


def has_features_in_rows(grid: Grid) -> bool:
    """Whether the headings look like patients' IDs while the first column holds names of features."""
    if len(grid.names) < 4 or not grid.height or not _look_like_ids(grid.names[1:]):
        return False
    first = grid.columns[0].texts
    return bool(FEATURE_HEADING.fullmatch(words(grid.names[0]))) or (
        len(first) >= 0.9 * grid.height
        and not says(IDENTIFIER, grid.names[0])
        and not _look_like_ids(first)
        and not any(is_duration(name) or is_status(name) for name in grid.names[1:])
    )


def _look_like_ids(names: Sequence[str]) -> bool:
    starts = Counter(name[:1] for name in names if any(map(str.isdigit, name)))
    return sum(number for _, number in starts.most_common(2)) >= 0.9 * len(names)


def transpose(grid: Grid) -> Grid:
    """Turn a matrix with features in rows. Its headings become the column `id`."""
    first, *rest = grid.columns
    numbers = np.stack([cells.numbers for cells in rest], axis=1)
    codes = np.full(numbers.shape, -1, dtype=np.int32)
    places: dict[str, int] = {}
    for place, cells in enumerate(rest):
        if cells.codes is not None:
            codes[:, place] = cells.spread(np.array([places.setdefault(text, len(places)) for text in cells.texts]), -1)
    texts, everyone = list(places), np.arange(len(rest))
    columns = [
        Cells(values, coded, texts).take(everyone) if has_text else Cells(values)
        for values, coded, has_text in zip(numbers, codes, codes.max(axis=1) >= 0, strict=True)
    ]
    ids = Cells.from_distinct(everyone, np.full(len(rest), np.nan), grid.names[1:])
    notice = Notice(f"The file has features in rows, so its {count(len(rest), 'column')} were read as patients.")
    names = ["id", *(first.text_at(row) for row in range(grid.height))]
    return replace(grid, names=names, columns=[ids, *columns], labels=(), notices=(*grid.notices, notice))


def unique_names(names: Sequence[str]) -> tuple[list[str], list[Notice]]:
    """A blank name becomes `column 3` and a second `age` becomes `age (2)`."""
    taken, seen, unique = set(names), Counter[str](), []
    for place, given in enumerate(names, start=1):
        name = base = given or f"column {place}"
        seen[base] += 1
        if seen[base] > 1 or not given:
            while name in taken:
                seen[base] = max(seen[base], 2)
                name = f"{base} ({seen[base]})"
                seen[base] += name in taken
            taken.add(name)
        unique.append(name)
    renamed = quoted(name for name, given in zip(unique, names, strict=True) if given and name != given)
    return unique, [
        Notice(f"Some column names repeat. The later ones are called {listing(renamed)}.")
    ] if renamed else []
