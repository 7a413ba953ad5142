"""Explanations by the study's model in use: of the patient on screen, and of the cohort."""

from functools import lru_cache, partial

from survcore.consult.outlook import offered_horizons
from survcore.consult.patient import Value
from survcore.drivers.explanations import CohortExplanation, PatientExplanation, explain_cohort, explain_patient
from survcore.models.model import Model
from survcore.study.kept import Kept
from survcore.study.patient.consulting import Desk
from survcore.study.study import Study
from survcore.words import duration


def patient_explanation(desk: Desk) -> Kept[PatientExplanation]:
    """Of the patient's own values, not the what-if. It covers every horizon on offer, so that slider needs no other."""
    given, values = max(desk.state.given, desk.reference.start), tuple(desk.values.items())
    times = tuple(
        time for time in sorted({*offered_horizons(desk.model, desk.reference), desk.horizon}) if time > given
    )
    make = partial(_explained, desk.model, values, times, given)
    basis, step = (f"model.{desk.trained.name}",), "Weighing this patient's values"
    return Kept(desk.study, "why-patient", PatientExplanation, basis, make, step, (repr(values), given, *times))


def cohort_explanation(study: Study) -> Kept[CohortExplanation]:
    """At the shared horizon. A page passes it to `wait_for`, and other code takes its `result`."""
    desk = Desk(study)
    make = partial(explain_cohort, desk.model, desk.cohort, desk.horizon, desk.reference.start)
    basis = f"model.{desk.trained.name}", desk.trained.cohort_part
    step = f"Explaining patients' risks at {duration(desk.horizon, desk.model.record.unit)}"
    return Kept(study, "why-cohort", CohortExplanation, basis, make, step, (desk.horizon,), monitored=True)


@lru_cache(maxsize=8)
def _explained(
    model: Model, values: tuple[tuple[str, Value], ...], times: tuple[float, ...], given: float
) -> PatientExplanation:
    return explain_patient(model, dict(values), times, given)
