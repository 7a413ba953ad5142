"""`survcore report`."""

from argparse import Namespace
from contextlib import suppress

import numpy as np
import pandas as pd

from survcore.command import cohorts
from survcore.command.console import Console
from survcore.command.files import PDF, Outputs, stem_of
from survcore.command.predict import read_list, refuse_if_none_is_usable
from survcore.command.scratch import scratch_home
from survcore.command.train import report_of, with_recommender
from survcore.consult.list_chances import check_horizons
from survcore.consult.patient import values_of
from survcore.consult.patient_list import UNSEEN, without_unseen
from survcore.consult.row_notes import CAUTION
from survcore.data.cohort import Cohort, Notice
from survcore.data.recipe import Question
from survcore.data.values import label_text
from survcore.errors import InputError
from survcore.study import recommending
from survcore.study.lists.list_scoring import Scorer
from survcore.study.modelling.trained import Trained
from survcore.study.patient.consulting import Desk
from survcore.study.patient.pdf import patient_pdf
from survcore.study.patient.treating import TreatmentDesk
from survcore.study.study import Study


def run(options: Namespace) -> None:
    console, of_patient = Console(options.quiet), bool(options.patient or options.set or options.handout)
    kind = "treatment" if options.handout else "patient" if of_patient else "report"
    output = Outputs(options).claim(options.output, PDF, f"{stem_of(options.model_file or options.file)}-{kind}.pdf")
    with scratch_home():
        if options.model_file is None:
            content = _from_cohort(options, console)
        elif of_patient or (options.file and _is_one_patient(cohorts.received(options), options)):
            content = _from_list(cohorts.received(options), options, console)
        else:
            content = _from_model_file(cohorts.received(options), options, console)
    console.write({output: content})


def _from_cohort(options: Namespace, console: Console) -> bytes:
    study = cohorts.confirmed(options, console)
    row = _row(study.load("cohort", Cohort).features.index, options.patient) if options.patient else None
    study = with_recommender(cohorts.trained(study, options, console), console)
    if row is None:
        return report_of(study, console)
    desk = Desk(study)
    desk.choose(str(desk.cohort.features.index[row]))
    return _page(desk, desk.title, [], options)


def _from_model_file(study: Study, options: Namespace, console: Console) -> bytes:
    study = _at_horizon(study, options)
    if options.file:
        try:
            study = cohorts.tested_elsewhere(study, options, console).study
        except Question as question:
            if question.field not in ("time", "event"):
                raise
            text = f"For one patient's page, say who with --patient. For a test of the model: {question.plain}"
            raise Question(text, question.field) from None
    return report_of(study, console)


def _from_list(study: Study, options: Namespace, console: Console) -> bytes:
    scorer = Scorer(study := _at_horizon(study, options))
    source = options.file
    if options.set:
        # Whatever is not given is unknown, and a name that the model lacks is refused.
        options.column = [(name, name) for name, _ in options.set]
        source = pd.DataFrame([{each.name: None for each in scorer.columns} | dict(options.set)], dtype=object)
    patients = read_list(scorer, source, options)
    row = _row(patients.values.index, options.patient)
    patient = patients.take(np.array([row]))
    refuse_if_none_is_usable(patient, console)
    notes = [patient.notes.texts[patient.notes.codes[0]]] * int(patient.notes.grades[0] == CAUTION)
    # An unseen level may be left unknown in a prognosis, but not in a comparison, nor if it is the treatment.
    critical = patient.values if options.handout else patient.values.filter(items=[scorer.treatment])
    if UNSEEN in critical.iloc[0].tolist():
        raise InputError(f"These data cannot say how this patient would do with a treatment. {notes[0]}")
    known = without_unseen(patient.values)
    console.notices(Notice(note, warning=True) for note in notes)
    values = values_of(Cohort(known, np.zeros(1), np.zeros(1, dtype=np.int64)), 0, scorer.model.encoder.schema)
    desk = Desk(study)
    desk.update(patient=None, values=values)
    noun = "Row" if patients.values.index.name is None else "Patient"
    return _page(desk, "New patient" if options.set else f"{noun} {patients.values.index[row]}", notes, options)


def _page(desk: Desk, title: str, notes: list[str], options: Namespace) -> bytes:
    study = desk.study
    if not options.handout:
        has_arm = desk.values.get(desk.cohort.treatment or "") is not None
        return patient_pdf(desk, recommending.own_fit(study).result() if has_arm else None, title, notes)
    if (fitted := recommending.fit_in_use(study).result()).recommender is None:
        raise InputError(f"There is no handout. {fitted.problem}")
    if options.horizon:
        fitted.recommender.checked(desk.horizon)
    treating = TreatmentDesk(study.save(worthwhile=options.worthwhile), fitted.recommender, fitted.drawn)
    return treating.handout(title)


def _at_horizon(study: Study, options: Namespace) -> Study:
    in_use = Trained.in_use(study)
    unit = in_use.model.record.unit
    return study.save(horizon=check_horizons(cohorts.horizons_of(options, unit), in_use.reference, unit)[0])


def _is_one_patient(study: Study, options: Namespace) -> bool:
    with suppress(InputError):
        return len(read_list(Scorer(study), options.file, options)) == 1
    return False


def _row(ids: pd.Index, wanted: str | None) -> int:
    rows = np.arange(len(ids)) if wanted is None else np.flatnonzero(ids.astype(str) == label_text(wanted))
    if len(rows) == 1:
        return int(rows[0])
    if wanted is None:
        raise Question(f"The file lists {len(ids):,} patients. Say which one.", "patient")
    where = f'column "{ids.name}"' if ids.name else "row numbers of the file, which seems to have no IDs"
    raise InputError(f'"{wanted}" is {"repeated" if len(rows) else "not"} in the {where}. Check it, or give --id.')
