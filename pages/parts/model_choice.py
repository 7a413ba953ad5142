"""Which of the study's models the other pages use."""

import streamlit as st

from pages.parts import session, text
from pages.parts.model_file import file_button
from pages.parts.model_report import report_button
from survcore.study.modelling.trained import RECALIBRATED, Trained, models_of
from survcore.study.study import Study
from survcore.words import listing, quoted


def model_choice(study: Study) -> None:
    def choose() -> None:
        study.save(basis=[f"model.{st.session_state['model']}"], model=st.session_state["model"])

    titles = models_of(study)
    st.session_state["model"] = Trained.in_use(study).name
    st.selectbox("Model in use", list(titles), format_func=titles.__getitem__, key="model", on_change=choose, width=260)


def next_steps(study: Study) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model_choice(study)
        if st.button("Validate it"):
            session.switch(study, "validate")
        report_button(study.id)
        file_button(study.id)
        if st.button("Go to Patient", type="primary", icon=":material/arrow_forward:", icon_position="right"):
            session.switch(study, "patient")


def warn_of_loss(study: Study, action: str, of: str = "") -> None:
    """Name the recalibrated models that `action` would remove: all, or the one made from the model `of`."""
    if titles := quoted(title for name, title in models_of(study).items() if name.startswith(RECALIBRATED + of)):
        st.info(
            f"{action} removes {text.escape(listing(titles))}. You can recalibrate again afterwards.",
            icon=":material/info:",
        )
