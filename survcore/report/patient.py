"""The one-page report on a patient."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from survcore.consult.outlook import Outlook
from survcore.consult.patient import Values, shown
from survcore.consult.reference import Reference
from survcore.data.schema import Column
from survcore.drivers.explanations import PatientExplanation
from survcore.figures import outlook as told
from survcore.figures import reasons
from survcore.figures.icons import icon_array
from survcore.models.model import Model
from survcore.report.drawing import to_svg
from survcore.report.marks import letters
from survcore.report.typeset import typeset
from survcore.store.model_file import fingerprint
from survcore.words import RESEARCH_ONLY, count, duration, joined, of_hundred, shortened

ROWS = 7  # of values
NARROW = 32  # letters of a label and its value that fit three across
MOST_BARS = 6
ON_ONE_LINE = 66  # letters of a bar's name


def patient_report(
    outlook: Outlook,
    reference: Reference,
    patient: str,
    study: str,
    notes: Sequence[str] = (),
    order: Sequence[str] = (),
    why: PatientExplanation | None = None,
) -> bytes:
    """`notes` are printed as cautions. Where not all values fit, the first in `order` are listed."""
    groups, table = told.people(outlook), told.milestone_table(outlook)
    content = {
        **heading(outlook.model, reference, patient, study),
        **value_list(outlook.model.encoder.schema.columns, outlook.values, order or reference.order, outlook.note),
        "warnings": [
            *told.model_warnings(reference),
            *filter(None, (reference.origin, *notes)),
            *fewer(outlook.warnings),
        ],
        "headline": told.headline(outlook),
        "comparison": (sentence := told.comparison(outlook)) and f"{sentence} {told.NOT_AN_EFFECT}",
        "figure": to_svg(told.outlook_figure(outlook, height=290 if why else 370), width=380),
        "caption": told.similar_note(outlook),
        "icons": icon_array([(people, colour) for people, colour, _ in groups]),
        "horizon": duration(outlook.horizon, outlook.model.record.unit),
        "people": [[of_hundred(people), colour, label] for people, colour, label in groups],
        "table": [list(table), *zip(*table.values(), strict=True)],
        "why": why and _reasons(why, outlook.horizon),
    }
    return typeset("patient", content)


def _reasons(why: PatientExplanation, horizon: float) -> dict[str, str]:
    return {
        "figure": to_svg(reasons.waterfall(why, horizon, MOST_BARS, row_height=19), 500, ON_ONE_LINE),
        "summary": reasons.summary(why, horizon, MOST_BARS),
        "caption": reasons.how_to_read(why, horizon, MOST_BARS),
    }


def withheld_report(
    why: str, model: Model, reference: Reference, values: Values, patient: str, study: str, order: Sequence[str]
) -> bytes:
    """For a patient whose outlook the data cannot give. It holds no estimate."""
    listed = value_list(model.encoder.schema.columns, values, order, None)
    content = {**heading(model, reference, patient, study), **listed, "headline": why, "warnings": [], "figure": None}
    return typeset("patient", content)


def letterhead(patient: str, study: str) -> dict[str, str]:
    return {
        "patient": shortened(patient, 50),
        "study": shortened(study, 70),
        "date": f"{date.today().day} {date.today():%B %Y}",
        "disclaimer": RESEARCH_ONLY,
    }


def heading(model: Model, reference: Reference, patient: str, study: str) -> dict[str, Any]:
    record = model.record
    return {
        **letterhead(patient, study),
        "model": (
            f"{model.title} model {fingerprint(model)}, trained on {record.date} on "
            f"{count(record.patients, 'patient')} with {count(record.events, 'event')} "
            f"(Survcore {record.version}, seed {record.seed}). {told.performance(reference)}"
        ),
        "model_warnings": told.model_cautions(model)[:2],
    }


def value_list(columns: Sequence[Column], values: Values, order: Sequence[str], note: str | None) -> dict[str, Any]:
    """The patient's values. Where not all fit, those that are known and come first in `order`."""
    rows = {each.name: [shortened(each.label, 48), shortened(shown(values.get(each.name)), 48)] for each in columns}
    ranked, known = [name for name in order if name in rows], {name for name in rows if values.get(name) is not None}
    for across in (3, 2):
        most = ROWS * across
        listed = set(ranked if len(ranked) <= most else [name for name in ranked if name in known][:most])
        if all(letters("".join(rows[name])) <= NARROW for name in listed):
            break
    more = len(known - listed)
    notes = (f"The figures also rest on {count(more, 'other value')}, not listed here." * bool(more), note)
    shown_rows = [row for name, row in rows.items() if name in listed]
    return {"values": shown_rows, "values_across": across, "values_note": joined(*notes)}


def fewer(outside: Sequence[str]) -> list[str]:
    """Warnings about values outside the cohort's range, cut to three."""
    more = f"{len(outside) - 2:,} more values are outside the range in the cohort."
    return [*outside[:2], more] if len(outside) > 3 else list(outside)
