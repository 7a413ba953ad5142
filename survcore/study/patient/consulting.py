"""A consultation: the study's model in use, and the patient being looked at."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from survcore.consult.outlook import Outlook, longest_lived, offered_horizons, outlook
from survcore.consult.patient import Scale, Value, as_frame, unknown_note, values_of
from survcore.consult.reference import Reference
from survcore.data.modalities.join import read_modality
from survcore.data.schema import Column
from survcore.errors import InputError
from survcore.evaluate.scales import other_scales
from survcore.fusion.encoder import JoinedEncoder
from survcore.stats.arrays import Floats
from survcore.study.cohort.tables import clinical_encoder, read_by
from survcore.study.modelling.trained import Trained
from survcore.study.study import Outdated, Study

MOST_VARIABLE = 3000
GIVEN = "patient-tables"


@dataclass(frozen=True)
class Consultation:
    horizon: float
    patient: str | None = None  # their ID in the cohort; None for a new patient
    values: dict[str, Value] = field(default_factory=dict)  # a new patient's, or the edits to one from the cohort
    given: float = 0.0
    changes: dict[str, Value] = field(default_factory=dict)
    varied: list[str] | None = None
    without: list[str] = field(default_factory=list)  # the further tables that are left out

    def within(self, reference: Reference, horizon: float) -> "Consultation":
        """At this horizon, or one that the model can reach. It may have been saved under another model."""
        horizon = min(horizon, reference.end)
        horizon = horizon if horizon > reference.start else reference.horizon
        return replace(self, horizon=horizon, given=self.given if self.given < horizon else 0.0)


@dataclass(frozen=True, eq=False)
class Given:
    """Further tables that were uploaded for one patient: their values under the model's columns, by table."""

    patient: str | None
    values: dict[str, Floats]


def shared_patient(study: Study) -> str | None:
    """The ID of the patient who follows the user between pages."""
    return (study.choice("consult") or {}).get("patient")


class Desk:
    """Every change is saved in the study at once, unless its caller undertakes to `save`."""

    def __init__(self, study: Study, trained: Trained | None = None) -> None:
        self.study, self.trained = study, trained or Trained.in_use(study)
        self.model, self.reference = self.trained.model, self.trained.reference
        self.cohort = self.trained.cohort
        saved = Consultation(**study.choice("consult")) if study.choice("consult") else self._first()
        self.state = saved.within(self.reference, study.choice("horizon") or saved.horizon)
        if self.state.given:  # this limit depends on the patient's values, and so on the state
            self.state = replace(self.state, given=min(self.state.given, self.longest_lived))

    @cached_property
    def columns(self) -> dict[str, Column]:
        """The clinical ones, which can be typed. A further table is used or left out as a whole."""
        return {column.name: column for column in clinical_encoder(self.model).schema.columns}

    @cached_property
    def tables(self) -> dict[str, tuple[str, ...]]:
        return read_by(self.model)

    @cached_property
    def values(self) -> dict[str, Value]:
        unused = [name for name in self.tables if name in self.state.without or name not in self.has]
        return self._known | {column: None for name in unused for column in self.tables[name]} | self.state.values

    @cached_property
    def has(self) -> list[str]:
        """The further tables in which the patient has enough values for the model to use."""
        if not isinstance(encoder := self.model.encoder, JoinedEncoder):
            return []
        terms = encoder.encode(as_frame([self._known], encoder.schema))
        return [name for name in self.tables if encoder.has(name, terms)[0]]

    @property
    def given(self) -> dict[str, Floats]:
        given = self.study.find(GIVEN, Given)
        return given.values if given and given.patient == self.state.patient else {}

    @cached_property
    def _known(self) -> dict[str, Value]:
        row = self.cohort.position(self.state.patient)
        known = {} if row is None else values_of(self.cohort, row, self.model.encoder.schema)
        for name in self.given.keys() & self.tables.keys():
            pairs = zip(self.tables[name], self.given[name].tolist(), strict=True)
            known |= {column: None if math.isnan(value) else value for column, value in pairs}
        return known

    @property
    def order(self) -> tuple[str, ...]:
        """All that the model reads, genes too, those that go most closely with the risk first."""
        return self.reference.order

    @cached_property
    def ranked(self) -> tuple[str, ...]:
        """The `columns`, in that order."""
        return tuple(name for name in self.order if name in self.columns)

    @property
    def listed(self) -> tuple[str, ...]:
        """The order in which to show values where not all fit: the treatment and whatever was typed come first."""
        first = (self.model.record.treatment, *self.state.values, *self.state.changes)
        return tuple(name for name in dict.fromkeys((*first, *self.ranked)) if name in self.columns)

    @property
    def longest_lived(self) -> float:
        return longest_lived(self.model, self.reference, self.values)

    @property
    def edited(self) -> list[str]:
        """The values of a patient from the cohort that differ from their record."""
        if self.cohort.position(self.state.patient) is None:
            return []
        return [name for name, value in self.state.values.items() if value != self._known.get(name)]

    @property
    def recorded_arm(self) -> Value:
        """The treatment that the patient really had, whatever has been typed over it."""
        row, treatment = self.cohort.position(self.state.patient), self.cohort.treatment
        arm = None if row is None or treatment is None else self.cohort.features[treatment].iloc[row]
        return None if pd.isna(arm) else str(arm)

    @property
    def horizon(self) -> float:
        return self.state.horizon

    @property
    def title(self) -> str:
        patient, edited = self.state.patient, bool(self.edited)
        return "New patient" if patient is None else self.cohort.title_of(patient) + ", with edited values" * edited

    @property
    def horizons(self) -> list[float]:
        return offered_horizons(self.model, self.reference, self.state.horizon)

    @property
    def note(self) -> str | None:
        return unknown_note(self.values, self.model.encoder.schema, self.tables)

    @property
    def variable(self) -> list[str]:
        """What a what-if may vary. Not the treatment: a change of arm would be read as that arm's effect."""
        return [name for name in self.ranked[:MOST_VARIABLE] if name != self.model.record.treatment]

    @property
    def varied(self) -> list[str]:
        """At first, the three values that matter most, with measurements ahead of categories."""
        if self.state.varied is not None:
            return [name for name in self.state.varied if name in self.columns]
        return sorted(self.variable[:12], key=lambda name: bool(self.columns[name].levels))[:3]

    def label_of(self, name: str) -> str:
        return self.columns[name].label if name in self.columns else name

    def patients(self, most: int) -> list[str]:
        return [str(name) for name in self.cohort.features.index[:most]]

    def outlook(self) -> Outlook:
        state = self.state
        return outlook(self.model, self.reference, self.values, state.horizon, state.given, state.changes, self.tables)

    def choose(self, patient: str | None) -> bool:
        """Whether there is such a patient."""
        if found := patient is None or self.cohort.position(patient.strip()) is not None:
            self._save({GIVEN: None})
            self.update(patient=patient and patient.strip(), values={}, changes={}, given=0.0, without=[])
        return found

    def use_table(self, name: str, used: bool) -> None:
        self.update(without=[other for other in self.state.without if other != name] + [name] * (not used))

    def give_table(self, name: str, identity: str, content: bytes) -> None:
        """Take the patient's values from a table in which their ID is `identity`."""
        if not identity.strip():
            raise InputError("Type the ID that the patient has in the file, and then upload it.")
        (values,) = read_modality(name, content, pd.Index([identity]), columns=self.tables[name]).values
        # One patient's curve has no test beside it to show that it is wrong, so this is refused and not just noted.
        row = pd.DataFrame(values[None], columns=list(self.tables[name]))
        if unlike := other_scales(self.model.encoder, row, {name: self.tables[name]}):
            raise InputError(f"The table was not used. {unlike[0]}")
        given = Given(self.state.patient, self.given | {name: values})
        self.study = self.study.save({GIVEN: given}, basis=[f"model.{self.trained.base.name}"])
        self.use_table(name, True)

    def edit(self, name: str, value: Value) -> None:
        others = {other: change for other, change in self.state.changes.items() if other != name}
        self.update(values=self.state.values | {name: value}, changes=others)

    def suppose(self, name: str, value: Value, save: bool = True) -> None:
        """A slider put back on the step nearest to the patient's own value is no change."""
        own, changes = self.values.get(name), self.state.changes | {name: value}
        if isinstance(own, float) and isinstance(value, float):
            value = own if abs(value - own) < Scale.of(self.columns[name], own).step / 2 else value
        self.update(save, changes={other: each for other, each in changes.items() if other != name or value != own})

    def vary(self, names: list[str]) -> None:
        self.update(varied=names, changes={name: value for name, value in self.state.changes.items() if name in names})

    def look_ahead(self, horizon: float) -> None:
        self.update(horizon=horizon, given=self.state.given if self.state.given < horizon else 0.0)

    def already(self, given: float, horizons: Sequence[float]) -> None:
        """The horizon moves on if the patient has already reached it."""
        later = min(time for time in horizons if time > given)
        self.update(given=given, horizon=max(self.state.horizon, later))

    def update(self, save: bool = True, /, **changes: Any) -> None:
        self.state = replace(self.state, **changes)
        for stale in ("values", "has", "_known") if changes.keys() & {"patient", "without"} else ("values",):
            vars(self).pop(stale, None)
        if save:
            self.save()

    def save(self) -> None:
        self._save(consult=asdict(self.state), horizon=self.state.horizon)

    def _first(self) -> Consultation:
        """The first patient, or the first of those who are in the most further tables."""
        has = self.cohort.features[[columns[0] for columns in self.cohort.modalities.values()]].notna().to_numpy()
        return Consultation(self.reference.horizon, str(self.cohort.features.index[int(has.sum(axis=1).argmax())]))

    def _save(self, parts: dict[str, None] | None = None, **choices: Any) -> None:
        """A choice about a cohort that another tab has replaced or deleted is dropped; the page then starts afresh."""
        with suppress(Outdated):
            self.study = self.study.save(parts, basis=["cohort"], **choices)
