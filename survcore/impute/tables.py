"""A user's DataFrame as features to learn from, and the same DataFrame with fills written into its gaps."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from survcore.data import vocabulary
from survcore.data.schema import Column
from survcore.data.values import is_missing, label_key, label_text, parse_numbers
from survcore.errors import InputError
from survcore.impute.scaling import Scaling
from survcore.stats.arrays import Flags, Floats

MOST_LEVELS = 200
FEWEST_IDS = 5  # labels that are all different are IDs when there are this many
NOT_LEARNT = ("date", "datetime", "time", "timedelta", "period")


def plain_names(names: pd.Index) -> pd.Index:
    return pd.Index([str(name).strip() for name in names], dtype=object)


def as_features(frame: pd.DataFrame) -> pd.DataFrame:
    """Float and `category` columns with plain names. Dates, IDs and text that is no category are left out."""
    frame = frame.set_axis(plain_names(frame.columns), axis=1)
    if ids := [name for name in frame.columns if vocabulary.PATIENT_ID.fullmatch(vocabulary.words(name))]:
        frame = frame.drop(columns=ids)
    is_float = np.array([dtype == np.float64 for dtype in frame.dtypes], dtype=bool)
    typed = {name: _typed(frame[name]) for name in frame.columns[~is_float]}
    others = [values.rename(name) for name, values in typed.items() if values is not None]
    numbers = frame.loc[:, is_float] if typed else frame
    if (infinite := np.isinf(numbers.to_numpy()).any(axis=0)).any():
        raise InputError(f'Column "{numbers.columns[infinite][0]}" holds an infinite value. Correct or empty it.')
    return pd.concat([numbers, *others], axis=1) if others else numbers


def _typed(values: pd.Series) -> pd.Series | None:
    kind = pd.api.types.infer_dtype(values)
    if values.dtype.kind in "mMc" or kind in NOT_LEARNT:
        return None
    if kind.startswith("mixed") and not all(isinstance(value, Hashable) for value in values):
        return None
    if not isinstance(values.dtype, pd.CategoricalDtype):
        is_code = kind == "string" and values.str.match(r"0\d", na=False).any()  # like `01`
        if kind != "boolean" and not is_code:
            numbers, unread = parse_numbers(values)
            if values.dtype.kind in "iuf" or not unread.any():
                return pd.Series(numbers, index=values.index)
        values = values.astype("category")
        values = values.cat.remove_categories([level for level in values.cat.categories if is_missing(level)])
        if values.nunique() == values.count() >= FEWEST_IDS:
            return None
    levels = values.nunique()
    return None if levels > MOST_LEVELS or levels > max(20, values.count() / 2) else values


def spellings(features: pd.DataFrame) -> dict[str, list[Hashable]]:
    """Each category's levels as they were given, since a Schema has them only as text."""
    return {str(name): values.dropna().unique().tolist() for name, values in features.select_dtypes("category").items()}


def with_values(
    frame: pd.DataFrame, scaling: Scaling, terms: Floats, gaps: Flags, spelt: Mapping[str, list[Hashable]] | None = None
) -> pd.DataFrame:
    """A copy of the frame with the terms (patients x terms) written at the gaps. Every other cell stays as it was."""
    schema, values = scaling.schema, scaling.values(terms)
    gaps = gaps[:, schema.starts]
    places = plain_names(frame.columns).get_indexer([each.name.strip() for each in schema.columns])
    columns = [column for _, column in frame.items()]
    for position in np.flatnonzero(gaps.any(axis=0)):
        column, given, empty = schema.columns[position], columns[places[position]], gaps[:, position]
        if column.levels:
            codes, earlier = values[:, position].astype(int), (spelt or {}).get(column.name, [])
            columns[places[position]] = _with_levels(given, column, codes, empty, earlier)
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
    if pd.api.types.infer_dtype(given) == "string":
        texts = given.array.copy()
        texts[gaps] = [label_text(number) for number in numbers[gaps]]
        return pd.Series(texts, dtype=given.dtype)
    return pd.Series(np.where(gaps, numbers, given.to_numpy(dtype=object))).infer_objects()


def _with_levels(
    given: pd.Series, column: Column, codes: np.ndarray, gaps: Flags, earlier: list[Hashable]
) -> pd.Series:
    """A level is spelt as here, or else as in training. One that training never saw is a known cell, and stays."""
    is_category = isinstance(given.dtype, pd.CategoricalDtype)
    present = list(given.cat.categories if is_category else given.dropna().unique())
    spelling = {label_key(value): value for value in present[::-1]}
    spelling |= {str(value): value for value in present}
    given_as = {str(value): value for value in earlier}
    trained = ((level, given_as.get(level, level)) for level in column.levels)
    levels = np.array([spelling.get(level, spelling.get(label_key(level), was)) for level, was in trained], object)
    gaps = gaps & (given.isna() | given.isin([value for value in present if is_missing(value)])).to_numpy()
    cells = np.where(gaps, levels[codes], given.to_numpy(dtype=object))
    if is_category:
        added = [level for level in pd.unique(cells[gaps]) if level not in present]
        return pd.Series(cells, dtype=given.cat.add_categories(added).dtype)
    return pd.Series(cells, dtype=given.dtype if isinstance(given.dtype, pd.StringDtype | pd.BooleanDtype) else object)
