"""Putting words on the page. Labels, alerts and captions are Markdown, so users' text goes through `escape`."""

import html
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import streamlit as st

from survcore.errors import InputError
from survcore.words import labelled

if TYPE_CHECKING:
    from survcore.data.cohort import Notice

OPEN_DETAIL = "open-detail"  # in the session: set by each open expander that is drawn

# Links, emoji and arrows are made after backslashes are removed, so an invisible joiner breaks those up.
_CONVERTED = re.compile(r"(?<=:)(?=\S)|(?<=\S)(?=@)|(?<=www)(?=\.)|(?<=[<>~-])(?=[-=>])", re.IGNORECASE)


def escape(text: object) -> str:
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", _CONVERTED.sub("\u2060", " ".join(str(text).split())))


def answer(sentence: str, beneath: str = "") -> None:
    st.html(answer_markup(sentence, beneath))


def answer_markup(sentence: str, beneath: str = "") -> str:
    """The page's answer to its question, with whatever more it needs in plainer type."""
    rest = f'<div class="beneath">{html.escape(beneath)}</div>' * bool(beneath)
    return f'<div class="answer">{html.escape(sentence)}{rest}</div>'


def table(columns: Mapping[str, Sequence[object]], name: str = "table", look: str = "") -> None:
    """It downloads under `name`. `look` is a further class of the style sheet."""
    from pages.parts.downloads import table_menu

    with st.container(gap=None):
        st.html(table_markup(columns, look))
        table_menu(name, columns)


def table_markup(columns: Mapping[str, Sequence[object]], look: str = "") -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in zip(*columns.values(), strict=True))
    return f'<table class="ruled {look}"><thead>{row("th", columns)}</thead><tbody>{body}</tbody></table>'


def detail(title: str, draw: Callable[..., object], *arguments: object) -> None:
    """An expander whose content is worked out only while it is open."""
    with st.expander(title, key=title, on_change="rerun"):
        if st.session_state.get(title):
            st.session_state[OPEN_DETAIL] = True
            draw(*arguments)


def bullets(sentences: Iterable[object], labels: Mapping[str, str] | None = None) -> str:
    return "\n".join(f"- {escape(labelled(sentence, labels or {}))}" for sentence in sentences)


def notices(found: Sequence["Notice"], title: str, labels: Mapping[str, str] | None = None) -> None:
    """Warnings in full view, and the rest behind `title`. Columns are called by their `labels`."""
    if warnings := [labelled(notice, labels or {}) for notice in found if notice.warning]:
        st.warning(bullets(warnings) if len(warnings) > 1 else escape(warnings[0]), icon=":material/warning:")
    if others := [notice for notice in found if not notice.warning]:
        st.expander(f"{title} ({len(others)})").markdown(bullets(others, labels))


def show_error(error: Exception) -> bool:
    fault = "This step failed because of a fault in Survcore. Your study is saved. Refresh the page to go on."
    st.error(escape(error) if isinstance(error, InputError) else fault, icon=":material/error:")
    return True
