"""A model's own preprocessing: raw rows to standardised terms without gaps."""

from dataclasses import dataclass, fields

import pandas as pd
import torch

from survcore.data.cohort import Cohort
from survcore.data.schema import Schema
from survcore.impute.completions import Completions
from survcore.impute.imputer import Imputer
from survcore.models.slices import slice_means
from survcore.nets.device import falls_back
from survcore.stats.arrays import Flags, Floats
from survcore.work.monitor import Monitor


@dataclass(frozen=True, eq=False)
class Encoder:
    """Learnt from the training features alone. A gap takes its expected value, given the rest of the row."""

    imputer: Imputer
    had_gaps: Flags  # for each term, in training
    slices: Floats | None = None  # slices x terms, from which explanations make their typical patients

    @classmethod
    def learn(
        cls, cohort: Cohort, seed: int, device: torch.device, monitor: Monitor, refine: bool = True
    ) -> tuple["Encoder", Floats]:
        """The encoder, and the cohort as it encodes it. A cohort from `with_encoder` already has both."""
        if (
            isinstance(cohort, _Encoded)
            and (cohort.features is cohort.source)
            and cohort.basis == (seed, cohort.treatment)
        ):
            return cohort.encoder, cohort.terms.copy(order="K")
        schema = Schema.learn(cohort.features, cohort.labels, cohort.notations)
        imputer, terms, had_gaps = Imputer.learn(
            schema, cohort.features, cohort.treatment, seed, device, monitor, refine, discreet=True
        )
        terms = imputer.fill(terms, monitor=monitor) if had_gaps.any() else terms
        return cls(imputer, had_gaps, slice_means(terms, imputer.bulk, seed)), terms

    @property
    def schema(self) -> Schema:
        return self.imputer.scaling.schema

    @property
    def table_columns(self) -> dict[str, tuple[str, ...]]:
        """The columns of each further table, such as genes, that it reads."""
        return {}

    @property
    def centre(self) -> Floats:
        return self.imputer.scaling.centre

    @property
    def scale(self) -> Floats:
        return self.imputer.scaling.scale

    def standardise(self, patients: pd.DataFrame) -> Floats:
        """patients x terms, with NaN in the gaps."""
        return self.imputer.scaling.standardise(patients)

    def encode(self, patients: pd.DataFrame) -> Floats:
        return self.fill(self.standardise(patients))

    def select(self, patients: pd.DataFrame) -> pd.DataFrame:
        """The columns that it reads, in its order."""
        return self.schema.select(patients)

    def fill(self, terms: Floats) -> Floats:
        """Standardised terms with each gap at its expected value. It works in place."""
        return self.imputer.fill(terms)

    def completions(self, terms: Floats) -> Completions:
        """Standardised terms with their gaps filled in equally plausible ways."""
        return self.imputer.completions(terms)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Encoded(Cohort):
    encoder: Encoder
    terms: Floats
    source: pd.DataFrame
    basis: tuple[int, str | None]  # the seed and the treatment


@falls_back
def with_encoder(cohort: Cohort, seed: int, device: torch.device, monitor: Monitor) -> Cohort:
    """The same cohort, carrying its fitted encoder, so that every model trained on it with this seed shares that fit.

    A cohort made from this one with other rows or features learns its own, so nothing can leak through it.
    """
    encoder, terms = Encoder.learn(cohort, seed, device, monitor)
    plain = {field.name: getattr(cohort, field.name) for field in fields(Cohort)}
    return _Encoded(**plain, encoder=encoder, terms=terms, source=cohort.features, basis=(seed, cohort.treatment))
