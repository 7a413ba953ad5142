"""Patient: what is this patient's outlook, beside patients like them?"""

import streamlit as st

from pages.parts import consultation, live, patient_list, session, shap_view, text
from pages.parts.downloads import download
from pages.parts.recommender import begun, redraw_when_fitted
from survcore.causes import free_of
from survcore.figures import outlook as told
from survcore.study.patient.arm_check import NOT_A_COMPARISON, checked_outlook, unchecked_outlook
from survcore.study.patient.consulting import Desk
from survcore.study.patient.pdf import patient_pdf
from survcore.study.recommending import own_fit
from survcore.study.warm import warm_explanations
from survcore.words import duration


def results() -> live.Results:
    checked = unchecked_outlook(desk) if awaited else checked_outlook(desk, fitted)
    if (outlook := checked.outlook) is None:
        remedy = "So no curve is drawn. Choose another treatment, or empty its box to assume no particular one."
        meanwhile = "Meanwhile you can empty the treatment's box, to assume no particular one."
        return live.Results(checked.withheld, instead=meanwhile if awaited else remedy, provisional=bool(awaited))
    comparison = told.comparison(outlook)
    about = (told.similar_note(outlook), told.performance(desk.reference), NOT_A_COMPARISON * (wanted is not None))
    return live.Results(
        told.headline(outlook),
        told.outlook_figure(outlook, height=310),
        remark=checked.effect,
        warning=" ".join(filter(None, (checked.caution, *outlook.warnings[:3]))),
        when=duration(outlook.horizon, desk.model.record.unit),
        people=told.people(outlook),
        sentence=checked.withheld or (f"{comparison} {told.NOT_AN_EFFECT}" if comparison else ""),
        small_print=" ".join(about),
        provisional=bool(awaited),
    )


def sliders() -> None:
    consultation.time_sliders(desk, f"Already {free_of(desk.model.record.causes)} for")
    with st.container(border=True, gap="xsmall"):
        consultation.what_if(desk)


def details() -> None:
    if awaited:
        return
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
wanted = begun(own_fit(study)) if desk.values.get(desk.cohort.treatment or "") is not None else None
fitted = wanted.stored if wanted else None
awaited = None if fitted else wanted
with heading:
    if desk.cohort.treatment:
        st.page_link(session.page("treatment"), label=":blue[**Compare treatments**]", icon=":material/medication:")
    consultation.patient_picker(desk)
    if awaited:
        st.button("Download PDF", type="primary", icon=":material/download:", disabled=True)
    else:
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
    progress = st.container()
    live.show(study, results, sliders, details)
if awaited:
    with progress:
        redraw_when_fitted(awaited)
warm_explanations()
