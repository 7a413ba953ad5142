"""Matching another hospital's columns to a model's."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.data.schema import Column
from survcore.data.values import label_key, label_text, parse_numbers
from survcore.data.vocabulary import words
from survcore.errors import InputError
from survcore.models.model import Model
from survcore.words import listing, quoted

MOST_COMPARISONS = 40_000  # beyond this, only names that are the same are matched
_COMMON_LEVELS = {"yes", "no", "y", "n", "positive", "negative", "present", "absent", "high", "low", "normal"}


def every_column(cohort: Cohort) -> pd.DataFrame:
    """The predictors and the columns kept out of them."""
    if cohort.kept_out is None or cohort.kept_out.columns.empty:
        return cohort.features
    return pd.concat([cohort.features, cohort.kept_out], axis=1)


def propose_mapping(model: Model, cohort: Cohort) -> dict[str, str | None]:
    """For each of the model's columns, the cohort's column that seems to be the same, or None. Have it confirmed."""
    columns, frame = model.encoder.schema.columns, every_column(cohort)
    mapping = {column.name: column.name if column.name in frame else None for column in columns}
    free = [name for name in frame.columns if name not in mapping]
    wanted = [column for column in columns if mapping[column.name] is None]
    by_key: dict[str, list[str]] = {}
    for name in free:
        for key in {name_key(name), name_key(cohort.labels.get(name, name))}:
            by_key.setdefault(key, []).append(name)
    compare_all, taken, ranked = len(wanted) * len(free) <= MOST_COMPARISONS, set(), []
    levels = {name: _levels(frame[name]) for name in free} if compare_all else {}
    for column in wanted:
        same = {*by_key.get(name_key(column.name), ()), *by_key.get(name_key(column.label), ())}
        likeness = {name: _likeness(column, name, own) for name, own in levels.items()} | dict.fromkeys(same, 1.0)
        best = max(likeness.values(), default=0.0)
        # Two equally good candidates are a question for the user.
        if best and len(names := [name for name, value in likeness.items() if value == best]) == 1:
            ranked.append((best, column.name, names[0]))
    for _, target, name in sorted(ranked, reverse=True):
        if name not in taken:
            mapping[target] = name
            taken.add(name)
    return mapping


def apply_mapping(
    model: Model,
    cohort: Cohort,
    mapping: Mapping[str, str | None],
    *,
    levels: Mapping[str, Mapping[str, str]] | None = None,
    factors: Mapping[str, float] | None = None,
) -> Cohort:
    """The cohort with the model's columns as its features. Its other columns stay, to make subgroups by.

    All three arguments go by the model's names. A column mapped to None is unknown for everyone, and one not mentioned
    keeps its name. `levels` respells a column's values, and `factors` multiplies its numbers.
    """
    frame, columns = every_column(cohort), model.encoder.schema.columns
    levels, factors, names = levels or {}, factors or {}, {column.name for column in columns}
    if unknown := quoted(name for name in (*mapping, *levels, *factors) if name not in names):
        raise InputError(f"The model has no column {listing(unknown, joiner='or')}. Map its own columns only.")
    sources = {column.name: mapping.get(column.name, column.name) for column in columns}
    given = pd.Index([source for source in sources.values() if source is not None])
    if absent := quoted(source for source in given if source not in frame):
        raise InputError(f"The cohort has no column {listing(absent, joiner='or')}. Choose another, or none.")
    if given.has_duplicates:
        raise InputError(f'"{given[given.duplicated()][0]}" is chosen for two of the model\'s columns. Choose it once.')
    if given.empty:
        raise InputError("None of the model's columns is in this cohort. Choose at least one.")
    features = {}
    for column in columns:
        source = sources[column.name]
        values = pd.Series(np.full(len(cohort), np.nan), name=column.name) if source is None else frame[source]
        features[column.name] = _converted(column, values, levels.get(column.name, {}), factors.get(column.name, 1.0))
    return replace(
        cohort,
        features=pd.DataFrame(features, index=frame.index),
        kept_out=frame.drop(columns=[*given, *names], errors="ignore"),
        treatment=model.record.treatment if model.record.treatment in names else None,
        labels={**cohort.labels, **{column.name: column.label for column in columns}},
    )


def _converted(column: Column, values: pd.Series, spelt: Mapping[str, str], factor: float) -> np.ndarray:
    if column.levels or spelt:
        respelt = {label_key(old): new for old, new in spelt.items()}
        codes, distinct = pd.factorize(values)
        texts = [label_text(respelt.get(label_key(value), value)) or None for value in distinct]
        values = pd.Series(pd.Categorical([*texts, None]).take(codes), name=values.name)
        if column.levels:
            return values.array
    if not 0 < factor < math.inf:
        raise InputError(f'The factor for "{column.name}" must be a positive number.')
    numbers, unread = parse_numbers(values)
    if unread.any():
        raise InputError(
            f'The model needs numbers for "{column.name}", but "{values.name}" holds labels. '
            "Give a number for each label, or choose another column."
        )
    return numbers * factor


def name_key(name: str) -> str:
    """`CD4+` and `CD4-` stay apart."""
    return words(name).replace(" ", "") + name[len(name.rstrip("+-")) :]


def _levels(values: pd.Series) -> set[str | None]:
    return set(map(label_key, values.cat.categories)) if isinstance(values.dtype, pd.CategoricalDtype) else set()


def _likeness(column: Column, name: str, levels: set[str | None]) -> float:
    """From 0 to below 1. Names whose numbers or signs differ, such as two genes or two visits, are never alike."""
    own, other = words(column.name), words(name)
    if re.findall(r"\d+|[+-]$", column.name) != re.findall(r"\d+|[+-]$", name):
        return 0.0
    spelling = SequenceMatcher(None, own, other).ratio()
    known = set(map(label_key, column.levels))
    telling = any(level and level[0].isalpha() and level not in _COMMON_LEVELS for level in known)
    if telling and len(known) > 1 and known == levels:
        return 0.8 + spelling / 10
    within = own and other and (set(own.split()) <= set(other.split()) or set(other.split()) <= set(own.split()))
    shortened = min(len(own), len(other)) >= 4 and (own.startswith(other) or other.startswith(own))
    return 0.5 + spelling / 4 if within or shortened or spelling >= 0.85 else 0.0
