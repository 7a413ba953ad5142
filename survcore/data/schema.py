"""The columns a model was trained on, and new patients' raw rows as numbers in that layout."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from survcore.data.values import is_missing, label_key, parse_numbers
from survcore.errors import InputError
from survcore.stats.arrays import Floats, Integers
from survcore.words import listing


@dataclass(frozen=True)
class Column:
    """A category has `levels`. A number has the range seen in training, and `whole` if it never had a fraction."""

    name: str
    label: str
    levels: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 0.0
    whole: bool = False

    @property
    def terms(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels] or [self.name]

    def codes(self, values: pd.Series) -> Integers:
        """Each value's position in `levels`, whatever its case and spacing: -1 for a gap, -2 for a level not seen."""
        seen, distinct = pd.factorize(values)
        exact = {level: code for code, level in enumerate(self.levels)}
        loose = {label_key(level): code for level, code in exact.items()} | {None: -1}
        return np.array([*(exact.get(value, loose.get(label_key(value), -2)) for value in distinct), -1])[seen]

    def has_unseen(self, values: pd.Series) -> bool:
        """Whether any value is neither a level nor a way of writing a gap."""
        return not all(map(is_missing, pd.unique(values.to_numpy()[self.codes(values) == -2])))


@dataclass(frozen=True)
class Schema:
    """Its matrix has one term for each number and one for each level of each category, in the columns' order."""

    columns: tuple[Column, ...]

    @classmethod
    def learn(cls, features: pd.DataFrame, labels: Mapping[str, str] | None = None) -> "Schema":
        """From float and `category` columns. One that is wholly empty in these rows is left out."""
        is_category = np.array([isinstance(dtype, pd.CategoricalDtype) for dtype in features.dtypes], dtype=bool)
        numbers = (features.loc[:, ~is_category] if is_category.any() else features).to_numpy(dtype=float)
        low, high = np.fmin.reduce(numbers, axis=0), np.fmax.reduce(numbers, axis=0)
        whole = ~(numbers[:64] % 1 > 0).any(axis=0)
        whole[whole] = ~(np.floor(numbers[:, whole]) < numbers[:, whole]).any(axis=0)
        ranges = zip(low.tolist(), high.tolist(), whole.tolist(), strict=True)
        columns = []
        for name, category in zip(features.columns, is_category, strict=True):
            label = (labels or {}).get(name, name)
            if category:
                present = features[name].value_counts(sort=False)
                if levels := tuple(str(level) for level in present.index[present > 0]):
                    columns.append(Column(name, label, levels))
            elif not np.isnan((seen := next(ranges))[0]):
                columns.append(Column(name, label, (), *seen))
        return cls(tuple(columns))

    @cached_property
    def terms(self) -> list[str]:
        return [term for column in self.columns for term in column.terms]

    @cached_property
    def owner(self) -> Integers:
        """For each term, the position of its column."""
        return np.repeat(np.arange(len(self.columns)), [len(column.levels) or 1 for column in self.columns])

    @cached_property
    def starts(self) -> Integers:
        """For each column, the position of its first term."""
        return np.searchsorted(self.owner, np.arange(len(self.columns)))

    @cached_property
    def is_level(self) -> np.ndarray:
        """For each term, whether it is a level of a category."""
        return np.array([bool(column.levels) for column in self.columns], dtype=bool)[self.owner]

    def matrix(self, patients: pd.DataFrame) -> Floats:
        """A new array of patients x terms. A gap, or a level not seen in training, is NaN in all its column's terms."""
        patients = self.select(patients)
        is_level = self.is_level[self.starts]
        is_plain = np.array([isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in patients.dtypes], bool)
        is_plain &= ~is_level
        if is_plain.all():
            matrix = patients.to_numpy(dtype=float, copy=True)
        else:
            matrix = np.empty((len(patients), len(self.owner)), order="F")
            matrix[:, self.starts[is_plain]] = patients.loc[:, is_plain].to_numpy(dtype=float)
        for position in np.flatnonzero(~is_plain):
            column, start, values = self.columns[position], self.starts[position], patients.iloc[:, position]
            if column.levels:
                indicators = np.vstack([np.eye(len(column.levels)), np.full((2, len(column.levels)), np.nan)])
                matrix[:, start : start + len(column.levels)] = indicators[column.codes(values)]
            else:
                matrix[:, start], unread = parse_numbers(values)
                if unread.any():
                    raise InputError(
                        f'Column "{column.name}" must hold numbers, but row {np.argmax(unread) + 1} does not. '
                        "Correct it, or leave it empty if it is unknown."
                    )
        if (infinite := np.isinf(matrix).any(axis=0)).any():
            raise InputError(
                f'Column "{self.terms[np.argmax(infinite)]}" holds an infinite value. Correct or empty it.'
            )
        return matrix

    def select(self, patients: pd.DataFrame) -> pd.DataFrame:
        """The model's columns, in its order."""
        names, given = [column.name for column in self.columns], [str(name).strip() for name in patients.columns]
        if names == given:
            return patients
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(given):
            positions.setdefault(name, []).append(position)
        if absent := [f'"{name}"' for name in names if name.strip() not in positions]:
            raise InputError(f"The patients have no column {listing(absent)}. Add it, left empty where it is unknown.")
        if repeated := [f'"{name}"' for name in names if len(positions[name.strip()]) > 1]:
            raise InputError(f"The patients have more than one column {listing(repeated)}. Keep only the right one.")
        return patients.iloc[:, [positions[name.strip()][0] for name in names]]
