"""What must be said beside each patient of a list. Each distinct sentence is made once, so a long list stays quick."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survcore.stats.arrays import Flags, Integers
from survcore.words import listing

FINE, CAUTION, WITHHELD = range(3)
SCORED = ("yes", "with caution", "no")
MOST_NAMED = 5


def kinds_of(columns: Iterable[np.ndarray | pd.Series]) -> tuple[Integers, Integers]:
    """Patients who agree in every column are of a kind. Gives the first patient of each kind, and each one's kind."""
    kind = np.zeros(1, dtype=np.int64)
    for column in columns:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        kind, kinds = pd.factorize(kind * len(distinct) + codes)
        if len(kinds) == len(kind):
            break
    return np.flatnonzero(np.diff(np.maximum.accumulate(kind), prepend=-1)), kind


@dataclass(frozen=True, eq=False)
class RowNotes:
    """Patient i has the note `texts[codes[i]]`, whose gravest part is of grade `grades[i]`."""

    codes: Integers
    texts: tuple[str, ...]
    grades: Integers

    @classmethod
    def blank(cls, patients: int) -> "RowNotes":
        return cls(np.zeros(patients, dtype=np.int64), ("",), np.zeros(patients, dtype=np.int64))

    def adding(self, codes: Integers, sentences: Sequence[str], grade: int) -> "RowNotes":
        """Patient i is also told `sentences[codes[i]]`, which may be empty."""
        told = np.array([bool(sentence) for sentence in sentences])[codes]
        if not told.any():
            return self
        first, kind = kinds_of([self.codes, codes])
        texts = tuple(f"{self.texts[self.codes[row]]} {sentences[codes[row]]}".strip() for row in first.tolist())
        return RowNotes(kind, texts, np.maximum(self.grades, grade * told))

    def where(self, rows: Flags, sentence: str, grade: int) -> "RowNotes":
        return self.adding(rows.astype(np.int64), ("", sentence), grade)

    def naming(self, found: dict[str, Flags], say: Callable[[str], str], grade: int) -> "RowNotes":
        """One sentence for each patient, which lists the names whose flags are set for them."""
        if not (names := [name for name, rows in found.items() if rows.any()]):
            return self
        flags = np.column_stack([found[name] for name in names])
        first, kind = kinds_of(np.packbits(flags, axis=1).T)
        named = (listing((names[place] for place in np.flatnonzero(flags[row])), MOST_NAMED) for row in first)
        return self.adding(kind, [each and say(each) for each in named], grade)

    def of(self, rows: Integers) -> "RowNotes":
        return RowNotes(self.codes[rows], self.texts, self.grades[rows])


def as_column(texts: Sequence[str | None], codes: Integers) -> pd.Categorical:
    """The text at each code. An empty one is a gap."""
    return pd.Categorical([text or None for text in texts], pd.Index(sorted({*filter(None, texts)}), object)).take(
        codes
    )
