"""Waiting for the study's recommender."""

from dataclasses import replace

import streamlit as st

from pages.parts.kept import wait_for
from survcore.study.jobs import find_job
from survcore.study.kept import Kept
from survcore.study.preparing import is_large
from survcore.study.recommending import Fitted

GLANCE = 0.5  # seconds, in which the smallest cohorts' fits end, so that their page is drawn only once
PATIENCE = 10.0  # seconds. A small cohort's fit is over by then, and a spinner shows its result sooner than a bar


def begun(wanted: Kept[Fitted]) -> Kept[Fitted]:
    """For a page that can draw something without it."""
    if wanted.part in wanted.study or find_job(wanted.study.id, wanted.part):
        return wanted
    wanted.start().finished.wait(0 if is_large(wanted.study) else GLANCE)
    return replace(wanted, study=now) if wanted.part in (now := wanted.study.reopened()) else wanted


def redraw_when_fitted(wanted: Kept[Fitted]) -> None:
    if _fitted(wanted, alone=False):
        st.rerun()


def fitted_or_stop(wanted: Kept[Fitted]) -> Fitted:
    if (fitted := _fitted(wanted, alone=True)) is None:
        st.stop()
    return fitted


def _fitted(wanted: Kept[Fitted], alone: bool) -> Fitted | None:
    return wait_for(wanted, alone, 0 if is_large(wanted.study) else PATIENCE)
