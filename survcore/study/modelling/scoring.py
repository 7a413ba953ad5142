"""A test of a model in a study: some patients, predictions made without them, and their scores at any horizon."""

from dataclasses import dataclass

import pandas as pd

from survcore.data.cohort import Cohort, Notice
from survcore.errors import InputError
from survcore.evaluate.horizons import check_horizon, round_horizons
from survcore.evaluate.panel import Panel, Subgroup, panel, subgroups
from survcore.evaluate.predictions import Predictions
from survcore.study.kept import Kept
from survcore.study.modelling.trained import Trained
from survcore.study.study import Study
from survcore.words import count, duration

# How each kind of test is made.
HELD_OUT = "Each patient's risk comes from a model trained without them ({folds}-fold cross-validation)."
UNCHANGED = "The model was not changed for this test."
RETESTED = (
    "Each patient's risk comes from a recalibration made without them. Recalibrating sets the average risk right by "
    "design, so only later patients can show that it stays right."
)


@dataclass(frozen=True)
class Subgroups:
    found: tuple[Subgroup, ...]


@dataclass(frozen=True, eq=False)
class Scoring:
    """`part` is where the study keeps the predictions. Times are in the unit of the study's own cohort."""

    study: Study
    part: str
    cohort: Cohort
    notices: tuple[Notice, ...] = ()
    seen: bool = False

    @classmethod
    def held_out(cls, trained: Trained) -> "Scoring":
        return cls(trained.study, f"held-out.{trained.name}", trained.cohort)

    @property
    def predictions(self) -> Predictions:
        return self.study.load(self.part, Predictions)

    def check(self, horizon: float) -> float:
        return check_horizon(self.cohort, horizon, self.predictions.limit)

    def nearest(self, horizon: float) -> float | None:
        """The closest round horizon that can be scored."""
        offered = round_horizons(self.cohort, self.predictions.limit)
        return min(offered, key=lambda each: abs(each - horizon), default=None)

    def at_or_near(self, horizon: float) -> float:
        """The horizon itself if it can be scored, and otherwise the `nearest`."""
        try:
            return self.check(horizon)
        except InputError:
            return self.check(self.nearest(horizon) or horizon)

    def panel(self, horizon: float) -> Kept[Panel]:
        def make() -> Panel:
            return panel(self.cohort, self.predictions, horizon, notices=self.notices, seen=self.seen)

        step = f"Scoring {count(len(self.cohort), 'patient')} at {duration(horizon, self.cohort.unit)}"
        return Kept(self.study, "panel", Panel, (self.part,), make, step, (horizon,))

    def subgroups(self, by: str, horizon: float) -> Kept[Subgroups]:
        def make() -> Subgroups:
            return Subgroups(subgroups(self.cohort, self.predictions, by, horizon))

        return Kept(self.study, "subgroups", Subgroups, (self.part,), make, "Scoring each subgroup", (by, horizon))

    def table(self, horizon: float) -> pd.DataFrame:
        """Each patient's ID or row in the file, outcome and predictions."""
        return self.predictions.table(self.cohort, horizon).rename_axis(self.cohort.identifier).reset_index()


def shared_horizon(study: Study) -> float:
    """The horizon that follows the user between pages."""
    return float(study.choice("horizon") or Trained.in_use(study).reference.horizon)


def scored_horizons(study: Study) -> list[float]:
    """The round ones and the shared one, with one for each way of saying it."""
    trained = Trained.in_use(study).base
    times = (*trained.reference.milestones, shared_horizon(study))
    return sorted({duration(time, trained.model.record.unit): time for time in times}.values())
