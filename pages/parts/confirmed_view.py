"""The Data page of a large confirmed cohort, drawn from the study. Its file is read only to change a choice."""

import streamlit as st

from pages.parts import cohort_view, session, text
from pages.parts.downloads import download
from survcore.study.cohort import intake
from survcore.study.cohort.describing import Description
from survcore.study.study import Study
from survcore.words import labelled

ROLES = {
    "time": "Time column",
    "start": "From",
    "end": "To",
    "entry": "Delayed entry",
    "event": "Status column",
    "id": "Patient ID",
    "treatment": "Treatment",
}


def go_to_train(study: Study) -> None:
    if st.button("Go to Train", icon=":material/arrow_forward:", icon_position="right"):
        session.switch(study, "train")


def show(study: Study) -> None:
    account, description, recipe = intake.account_of(study), Description.confirmed(study), intake.draft(study)
    labels = description.cohort.labels
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        with st.container():
            text.answer(labelled(account.sentence, labels))
        go_to_train(study)
    choices, view = st.columns([1, 1.45], gap="medium")
    with view:
        cohort_view.overview(description)
    text.notices(description.cohort.notices, "What was done with the file", labels)
    cohort_view.details(description, account.flow)
    with choices, st.container(border=True):
        for role, title in ROLES.items():
            if column := getattr(recipe, role):
                st.markdown(f":gray[{title}]  \n{text.escape(labels.get(column, column))}")
        with st.container(horizontal=True):
            change = st.button("See or change every choice")
            download("Recipe", "recipe.json", recipe.to_json)
        st.caption("To show the predictors, who is eligible and the rest, Survcore reads your file again.")
        if change:
            with st.spinner("Reading the file"):
                intake.build_of(study)
            st.rerun()
