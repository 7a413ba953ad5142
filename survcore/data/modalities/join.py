"""Joining further tables to patients by their IDs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort, Notice
from survcore.data.files.source import Source
from survcore.data.leaks import by_name
from survcore.data.modalities.layout import read_layout
from survcore.data.modalities.measurements import Measurements, measure
from survcore.data.modalities.outcomes import outcome_columns
from survcore.data.modalities.samples import RULE, Roster, chosen_samples
from survcore.data.values import label_text
from survcore.errors import InputError
from survcore.stats.arrays import Flags, Floats
from survcore.words import count, listing, quoted

TAKEN = ("clinical", "fused")  # names that results use
# With fewer of a model's features than this, a table is of another kind, or names its features in another way.
LEAST_SHARED = 0.5
PATIENTS_A_LEVEL = 5  # on average, for a column of words to be a category and not a remark


@dataclass(frozen=True, eq=False)
class Match:
    """How a table met the patients. `has` follows the patients; `unmatched` are its IDs that belong to none of them."""

    name: str
    features: int
    has: Flags
    unmatched: tuple[str, ...]
    notices: tuple[Notice, ...]

    @property
    def named_notices(self) -> list[Notice]:
        return [Notice(f'Table "{self.name}": {notice}', notice.warning) for notice in self.notices]


@dataclass(frozen=True, eq=False)
class Modality:
    """`values` is patients x `columns`, which are named `modality:column`."""

    columns: tuple[str, ...]
    values: Floats
    match: Match


def read_modality(
    name: str, source: Source, ids: pd.Index, *, cohort: Cohort | None = None, columns: Sequence[str] | None = None
) -> Modality:
    """One table, with a row for each of `ids`.

    To train on it, give the `cohort`, whose outcome is then kept out. For new patients, give the model's `columns`.
    """
    try:
        layout = read_layout(source, Roster(ids), label_text(ids.name))
        table = measure(layout)
        values, notices = _by_patient(table, len(ids))
        names = [f"{name}:{each}" for each in table.names]
        if columns is not None:
            names, values = list(columns), _as_trained(name, table, values, columns, notices)
        elif cohort is not None:
            kept = _usable(table, values, cohort, notices)
            if not kept.all():
                names, values = [names[place] for place in np.flatnonzero(kept)], values[:, kept]
        if not (has := np.asarray(~np.isnan(values).all(axis=1))).any():
            raise InputError("It holds no measurement of these patients, other than their outcome.")
    except InputError as error:
        raise InputError(f'The table "{name}" cannot be used. {error}') from None
    pairs = zip(table.samples, table.owners, strict=True)
    unmatched = tuple(dict.fromkeys(sample for sample, owner in pairs if sample and owner is None))
    overlap = f"{count(len(names), 'feature')} for {int(has.sum()):,} of the {count(len(ids), 'patient')}"
    said = [Notice(f"It has {overlap}, whose IDs are {layout.found}.{' The others are kept.' * (not has.all())}")]
    if unmatched:
        said.append(Notice(f"No patient matches {count(len(unmatched), 'ID')} in it: {listing(unmatched)}."))
    said += [*layout.grid.notices, *table.notices, *notices]
    return Modality(tuple(names), values, Match(name, len(names), has, unmatched, tuple(said)))


def with_modalities(cohort: Cohort, modalities: Sequence[Modality]) -> Cohort:
    """The cohort with these tables' columns after its own."""
    notices = [notice for each in modalities for notice in each.match.named_notices]
    return replace(
        cohort,
        features=_beside(cohort.features, modalities),
        modalities={**cohort.modalities, **{each.match.name: each.columns for each in modalities}},
        notices=(*cohort.notices, *notices),
    )


def join_cohort(cohort: Cohort, tables: Mapping[str, Source]) -> Cohort:
    """A cohort to train on, with every feature of each table."""
    read = [read_modality(name, tables[name], ids_of(cohort.features), cohort=cohort) for name in checked_names(tables)]
    return with_modalities(cohort, read)


def join_patients(
    patients: pd.DataFrame, tables: Mapping[str, Source], modalities: Mapping[str, Sequence[str]]
) -> tuple[pd.DataFrame, tuple[Match, ...]]:
    """New patients, indexed by ID, with the columns that a model's `modalities` name, and how each table matched.

    A modality without a table is left blank.
    """
    if unknown := quoted(name for name in tables if name not in modalities):
        known = listing(quoted(modalities)) or "none"
        raise InputError(f"The model reads no table called {listing(unknown, joiner='or')}. It reads {known}.")
    read = [read_modality(name, tables[name], ids_of(patients), columns=modalities[name]) for name in tables]
    joined = _beside(patients.drop(columns=[c for each in read for c in each.columns], errors="ignore"), read)
    blank = pd.Index([column for columns in modalities.values() for column in columns]).difference(
        joined.columns, False
    )
    gaps = pd.DataFrame(np.nan, joined.index, blank)
    return pd.concat([joined, gaps], axis=1, copy=False), tuple(each.match for each in read)


def ids_of(patients: pd.DataFrame) -> pd.Index:
    if patients.index.name is None and patients.index.dtype.kind in "iu":
        raise InputError("Further tables are matched on the patient ID. Say which clinical column holds it (`id=`).")
    return patients.index


def checked_names(tables: Mapping[str, Source]) -> list[str]:
    if not isinstance(tables, Mapping):
        raise InputError('`modalities=` takes a name for each table, such as {"genes": "expression.csv"}.')
    for name in tables:
        if not isinstance(name, str) or not name or name != label_text(name) or ":" in name or name.lower() in TAKEN:
            raise InputError(
                f'"{name}" cannot be the name of a table. Choose a word or two, without a colon, '
                'other than "clinical" and "fused".'
            )
    return list(tables)


def _beside(patients: pd.DataFrame, modalities: Sequence[Modality]) -> pd.DataFrame:
    frames = [pd.DataFrame(each.values, patients.index, list(each.columns), copy=False) for each in modalities]
    joined = pd.concat([patients, *frames], axis=1, copy=False)
    if len(taken := joined.columns[len(patients.columns) :].intersection(patients.columns)):
        raise InputError(f'The clinical table already has a column "{taken[0]}". Give the other table another name.')
    return joined


def _by_patient(table: Measurements, patients: int) -> tuple[Floats, list[Notice]]:
    chosen = chosen_samples(table.owners)
    if not chosen:
        raise InputError("These patients' samples in it are all of normal tissue, controls or recurrences.")
    values = np.full((patients, len(table.names)), np.nan)
    values[list(chosen)] = table.values[[places[0] for places in chosen.values()]]
    for row, places in chosen.items():
        if len(places) > 1:
            samples = pd.DataFrame(table.values[places])
            values[row] = samples.mean() if np.isnan(table.unlisted) else samples.max()
    values[np.isinf(values)] = np.nan
    notices = []
    owned = [(sample, owner) for sample, owner in zip(table.samples, table.owners, strict=True) if owner]
    if other := [sample for sample, owner in owned if owner.rank is None]:
        text = f"Left out {count(len(other), 'sample')} of normal tissue, controls or recurrences: {listing(other, 4)}."
        notices.append(Notice(text))
    sizes = pd.Series([owner.rows[0] for _, owner in owned if owner.rank is not None]).value_counts()
    if several := int((sizes > 1).sum()):
        notices.append(Notice(f"There are several samples for {count(several, 'patient')}. {RULE}"))
    return values, notices


def _usable(table: Measurements, values: Floats, cohort: Cohort, notices: list[Notice]) -> Flags:
    """The columns to train on. The levels of a category stand or fall together."""
    leaks, shown = outcome_columns(table.names, values, cohort), np.array(table.names, dtype=object)
    kept, idle = np.asarray(~np.isnan(values).all(axis=0)), np.zeros(len(leaks), dtype=bool)
    for category, levels in table.categories.items():
        labels = pd.Categorical([table.names[place][len(category) + 1 :] for place in levels])
        leaks[levels], shown[levels] = leaks[levels].any() or bool(by_name(category, labels)), category
        sizes = np.nansum(values[:, levels], axis=0)
        kept[levels] = found = sizes > 0
        idle[levels] = not 2 <= found.sum() <= sizes.sum() / PATIENTS_A_LEVEL
    for which, why in (
        (leaks, "Kept out, since they may give away the outcome"),
        (idle & ~leaks, "Left out, since their words are all alike or seldom repeat"),
        ((shown != table.names) & ~idle & ~leaks, "Read as categories"),
    ):
        if told := quoted(dict.fromkeys(shown[which])):
            notices.append(Notice(f"{why}: {listing(told, 20)}."))
    return kept & ~idle & ~leaks


def _as_trained(
    name: str, table: Measurements, values: Floats, columns: Sequence[str], notices: list[Notice]
) -> Floats:
    """The values under a model's columns. R rewrites the punctuation of names, so that is let differ."""
    names, unlisted = [f"{name}:{each}" for each in table.names], table.unlisted
    places = pd.Index(names).get_indexer(pd.Index(columns))
    if (places < 0).any():
        given, wanted = (
            pd.Index(each).str.casefold().str.replace(r"[\W_]", ".", regex=True) for each in (names, columns)
        )
        alike = pd.Series(range(len(names)), given)[~given.duplicated(keep=False)].reindex(wanted, fill_value=-1)
        places = np.where(places < 0, np.where(wanted.duplicated(keep=False), -1, alike), places)
    for category, levels in table.categories.items():
        # A level that none of these patients has is 0. One that training never saw leaves the category unknown.
        own = pd.Index(columns).str.startswith(f"{name}:{category}=")
        seen = (values[:, places[own & (places >= 0)]] > 0).any(axis=1)
        if own.any() and (strange := int((~seen & ~np.isnan(values[:, levels[0]])).sum())):
            text = f'"{category}" holds a value that training never saw for {count(strange, "patient")}.'
            notices.append(Notice(f"{text} It counts as unknown.", warning=True))
        values = np.column_stack([values, np.zeros(len(values))])
        places[own & (places < 0)] = values.shape[1] - 1
        values[np.ix_(~seen, places[own])] = np.nan
    absent = quoted(columns[place].partition(":")[2] for place in np.flatnonzero(places < 0).tolist())
    if absent and (np.isnan(unlisted) or len(absent) == len(columns)):
        lacks = f"It lacks {len(absent):,} of the {count(len(columns), 'feature')} that the model reads"
        if len(absent) > (1 - LEAST_SHARED) * len(columns):
            raise InputError(f"{lacks} ({listing(absent, 4)}). Give a table of the same kind, with the same names.")
        notices.append(Notice(f"{lacks}, which count as unknown: {listing(absent)}.", warning=True))
    measured = ~np.isnan(values).all(axis=1, keepdims=True)
    return np.where(places >= 0, values[:, places], np.where(measured, unlisted, np.nan))
