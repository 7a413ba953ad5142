"""Describing a cohort: its counts, its curves by any column, and Table 1."""

import streamlit as st

from pages.parts import text
from pages.parts.charts import chart
from pages.parts.downloads import table_downloads
from survcore.data.cohort import Cohort, kaplan_meier
from survcore.data.describe import compare, median_follow_up, table_one
from survcore.figures.curves import kaplan_meier_figure
from survcore.words import count, duration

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


def overview(cohort: Cohort) -> None:
    whole = kaplan_meier(cohort)
    median = "Median survival" if cohort.causes == ("death",) else "Median event-free"
    times = {"Median follow-up": median_follow_up(cohort), median: whole.median}
    facts = {
        "Patients": f"{len(cohort):,}",
        "Events": f"{cohort.events:,}",
        "Predictors": f"{cohort.features.shape[1]:,}",
    }
    facts |= {name: "not reached" if time is None else duration(time, cohort.unit) for name, time in times.items()}
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        for name, value in facts.items():
            st.metric(name, value, width="content")
    figure, below = st.container(), st.container(horizontal=True, vertical_alignment="bottom")
    with below:
        by = group_by("Kaplan-Meier curves by", cohort, "curves-by")
    groups = {"Whole cohort": whole}
    if by is not None:
        comparison = compare(cohort, by)
        groups = dict(comparison.curves) or groups
        unknown = f" Not shown: {count(comparison.missing, 'patient')} without a value." * bool(comparison.missing)
        below.markdown(text.escape(comparison.sentence + unknown), width="stretch")
    with figure:
        chart(kaplan_meier_figure(groups, cohort.unit, cohort.causes), "kaplan-meier")


def characteristics(cohort: Cohort) -> None:
    table = table_one(cohort, group_by("Columns by", cohort, "table-by", start=cohort.treatment))
    names = table["Characteristic"]
    text.table(table.assign(Characteristic=names.mask(names == names.shift(), "")).to_dict("list"))
    st.caption("Measurements are medians, with their quartiles. Shares are of the patients who have a value.")
    table_downloads("table-1", lambda: table)
