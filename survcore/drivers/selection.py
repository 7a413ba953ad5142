"""The result of `select_features`: a fitted gate, and the reasons to believe it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from survcore.data.cohort import Cohort
from survcore.drivers.candidates import Reader, Shortlist
from survcore.drivers.evidence import Performance, Trial
from survcore.drivers.gate import blank_networks, masked
from survcore.drivers.published import published_networks
from survcore.drivers.stability import Feature
from survcore.errors import InputError
from survcore.nets.batches import FOLDS
from survcore.nets.weights import restored
from survcore.stats.arrays import Floats
from survcore.words import count, listing

BLOCK = 2**19  # inputs read at once


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """It holds fitted weights and summaries, and no patient's row."""

    features: tuple[Feature, ...]  # every one, the stable first
    planted: tuple[Feature, ...]  # shuffled copies, which can only be selected by chance
    signal: bool  # whether anything clearly goes with the outcome. If not, no feature is stable
    performance: Performance
    trials: tuple[Trial, ...]  # by rising penalty
    penalty: float
    outcome: str  # the event's name, or the label's
    classes: dict[str, float]  # a label's, with their shares
    patients: int  # that were learnt from: a sample of a very large cohort, without copies
    refits: int
    preset: str | None
    columns: tuple[str, ...]
    reader: Reader
    shortlist: Shortlist
    gate: dict[str, np.ndarray]  # the refits' weights, at the chosen penalty
    predictor: dict[str, np.ndarray]

    def __repr__(self) -> str:
        return f"<Selection: {len(self.stable):,} of {count(len(self.features), 'feature')} stable>"

    @property
    def stable(self) -> list[str]:
        """Their names, strongest first."""
        return [each.name for each in self.features if each.stable]

    @property
    def stability(self) -> pd.DataFrame:
        """By feature: the share of refits that selected it, its worth as a chi-squared, and the two verdicts."""
        rows = {each.name: (each.frequency, each.worth, each.stable, each.linked) for each in self.features}
        columns = ["frequency", "worth", "stable", "linked"]
        return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("feature")

    @property
    def sentence(self) -> str:
        labels = [each.label for each in self.features if each.stable]
        others = [each.label for each in self.features if each.linked and not each.stable]
        if self.refits < FOLDS:
            return f"It takes {FOLDS} refits to tell which features are stable, and this selection has {self.refits}."
        if not self.signal:
            return (
                "No feature beats the planted noise. Either none has much to do with the outcome, or "
                f"{count(self.patients, 'patient')} are too few to show it."
            )
        if not labels:
            return (
                "The features say something about the outcome, but no single one was picked steadily enough to beat "
                "the planted noise."
            ) + f" Taken one at a time, these go with it: {listing(others, most=5)}." * bool(others)
        verb = "predicts" if len(labels) == 1 else "predict"
        rest = " The others may still matter, by less than these data can show." * (len(labels) < len(self.features))
        if others:
            words = "also goes with it, but adds" if len(others) == 1 else "also go with it, but add"
            rest = f" Taken alone, {listing(others, most=4)} {words} less once the rest are known."
        return (
            f"{len(labels):,} of the {count(len(self.features), 'feature')} steadily {verb} the outcome, ahead of all "
            f"the planted noise: {listing(labels, most=8)}.{rest}"
        )

    def probabilities(self, patients: pd.DataFrame | Cohort) -> pd.DataFrame:
        """The chance that each feature is selected, as the mean of the refits' gates: patients x features.

        A value that is unknown cannot be selected, and has 0.
        """
        names = [column.name for column in self.reader.scaling.schema.columns]

        def by_feature(x: Tensor, chances: Tensor) -> Floats:
            total = np.zeros((x.shape[1], len(names)))
            for features, own in zip(self.shortlist.features, chances.numpy(), strict=True):
                total[:, features[features < len(names)]] += own[:, features < len(names)]
            return total / self.refits

        table = self._table(patients, names, by_feature)
        return table if len(names) == len(self.columns) else table.reindex(columns=self.columns, fill_value=0.0)

    def predict(self, patients: pd.DataFrame | Cohort) -> pd.DataFrame:
        """From each patient's selected features alone: each class's chance, or a `log_hazard` to rank patients by."""

        def predicted(x: Tensor, chances: Tensor) -> Floats:
            seen = masked(x, (chances > 0.5).double(), torch.tensor(self.shortlist.spread).double())
            scores = self._networks[1](seen).mean(0)
            prior = torch.tensor(list(self.classes.values())).log()
            return ((scores + prior).softmax(1) if self.classes else scores).numpy()

        return self._table(patients, list(self.classes) or ["log_hazard"], predicted)

    def _table(self, patients: Any, columns: list[str], result: Callable[[Tensor, Tensor], Floats]) -> pd.DataFrame:
        """`result` is given a block of each refit's inputs and selection probabilities. Planted columns are unknown."""
        frame = patients.features if isinstance(patients, Cohort) else patients
        if not isinstance(frame, pd.DataFrame):
            raise InputError("Give the patients as a DataFrame with one row each, or as a cohort.")
        frame, values = self.reader.scaling.schema.select(frame), np.empty((len(frame), len(columns)))
        size = max(BLOCK // max(len(self.reader.owner), 256), 256)
        for start in range(0, len(frame), size):
            x, known = self.reader(frame.iloc[start : start + size])
            x, open_to = (part.double() for part in self.shortlist.take(x, torch.from_numpy(known)))
            values[start : start + size] = result(x, self._networks[0](x).sigmoid() * open_to)
        return pd.DataFrame(values, frame.index, columns)

    @cached_property
    def _networks(self) -> tuple[nn.Module, ...]:
        build = published_networks if self.preset else blank_networks
        members, slots, inputs = self.shortlist.spread.shape
        networks = build(members, slots, inputs, len(self.classes) or 1)
        return tuple(map(restored, networks, (self.gate, self.predictor)))
