"""Causal features: what drives the outcome, and for whom?"""

import streamlit as st

from pages.parts import session, shap_view, text
from pages.parts.charts import chart
from pages.parts.cohort_view import group_by
from pages.parts.downloads import table_downloads
from pages.parts.kept import wait_for
from pages.parts.progress import show_job
from survcore.figures import selection as told
from survcore.study.cohort.tables import uploads
from survcore.study.modelling import selecting
from survcore.study.modelling.selecting import REDUCTION, SELECTION, STABLE, WITH_TABLES, job_name
from survcore.study.modelling.trained import JOINED, Trained
from survcore.study.patient.consulting import shared_patient
from survcore.words import listing

AMONG = {WITH_TABLES: "With the further tables", SELECTION: "Clinical features only"}


def ranking() -> None:
    st.markdown("**Selected again and again, beside planted noise**")
    chart(told.stability_figure(selection), "stability")
    st.caption(text.escape(told.stability_note(selection)))
    st.markdown(text.escape(told.performance_sentence(selection)))
    chart(told.performance_figure(selection), "selected-against-all")


def subgroups() -> None:
    by = group_by("Subgroups by", cohort, "selected-by", "Choose a column")
    if by is not None and (patterns := wait_for(selecting.by_subgroup(study, part, by), alone=False)) is not None:
        chart(told.heatmap(patterns), "subgroup-heatmap")
        st.caption("The mean chance of selection in each subgroup. A difference between them is not a tested finding.")


def one_patient() -> None:
    label = "Patient ID" if cohort.identifier == "patient" else "Row"
    typed = st.text_input(label, shared_patient(study) or str(cohort.features.index[0]), width=260, max_chars=200)
    if (chances := selecting.chances_of(selection, cohort, typed.strip())) is None:
        st.info("There is no such patient in this cohort.")
        return
    st.markdown(text.escape(told.patient_sentence(chances, selection)))
    chart(told.patient_figure(chances, selection), "patient-selection")


def downloads() -> None:
    st.markdown("Each feature's stability")
    table_downloads("feature-stability", selection.stability.reset_index)
    st.markdown("Each patient's chances of selection")
    rows, columns = cohort.features.shape
    table_downloads("selection-probabilities", lambda: selecting.chances_table(selection, cohort), (rows, columns + 1))


def smaller_model() -> None:
    if part == WITH_TABLES:
        st.caption(
            f'For a smaller model, choose "{AMONG[SELECTION]}". Further tables enter a model on the Fusion page.'
        )
        return
    if show_job(study, job_name(study, REDUCTION), alone=False):
        return
    if (reduction := selecting.reduction_of(study)) is None:
        with st.container(border=True, horizontal=True, wrap=False, vertical_alignment="center"):
            st.markdown("**A smaller model** asks for fewer values. Your other models are kept.", width="stretch")
            if st.button("Train on the stable features", type="primary"):
                selecting.start(study, REDUCTION)
                st.rerun()
        return
    with st.container(border=True):
        st.markdown(text.escape(told.reduction_sentence(reduction)))
        chart(told.reduction_figure(reduction), "smaller-model")
        st.caption(text.escape(f"{Trained(study, STABLE).model.notices[0]} {told.reduction_note(reduction)}"))
        with st.container(horizontal=True):
            for label, page in (("Use it and validate", "validate"), ("Use it for a patient", "patient")):
                if st.button(label):
                    session.switch(study.save(basis=[f"model.{STABLE}"], model=STABLE), page)


st.title("Causal features", anchor=False)
study = session.require("cohort")
part = SELECTION
if JOINED in study:
    st.session_state.setdefault(
        "select-among", SELECTION if SELECTION in study and WITH_TABLES not in study else WITH_TABLES
    )
    part = st.radio(
        "Select among", AMONG, 0, AMONG.__getitem__, "select-among", horizontal=True, label_visibility="collapsed"
    )
elif uploads(study):
    st.caption(
        "These are the clinical features. To select among your further tables too, fuse them on the Fusion page."
    )
cohort = selecting.cohort_of(study, part)
selecting.resume(study)
show_job(study, job_name(study, part))
if (selected := selecting.selected_of(study, part)) is None:
    text.answer("Find which features are needed to predict the outcome, and for which patients.")
    st.markdown(f"Survcore checks what it finds against planted noise, and on patients it has not seen. {told.CAUSAL}")
    if st.button("Find the features", type="primary"):
        selecting.start(study, part)
        st.rerun()
    text.detail("What does the model in use rely on?", shap_view.cohort_view, study)
    st.stop()

selection = selected.selection
text.answer(selection.sentence)
if len(cohort.causes) > 1:
    about = f"The outcome is {selection.outcome}, among patients still free of {listing(cohort.causes[1:])}."
    st.caption(text.escape(about))
if part == WITH_TABLES:
    st.caption("The more features there are, the higher the bar, so a clinical one that matters can fall short here.")
if selection.signal:
    chart(told.heatmap(selected.patterns), "heatmap")
    st.caption(text.escape(f"{told.heatmap_note(selection, selected.patterns, cohort.treatment)} {told.CAUSAL}"))
    if selection.stable:
        smaller_model()
    text.detail("Why believe it?", ranking)
else:
    # A heatmap of chance would still look like a finding.
    ranking()
    st.caption(told.CAUSAL)
text.detail("What does the model in use rely on?", shap_view.cohort_view, study)
if selection.signal:
    text.detail("Is it the same in every subgroup?", subgroups)
    text.detail("One patient's features", one_patient)
    text.detail("Download the results", downloads)
