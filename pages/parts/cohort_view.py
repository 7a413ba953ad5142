"""Describing a cohort: its counts, its curves by any column, and Table 1."""

from collections.abc import Callable
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import streamlit as st

from pages.parts import text
from pages.parts.charts import chart
from survcore.causes import free_of
from survcore.data.cohort import Cohort, aalen_johansen, kaplan_meier
from survcore.data.describe import TABLE_ONE_NOTE, compare, median_follow_up, table_one, without_repeats
from survcore.figures.curves import causes_figure, kaplan_meier_figure, start_note
from survcore.words import count, duration, listing

MOST_OPTIONS = 500

Described = TypeVar("Described")

_described: WeakKeyDictionary[Cohort, dict[Any, Any]] = WeakKeyDictionary()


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


def _once(describe: Callable[[Cohort, Any], Described], cohort: Cohort, by: str | None) -> Described:
    """A large cohort takes seconds to describe, so the result is kept for as long as the cohort is."""
    if (describe, by) not in (found := _described.setdefault(cohort, {})):
        with st.spinner("Going through the patients"):
            found[describe, by] = describe(cohort, by)
    return cast(Described, found[describe, by])


def overview(cohort: Cohort) -> None:
    whole, competing = kaplan_meier(cohort), len(cohort.causes) > 1
    median = "Median survival" if free_of(cohort.causes) == "alive" else "Median event-free"
    times = {
        "Median follow-up" + " from entry" * (cohort.entry is not None): median_follow_up(cohort),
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
    groups = {}
    if by is not None:
        comparison = _once(compare, cohort, by)
        groups = dict(comparison.curves)
        unknown = f" Not shown: {count(comparison.missing, 'patient')} without a value." * bool(comparison.missing)
        late = f" Entered too late to draw: {listing(comparison.undrawn)}." * bool(comparison.undrawn)
        below.markdown(text.escape(comparison.sentence + unknown + late), width="stretch")
    with figure:
        if competing and not groups:
            curves = [aalen_johansen(cohort, code + 1) for code in range(len(cohort.causes))]
            chart(causes_figure(curves, cohort.unit, cohort.causes), "kaplan-meier")
        else:
            chart(kaplan_meier_figure(groups or {"Whole cohort": whole}, cohort.unit, cohort.causes), "kaplan-meier")
        if start := max(curve.start for curve in (whole, *groups.values())):
            st.caption(text.escape(start_note(start, cohort.unit, cohort.causes)))


def characteristics(cohort: Cohort) -> None:
    table = _once(table_one, cohort, group_by("Columns by", cohort, "table-by", start=cohort.treatment))
    text.table(without_repeats(table), "table-1")
    st.caption(TABLE_ONE_NOTE)
