"""Patients with their gaps filled in DRAWS equally plausible ways. Only the gaps are held so many times."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from survcore.impute.spread import DRAWS
from survcore.stats.arrays import Flags, Floats, Integers

ROWS = 256  # of a product, which stay in the cache
CELLS = 2**20  # of whole rows that are written out at once


@dataclass(frozen=True, eq=False)
class Completions:
    """It stands for a matrix with a row for each of a patient's different draws. An unknown stage has few."""

    filled: Floats  # patients x terms, with each gap at its expected value
    patients: Integers  # for each gap, rising
    places: Integers  # for each gap, its term
    values: Floats  # gaps x DRAWS
    first: Integers  # patients x DRAWS: the first draw that is the same as this one

    @classmethod
    def of(cls, filled: Floats, patients: Integers, places: Integers, values: Floats) -> "Completions":
        marks = np.zeros((len(filled), DRAWS))
        owners, starts = np.unique(patients, return_index=True)
        marks[owners] = np.add.reduceat(values * np.random.default_rng(0).random((len(values), 1)), starts)
        return cls(filled, patients, places, values, (marks[:, :, None] == marks[:, None]).argmax(-1))

    @classmethod
    def side_by_side(cls, parts: Sequence["Completions"]) -> "Completions":
        """From several tables of the same patients."""
        starts = np.cumsum([0, *(part.filled.shape[1] for part in parts)])
        patients, values = np.concatenate([part.patients for part in parts]), np.vstack([part.values for part in parts])
        places = np.concatenate([part.places + start for part, start in zip(parts, starts, strict=False)])
        order = np.argsort(patients, kind="stable")
        return cls.of(np.hstack([part.filled for part in parts]), patients[order], places[order], values[order])

    def within(self, span: slice) -> "Completions":
        """Those of a span of the terms, in which fewer draws may differ."""
        own = (self.places >= span.start) & (self.places < span.stop)
        return self.of(self.filled[:, span], self.patients[own], self.places[own] - span.start, self.values[own])

    @cached_property
    def is_row(self) -> Flags:
        """patients x DRAWS"""
        return self.first == np.arange(DRAWS)

    @cached_property
    def row(self) -> Integers:
        """patients x DRAWS: which row each draw is."""
        return np.take_along_axis(self.is_row.cumsum().reshape(self.is_row.shape) - 1, self.first, axis=1)

    def table(self) -> Floats:
        """patients x DRAWS x terms"""
        table = np.repeat(self.filled[:, None], DRAWS, axis=1)
        table[self.patients, :, self.places] = self.values
        return table

    def written_out(self) -> Iterator[Floats]:
        """The matrix, some rows at a time."""

        def write(patient: int, gaps: slice, rows: Floats) -> None:
            rows[:] = self.filled[patient]
            rows[:, self.places[gaps]] = self.values[gaps, self.is_row[patient]].T

        return self._in_blocks(1 + CELLS // (1 + self.filled.shape[1]), self.filled.shape[1], write)

    def products(self, weights: Floats) -> Iterator[Floats]:
        """The matrix times terms x any `weights`, some rows at a time. What a patient's draws share is done once."""
        shared, changes = self.filled @ weights, self.values - self.filled[self.patients, self.places, None]

        def write(patient: int, gaps: slice, rows: Floats) -> None:
            np.matmul(changes[gaps, self.is_row[patient]].T, weights[self.places[gaps]], out=rows)
            rows += shared[patient]

        return self._in_blocks(ROWS, weights.shape[1], write)

    def __matmul__(self, weights: Floats) -> Floats:
        return np.concatenate(list(self.products(weights)))

    def _in_blocks(self, size: int, width: int, write: Callable[[int, slice, Floats], None]) -> Iterator[Floats]:
        """Blocks of about `size` rows. `write` is given each patient, their gaps, and their rows to fill in."""
        gaps = np.searchsorted(self.patients, np.arange(len(self.filled) + 1)).tolist()
        starts = np.append(0, self.is_row.sum(axis=1).cumsum())
        cuts = 1 + np.flatnonzero(np.diff(starts[:-1] // size))
        for first, end in pairwise([0, *cuts.tolist(), len(self.filled)]):
            rows = (starts[first : end + 1] - starts[first]).tolist()
            block = np.empty((rows[-1], width))
            for patient, own in enumerate(pairwise(rows), first):
                write(patient, slice(gaps[patient], gaps[patient + 1]), block[slice(*own)])
            yield block


Terms: TypeAlias = Floats | Completions  # what a model reads: rows x terms
