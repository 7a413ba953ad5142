"""Saying which columns hold the follow-up, the event, the ID and the treatment."""

from itertools import islice

import streamlit as st

from pages.parts.recipe_widgets import bound, change, choose
from survcore.data.display_names import distinct_labels
from survcore.data.recipe import BLANK, Question, Recipe
from survcore.data.status import read_statuses
from survcore.data.table import Table
from survcore.errors import InputError
from survcore.words import DAYS_IN

MOST_OPTIONS = 3000
SOURCES = ("A column of times", "Two dates")
DATE_ORDERS = {True: "Day first (31/12/2020)", False: "Month first (12/31/2020)"}
REPEATS = {
    "first": "Their first row",
    "last": "Their last row",
    "longest": "Their longest follow-up",
    "drop": "None of them",
}


def outcome_form(table: Table, recipe: Recipe, problem: InputError | None) -> None:
    asked = problem.field if isinstance(problem, Question) else None
    names = dict(islice(distinct_labels(table, recipe).items(), MOST_OPTIONS))
    _follow_up(table, recipe, names, asked)
    choose("Status column", "event", recipe.event, names, help="The column that says who had the event.")
    if recipe.event in table.columns:
        _statuses(table, recipe, problem)
    left, right = st.columns(2)
    with left:
        choose("Patient ID", "id", recipe.id, names, "None")
    with right:
        choose("Treatment", "treatment", recipe.treatment, names, "None")
    if asked == "repeats" or recipe.repeats:
        choose("Which row counts for a patient with several?", "repeats", recipe.repeats, REPEATS)


def _follow_up(table: Table, recipe: Recipe, names: dict[str, str], asked: str | None) -> None:
    # Until a date is chosen, the recipe does not show that the user wants dates.
    source = st.session_state.get("source") or SOURCES[0]
    st.session_state["source"] = SOURCES[0] if recipe.time else SOURCES[1] if recipe.start or recipe.end else source
    st.segmented_control(
        "Follow-up is",
        SOURCES,
        key="source",
        required=True,
        width="stretch",
        on_change=lambda: change(time=None, start=None, end=None, fallback=None),
    )
    left, right = st.columns([1.7, 1] if st.session_state["source"] == SOURCES[0] else 2)
    if st.session_state["source"] == SOURCES[0]:
        with left:
            choose("Time column", "time", recipe.time, names, help="From the start to the event or the last contact.")
        with right:
            choose("Its unit", "unit", recipe.unit, list(DAYS_IN))
    else:
        names = {name: names[name] for name in sorted(names, key=lambda name: table.columns[name].kind != "date")}
        with left:
            choose("From", "start", recipe.start, names)
        with right:
            choose("To", "end", recipe.end, names, help="The date of the event or of the last contact.")
    if asked == "day_first" or recipe.day_first is not None:
        choose("How are dates written?", "day_first", recipe.day_first, DATE_ORDERS)
    if asked == "fallback" or recipe.fallback:
        choose("Where that is blank, use", "fallback", recipe.fallback, names, help="Such as the last contact.")


def _statuses(table: Table, recipe: Recipe, problem: InputError | None) -> None:
    try:
        statuses = read_statuses(table.columns[recipe.event or ""], recipe.event in (recipe.time, recipe.end))[0]
    except InputError:
        return
    asked = problem.options if isinstance(problem, Question) and problem.field == "censored" else ()
    values = list(dict.fromkeys([*(each.label for each in statuses), *recipe.event_value, *(recipe.censored or ())]))
    left, right = st.columns([1.3, 1])
    left.multiselect(
        "The event is",
        values,
        placeholder="Choose",
        select_all=False,
        **bound("event_value", list(recipe.event_value), tuple),
    )
    right.text_input(
        "Call it",
        placeholder="Optional",
        max_chars=40,
        help="Such as death or recurrence. It is used in sentences and reports.",
        **bound("event_name", recipe.event_name or "", lambda name: name.strip() or None),
    )
    if len(values) > 2 or asked or BLANK in values:
        st.multiselect(
            "Which values mean that nothing had happened by the last contact?",
            [value for value in dict.fromkeys([*values, *asked]) if value not in recipe.event_value],
            placeholder="Choose",
            select_all=False,
            **bound(
                "censored",
                [each for each in recipe.censored or () if each not in recipe.event_value],
                lambda chosen: tuple(chosen) or None,
            ),
        )
        st.caption(
            "Any other value is a competing event: one that rules the event out, such as death from another cause."
        )
