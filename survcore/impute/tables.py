"""A user's DataFrame as features to learn from, and the same DataFrame with fills written into its gaps."""

import numpy as np
import pandas as pd

from survcore.data.schema import Column
from survcore.data.values import is_missing, label_key, parse_numbers
from survcore.errors import InputError
from survcore.impute.scaling import Scaling
from survcore.stats.arrays import Flags, Floats

MOST_LEVELS = 200


def as_features(frame: pd.DataFrame) -> pd.DataFrame:
    """Float and `category` columns with plain names. Dates, and text such as IDs that is no category, are left out."""
    frame = frame.set_axis([str(name).strip() for name in frame.columns], axis=1)
    is_float = np.array([dtype == np.float64 for dtype in frame.dtypes], dtype=bool)
    typed = {name: _typed(frame[name]) for name in frame.columns[~is_float]}
    others = [values.rename(name) for name, values in typed.items() if values is not None]
    numbers = frame.loc[:, is_float] if typed else frame
    if (infinite := np.isinf(numbers.to_numpy()).any(axis=0)).any():
        raise InputError(f'Column "{numbers.columns[infinite][0]}" holds an infinite value. Correct or empty it.')
    return pd.concat([numbers, *others], axis=1) if others else numbers


def _typed(values: pd.Series) -> pd.Series | None:
    if values.dtype.kind in "mMc":
        return None
    if not isinstance(values.dtype, pd.CategoricalDtype):
        if pd.api.types.infer_dtype(values) != "boolean":
            numbers, unread = parse_numbers(values)
            if values.dtype.kind in "iuf" or not unread.any():
                return pd.Series(numbers, index=values.index)
        values = values.astype("category")
        values = values.cat.remove_categories([level for level in values.cat.categories if is_missing(level)])
    levels = values.nunique()
    return None if levels > MOST_LEVELS or levels > max(20, values.count() / 2) else values


def with_values(frame: pd.DataFrame, scaling: Scaling, terms: Floats, gaps: Flags) -> pd.DataFrame:
    """A copy of the frame with the terms (patients x terms) written at the gaps. Every other cell stays as it was."""
    schema, values = scaling.schema, scaling.values(terms)
    gaps = gaps[:, schema.starts]
    places = pd.Index([str(name).strip() for name in frame.columns]).get_indexer(
        [each.name.strip() for each in schema.columns]
    )
    columns = [column for _, column in frame.items()]
    for position in np.flatnonzero(gaps.any(axis=0)):
        column, given, empty = schema.columns[position], columns[places[position]], gaps[:, position]
        if column.levels:
            columns[places[position]] = _with_levels(given, column, values[:, position].astype(int), empty)
        else:
            columns[places[position]] = _with_numbers(given, values[:, position], empty)
    return pd.DataFrame(dict(enumerate(each.array for each in columns)), frame.index).set_axis(frame.columns, axis=1)


def _with_numbers(given: pd.Series, numbers: Floats, gaps: Flags) -> pd.Series:
    if given.dtype.kind in "iu" and (numbers[gaps] % 1 == 0).all():
        return given.mask(gaps, numbers.round())
    if given.dtype.kind == "f":
        cells = given.array.copy()
        cells[gaps] = numbers[gaps]
        return pd.Series(cells)
    return pd.Series(np.where(gaps, numbers, given.to_numpy(dtype=object))).infer_objects()


def _with_levels(given: pd.Series, column: Column, codes: np.ndarray, gaps: Flags) -> pd.Series:
    """A level is spelt as the column spells it. One that training never saw is a known cell, and stays."""
    is_category = isinstance(given.dtype, pd.CategoricalDtype)
    present = list(given.cat.categories if is_category else given.dropna().unique())
    spelling = {"True": True, "False": False} | {label_key(value): value for value in present[::-1]}
    spelling |= {str(value): value for value in present}
    levels = np.array([spelling.get(level, spelling.get(label_key(level), level)) for level in column.levels], object)
    gaps = gaps & (given.isna() | given.isin([value for value in present if is_missing(value)])).to_numpy()
    cells = np.where(gaps, levels[codes], given.to_numpy(dtype=object))
    if is_category:
        added = [level for level in pd.unique(cells[gaps]) if level not in present]
        return pd.Series(cells, dtype=given.cat.add_categories(added).dtype)
    return pd.Series(cells, dtype=given.dtype if isinstance(given.dtype, pd.StringDtype | pd.BooleanDtype) else object)
