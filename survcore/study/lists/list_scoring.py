"""Scoring a list of patients with a study's model in use, for the Patient page and for `survcore predict`."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from survcore.consult.list_chances import chances, check_horizons, ranking
from survcore.consult.patient_list import UNSEEN, PatientList, without_unseen
from survcore.consult.row_notes import CAUTION, SCORED, WITHHELD, RowNotes, as_column, kinds_of
from survcore.data.cohort import Notice
from survcore.figures.curves import start_note
from survcore.figures.evidence import unlike_a_trial
from survcore.figures.outlook import model_warnings
from survcore.models.reuse import lot_size, reusing
from survcore.stats.arrays import Flags, Integers
from survcore.study.lists import list_advice
from survcore.study.lists.list_reading import ListReader
from survcore.study.patient.arm_check import cannot_say, is_bare, without_recommender
from survcore.treatment.recommender import Recommender
from survcore.words import count, duration, listing
from survcore.work.monitor import Monitor, Progress

MOST_THREADS = 4
DECIMALS = 6
UNCHECKED = "The model file has no recommender to check that similar patients had this treatment."
IN_COMPARISON = "In the cohort behind the advice:"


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
    advice: pd.DataFrame | None


class Scorer(ListReader):
    """Scores the lists that it has read."""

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
        first, kind = kinds_of(column for _, column in patients.values.items())
        size = lot_size(len(self.model.encoder.schema.terms))

        def block(start: int) -> _Block:
            values = patients.values.iloc[first[start : start + size]]
            known, obstacles = without_unseen(values), np.zeros((len(values), len(horizons)), dtype=np.int64)
            with reusing():
                ranks = ranking(self.model, self.reference, known)
                columns = chances(self.model, self.reference, known, horizons, intervals)
            advised = adviser.recommend(values, advised_at, worthwhile) if adviser else None
            if own:
                arms, settles = values[self.treatment], own is adviser and advised_at >= max(horizons)
                arms = list_advice.unsettled(own, advised, arms) if settles else arms
                obstacles = list_advice.obstacles(own, values, arms, horizons)
            return _Block([pd.DataFrame(each) for each in (*columns, ranks)], obstacles, advised)

        blocks = _in_parallel(block, range(0, len(first), size), monitor)
        frames = [pd.concat(parts) for parts in zip(*(each.frames for each in blocks), strict=True)]
        if adviser:
            frames.append(list_advice.as_columns(pd.concat([each.advice for each in blocks], ignore_index=True)))
        frames = [frame.round(DECIMALS).take(kind).reset_index(drop=True) for frame in frames]
        obstacles = np.concatenate([each.obstacles for each in blocks])[kind]
        notes, blocked = self._arm_notes(patients, obstacles, horizons)
        mistaken = patients.notes.grades == WITHHELD
        for frame, rows in zip(frames, [*blocked.T, blocked.all(axis=1)], strict=False):
            frame.loc[rows | mistaken] = np.nan
        if adviser:
            frames[-1] = list_advice.abstaining(frames[-1], mistaken)
            frames[-1].insert(0, "advice_at", as_column([duration(advised_at, self.unit)], 0 * kind))
        notices = (*self._notices(adviser, advised_at, horizons), *patients.notices)
        return Scored(_table(patients.values.index, notes, frames), _sentence(notes), notices, patients.doubted)

    def _arm_notes(
        self, patients: PatientList, obstacles: Integers, horizons: Sequence[float]
    ) -> tuple[RowNotes, Flags]:
        """The notes, and patients x horizons: where the patient's own arm rules an estimate out."""
        if self.treatment is None:
            return patients.notes, obstacles != 0
        arms = patients.values[self.treatment]
        bare = is_bare(self.desk.study)
        first, kind = kinds_of([arms, *obstacles.T])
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


def _in_parallel(block: Callable[[int], _Block], starts: range, monitor: Monitor) -> list[_Block]:
    blocks, pool = [], ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1))
    try:
        for each in pool.map(block, starts):
            blocks.append(each)
            monitor.report(Progress(len(blocks) / len(starts)))
    finally:
        pool.shutdown(cancel_futures=True)
    return blocks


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
