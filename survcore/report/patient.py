"""The one-page report on a patient."""

from datetime import date
from typing import Any

from survcore.consult.outlook import Outlook
from survcore.consult.patient import shown
from survcore.consult.reference import Reference
from survcore.figures import outlook as told
from survcore.figures.icons import icon_array
from survcore.models.model import Model
from survcore.report.drawing import to_svg
from survcore.report.typeset import typeset
from survcore.store.model_file import fingerprint
from survcore.words import RESEARCH_ONLY, count, duration, shortened

MOST_VALUES = 27


def patient_report(outlook: Outlook, reference: Reference, patient: str, study: str) -> bytes:
    groups, table = told.people(outlook), told.milestone_table(outlook)
    content = {
        **heading(outlook.model, reference, patient, study),
        **value_list(outlook, reference),
        "headline": told.headline(outlook),
        "comparison": (sentence := told.comparison(outlook)) and f"{sentence} {told.NOT_AN_EFFECT}",
        "figure": to_svg(told.outlook_figure(outlook, height=370), width=350),
        "caption": told.similar_note(outlook),
        "icons": icon_array([(people, colour) for people, colour, _ in groups]),
        "horizon": duration(outlook.horizon, outlook.model.record.unit),
        "people": [[str(people), colour, label] for people, colour, label in groups],
        "table": [list(table), *zip(*table.values(), strict=True)],
    }
    return typeset("patient", content)


def heading(model: Model, reference: Reference, patient: str, study: str) -> dict[str, Any]:
    record = model.record
    return {
        "patient": shortened(patient, 50),
        "study": shortened(study, 70),
        "date": f"{date.today().day} {date.today():%B %Y}",
        "model": (
            f"{model.title} model {fingerprint(model)}, trained on {record.date} on "
            f"{count(record.patients, 'patient')} with {count(record.events, 'event')} "
            f"(Survcore {record.version}, seed {record.seed}). {told.performance(reference)}"
        ),
        "model_warnings": [notice.text for notice in model.notices if notice.warning][:2],
        "disclaimer": RESEARCH_ONLY,
    }


def value_list(outlook: Outlook, reference: Reference) -> dict[str, Any]:
    """The patient's values, as many as fit: those that go most closely with the risk."""
    columns, listed = outlook.model.encoder.schema.columns, set(reference.order[:MOST_VALUES])
    values = [
        [shortened(each.label, 48), shortened(shown(outlook.values.get(each.name)), 48)]
        for each in columns
        if each.name in listed
    ]
    more = len(columns) - len(values)
    warnings = list(outlook.warnings[:3])
    if len(outlook.warnings) > 3:
        warnings[2] = f"{len(outlook.warnings) - 2:,} more values are outside the range in the cohort."
    notes = (f"The model also used {count(more, 'other value')}, not listed here." * bool(more), outlook.note)
    return {
        "values": values,
        "values_note": " ".join(filter(None, notes)),
        "warnings": told.model_warnings(reference) + warnings,
    }
