"""Showing a test of a model: the headline, the calibration curve, and every score."""

import streamlit as st

from pages.parts import text
from pages.parts.charts import chart
from pages.parts.cohort_view import group_by
from pages.parts.downloads import table_downloads
from pages.parts.kept import wait_for
from survcore.errors import InputError
from survcore.evaluate.panel import Panel
from survcore.figures import validation as told
from survcore.study.modelling.scoring import Scoring, scored_horizons, shared_horizon
from survcore.study.study import Study
from survcore.words import duration


def horizon_choice(study: Study, unit: str | None) -> None:
    def choose() -> None:
        study.save(basis=["cohort"], horizon=st.session_state["at"])

    names = {time: duration(time, unit) for time in scored_horizons(study)}
    st.session_state["at"] = shared_horizon(study)
    st.selectbox("Horizon", list(names), format_func=names.__getitem__, key="at", on_change=choose, width=150)


def summary(scoring: Scoring, method: str) -> Panel | None:
    """The panel at the shared horizon, or None with the reason on the page. `method` says how the test was made."""
    study, horizon = scoring.study, shared_horizon(scoring.study)
    try:
        horizon = scoring.check(horizon)
    except InputError as error:
        st.warning(text.escape(error), icon=":material/schedule:")
        nearest = scoring.nearest(horizon)
        if nearest and st.button(f"Use {duration(nearest, scoring.cohort.unit)}", type="primary"):
            study.save(basis=["cohort"], horizon=nearest)
            st.rerun()
        return None
    if (panel := wait_for(scoring.panel(horizon))) is None:
        return None
    overview(panel, method)
    return panel


def overview(panel: Panel, method: str) -> None:
    text.answer(panel.headline)
    text.notices(panel.notices, "Notes on this test")
    curve, scores = st.columns([1, 1.3], gap="medium")
    with curve:
        chart(told.calibration_figure(panel), "calibration")
    with scores:
        text.table(told.plain_table(panel), "main-scores", look="questions")
        st.caption(text.escape(f"{told.CALIBRATION_NOTE} {method}"))


def scores_in_full(panel: Panel) -> None:
    text.detail("All scores, and what they mean", lambda: text.table(told.score_table(panel), "scores"))
    text.detail("Would acting on it help? Decision curves", _decision, panel)


def details(scoring: Scoring, panel: Panel, file_name: str) -> None:
    scores_in_full(panel)
    text.detail("Does it work for every kind of patient?", _subgroups, scoring, panel.horizon)
    text.detail("Download each patient's predictions", _download, scoring, panel.horizon, file_name)


def _decision(panel: Panel) -> None:
    if not len(panel.decision.thresholds):
        st.markdown("Decision curves cannot be estimated for these patients.")
        return
    st.markdown(told.decision_sentence(panel))
    chart(told.decision_figure(panel), "decision")
    st.caption(told.NET_BENEFIT_NOTE)


def _subgroups(scoring: Scoring, horizon: float) -> None:
    by = group_by("Subgroups by", scoring.cohort, "subgroups-by", "Choose a column")
    if by is None or (subgroups := wait_for(scoring.subgroups(by, horizon))) is None:
        return
    for place, name in zip(st.columns(2, gap="medium"), ("auc", "observed_expected"), strict=True):
        with place:
            chart(told.subgroup_figure(subgroups.found, name), f"subgroups-{name}")
    text.table(told.subgroup_scores(subgroups.found), "subgroups")
    st.markdown(text.bullets(f"{each.name}: {each.reason}" for each in subgroups.found if each.reason))
    st.caption(told.SUBGROUP_NOTE)


def _download(scoring: Scoring, horizon: float, file_name: str) -> None:
    unit = scoring.cohort.unit
    st.markdown(
        f"One row for each patient: their outcome, and their risk by {duration(horizon, unit)} from a model that had "
        "not seen them." + f" Times are in {unit}." * bool(unit)
    )
    table_downloads(file_name, lambda: scoring.table(horizon), (len(scoring.cohort), 12))
