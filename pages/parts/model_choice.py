"""Which of the study's models the other pages use."""

import streamlit as st

from survcore.study.study import Study
from survcore.study.training import models_of


def model_choice(study: Study) -> None:
    def choose() -> None:
        study.save(basis=["training"], model=st.session_state["model"])

    titles = models_of(study)
    st.session_state["model"] = study.choice("model")
    st.selectbox("Model in use", list(titles), format_func=titles.__getitem__, key="model", on_change=choose, width=260)
