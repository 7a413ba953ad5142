"""The imputer as a scikit-learn transformer on DataFrames."""

from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from survcore.data import vocabulary
from survcore.data.cohort import Cohort
from survcore.data.schema import Schema
from survcore.errors import InputError, check_seed, check_whole
from survcore.impute.imputer import BLOCK, Imputer, gappy_blocks, signature
from survcore.impute.published import PublishedRule
from survcore.impute.scaling import Scaling
from survcore.impute.spread import DRAWS
from survcore.impute.tables import as_features, plain_names, spellings, with_values
from survcore.nets.device import falls_back, pick_device
from survcore.stats.arrays import Flags, Floats
from survcore.work.monitor import Monitor

RULES = ("corrected", "published")
Table: TypeAlias = pd.DataFrame | np.ndarray | Cohort


class DECImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills the gaps of a DataFrame with real categories, whole counts and values within the range seen by `fit`.

    Known cells never change. `rule="published"` is the paper's mean over donors, which keeps the training rows.
    The `treatment` keeps its gaps and informs no fill: by default a Cohort's own, or columns with names like `arm`.
    So does a column that has nothing to learn from: an empty one, dates or IDs. Leave the outcome out of the table.
    """

    imputer_: Imputer | PublishedRule
    scaling_: Scaling
    spellings_: dict[str, list[Hashable]]
    feature_names_in_: np.ndarray

    def __init__(
        self, seed: int = 0, *, rule: str = "corrected", treatment: str | None = "auto", device: str = "auto"
    ) -> None:
        self.seed, self.rule, self.treatment, self.device = seed, rule, treatment, device

    def fit(self, X: Table, y: Any = None) -> "DECImputer":
        """`y` is ignored."""
        frame = _checked(X)
        if self.rule not in RULES:
            raise InputError(f'There is no rule {self.rule!r}. Choose "corrected" or "published".')
        check_seed(self.seed)
        if not len(frame):
            raise InputError("The table has no rows to learn from.")
        features = as_features(frame.drop(columns=self._treatments(X, frame)))
        schema = Schema.learn(features)
        if not schema.columns:
            raise InputError("The table has no column of numbers or categories with a known value to learn from.")
        self._learn(schema, features, self.device)
        self.spellings_ = spellings(features)
        self.feature_names_in_, self.n_features_in_ = np.asarray(frame.columns, dtype=object), frame.shape[1]
        return self

    @falls_back
    def _learn(self, schema: Schema, features: pd.DataFrame, device: str | torch.device) -> None:
        seed, device = int(self.seed), pick_device(device, len(features))
        if self.rule == "published":
            self.scaling_, terms, _ = Scaling.learn(schema, features)
            self.imputer_ = PublishedRule.learn(terms, seed, device, Monitor())
        else:
            self.imputer_ = Imputer.learn(schema, features, None, seed, device, Monitor())[0]
            self.scaling_ = self.imputer_.scaling

    def transform(self, X: Table) -> Any:
        """The columns that `fit` saw, in its order, with their gaps filled. An array comes back as an array."""
        frame, terms = self._read(X)
        gaps = np.isnan(terms)
        return self._written(X, frame, self.imputer_.fill(terms), gaps)

    def draw(self, X: Table, draws: int = 20) -> list[Any]:
        """Up to 64 copies of the table, each with another plausible value in every gap."""
        frame, terms = self._read(X)
        if isinstance(self.imputer_, PublishedRule):
            raise InputError('The published rule gives one value for a gap. Use rule="corrected" to draw several.')
        check_whole("draws", draws, 1, DRAWS)
        # Patients share their random numbers, so each starts at a place of their own among them.
        first = (np.abs(signature(terms.clip(-1e3, 1e3))) * 1e6).astype(np.int64) % 1009
        tables = np.repeat(terms[None], draws, axis=0)
        for rows in gappy_blocks(terms, BLOCK // DRAWS):
            picks = (first[rows] + np.arange(draws)[:, None]) % DRAWS
            tables[:, rows] = self.imputer_.draws(terms[rows])[np.arange(len(rows)), picks]
        return [self._written(X, frame, table, np.isnan(terms)) for table in tables]

    def _treatments(self, X: Table, frame: pd.DataFrame) -> list[Any]:
        if self.treatment == "auto" and not isinstance(X, Cohort):
            return [name for name in frame.columns if vocabulary.TREATMENT.fullmatch(vocabulary.words(str(name)))]
        treatment = X.treatment if self.treatment == "auto" and isinstance(X, Cohort) else self.treatment
        if treatment is not None and treatment not in frame.columns:
            raise InputError(f'The table has no treatment column "{treatment}". Check its name.')
        return [] if treatment is None else [treatment]

    def _read(self, X: Table) -> tuple[pd.DataFrame, Floats]:
        """scikit-learn labels the output by position, so it must have exactly the columns of `fit`."""
        check_is_fitted(self)
        frame, names = _checked(X), pd.Index(self.feature_names_in_.tolist())
        fitted_unnamed = names.equals(pd.RangeIndex(len(names)))
        if isinstance(X, np.ndarray) or (fitted_unnamed and frame.columns.dtype == object):
            if frame.shape[1] != len(names):
                raise InputError(f"The table has {frame.shape[1]} columns. Give the {len(names)} that `fit` was given.")
            frame = frame.set_axis(names, axis=1)
        terms = self.scaling_.standardise(frame)
        if not frame.columns.equals(names):
            frame = frame.set_axis(plain_names(frame.columns), axis=1).reindex(columns=plain_names(names))
            frame = frame.set_axis(names, axis=1)
        return frame, terms

    def _written(self, X: Table, frame: pd.DataFrame, terms: Floats, gaps: Flags) -> pd.DataFrame | np.ndarray:
        filled = with_values(frame, self.scaling_, terms, gaps, self.spellings_)
        return filled.to_numpy() if isinstance(X, np.ndarray) else filled

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags


def _checked(table: Any) -> pd.DataFrame:
    if isinstance(table, Cohort):
        table = table.features
    if isinstance(table, np.ndarray) and table.ndim == 2:
        table = pd.DataFrame(table)
    if not isinstance(table, pd.DataFrame):
        raise InputError("Give the table as a DataFrame, such as `cohort.features`, with one row for each patient.")
    if (names := plain_names(table.columns)).has_duplicates:
        raise InputError(f'The table has more than one column "{names[names.duplicated()][0]}". Rename one of them.')
    return table
