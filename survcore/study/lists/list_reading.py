"""Reading a list of patients for a study's model in use: which columns it needs, and what the list has of them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from survcore.consult.list_columns import Sources, find_columns, find_id, list_table
from survcore.consult.patient_list import PatientList, read_patients, without_unseen
from survcore.consult.row_notes import CAUTION, FINE, WITHHELD
from survcore.data.cohort import Notice
from survcore.data.files.source import Source
from survcore.data.modalities.join import join_patients
from survcore.data.recipe import Question, Recipe
from survcore.data.schema import Column
from survcore.evaluate.scales import other_scales
from survcore.fusion.encoder import JoinedEncoder
from survcore.models.model import Model
from survcore.report.spreadsheet import to_csv
from survcore.stats.arrays import Flags
from survcore.study import recommending
from survcore.study.cohort.tables import clinical_encoder, read_by
from survcore.study.lists.list_template import blank_workbook
from survcore.study.patient.consulting import Desk
from survcore.study.sharing import received_dossier
from survcore.study.study import Study
from survcore.treatment.recommender import Recommender
from survcore.words import listing, quoted


class ListReader:
    """It reads nothing of the study's own patients but their number in each arm, so a model file's study serves too."""

    def __init__(self, study: Study) -> None:
        self.desk = desk = Desk(study)
        self.model, self.reference, self.recipe = desk.model, desk.reference, recipe_of(study)
        self.unit, self.tables = self.model.record.unit, read_by(self.model)
        self.treatment = self.model.record.treatment if self.model.record.treatment in desk.columns else None

    @cached_property
    def own(self) -> Recommender | None:
        """From the cohort's arms. It decides under which of them a patient can be given an estimate."""
        return recommending.own_fit(self.desk.study).result().recommender if self.desk.cohort.treatment else None

    @cached_property
    def adviser(self) -> Recommender | None:
        study = self.desk.study
        return recommending.fit_in_use(study).result().recommender if recommending.published(study) else self.own

    @cached_property
    def columns(self) -> list[Column]:
        """What a list should hold: the model's clinical columns, and any others that the recommender reads."""
        others = [column for each in (self.own, self.adviser) if each for column in each.schema.columns]
        return list((self.desk.columns | {each.name: each for each in others} | self.desk.columns).values())

    def template(self, workbook: bool = True) -> bytes:
        """A list with no patients, as a workbook or as CSV."""
        identity, names = self.recipe.id or "patient_id", [column.name for column in self.columns]
        return blank_workbook(identity, self.columns) if workbook else to_csv(pd.DataFrame(columns=[identity, *names]))

    def read(
        self,
        source: Source,
        tables: Mapping[str, Source] | None = None,
        reading: Recipe | None = None,
        chosen: Sources | None = None,
        extrapolate: bool = False,
    ) -> PatientList:
        """`reading` may say how the file is written and name its ID. `chosen` names its columns for the model's."""
        reading, clinical = reading or Recipe(), replace(self.model, encoder=clinical_encoder(self.model))
        table = list_table(source, reading.reading, self.columns)
        found = find_columns(table, clinical, self.columns, chosen or {})
        recipe = replace(self.recipe, id=find_id(table, reading.id, self.recipe.id, found))
        patients = read_patients(table, clinical, self.columns, found, recipe, extrapolate)
        known = without_unseen(patients.values[[name for name in self.desk.columns if name != self.treatment]])
        has_values = known.notna().to_numpy().any(axis=1) | (not known.shape[1])
        if tables or self.tables:
            if tables and recipe.id is None:
                raise Question("Further tables are matched on the patient ID, and the list seems to have none.", "id")
            inside = [name for names in self.tables.values() for name in names if name in table.columns]
            values = pd.DataFrame({name: table.columns[name].numbers for name in inside}, patients.values.index)
            patients, has_tables = self._joined(patients, values, tables or {}, extrapolate)
            has_values |= has_tables
        return replace(patients, notes=patients.notes.where(~has_values, "Nothing is known to go by.", WITHHELD))

    def _joined(
        self, patients: PatientList, inside: pd.DataFrame, tables: Mapping[str, Source], extrapolate: bool
    ) -> tuple[PatientList, Flags]:
        """With the further tables' columns, from those tables or `inside` the list; and who is in any of them."""
        values, matches = join_patients(pd.concat([patients.values, inside], axis=1), tables, self.tables)
        notes, notices = patients.notes, [notice for match in matches for notice in match.named_notices]
        has, doubted = _has_tables(self.model, without_unseen(values)), patients.doubted
        for name, rows in has.items():
            unlike = rows.any() and other_scales(self.model.encoder, values[rows], {name: self.tables[name]})
            notices += [Notice(text, warning=True) for text in unlike or ()]
            doubted |= bool(unlike)
            text = f'The table "{name}" seems to be on another scale than the cohort\'s.'
            notes = notes.where(rows & bool(unlike), text, CAUTION if extrapolate else WITHHELD)
        if lacking := quoted(name for name, rows in has.items() if not rows.any()):
            text = f"The model also reads {listing(lacking)}, which no patient here has, so the ranges are wider."
            notices.append(Notice(text, warning=True))
        notes = notes.naming({f'"{name}"': ~rows for name, rows in has.items()}, "Without {}.".format, FINE)
        return PatientList(values, notes, (*patients.notices, *notices), doubted), np.any([*has.values()], axis=0)


def recipe_of(study: Study) -> Recipe:
    """How the cohort's file was read, as far as the study or the model file that it came from says."""
    if dossier := received_dossier(study):
        return dossier.recipe or Recipe()
    return Recipe.from_json(study.choice("recipe")) if study.choice("recipe") else Recipe()


def _has_tables(model: Model, values: pd.DataFrame) -> dict[str, Flags]:
    if not isinstance(encoder := model.encoder, JoinedEncoder):
        return {}
    terms = encoder.encode(encoder.select(values))
    return {name: encoder.has(name, terms) for name in read_by(model)}
