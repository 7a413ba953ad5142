"""The cohort: who was followed, for how long, and what happened to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from survcore.data.notation import Notation
from survcore.errors import check_cause
from survcore.stats.aalen_johansen import AalenJohansen
from survcore.stats.arrays import Floats, Integers
from survcore.stats.entry import Window, window
from survcore.stats.kaplan_meier import KaplanMeier
from survcore.words import count


@dataclass(frozen=True)
class Notice:
    """Something that was done or found, in a sentence. A warning is one that could change the conclusions."""

    text: str
    warning: bool = False

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """One row for each patient.

    `features` holds float64 and `category` columns with their gaps unfilled, and `kept_out` the columns that are not
    predictors. Both are indexed by patient ID, or by row number in the file where there is no ID.
    `event` is 0 for censored, 1 for the event and 2 upwards for competing events; `causes` names 1 upwards.
    `unit` is a key of `words.DAYS_IN`, or None when unknown. `labels` gives columns another name on screen.
    With delayed entry, a patient is at risk only after `entry`, which is on the same clock as `time`.
    `notations` says how the file wrote its predictors, where that was not plainly.
    `modalities` gives each further table's features, named `modality:column`. The other features are clinical.
    A patient who is not in a table has a gap in every one of its columns.
    """

    features: pd.DataFrame
    time: Floats
    event: Integers
    unit: str | None = None
    causes: tuple[str, ...] = ("the event",)
    treatment: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    kept_out: pd.DataFrame | None = None
    notices: tuple[Notice, ...] = ()
    entry: Floats | None = None
    notations: Mapping[str, Notation] = field(default_factory=dict)
    modalities: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        sizes = (count(len(self), "patient"), count(self.events, "event"), count(self.features.shape[1], "feature"))
        return f"<Cohort: {', '.join(sizes)}>"

    @property
    def events(self) -> int:
        return int(np.count_nonzero(self.event == 1))

    @cached_property
    def window(self) -> Window:
        """The times that curves can cover. It starts after 0 where too few patients had entered before then."""
        return window(self.time, self.event > 0, self.entry)

    @property
    def identifier(self) -> str:
        """What the index holds: `patient` for IDs, or `row` for row numbers."""
        return "patient" if self.features.index.dtype == object else "row"

    def position(self, patient: str | None) -> int | None:
        """Of the patient with this ID or row number, as it is typed."""
        index = self.features.index
        name = int(patient) if patient and self.identifier == "row" and patient.isdecimal() else patient
        return int(index.get_loc(name)) if name is not None and name in index else None

    def title_of(self, patient: str) -> str:
        return f"{self.identifier.capitalize()} {patient}"

    def take(self, rows: Integers) -> "Cohort":
        """The patients at these positions."""
        kept_out = None if self.kept_out is None else self.kept_out.iloc[rows]
        entry = None if self.entry is None else self.entry[rows]
        return replace(
            self,
            entry=entry,
            features=self.features.iloc[rows],
            time=self.time[rows],
            event=self.event[rows],
            kept_out=kept_out,
        )


def kaplan_meier(cohort: Cohort) -> KaplanMeier:
    """The share of the cohort free of any event, over time."""
    return KaplanMeier.estimate(cohort.time, cohort.event > 0, cohort.entry)


def aalen_johansen(cohort: Cohort, cause: int = 1) -> AalenJohansen:
    """The share of the cohort that has had the event, or with `cause` a competing one, over time."""
    check_cause(cause, cohort.causes)
    return AalenJohansen.estimate(cohort.time, cohort.event, cause, cohort.entry)
