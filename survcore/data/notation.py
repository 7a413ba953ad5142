"""How a cohort's file wrote one column, so that a new patient's row can be read the same way."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from survcore.data.values import parse_numbers, split_unit
from survcore.stats.arrays import Flags, Floats


@dataclass(frozen=True)
class Notation:
    """`codes` stood for a gap, `unit` followed each number, and with `words` a word among the numbers was a gap.

    `value_labels` pairs the key of each code with its label.
    """

    codes: tuple[float, ...] = ()
    unit: str = ""
    decimal_comma: bool = False
    words: bool = False
    value_labels: tuple[tuple[str, str], ...] = ()

    def numbers(self, values: pd.Series) -> tuple[Floats, Flags]:
        """The cells as numbers with NaN for gaps, and which of them could not be read."""
        if values.dtype.kind not in "biuf" and (self.unit or self.words or self.value_labels):
            values = values.astype(object).map(self._bare)
        numbers, unread = parse_numbers(values, "," if self.decimal_comma else None)
        return self.without_codes(numbers), unread

    def without_codes(self, numbers: Floats) -> Floats:
        return np.where(np.isin(numbers, self.codes), np.nan, numbers) if self.codes else numbers

    def _bare(self, value: object) -> object:
        if not isinstance(value, str):
            return value
        if code := next((code for code, label in self.value_labels if label.casefold() == value.casefold()), None):
            return code
        if (found := split_unit(value)) and found[1] == self.unit:
            return found[0]
        return None if self.words and not any(map(str.isdigit, value)) else value


PLAIN = Notation()
