"""The columns a model was trained on, and new patients' raw rows as numbers in that layout."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from survcore.data.notation import PLAIN, Notation
from survcore.data.values import is_missing, label_key, label_text
from survcore.errors import InputError
from survcore.stats.arrays import Floats, Integers
from survcore.words import listing, quoted

FEW_PATIENTS = 64
RARE_VALUE = "Rare value"
FEWEST_NAMED, LEAST_NAMED = 5, 0.05  # a level is rare with fewer patients than both this number and this share
DIGEST = 8  # hexadecimal digits


@dataclass(frozen=True)
class Column:
    """A category has `levels`. A number has the range seen in training, and `whole` if it never had a fraction.

    `rare` has the positions of levels that hardly anyone had. A model file knows those only by their `digests`.
    """

    name: str
    label: str
    levels: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 0.0
    whole: bool = False
    notation: Notation = PLAIN
    rare: tuple[int, ...] = ()
    digests: dict[str, int] = field(default_factory=dict, hash=False)

    def spanning(self, low: float, high: float) -> "Column":
        """A number with another range."""
        return Column(self.name, self.label, (), low, high, self.whole, self.notation)

    def discreet(self) -> "Column":
        """The same, but with rare levels renamed. It still recognises them when a new patient has one."""
        if not self.levels or not (self.rare or self.notation.value_labels):
            return self
        names = {code: f"{RARE_VALUE} {place}" for place, code in enumerate(self.rare, 1)}
        spellings = {key: code for key, code in self._loose.items() if code in names}
        labelled = tuple(pair for pair in self.notation.value_labels if self._loose[pair[0]] not in (-2, *names))
        return replace(
            self,
            levels=tuple(names.get(code, level) for code, level in enumerate(self.levels)),
            notation=replace(self.notation, value_labels=labelled),
            rare=(),
            digests=self.digests | {self._digest(key): code for key, code in spellings.items()},
        )

    def _digest(self, key: str | None) -> str:
        return hashlib.sha256(repr((self.name, key)).encode()).hexdigest()[:DIGEST]

    @property
    def terms(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels] or [self.name]

    def codes(self, values: pd.Series | np.ndarray) -> Integers:
        """Each value's position in `levels`, whatever its case and spacing: -1 for a gap, -2 for a level not seen."""
        seen, distinct = pd.factorize(values)
        return np.array([*map(self._code, distinct), -1])[seen]

    def _code(self, value: object) -> int:
        if value in self._exact:
            return self._exact[value]
        if self.digests and (code := self.digests.get(self._digest(label_key(value)))) is not None:
            return code
        return self._loose.get(label_key(value), -1 if is_missing(value) else -2)

    @cached_property
    def _exact(self) -> dict[object, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _loose(self) -> dict[str | None, int]:
        loose = {label_key(level): code for code, level in enumerate(self.levels)}
        labelled = self.notation.value_labels
        return {key: loose.get(label_key(text), -1 if is_missing(text) else -2) for key, text in labelled} | loose

    def numbers(self, values: pd.Series | np.ndarray) -> Floats:
        """Text is read as it would be in a cohort's file."""
        if values.dtype == object and pd.api.types.infer_dtype(values) in ("floating", "integer", "empty"):
            return self.notation.without_codes(np.where(pd.isna(values), np.nan, values).astype(float))
        numbers, unread = self.notation.numbers(pd.Series(values))
        if unread.any():
            raise InputError(
                f'Column "{self.name}" must hold numbers, but row {np.argmax(unread) + 1} does not. '
                "Correct it, or leave it empty if it is unknown."
            )
        return numbers


@dataclass(frozen=True)
class Schema:
    """Its matrix has one term for each number and one for each level of each category, in the columns' order."""

    columns: tuple[Column, ...]

    @classmethod
    def learn(
        cls,
        features: pd.DataFrame,
        labels: Mapping[str, str] | None = None,
        notations: Mapping[str, Notation] | None = None,
    ) -> "Schema":
        """From float and `category` columns. One that is wholly empty in these rows is left out."""
        is_category = np.array([isinstance(dtype, pd.CategoricalDtype) for dtype in features.dtypes], dtype=bool)
        numbers = (features.loc[:, ~is_category] if is_category.any() else features).to_numpy(dtype=float)
        low, high = np.fmin.reduce(numbers, axis=0), np.fmax.reduce(numbers, axis=0)
        whole = ~(numbers[:64] % 1 > 0).any(axis=0)
        whole[whole] = ~(np.floor(numbers[:, whole]) < numbers[:, whole]).any(axis=0)
        ranges = zip(low.tolist(), high.tolist(), whole.tolist(), strict=True)
        columns = []
        for name, category in zip(features.columns, is_category, strict=True):
            label, notation = (labels or {}).get(name, name), (notations or {}).get(name, PLAIN)
            if category:
                present = features[name].value_counts(sort=False)
                if levels := tuple(str(level) for level in present.index[present > 0]):
                    rare = tuple(np.flatnonzero(present[present > 0] < too_few(len(features))).tolist())
                    columns.append(Column(name, label, levels, notation=notation, rare=rare))
            elif not np.isnan((seen := next(ranges))[0]):
                columns.append(Column(name, label, (), *seen, notation))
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

    @cached_property
    def _has_codes(self) -> np.ndarray:
        return np.array([bool(column.notation.codes) for column in self.columns], dtype=bool)

    def matrix(self, patients: pd.DataFrame) -> Floats:
        """A new array of patients x terms. A gap, or a level not seen in training, is NaN in all its column's terms."""
        patients = self.select(patients)
        is_level = self.is_level[self.starts]
        is_plain = np.array([isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in patients.dtypes], bool)
        is_plain &= ~is_level & ~self._has_codes
        if is_plain.all():
            matrix = patients.to_numpy(dtype=float, copy=True)
        else:
            matrix = np.empty((len(patients), len(self.owner)), order="F")
            if is_plain.any():
                matrix[:, self.starts[is_plain]] = patients.loc[:, is_plain].to_numpy(dtype=float)
        for position, values in _columns(patients, np.flatnonzero(~is_plain)):
            column, start = self.columns[position], self.starts[position]
            if column.levels:
                codes = column.codes(values)[:, None]
                terms = matrix[:, start : start + len(column.levels)]
                terms[:] = codes == np.arange(len(column.levels))
                terms[codes[:, 0] < 0] = np.nan
            else:
                matrix[:, start] = column.numbers(values)
        if (infinite := np.isinf(matrix)).any():
            name = self.terms[infinite.any(axis=0).argmax()]
            raise InputError(f'Column "{name}" holds an infinite value. Correct or empty it.')
        return matrix

    def unseen(self, patients: pd.DataFrame) -> list[str]:
        """The categories in which some patient has a value that is neither a level nor a way of writing a gap."""
        found = _columns(self.select(patients), np.flatnonzero(self.is_level[self.starts]))
        return [self.columns[place].name for place, values in found if (self.columns[place].codes(values) == -2).any()]

    def select(self, patients: pd.DataFrame) -> pd.DataFrame:
        """The model's columns, in its order."""
        names = [column.name for column in self.columns]
        if names == patients.columns.tolist() or names == (given := [label_text(name) for name in patients.columns]):
            return patients
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(given):
            positions.setdefault(name, []).append(position)
        if absent := quoted(name for name in names if label_text(name) not in positions):
            raise InputError(f"The patients have no column {listing(absent)}. Add it, left empty where it is unknown.")
        if repeated := quoted(name for name in names if len(positions[label_text(name)]) > 1):
            raise InputError(f"The patients have more than one column {listing(repeated)}. Keep only the right one.")
        return patients.iloc[:, [positions[label_text(name)][0] for name in names]]


def too_few(patients: int) -> float:
    """A value that fewer than this many of a cohort's patients have would single them out."""
    return min(max(LEAST_NAMED * patients, 2), FEWEST_NAMED)


def _columns(patients: pd.DataFrame, positions: Integers) -> Iterator[tuple[int, pd.Series | np.ndarray]]:
    """For a few patients, one array of objects is far quicker than a Series for each column."""
    few = patients.to_numpy(dtype=object) if len(positions) and len(patients) <= FEW_PATIENTS else None
    for position in positions.tolist():
        yield position, patients.iloc[:, position] if few is None else few[:, position]
