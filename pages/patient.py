"""Patient: what is this patient's outlook, beside patients like them?"""

import streamlit as st

from pages.parts import consultation, live, patient_list, session, shap_view, text
from pages.parts.downloads import download
from pages.parts.recommender import fitted_or_stop
from survcore.causes import free_of
from survcore.figures import outlook as told
from survcore.study.patient.arm_check import NOT_A_COMPARISON, checked_outlook
from survcore.study.patient.consulting import Desk
from survcore.study.patient.pdf import patient_pdf
from survcore.study.recommending import own_fit
from survcore.study.warm import warm_explanations
from survcore.words import duration


def results() -> live.Results:
    checked = checked_outlook(desk, fitted)
    if (outlook := checked.outlook) is None:
        remedy = "So no curve is drawn. Choose another treatment, or empty its box to assume no particular one."
        return live.Results(checked.withheld, instead=remedy)
    comparison = told.comparison(outlook)
    about = (told.similar_note(outlook), told.performance(desk.reference), NOT_A_COMPARISON * (fitted is not None))
    return live.Results(
        told.headline(outlook),
        told.outlook_figure(outlook, height=310),
        remark=checked.effect,
        warning=" ".join(outlook.warnings[:3]),
        when=duration(outlook.horizon, desk.model.record.unit),
        people=told.people(outlook),
        sentence=checked.withheld or (f"{comparison} {told.NOT_AN_EFFECT}" if comparison else ""),
        small_print=" ".join(about),
    )


def sliders() -> None:
    consultation.time_sliders(desk, f"Already {free_of(desk.model.record.causes)} for")
    with st.container(border=True, gap="xsmall"):
        consultation.what_if(desk)


def details() -> None:
    text.detail("Chances over time, with 95% ranges", show_milestones)
    text.detail("Why this outlook?", show_reasons)
    text.detail(patient_list.TITLE, patient_list.view, desk)


def show_reasons() -> None:
    if outlook := checked_outlook(desk, fitted).outlook:
        shap_view.patient_view(desk, outlook.end)
    else:
        st.caption("There is no estimate to explain.")


def show_milestones() -> None:
    if outlook := checked_outlook(desk, fitted).outlook:
        text.table(told.milestone_table(outlook), "chances-over-time")


heading = st.container(horizontal=True, vertical_alignment="center")
heading.title("Patient", anchor=False)
study = session.require("model")
desk = Desk(study)
fitted = fitted_or_stop(own_fit(study)) if desk.values.get(desk.cohort.treatment or "") is not None else None
with heading:
    if desk.cohort.treatment:
        st.page_link(session.page("treatment"), label=":blue[**Compare treatments**]", icon=":material/medication:")
    consultation.patient_picker(desk)
    download("Download PDF", "patient-outlook.pdf", lambda: patient_pdf(desk, fitted, desk.title), primary=True)
for warning in told.model_warnings(desk.reference):
    st.warning(warning, icon=":material/warning:")
if desk.reference.origin:
    st.info(text.escape(desk.reference.origin), icon=":material/info:")
values, stage = st.columns([1, 2.6], gap="medium")
with values:
    consultation.value_fields(desk)
    if note := desk.note:
        st.caption(text.escape(note))
with stage, st.container(gap="xsmall"):
    live.show(study, results, sliders, details)
warm_explanations()
