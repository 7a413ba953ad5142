"""Treatment: which option is best for this patient, by how much, and how sure is that?"""

import streamlit as st

from pages.parts import benefit_view, consultation, evidence_view, session, text, trial_form
from pages.parts.downloads import download
from pages.parts.recommender import fitted_or_stop
from survcore.data.cohort import Cohort
from survcore.figures.evidence import unlike_a_trial
from survcore.study import recommending
from survcore.study.cohort import allocation
from survcore.study.patient.treating import TreatmentDesk
from survcore.study.study import RECEIVED

NO, YES = "No", "Yes"


def answer_whether_randomised() -> None:
    allocation.say_randomised(study, st.session_state["randomised"] == YES)


def ask_whether_randomised() -> None:
    answer = allocation.randomised(study)
    st.session_state["randomised"] = None if answer is None else YES if answer else NO
    st.markdown("Was treatment randomised?" + " :gray[(assumed not)]" * (answer is None), width="content")
    st.segmented_control(
        "Was treatment randomised?",
        (NO, YES),
        key="randomised",
        on_change=answer_whether_randomised,
        label_visibility="collapsed",
    )


def without_comparison(sentence: str) -> None:
    text.answer(sentence)
    if received:
        return
    st.page_link(session.page("data"), label=":blue[**Go to Data**]", icon=":material/arrow_forward:")
    with st.container(border=True):
        st.subheader(trial_form.TITLE, anchor=False)
        trial_form.trial_form(study)


heading = st.container(horizontal=True, vertical_alignment="center")
heading.title("Treatment", anchor=False)
study = session.require("model")
received = RECEIVED in study
with heading:
    if received:
        st.caption("From the model's file")
    elif recommending.published(study):
        st.button("Stop using the published trial", on_click=recommending.drop_trial, args=(study,))
    elif study.load("cohort", Cohort).treatment:
        ask_whether_randomised()
if not (received or recommending.published(study) or study.load("cohort", Cohort).treatment):
    without_comparison(
        "This cohort has no treatment column, so it cannot compare treatments. "
        "Choose one on the Data page, or enter the result of a published trial."
    )
    st.stop()
fitted = fitted_or_stop(recommending.fit_in_use(study))
if (recommender := fitted.recommender) is None:
    without_comparison(fitted.problem)
    st.stop()

desk = TreatmentDesk(study, recommender, fitted.drawn)
with heading:
    consultation.patient_picker(desk, width=190)
    download("Handout", "treatment-handout.pdf", lambda: desk.handout(desk.title), primary=True)
if warning := unlike_a_trial(recommender):
    st.warning(text.escape(warning), icon=":material/warning:")
if desk.model.kind == "recalibrated":
    cohort = "the cohort that the model was trained on" if received else "your own cohort"
    st.info(f"These figures are for {cohort}. Only the Patient page is recalibrated to the other hospital.")
if desk.left_out:
    st.caption(text.escape(desk.left_out))
values, result = st.columns([1, 2.6], gap="medium")
with values, st.container(gap="xsmall"):
    benefit_view.arm_selector(desk)
    if desk.columns:
        consultation.value_fields(desk, room=460)
with result, st.container(gap="xsmall"):
    benefit_view.show_options(desk)

st.markdown(
    f"**{text.escape(recommender.source)}**  \n"
    ":gray[The Patient page's curve is a prognosis, made apart from this comparison, so its figure for the same "
    "treatment can differ. To choose between treatments, go by this page."
    + " It counts from the start of follow-up, and leaves out the time already lived." * bool(desk.state.given)
    + "]"
)
if warnings := [notice for notice in recommender.notices if notice.warning]:
    st.warning(text.bullets(warnings), icon=":material/warning:")
if recommender.late_starts and not received:
    evidence_view.landmark_offer(desk, max(each.landmark for each in recommender.late_starts))
if not received:
    text.detail(trial_form.TITLE, trial_form.trial_form, study)
if recommender.evidence is not None:
    # The browser goes through every element of the page at each move of a slider, so its questions wait inside one.
    text.detail(evidence_view.TITLE, evidence_view.cohort_evidence, desk)
