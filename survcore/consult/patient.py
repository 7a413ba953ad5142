"""One patient's values: taken from the cohort or typed, with None for Unknown."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.data.schema import Column, Schema
from survcore.words import joined, listing, number, quoted

Value = float | str | None
Values = Mapping[str, Value]
Tables = Mapping[str, Sequence[str]]  # the columns of each further table that a model reads

WIDER = "which widens the range."
WIDE = 100  # columns, beyond which a model reads one block of numbers quicker than one of objects


def values_of(cohort: Cohort, row: int, schema: Schema) -> dict[str, Value]:
    cells = cohort.features.iloc[row][[column.name for column in schema.columns]]
    return {
        column.name: None if gap else str(cell) if column.levels else float(cell)
        for column, cell, gap in zip(schema.columns, cells, cells.isna(), strict=True)
    }


def as_frame(patients: Sequence[Values], schema: Schema) -> pd.DataFrame:
    """Raw rows for a model. A value that a patient lacks is unknown."""
    names = [column.name for column in schema.columns]
    cells = np.array([[values.get(name) for name in names] for values in patients], object)
    if len(names) <= WIDE:
        return pd.DataFrame(cells, columns=names)
    is_level, columns = schema.is_level[schema.starts], pd.Index(names)
    numbers = pd.DataFrame(cells[:, ~is_level].astype(float), columns=columns[~is_level])
    return pd.concat([numbers, pd.DataFrame(cells[:, is_level], columns=columns[is_level])], axis=1)[columns]


def shown(value: Value) -> str:
    return "Unknown" if value is None else value if isinstance(value, str) else number(value, 6)


def outside_range(values: Values, schema: Schema, tables: Tables | None = None) -> list[str]:
    """A sentence for each clinical value beyond what the model was trained on. Of many genes, a few always are."""
    further = {column for columns in (tables or {}).values() for column in columns}
    return [
        f"{column.label} {shown(value)} is outside the range in the cohort ({number(column.low)} to "
        f"{number(column.high)}), so this estimate is an extrapolation. Check the value and its unit."
        for column in schema.columns
        if column.name not in further
        and isinstance(value := values.get(column.name), float | int)
        and not column.low <= value <= column.high
    ]


def unknown_note(values: Values, schema: Schema, tables: Tables | None = None) -> str | None:
    """A further table is spoken of as a whole."""
    tables = tables or {}
    further = {column for columns in tables.values() for column in columns}
    clinical = [column for column in schema.columns if column.name not in further]
    unknown = [column.label for column in clinical if values.get(column.name) is None]
    used = [name for name, columns in tables.items() if any(values.get(column) is not None for column in columns)]
    if len(unknown) == len(clinical) and not used:
        return "Nothing is known about this patient yet, so this is the outlook of an average patient."
    given, lacking = (quoted(name for name in tables if (name in used) == has) for has in (True, False))
    notes = [
        f"{listing(unknown, most=4)} {'is' if len(unknown) == 1 else 'are'} unknown, {WIDER}" * bool(unknown),
        f"This estimate uses the patient's {listing(given)}." * bool(given),
        f"{'It' if given else 'This estimate'} is without {listing(lacking, joiner='or')}, {WIDER}" * bool(lacking),
    ]
    return joined(*notes) or None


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
