"""`survcore predict`."""

from argparse import Namespace

from survcore.command import cohorts
from survcore.command.console import Console
from survcore.command.files import (
    STANDARD_OUTPUT,
    TABLE,
    Outputs,
    check_fits,
    is_workbook,
    stem_of,
    table_bytes,
    tables_for,
)
from survcore.command.options import choices
from survcore.command.scratch import scratch_home
from survcore.consult.list_chances import check_horizons
from survcore.consult.patient_list import PatientList, guide
from survcore.consult.row_notes import WITHHELD
from survcore.data.cohort import Notice
from survcore.data.files.source import Source
from survcore.data.recipe import Recipe
from survcore.errors import InputError
from survcore.study.lists.list_scoring import Scorer
from survcore.words import RESEARCH_ONLY

ANYWAY = "If the values are right as they are, --extrapolate scores them."


def run(options: Namespace) -> None:
    usual = f"{stem_of(options.file)}-scores.csv" if options.file else f"{stem_of(options.model_file)}-patients.csv"
    output = Outputs(options).claim(options.output or "-", TABLE, usual)
    console = Console(options.quiet, aside=output == STANDARD_OUTPUT)
    with scratch_home():
        scorer = Scorer(cohorts.received(options))
        if options.template:
            if output != STANDARD_OUTPUT and output.is_file():
                raise InputError(f'"{output}" exists, and may be a list that is filled in. Name another file.')
            console.table(guide(scorer.columns))
            return console.write({output: scorer.template(is_workbook(output))})
        horizons = check_horizons(cohorts.horizons_of(options, scorer.unit), scorer.reference, scorer.unit)
        with console.job("Reading the list") as job:
            patients = read_list(scorer, options.file, options)
            refuse_if_none_is_usable(patients, console)
            check_fits(output, len(patients))
            job.step = "Scoring"
            wanted = {"intervals": not options.no_intervals, "advice": not options.no_advice}
            scored = scorer.score(
                patients, horizons, worthwhile=options.worthwhile / 100, monitor=job.monitor, **wanted
            )
            content = table_bytes(scored.table, output)
    doubted = [Notice(ANYWAY)] * (patients.doubted and not options.extrapolate)
    console.notices([*scored.notices, *doubted, Notice(RESEARCH_ONLY)])
    console.say(scored.sentence)
    return console.write({output: content})


def read_list(scorer: Scorer, source: Source, options: Namespace) -> PatientList:
    tables, reading = tables_for(options, list(scorer.tables)), Recipe().changed(**choices(options))
    return scorer.read(source, tables, reading, dict(options.column), options.extrapolate)


def refuse_if_none_is_usable(patients: PatientList, console: Console) -> None:
    notes = patients.notes
    if (notes.grades == WITHHELD).all():
        console.notices(notice for notice in patients.notices if notice.warning and len(patients) > 1)
        who = "No patient can be scored. For the first:" if len(patients) > 1 else "This patient cannot be scored."
        note = notes.texts[notes.codes[0]]
        raise InputError(f"{who} {note} {ANYWAY * patients.doubted}")
