"""Widgets whose value is a field of the study's draft recipe. A change is saved at once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from pages.parts import session
from survcore.study import intake


def change(**choices: Any) -> None:
    if study := session.current():
        intake.change(study, **choices)


def start_again() -> None:
    if study := session.current():
        intake.start_again(study)


def bound(field: str, value: Any, convert: Callable[[Any], Any] = lambda value: value) -> dict[str, Any]:
    """The arguments that tie a widget to a field."""
    key = f"recipe-{field}"
    st.session_state[key] = value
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
