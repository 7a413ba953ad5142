"""What comparing ways of fusing finds."""

from dataclasses import dataclass

import pandas as pd

from survcore.data.cohort import Notice
from survcore.evaluate.leaderboard import flattened
from survcore.evaluate.predictions import Predictions
from survcore.fusion.encoder import CLINICAL
from survcore.stats.influence import Score


def base_name(has_clinical: bool) -> str:
    """What a table is said to add to."""
    return "the clinical data" if has_clinical else "a blind guess"


@dataclass(frozen=True)
class Entry:
    """One way of predicting, scored on held-out patients. A modality alone is scored on those who have it.

    Gains are this one's score less the fused model's on the same patients, so below 0 it is worse.
    """

    method: str  # "modality", "early", "intermediate", "late", "equal", "published" or "stacked"
    modality: str  # empty, unless the method is "modality"
    ensemble: bool  # False for a single network
    title: str
    patients: int
    harrell_c: Score
    auc: Score
    c_gain: Score
    auc_gain: Score


@dataclass(frozen=True)
class Addition:
    """What one table adds to the clinical data, among the patients who have it."""

    modality: str
    patients: int
    events: int
    clinical_c: Score
    joined_c: Score
    c_gain: Score
    auc_gain: Score
    finding: str  # "adds", "unclear", "nothing" or "too few"
    sentence: str


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    entries: tuple[Entry, ...]
    additions: tuple[Addition, ...]  # one for each further table
    horizon: float
    folds: int
    members: int
    held_out: Predictions  # the fused model's, as `cross_validate(cohort, fuse)` would give them
    fold_weights: dict[str, tuple[float, ...]]  # each modality's weight in each fold's fused model
    notices: tuple[Notice, ...]

    def __repr__(self) -> str:
        return f"<Comparison of fusions: {self.verdict}>"

    @property
    def verdict(self) -> str:
        return " ".join(addition.sentence for addition in self.additions)

    @property
    def has_clinical(self) -> bool:
        """Without any clinical predictor, each table is set against guessing."""
        return any(each.modality == CLINICAL for each in self.entries)

    @property
    def fused(self) -> Entry:
        return self.entry("stacked")

    def entry(self, method: str, modality: str = "", ensemble: bool = True) -> Entry:
        return {(each.method, each.modality, each.ensemble): each for each in self.entries}[method, modality, ensemble]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each entry. Each score has three columns, such as `auc`, `auc_low` and `auc_high`."""
        return flattened(self.entries)
