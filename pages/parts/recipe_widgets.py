"""Widgets whose value is a field of a file's draft recipe. A change is saved at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import streamlit as st

from pages.parts import session
from survcore.study.cohort import intake

_drawing = ContextVar("drawing", default=intake.OWN)


@contextmanager
def editing(source: intake.Source) -> Iterator[None]:
    """Widgets drawn inside belong to this file, and not to the study's own. A page edits one file at a time."""
    token = _drawing.set(source)
    try:
        yield
    finally:
        _drawing.reset(token)


def change(**choices: Any) -> None:
    if study := session.current():
        intake.change(study, st.session_state["edited"], **choices)


def start_again() -> None:
    if study := session.current():
        intake.start_again(study, st.session_state["edited"])


def bound(field: str, value: Any, convert: Callable[[Any], Any] = lambda value: value) -> dict[str, Any]:
    """The arguments that tie a widget to a field."""
    key = f"recipe-{field}"
    # Callbacks run before the next drawing starts, so they need to be told whose widgets are on screen.
    st.session_state[key], st.session_state["edited"] = value, _drawing.get()
    return {"key": key, "on_change": lambda: change(**{field: convert(st.session_state[key])})}


def choose(
    label: str,
    field: str,
    value: Any,
    options: Sequence[Any] | Mapping[Any, str],
    placeholder: str = "Choose",
    help: str | None = None,
) -> None:
    """One of `options`, or none. A mapping gives their names."""
    names = options if isinstance(options, Mapping) else {}
    st.selectbox(
        label,
        list(dict.fromkeys([*options, *([] if value is None else [value])])),
        index=None,
        format_func=lambda option: names.get(option, str(option)),
        placeholder=placeholder,
        help=help,
        **bound(field, value),
    )
