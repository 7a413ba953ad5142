"""Scoring a list of patients with a study's model in use, for the Patient page and for `survcore predict`."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from survcore.consult.list_chances import chances, check_horizons, ranking
from survcore.consult.list_columns import Sources, find_columns, find_id, list_table
from survcore.consult.patient_list import UNSEEN, PatientList, read_patients, without_unseen
from survcore.consult.row_notes import CAUTION, FINE, SCORED, WITHHELD, RowNotes, as_column, kinds_of
from survcore.data.cohort import Notice
from survcore.data.files.source import Source
from survcore.data.modalities.join import join_patients
from survcore.data.recipe import Question, Recipe
from survcore.data.schema import Column
from survcore.evaluate.scales import other_scales
from survcore.figures.curves import start_note
from survcore.figures.evidence import unlike_a_trial
from survcore.figures.outlook import model_warnings
from survcore.fusion.encoder import JoinedEncoder
from survcore.models.model import Model
from survcore.report.spreadsheet import to_csv
from survcore.stats.arrays import Flags, Integers
from survcore.study import recommending
from survcore.study.cohort.tables import clinical_encoder, read_by
from survcore.study.lists import list_advice
from survcore.study.lists.list_template import blank_workbook
from survcore.study.patient.arm_check import cannot_say, is_bare, without_recommender
from survcore.study.patient.consulting import Desk
from survcore.study.sharing import received_dossier
from survcore.study.study import Study
from survcore.treatment.recommender import Recommender
from survcore.treatment.verdicts import CANNOT_SAY
from survcore.words import count, duration, listing, quoted
from survcore.work.monitor import Monitor, Progress

BLOCK = 2**13  # patients between two reports of progress
MOST_THREADS = 4
DECIMALS = 6
UNCHECKED = "The model file has no recommender to check that similar patients had this treatment."
IN_COMPARISON = "In the cohort behind the advice:"
IN_DOUBT = "No advice is given, because of the values in the note."


@dataclass(frozen=True, eq=False)
class Scored:
    """`table` has a row for each patient, in the list's order. `sentence` says how many were scored."""

    table: pd.DataFrame
    sentence: str
    notices: tuple[Notice, ...]
    doubted: bool  # some values look mistaken


class _Block(NamedTuple):
    frames: list[pd.DataFrame]  # one for each horizon, and the ranking
    obstacles: Integers
    compared: list[list_advice.Compared]  # none without advice


class Scorer:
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

    def score(
        self,
        patients: PatientList,
        horizons: Sequence[float] = (),
        *,
        intervals: bool = True,
        advice: bool = True,
        worthwhile: float = 0.0,
        monitor: Monitor | None = None,
    ) -> Scored:
        """Advice is at the longest horizon to which the compared patients were followed."""
        horizons, monitor = check_horizons(horizons, self.reference, self.unit), monitor or Monitor()
        adviser, own = self.adviser if advice else None, self.own if self.treatment else None
        advised_at = 0.0
        if adviser:
            reached = [each for each in horizons if adviser.start < each <= adviser.end]
            advised_at = adviser.checked(max(reached, default=adviser.horizon), worthwhile)
        first, kind = kinds_of(*(column for _, column in patients.values.items()))

        def block(start: int) -> _Block:
            values = patients.values.iloc[first[start : start + BLOCK]]
            known, no_obstacles = without_unseen(values), np.zeros((len(values), len(horizons)), dtype=np.int64)
            columns = chances(self.model, self.reference, known, horizons, intervals)
            return _Block(
                [pd.DataFrame(each) for each in (*columns, ranking(self.model, self.reference, known))],
                list_advice.obstacles(own, values, values[self.treatment], horizons) if own else no_obstacles,
                [list_advice.compared(adviser, values, advised_at)] if adviser else [],
            )

        blocks = _in_parallel(block, range(0, len(first), BLOCK), monitor)
        frames = [pd.concat(parts) for parts in zip(*(each.frames for each in blocks), strict=True)]
        if adviser:
            frames.append(list_advice.advice(adviser, [each.compared[0] for each in blocks], advised_at, worthwhile))
        frames = [frame.round(DECIMALS).take(kind).reset_index(drop=True) for frame in frames]
        obstacles = np.concatenate([each.obstacles for each in blocks])[kind]
        notes, blocked = self._arm_notes(patients, obstacles, horizons)
        mistaken = patients.notes.grades == WITHHELD
        for frame, rows in zip(frames, [*blocked.T, blocked.all(axis=1)], strict=False):
            frame.loc[rows | mistaken] = np.nan
        if adviser:
            frames[-1] = _abstaining(frames[-1], mistaken)
            frames[-1].insert(0, "advice_at", as_column([duration(advised_at, self.unit)], 0 * kind))
        notices = (*self._notices(adviser, advised_at, horizons), *patients.notices)
        return Scored(_table(patients.values.index, notes, frames), _sentence(notes), notices, patients.doubted)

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

    def _arm_notes(
        self, patients: PatientList, obstacles: Integers, horizons: Sequence[float]
    ) -> tuple[RowNotes, Flags]:
        """The notes, and patients x horizons: where the patient's own arm rules an estimate out."""
        if self.treatment is None:
            return patients.notes, obstacles != 0
        arms = patients.values[self.treatment]
        bare = is_bare(self.desk.study)
        first, kind = kinds_of(arms, *obstacles.T)
        blocked, texts = np.zeros((len(first), len(horizons)), dtype=bool), []
        for place, row in enumerate(first.tolist()):
            arm = None if pd.isna(arms.iloc[row]) else str(arms.iloc[row])
            if arm == UNSEEN:
                name, whys = "that treatment", ["nobody in the cohort had it"] * len(horizons)
            elif arm is None or self.own is None:
                name, whys = arm or "", [without_recommender(self.desk, arm, False) if arm else ""] * len(horizons)
            else:
                name = self.own.basis.names.get(arm, arm)
                whys = [list_advice.obstacle_text(self.own, arm, code) for code in obstacles[row].tolist()]
            blocked[place] = [bool(why) for why in whys]
            texts.append(" ".join(cannot_say("this patient", name, why) for why in dict.fromkeys(whys) if why))
        notes = patients.notes.adding(kind, texts, CAUTION).where(arms.notna().to_numpy() & bare, UNCHECKED, CAUTION)
        return replace(notes, grades=np.where(blocked[kind].all(axis=1), WITHHELD, notes.grades)), blocked[kind]

    def _notices(self, adviser: Recommender | None, advised_at: float, horizons: Sequence[float]) -> list[Notice]:
        """What the Patient and Treatment pages say beside any patient's figures."""
        reference, landmark = self.reference, self.recipe.landmark
        warnings = [*model_warnings(reference), start_note(reference.start, self.unit, self.model.record.causes)]
        others = [reference.origin]
        if landmark:
            when = duration(landmark, self.unit)
            warnings.append(f"Times count from the landmark at {when}, for patients who were free of any event then.")
        if adviser:
            warnings.append(unlike_a_trial(adviser) or "")
            warnings += [f"{IN_COMPARISON} {each}" for each in adviser.notices if each.warning]
            if advised_at not in horizons:
                asked = [duration(each, self.unit) for each in horizons]
                warnings.append(f"Treatments cannot be compared at {listing(asked, joiner='or')}.")
            others.append(
                f"{adviser.source} The prognosis is made apart from this comparison, so its figure for the same "
                "treatment can differ. To choose between treatments, go by the advice."
            )
        return [*(Notice(text, True) for text in warnings if text), *(Notice(text) for text in others if text)]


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


def _in_parallel(block: Callable[[int], _Block], starts: range, monitor: Monitor) -> list[_Block]:
    blocks, pool = [], ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1))
    try:
        for each in pool.map(block, starts):
            blocks.append(each)
            monitor.report(Progress(len(blocks) / len(starts)))
    finally:
        pool.shutdown(cancel_futures=True)
    return blocks


def _abstaining(advice: pd.DataFrame, rows: Flags) -> pd.DataFrame:
    advice.loc[rows] = np.nan
    for name, text in (("clear", "no"), ("verdict", CANNOT_SAY), ("reason", IN_DOUBT)):
        advice[name] = advice[name].cat.set_categories(sorted({*advice[name].cat.categories, text})).fillna(text)
    return advice


def _table(ids: pd.Index, notes: RowNotes, frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(frames, axis=1)
    table = table.astype(dict.fromkeys(table.filter(regex="^risk_group"), "Int8"))
    table.insert(0, "scored", as_column(SCORED, notes.grades))
    table["note"] = as_column(notes.texts, notes.codes)
    name = "row" if ids.name is None else "patient_id" if ids.name in table else str(ids.name)
    table.insert(0, name, ids.to_numpy())
    return table


def _sentence(notes: RowNotes) -> str:
    fine, doubtful, withheld = np.bincount(notes.grades, minlength=3).tolist()
    scored = f"Scored {f'{fine + doubtful:,} of ' * bool(withheld)}{count(len(notes.grades), 'patient')}"
    scored += f", {doubtful:,} of them with a caution" * bool(doubtful)
    return f"{scored}." + ' The column "note" says why.' * bool(doubtful or withheld)
