"""Another hospital's file in a study: its columns matched to the models', and the models' predictions for it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from survcore.data.build import with_table_names
from survcore.data.cohort import Cohort, Notice
from survcore.data.features import few
from survcore.data.modalities.join import join_patients, read_modality
from survcore.data.propose import propose
from survcore.data.recipe import Recipe
from survcore.data.schema import Column
from survcore.data.table import Table
from survcore.data.values import is_missing, label_text, parse_numbers
from survcore.errors import InputError
from survcore.evaluate.case_mix import CaseMix, case_mix
from survcore.evaluate.horizons import unit_ratio
from survcore.evaluate.mapping import apply_mapping, every_column, propose_mapping
from survcore.evaluate.overlap import shared_patients
from survcore.evaluate.predictions import Predictions, predict
from survcore.evaluate.scales import other_scales
from survcore.study.cohort import intake
from survcore.study.cohort.tables import (
    TABLES,
    Upload,
    Uploads,
    clinical_encoder,
    files_of,
    new_upload,
    read_by,
    uploads,
)
from survcore.study.kept import Kept
from survcore.study.modelling.scoring import Scoring
from survcore.study.modelling.trained import JOINED, Trained
from survcore.study.study import Study
from survcore.words import count, listing, quoted

HOSPITAL = intake.Source("hospital.")
FILE, COHORT, DRAFT, MATCHING = map(HOSPITAL.key, ("source", "cohort", "draft-matching", "matching"))
THEIR_TABLES = HOSPITAL.key(TABLES)


@dataclass(frozen=True)
class Matching:
    """The arguments of `apply_mapping`, by the model's names."""

    columns: dict[str, str | None]
    levels: dict[str, dict[str, str]] = field(default_factory=dict)
    factors: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Matched:
    """The hospital's patients in the model's columns and unit of time, without any whom the model was trained on."""

    cohort: Cohort
    mix: CaseMix


def add_hospital(study: Study, file_name: str, content: bytes) -> Study:
    """A file laid out like the study's own starts from the same outcome and eligibility."""

    def offer(table: Table) -> Recipe:
        if not study.choice("recipe"):  # as in a study made from a bare model file
            return propose(table)
        own, proposed = Recipe.from_json(study.choice("recipe")), propose(table)
        reading = {name: None for name, value in vars(own.reading).items() if value not in (None, (), {})}
        optional = {
            role: name if (name := getattr(own, role)) in table.columns else None for role in ("id", "treatment")
        }
        alike = replace(own, exclude=(), include=(), labels={}, **reading, **optional)  # type: ignore[arg-type]
        alike = replace(
            alike,
            id=alike.id or proposed.id,
            filters=tuple(rule for rule in own.filters if rule.column in table.columns),
            keep_codes=tuple(name for name in own.keep_codes if name in table.columns),
            types={},
            day_first=None,
        )
        with suppress(InputError):
            return with_table_names(table, alike)
        return proposed

    return intake.attach(study, HOSPITAL, file_name, content, offer)


class Hospital:
    """For a study in which the hospital's outcome is confirmed. Every change is saved at once."""

    def __init__(self, study: Study) -> None:
        # A study's models all take the same clinical columns, so those without further tables share one matching.
        in_use = Trained.in_use(study).base
        self.reads = read_by(in_use.model)
        self.trained = in_use if in_use.cohort_part == JOINED or "model.cox" not in study else Trained(study, "cox")
        # This one is for matching the clinical columns, and not for predicting.
        self.model = replace(self.trained.model, encoder=clinical_encoder(self.trained.model))
        self.cohort = study.load(COHORT, Cohort)
        self.columns = {column.name: column for column in self.model.encoder.schema.columns}
        self.study = study
        if self.reads and THEIR_TABLES not in study:
            self._list_tables({})
        if DRAFT not in study:
            self._save(Matching(propose_mapping(self.model, self.cohort)))

    @cached_property
    def frame(self) -> pd.DataFrame:
        return every_column(self.cohort)

    @property
    def draft(self) -> Matching:
        """A column that has since become the outcome or the ID is no longer matched."""
        saved, names = self.study.load(DRAFT, Matching), set(self.frame)
        return replace(saved, columns={own: name if name in names else None for own, name in saved.columns.items()})

    @property
    def confirmed(self) -> bool:
        return MATCHING in self.study and self.study.load(MATCHING, Matching) == self.draft

    def strange_labels(self, column: Column, source: str | None) -> list[str]:
        """The values in their column `source` that the model cannot read as they are, the commonest first."""
        if source not in self.frame or not (column.levels or self.frame[source].dtype == "category"):
            return []
        counts = self.frame[source].value_counts()
        values = pd.Series(counts.index[counts > 0].tolist(), dtype=object)
        strange = column.codes(values) == -2 if column.levels else parse_numbers(values)[1]
        return [label_text(value) for value in values[strange] if not is_missing(value)]

    def match(self, name: str, source: str | None) -> None:
        """Whichever column had this source gives it up, and what was said of either's old values is forgotten."""
        draft = self.draft
        moved = {name, *(own for own, theirs in draft.columns.items() if source and theirs == source)}
        levels = {own: spelt for own, spelt in draft.levels.items() if own not in moved}
        factors = {own: factor for own, factor in draft.factors.items() if own not in moved}
        self._save(Matching(draft.columns | dict.fromkeys(moved) | {name: source}, levels, factors))

    def respell(self, name: str, label: str, meaning: str | float | None) -> None:
        draft = self.draft
        spelt = {old: new for old, new in draft.levels.get(name, {}).items() if old != label}
        spelt |= {} if meaning is None else {label: str(meaning)}
        self._save(replace(draft, levels=draft.levels | {name: spelt}))

    def convert(self, name: str, factor: float) -> None:
        self._save(replace(self.draft, factors=self.draft.factors | {name: float(factor)}))

    def confirm(self) -> None:
        """Scores and recalibrated models from another matching go."""
        if not self.confirmed:
            self.study = self.study.save({MATCHING: self.draft}, basis=[COHORT, "cohort"])

    def undo(self) -> None:
        self._save(self.study.load(MATCHING, Matching))

    @property
    def tables(self) -> dict[str, Upload]:
        return {each.name: each for each in uploads(self.study, THEIR_TABLES)}

    def give_table(self, name: str, file_name: str, content: bytes) -> None:
        """One that cannot be joined changes nothing."""
        read_modality(name, content, self._ids(), columns=self.reads[name])
        upload = new_upload(name, file_name)
        self._list_tables(self.tables | {name: upload}, {upload.part: content})

    def drop_table(self, name: str) -> None:
        self._list_tables({other: upload for other, upload in self.tables.items() if other != name})

    def draft_mix(self) -> Kept[CaseMix]:
        basis = (DRAFT, COHORT, f"model.{self.trained.name}")
        return Kept(self.study, "case-mix", CaseMix, basis, lambda: self._matched(self.draft).mix, "Comparing patients")

    def matched(self) -> Kept[Matched]:
        def make() -> Matched:
            matched = self._matched(self.study.load(MATCHING, Matching))
            return self._with_tables(matched) if self.reads else matched

        basis = (MATCHING, f"model.{self.trained.name}", *([THEIR_TABLES] if self.reads else []))
        return Kept(self.study, "matched", Matched, basis, make, "Matching the columns")

    def _with_tables(self, matched: Matched) -> Matched:
        files = {name: path for name, path in files_of(self.study, THEIR_TABLES).items() if name in self.reads}
        if files:
            self._ids()
        features, matches = join_patients(matched.cohort.features, files, self.reads)
        notices = [notice for match in matches for notice in match.named_notices]
        if lacking := quoted(name for name in self.reads if name not in files):
            text = (
                f"This test is without {listing(lacking, joiner='or')}: it shows how the model does on the other values"
            )
            notices.insert(0, Notice(f"{text} alone. Add the hospital's tables above to test all of it.", True))
        notices += [
            Notice(text, True)
            for text in other_scales(self.trained.model.encoder, features, {name: self.reads[name] for name in files})
        ]
        mix = replace(matched.mix, notices=(*notices, *matched.mix.notices))
        return Matched(replace(matched.cohort, features=features, modalities=self.reads), mix)

    def _ids(self) -> pd.Index:
        if self.cohort.features.index.name is None:
            raise InputError('Tables are matched on the patient ID. Choose its column under "Change the outcome".')
        return self.cohort.features.index

    def _list_tables(self, tables: dict[str, Upload], contents: dict[str, bytes] | None = None) -> None:
        gone = {each.part: None for each in self.tables.values() if each not in tables.values()}
        listed = {THEIR_TABLES: Uploads(tuple(tables.values()))}
        self.study = self.study.save(listed | gone | (contents or {}), basis=[FILE])

    def _matched(self, matching: Matching) -> Matched:
        model, levels, notices = self.model, dict(matching.levels), []
        for column in self.columns.values():
            labels = [] if column.levels else self.strange_labels(column, matching.columns[column.name])
            if unread := [label for label in labels if label not in levels.get(column.name, {})]:
                levels[column.name] = levels.get(column.name, {}) | dict.fromkeys(unread, "")
                named = listing(quoted(unread))
                text = f'The model needs numbers for "{column.name}". Until it has one for {named}, that is unknown.'
                notices.append(Notice(text, warning=True))
        mapped = apply_mapping(model, self.cohort, matching.columns, levels=levels, factors=matching.factors)
        ratio = unit_ratio(model, mapped)
        entry = None if mapped.entry is None else mapped.entry * ratio
        cohort = replace(mapped, time=mapped.time * ratio, entry=entry, unit=model.record.unit)
        shared = shared_patients(model.encoder.schema, self.study.load("cohort", Cohort), cohort)
        notices = few(notices)
        if shared.any() and not shared.all():
            rows = np.flatnonzero(~shared)
            mapped, cohort = mapped.take(rows), cohort.take(rows)
            text = (
                f"{int(shared.sum()):,} of this file's patients have the same values as patients the model was trained "
                f"on, so they are no test of it. They are left out, which leaves {count(len(rows), 'patient')}."
            )
            notices.insert(0, Notice(text, warning=True))
        mix = case_mix(model, mapped)
        return Matched(cohort, replace(mix, seen=mix.seen or bool(shared.all()), notices=(*notices, *mix.notices)))

    def _save(self, matching: Matching) -> None:
        self.study = self.study.save({DRAFT: matching}, basis=[FILE, "cohort"])


def predictions_for(trained: Trained, matched: Kept[Matched]) -> Kept[Predictions]:
    """`matched` must be in the study already."""
    study = trained.study

    def make() -> Predictions:
        return predict(trained.model, study.load(matched.part, Matched).cohort)

    basis = (matched.part, f"model.{trained.name}")
    return Kept(study, "predictions", Predictions, basis, make, "Predicting for the hospital's patients")


def scoring_of(trained: Trained, matched: Kept[Matched], notices: tuple[Notice, ...]) -> Scoring:
    """The model's test at the hospital. Its predictions are made now if the study lacks them."""
    predictions = predictions_for(trained, matched)
    return Scoring(predictions.saved(), predictions.part, trained.study.load(matched.part, Matched).cohort, notices)
