"""Describing a cohort: its counts, its curves by any column, and Table 1."""

from collections.abc import Mapping

import streamlit as st

from pages.parts import text
from pages.parts.charts import chart
from pages.parts.kept import wait_for
from survcore.causes import free_of
from survcore.data.cohort import Cohort
from survcore.data.describe import TABLE_ONE_NOTE
from survcore.data.flow import Step
from survcore.figures.curves import causes_figure, kaplan_meier_figure, start_note
from survcore.figures.flow import flow_figure
from survcore.stats.aalen_johansen import AalenJohansen
from survcore.stats.kaplan_meier import KaplanMeier
from survcore.study.cohort.describing import Description
from survcore.words import duration

MOST_OPTIONS = 500


def group_by(
    label: str, cohort: Cohort, key: str, placeholder: str = "No groups", start: str | None = None
) -> str | None:
    """A choice among the cohort's predictors."""
    names = list(
        dict.fromkeys([*([cohort.treatment] if cohort.treatment else []), *cohort.features.columns[:MOST_OPTIONS]])
    )
    if st.session_state.get(key, "") not in (None, *names):
        st.session_state[key] = start
    return st.selectbox(
        label, names, None, lambda name: cohort.labels.get(name, name), key=key, placeholder=placeholder, width=260
    )


def overview(description: Description) -> None:
    if (found := wait_for(description.overview, alone=False)) is None:
        return
    cohort, whole, competing = description.cohort, found.whole, bool(found.causes)
    median = "Median survival" if free_of(cohort.causes) == "alive" else "Median event-free"
    times = {
        "Median follow-up" + " from entry" * (cohort.entry is not None): found.median_follow_up,
        median: whole.median,
    }
    facts = {
        "Patients": f"{len(cohort):,}",
        "Events": f"{cohort.events:,}",
        **({"Competing": f"{(cohort.event > 1).sum():,}"} if competing else {}),
        "Predictors": f"{cohort.features.shape[1]:,}",
    }
    facts |= {name: "not reached" if time is None else duration(time, cohort.unit) for name, time in times.items()}
    with st.container(horizontal=True, horizontal_alignment="distribute", gap="xsmall"):
        for name, value in facts.items():
            st.metric(name, value, width="content")
    figure, below = st.container(), st.container(horizontal=True, vertical_alignment="bottom")
    with below:
        by = group_by("Cumulative incidence by" if competing else "Kaplan-Meier curves by", cohort, "curves-by")
    groups: Mapping[str, KaplanMeier | AalenJohansen] = {}
    if by is not None:
        with figure:
            if (compared := wait_for(description.groups(by), alone=False)) is None:
                return
        groups = compared.survival or compared.incidence
        below.markdown(text.escape(compared.sentence), width="stretch")
    with figure:
        if competing and not groups:
            chart(causes_figure(found.causes, cohort.unit, cohort.causes), "kaplan-meier")
        else:
            chart(kaplan_meier_figure(groups or {"Whole cohort": whole}, cohort.unit, cohort.causes), "kaplan-meier")
        if start := max(curve.start for curve in (whole, *groups.values())):
            st.caption(text.escape(start_note(start, cohort.unit, cohort.causes)))


def details(description: Description, flow: tuple[Step, ...]) -> None:
    text.detail("Table 1", _characteristics, description)
    text.detail("From rows to patients", lambda: chart(flow_figure(flow), "flow"))


def _characteristics(description: Description) -> None:
    by = group_by("Columns by", description.cohort, "table-by", start=description.cohort.treatment)
    if table := wait_for(description.table_one(by), alone=False):
        text.table(table.columns, "table-1")
        st.caption(TABLE_ONE_NOTE)
