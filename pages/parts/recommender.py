"""Waiting for the study's recommender."""

from dataclasses import replace

import streamlit as st

from pages.parts.kept import wait_for
from survcore.study.jobs import find_job
from survcore.study.kept import Kept
from survcore.study.recommending import Fitted
from survcore.study.study import open_study

PATIENCE = 10.0  # seconds. Most fits are over by then, and a spinner shows their result sooner than a progress bar.


def fitted_or_stop(wanted: Kept[Fitted]) -> Fitted:
    study = wanted.study
    if wanted.part not in study and find_job(study.id, wanted.part) is None:
        with st.spinner(wanted.step):
            wanted.start().finished.wait(PATIENCE)
        if wanted.part in (study := open_study(study.id)):
            wanted = replace(wanted, study=study)
    if (fitted := wait_for(wanted)) is None:
        st.stop()
    return fitted
