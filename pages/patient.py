"""Patient: what is this patient's outlook, beside patients like them?"""

import streamlit as st

from pages.parts import charts, consultation, session, text
from pages.parts.downloads import download
from pages.parts.recommender import fitted_or_stop
from survcore.causes import free_of
from survcore.figures import outlook as told
from survcore.study.arm_check import NOT_A_COMPARISON, Checked, checked_outlook
from survcore.study.consulting import Desk
from survcore.study.recommending import own_fit
from survcore.words import duration


def report() -> bytes:
    from survcore.report.patient import patient_report, withheld_report

    checked = checked_outlook(desk, fitted)
    if checked.outlook is None:
        return withheld_report(
            checked.withheld, desk.model, desk.reference, desk.values, desk.title, study.name, desk.listed
        )
    notes = (checked.withheld, checked.effect and f"{checked.effect} {NOT_A_COMPARISON}")
    return patient_report(checked.outlook, desk.reference, desk.title, study.name, notes, desk.listed)


def show_withheld(checked: Checked) -> None:
    text.answer(checked.withheld)
    st.markdown("So no curve is drawn. Choose another treatment, or empty its box to assume no particular one.")
    consultation.time_sliders(desk, f"Already {free_of(desk.model.record.causes)} for")


@st.fragment
def show_outlook() -> None:
    """A slider redraws only this."""
    session.redraw_if_replaced(study)
    checked, record = checked_outlook(desk, fitted), desk.model.record
    if (outlook := checked.outlook) is None:
        show_withheld(checked)
        return
    text.answer(told.headline(outlook))
    if checked.effect:
        st.info(text.escape(checked.effect), icon=":material/medication:")
    if outlook.warnings:
        st.warning(text.escape(" ".join(outlook.warnings[:3])), icon=":material/warning:")
    curve, people = st.columns([3.6, 1])
    with curve:
        charts.chart(told.outlook_figure(outlook, height=340), "outlook")
    with people:
        charts.people(f"At {duration(outlook.horizon, record.unit)}", told.people(outlook))
    consultation.time_sliders(desk, f"Already {free_of(record.causes)} for")
    with st.container(border=True, gap="xsmall"):
        consultation.what_if(desk)
        if checked.withheld:
            st.warning(text.escape(checked.withheld), icon=":material/warning:")
        if comparison := told.comparison(outlook):
            st.markdown(f"{text.escape(comparison)} :gray[{told.NOT_AN_EFFECT}]")
    text.detail("Chances over time, with 95% ranges", lambda: text.table(told.milestone_table(outlook)))
    notes = (told.similar_note(outlook), told.performance(desk.reference), NOT_A_COMPARISON * (fitted is not None))
    st.caption(text.escape(" ".join(notes)))


heading = st.container(horizontal=True, vertical_alignment="center")
heading.title("Patient", anchor=False)
study = session.require("training")
desk = Desk(study)
fitted = fitted_or_stop(own_fit(study)) if desk.values.get(desk.cohort.treatment or "") is not None else None
with heading:
    if desk.cohort.treatment:
        st.page_link(session.page("treatment"), label=":blue[**Compare treatments**]", icon=":material/medication:")
    consultation.patient_picker(desk)
    download("Download PDF", "patient-outlook.pdf", report, primary=True)
for warning in told.model_warnings(desk.reference):
    st.warning(warning, icon=":material/warning:")
if desk.reference.origin:
    st.info(text.escape(desk.reference.origin), icon=":material/info:")
values, result = st.columns([1, 2.6], gap="medium")
with values:
    consultation.value_fields(desk)
    if note := desk.note:
        st.caption(text.escape(note))
with result, st.container(gap="xsmall"):
    show_outlook()
