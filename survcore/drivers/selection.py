"""The result of `select_features`: a fitted gate, and the reasons to believe it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import nn

from survcore.data.cohort import Cohort
from survcore.drivers.candidates import Reader, Shortlist
from survcore.drivers.evidence import Performance, Trial
from survcore.drivers.gate import GATE_HIDDEN
from survcore.drivers.published import published_gate
from survcore.drivers.stability import Feature
from survcore.drivers.switches import Switches
from survcore.errors import InputError
from survcore.nets.batches import FOLDS
from survcore.stats.arrays import Floats
from survcore.words import count, listing

BLOCK = 2**20  # inputs read at once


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
    patients: int  # that were learnt from: a sample of a very large cohort, without copies
    refits: int
    preset: str | None
    columns: tuple[str, ...]
    reader: Reader
    shortlist: Shortlist
    weights: dict[str, np.ndarray]  # of each refit's gate

    def __repr__(self) -> str:
        return f"<Selection: {len(self.stable):,} of {count(len(self.features), 'feature')} stable>"

    @property
    def stable(self) -> list[str]:
        """Their names, strongest first."""
        return [each.name for each in self.features if each.stable]

    @property
    def stability(self) -> pd.DataFrame:
        """By feature: the share of refits that selected it, its worth as a chi-squared, and whether it is stable."""
        rows = {each.name: (each.frequency, each.worth, each.stable) for each in self.features}
        return pd.DataFrame.from_dict(rows, "index", columns=["frequency", "worth", "stable"]).rename_axis("feature")

    @property
    def sentence(self) -> str:
        labels = [each.label for each in self.features if each.stable]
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
            )
        verb = "predicts" if len(labels) == 1 else "predict"
        return (
            f"{len(labels):,} of the {count(len(self.features), 'feature')} steadily {verb} the outcome, ahead of all "
            f"the planted noise: {listing(labels, most=8)}."
        )

    def probabilities(self, patients: pd.DataFrame | Cohort) -> pd.DataFrame:
        """The chance that each feature is selected, as the mean of the refits' gates: patients x features.

        A value that is unknown cannot be selected, and has 0.
        """
        frame = patients.features if isinstance(patients, Cohort) else patients
        if not isinstance(frame, pd.DataFrame):
            raise InputError("Give the patients as a DataFrame with one row each, or as a cohort.")
        schema, size = self.reader.scaling.schema, max(BLOCK // max(len(self.reader.owner), 256), 256)
        frame = schema.select(frame)
        chances = np.empty((len(frame), len(schema.columns)))
        for start in range(0, len(frame), size):
            chances[start : start + size] = self._chances(frame.iloc[start : start + size])
        table = pd.DataFrame(chances, frame.index, [column.name for column in schema.columns])
        return table if table.shape[1] == len(self.columns) else table.reindex(columns=self.columns, fill_value=0.0)

    def _chances(self, patients: pd.DataFrame) -> Floats:
        """Every planted input is left at its mean."""
        x, known = self.reader(patients)
        inputs, real = x.shape[1], known.shape[1]
        places = torch.tensor(self.shortlist.columns)
        seen = (places < inputs) & torch.tensor(self.shortlist.spread.any(1))
        opened = self._gate((x[:, places % inputs] * seen).transpose(0, 1).double()).sigmoid().numpy()
        total = np.zeros(known.shape)
        for features, chances in zip(self.shortlist.features, opened, strict=True):
            total[:, features[features < real]] += chances[:, features < real]
        return total * known / self.refits

    @cached_property
    def _gate(self) -> nn.Module:
        members, slots, inputs = self.shortlist.spread.shape
        gate = (
            published_gate(members, inputs, slots, None)
            if self.preset
            else Switches(members, (inputs, *GATE_HIDDEN, slots), None)
        )
        gate.load_state_dict({name: torch.tensor(array) for name, array in self.weights.items()})
        return gate.double().eval().requires_grad_(False)
