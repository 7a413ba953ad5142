"""Downloading the model in use as a file for a colleague, and opening such a file."""

import streamlit as st

from pages.parts import session, text
from pages.parts.downloads import download
from survcore.errors import InputError
from survcore.study.study import RECEIVED, open_study
from survcore.study.warm import warm_up

ABOUT = "A colleague can open it on the Studies page to consult patients, without your cohort."


def file_button(study_id: str) -> None:
    if st.button("Model file", icon=":material/ios_share:", help=ABOUT):
        _offer(study_id)


@st.dialog("Model file")
def _offer(study_id: str) -> None:
    from survcore.study.cohort.allocation import randomised
    from survcore.study.modelling.trained import Trained
    from survcore.study.sharing import model_file

    try:
        with st.spinner("Gathering the model's tests and its comparison of treatments"):
            content = model_file(study := open_study(study_id))
    except InputError as error:
        text.show_error(error)
        return
    trained = Trained.in_use(study)
    st.markdown(f"The **{text.escape(trained.title)}** model is ready to hand on. {ABOUT}")
    st.caption(
        "It holds the model, its comparison of treatments, its tests, and curves of groups of patients. It holds no "
        "patient's row or ID. It does hold the columns' names and the times of events, linked to no one."
    )
    if RECEIVED not in study and trained.model.record.treatment and randomised(study) is None:
        st.info("The file says that treatment was not randomised. If it was, say so on the Treatment page first.")
    download("Download the model file", "model.survmodel", lambda: content, primary=True)


def open_file() -> None:
    """A good file opens as a new study on the Patient page."""
    with st.popover("Open a model file", icon=":material/file_open:"):
        st.markdown("A `.survmodel` file from a colleague lets you consult patients with no cohort of your own.")
        key = session.upload_key("model-file")
        if (file := st.file_uploader("Model file", key=key, label_visibility="collapsed")) is None:
            return
        try:
            with st.spinner("Opening the model"):
                warm_up().wait()
                from survcore.study.sharing import receive

                study = receive(file.name, file.getvalue())
        except InputError as error:
            text.show_error(error)
            return
    session.empty_uploaders()
    session.switch(study, "patient")
