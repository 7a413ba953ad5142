"""Raw rows with several modalities to standardised terms. A modality that a patient lacks stays NaN throughout."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from survcore.data.cohort import Cohort
from survcore.data.schema import Schema
from survcore.data.values import label_text
from survcore.fusion.projection import is_common, levelled
from survcore.impute.bulk import FURTHEST, Bulk
from survcore.impute.completions import Completions
from survcore.impute.discretion import rounded_scaling
from survcore.impute.gaussian import Gaussian
from survcore.impute.imputer import FEWEST_ROWS, Imputer, sample_rows
from survcore.impute.scaling import Scaling
from survcore.impute.spread import DRAWS
from survcore.models.encoder import Encoder
from survcore.models.inputs import HARD_LIMIT
from survcore.models.slices import SLICES, slice_means
from survcore.stats.arrays import Flags, Floats

CLINICAL = "clinical"
LEAST_KNOWN = 0.5  # of the values that the table's typical patient has; a patient with fewer lacks the modality


@dataclass(frozen=True, eq=False)
class Table:
    """One further modality. Gaps are filled from a few factors: at most one for every ten training patients."""

    name: str
    scaling: Scaling
    gaussian: Gaussian
    slices: Floats
    least_known: float  # columns

    @classmethod
    def learn(cls, name: str, features: pd.DataFrame, cohort: Cohort, seed: int) -> "Table":
        """From the table's columns, for the ten or more patients who have it."""
        schema = Schema.learn(features, cohort.labels, cohort.notations)
        scaling, terms, gappy = Scaling.learn(schema, features)
        scaling = rounded_scaling(scaling, terms)[0]
        least = LEAST_KNOWN * float(np.median((~np.isnan(terms))[:, schema.starts].sum(1)))
        sample = terms if len(terms) <= FEWEST_ROWS else sample_rows(terms, seed)
        sample = np.nan_to_num(sample, copy=False) if gappy.any() else sample
        slices = slice_means(sample, _unclipped(sample.shape[1]), seed)
        learn = Gaussian.of_rows if len(sample) >= 10 * sample.shape[1] else Gaussian.of_factors
        sample *= is_common(sample)
        gaussian = learn(levelled(sample.clip(-HARD_LIMIT, HARD_LIMIT, out=sample)))
        return cls(name, scaling, gaussian, _evenly(slices, len(gappy)), least)

    def standardise(self, patients: pd.DataFrame) -> Floats:
        terms = self.scaling.standardise(patients)
        terms[(~np.isnan(terms))[:, self.scaling.schema.starts].sum(1) < self.least_known] = np.nan
        return terms

    def fill(self, terms: Floats) -> None:
        gaps = np.isnan(terms)
        if len(rows := np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1))):
            expected = self.gaussian.expect(terms[rows].clip(-HARD_LIMIT, HARD_LIMIT))[0]
            terms[rows] = np.where(gaps[rows], expected.round(9), terms[rows])

    def completions(self, terms: Floats) -> Completions:
        self.fill(filled := terms.copy())
        rows, places = (gaps := np.isnan(terms) & ~np.isnan(filled)).nonzero()
        values = filled[rows, places, None] + self.gaussian.unexplained(self._noise, gaps)
        return Completions.of(filled, rows, places, values)

    @cached_property
    def _noise(self) -> Floats:
        return self.gaussian.sample(DRAWS, np.random.default_rng(0))


def who_has(features: pd.DataFrame) -> Flags:
    """Which patients have enough of one table's columns to count as having it."""
    known = features.notna().to_numpy().sum(1)
    return known >= (LEAST_KNOWN * np.median(known[known > 0]) if known.any() else 1)


@dataclass(frozen=True, eq=False)
class JoinedEncoder(Encoder):
    """The clinical terms, and then each table's. Gaps are filled within each modality.

    The fields of a plain encoder are made from these, to describe all the terms at once, and are not stored.
    """

    imputer: Imputer = field(init=False)
    had_gaps: Flags = field(init=False)
    slices: Floats = field(init=False)
    clinical: Encoder
    tables: tuple[Table, ...]

    def __post_init__(self) -> None:
        own, tables = self.clinical.imputer, self.tables
        scalings = [own.scaling, *(table.scaling for table in tables)]
        gaussians = [own.gaussian, *(table.gaussian for table in tables)]
        schema = Schema(tuple(column for scaling in scalings for column in scaling.schema.columns))
        further = (0, len(schema.owner) - len(own.treatment))
        imputer = Imputer(
            Scaling(
                schema, np.hstack([each.centre for each in scalings]), np.hstack([each.scale for each in scalings])
            ),
            np.pad(own.treatment, further),
            _unclipped(len(schema.owner)),
            Gaussian(
                np.hstack([each.mean for each in gaussians]),
                torch.block_diag(*(torch.tensor(each.loadings) for each in gaussians)).numpy(),
                np.hstack([each.noise for each in gaussians]),
            ),
            None,
            own.seed,
            None if own.rare is None else np.pad(own.rare, further),
        )
        slices = np.hstack([_evenly(self.clinical.slices, len(own.treatment)), *(table.slices for table in tables)])
        vars(self).update(imputer=imputer, had_gaps=np.pad(self.clinical.had_gaps, further), slices=slices)

    @cached_property
    def schemas(self) -> dict[str, Schema]:
        return {CLINICAL: self.clinical.schema} | {table.name: table.scaling.schema for table in self.tables}

    @property
    def table_columns(self) -> dict[str, tuple[str, ...]]:
        return {table.name: tuple(column.name for column in table.scaling.schema.columns) for table in self.tables}

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each modality's terms are."""
        ends = np.cumsum([0, *(len(schema.owner) for schema in self.schemas.values())]).tolist()
        return dict(zip(self.schemas, map(slice, ends, ends[1:]), strict=True))

    def select(self, patients: pd.DataFrame) -> pd.DataFrame:
        """A table's columns that are left out are added, empty."""
        if patients.columns.equals(self._names):
            return patients
        given, optional = set(map(label_text, patients.columns)), self._names[len(self.clinical.schema.columns) :]
        if left_out := [name for name in optional if label_text(name) not in given]:
            empty = np.full((len(patients), len(left_out)), np.nan)
            patients = pd.concat([patients, pd.DataFrame(empty, patients.index, left_out)], axis=1)
        return self.schema.select(patients).set_axis(self._names, axis=1)

    def standardise(self, patients: pd.DataFrame) -> Floats:
        """patients x terms, with NaN in the gaps, and throughout a table of which the patient has only a sliver."""
        patients, parts, start = self.select(patients), [], 0
        for name, table in zip(self.schemas, (None, *self.tables), strict=True):
            end = start + len(self.schemas[name].columns)
            parts.append((table or self.clinical).standardise(patients.iloc[:, start:end]))
            start = end
        return np.hstack(parts)

    def fill(self, terms: Floats) -> Floats:
        self.clinical.fill(terms[:, self.spans[CLINICAL]])
        for table, own in self._by_table(terms):
            table.fill(own)
        return terms

    def completions(self, terms: Floats) -> Completions:
        further = (table.completions(own) for table, own in self._by_table(terms))
        return Completions.side_by_side([self.clinical.completions(terms[:, self.spans[CLINICAL]]), *further])

    def has(self, name: str, terms: Floats) -> Flags:
        """Which of the encoded patients have this modality. Everyone has the clinical one, however gappy."""
        return np.isnan(terms[:, self.spans[name]][:, :1]).sum(axis=1) == 0

    def _by_table(self, terms: Floats) -> Iterator[tuple[Table, Floats]]:
        return ((table, terms[:, self.spans[table.name]]) for table in self.tables)

    @cached_property
    def _names(self) -> pd.Index:
        return pd.Index([column.name for column in self.schema.columns], dtype=object)


def _unclipped(terms: int) -> Bulk:
    return Bulk(*np.repeat([[-FURTHEST], [FURTHEST], [0.0], [1.0]], terms, axis=1))


def _evenly(slices: Floats | None, terms: int) -> Floats:
    """As SLICES rows, so that modalities with different numbers of patients can stand side by side."""
    fine = np.repeat(np.zeros((1, terms)) if slices is None else slices, SLICES, axis=0)
    return fine.reshape(SLICES, len(fine) // SLICES, terms).mean(axis=1)
