"""One patient's values: taken from the cohort or typed, with None for Unknown."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.data.schema import Column, Schema
from survcore.words import listing, number

Value = float | str | None
Values = Mapping[str, Value]


def values_of(cohort: Cohort, row: int, schema: Schema) -> dict[str, Value]:
    cells = cohort.features.iloc[row]
    return {
        column.name: None if pd.isna(cell) else str(cell) if column.levels else float(cell)
        for column, cell in zip(schema.columns, cells[[column.name for column in schema.columns]], strict=True)
    }


def as_frame(patients: Sequence[Values], schema: Schema) -> pd.DataFrame:
    """Raw rows for a model. A value that a patient lacks is unknown."""
    names = [column.name for column in schema.columns]
    return pd.DataFrame(np.array([[values.get(name) for name in names] for values in patients], object), columns=names)


def shown(value: Value) -> str:
    return "Unknown" if value is None else value if isinstance(value, str) else number(value, 6)


def outside_range(values: Values, schema: Schema) -> list[str]:
    """A sentence for each value beyond what the model was trained on."""
    return [
        f"{column.label} {shown(value)} is outside the range in the cohort ({number(column.low)} to "
        f"{number(column.high)}), so this estimate is an extrapolation. Check the value and its unit."
        for column in schema.columns
        if isinstance(value := values.get(column.name), float | int) and not column.low <= value <= column.high
    ]


def unknown_note(values: Values, schema: Schema) -> str | None:
    unknown = [column.label for column in schema.columns if values.get(column.name) is None]
    if len(unknown) == len(schema.columns):
        return "Nothing is known about this patient yet, so this is the outlook of an average patient."
    if not unknown:
        return None
    return f"{listing(unknown, most=4)} {'is' if len(unknown) == 1 else 'are'} unknown, which widens the range."


@dataclass(frozen=True)
class Scale:
    """A slider for a number: the training range and the patient's own value, in about a hundred round steps."""

    low: float
    high: float
    step: float
    format: str

    @classmethod
    def of(cls, column: Column, value: Value = None) -> "Scale":
        own = [value] if isinstance(value, float | int) else []
        low, high = min([column.low, *own]), max([column.high, *own])
        power = math.floor(math.log10((high - low or abs(high) or 1) / 30))
        step = 10.0 ** (power := max(power, 0) if column.whole else power)
        low, high = (
            round(math.floor(low / step + 1e-9) * step, -power),
            round(math.ceil(high / step - 1e-9) * step, -power),
        )
        return cls(low, max(high, low + step), step, f"%.{max(-power, 0)}f" if abs(power) < 7 else "%.3g")
