"""Waiting for the study's recommender."""

import streamlit as st

from pages.parts.kept import wait_for
from survcore.study.kept import Kept
from survcore.study.preparing import is_large
from survcore.study.recommending import Fitted

PATIENCE = 10.0  # seconds. A small cohort's fit is over by then, and a spinner shows its result sooner than a bar


def fitted_or_stop(wanted: Kept[Fitted]) -> Fitted:
    if (fitted := wait_for(wanted, patience=0 if is_large(wanted.study) else PATIENCE)) is None:
        st.stop()
    return fitted
