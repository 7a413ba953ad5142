"""Waiting for a result that the study keeps."""

import streamlit as st

from pages.parts.progress import show_job
from survcore.study.jobs import find_job
from survcore.study.kept import Kept
from survcore.study.study import Stored, open_study

PATIENCE = 1.0  # seconds, before a progress bar takes the result's place


def wait_for(wanted: Kept[Stored], alone: bool = True, patience: float = PATIENCE) -> Stored | None:
    """The result, or None with the reason on the page. `alone` is that of `show_job`."""
    study, part = wanted.study, wanted.part
    if part not in study:
        job = find_job(study.id, part)
        if job is None or job.error is None:
            job = wanted.start()
        with st.spinner(wanted.step):
            job.finished.wait(patience)
        if show_job(study, part, alone=alone):
            return None
        if job.error:
            st.caption(f"This waits for a step that did not finish: {wanted.step[0].lower()}{wanted.step[1:]}.")
            if st.button("Try again", key=f"again-{part}"):
                wanted.start()
                st.rerun()
            return None
        study = open_study(study.id)
        if part not in study:
            st.rerun()
    return study.load(part, wanted.hint)
