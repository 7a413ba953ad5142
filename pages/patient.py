"""Patient: what is this patient's outlook, beside patients like them?"""

import streamlit as st

from pages.parts import charts, consultation, session, text
from pages.parts.downloads import download
from survcore.causes import free_of
from survcore.figures import outlook as told
from survcore.study.consulting import Desk
from survcore.words import duration


def report() -> bytes:
    from survcore.report.patient import patient_report

    return patient_report(desk.outlook(), desk.reference, desk.title, study.name)


@st.fragment
def show_outlook() -> None:
    """A slider redraws only this."""
    outlook, record = desk.outlook(), desk.model.record
    text.answer(told.headline(outlook))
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
        if comparison := told.comparison(outlook):
            st.markdown(f"{text.escape(comparison)} :gray[{told.NOT_AN_EFFECT}]")
    text.detail("Chances over time, with 95% ranges", lambda: text.table(told.milestone_table(outlook)))
    st.caption(text.escape(f"{told.similar_note(outlook)} {told.performance(desk.reference)}"))


heading = st.container(horizontal=True, vertical_alignment="center")
heading.title("Patient", anchor=False)
study = session.require("training")
desk = Desk(study)
with heading:
    consultation.patient_picker(desk)
    download("Download PDF", "patient-outlook.pdf", report, primary=True)
for warning in told.model_warnings(desk.reference):
    st.warning(warning, icon=":material/warning:")
values, result = st.columns([1, 2.6], gap="medium")
with values:
    consultation.value_fields(desk)
    if note := desk.note:
        st.caption(text.escape(note))
with result, st.container(gap="xsmall"):
    show_outlook()
