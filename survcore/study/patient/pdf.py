"""The Patient page as a PDF."""

from collections.abc import Sequence

from survcore.study.patient.arm_check import NOT_A_COMPARISON, checked_outlook
from survcore.study.patient.consulting import Desk
from survcore.study.patient.explaining import patient_explanation
from survcore.study.recommending import Fitted


def patient_pdf(desk: Desk, fitted: Fitted | None, title: str, cautions: Sequence[str] = ()) -> bytes:
    from survcore.report.patient import patient_report, withheld_report

    checked, study = checked_outlook(desk, fitted), desk.study.name
    if checked.outlook is None:
        return withheld_report(checked.withheld, desk.model, desk.reference, desk.values, title, study, desk.listed)
    notes = (*cautions, checked.withheld, checked.effect and f"{checked.effect} {NOT_A_COMPARISON}")
    why = patient_explanation(desk).result()
    return patient_report(checked.outlook, desk.reference, title, study, notes, desk.listed, why)
