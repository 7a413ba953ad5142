"""The results that a slider changes, around the sliders themselves.

Each element that is sent again costs the browser several milliseconds. So the results, with their figure, are one
piece of HTML, whose parts the style sheet sets in their places, and no widget is sent again.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape

import plotly.graph_objects as go
import streamlit as st

from pages.parts import downloads, session, text
from survcore.errors import InputError
from survcore.figures.icons import icon_array
from survcore.figures.inline import as_html, picture
from survcore.report.spreadsheet import as_shown
from survcore.study.study import Study
from survcore.words import of_hundred
from survcore.work.monitor import make_way

KEY = "live"
SVG_WIDTH = 420  # points


@dataclass(frozen=True)
class Results:
    """In plain text. An empty part is left out."""

    headline: str
    figure: go.Figure | None = None
    beneath: str = ""  # the rest of the answer
    remark: str = ""
    warning: str = ""
    when: str = ""
    people: Sequence[tuple[int, str, str]] = ()  # the icon array: how many of 100, their colour, and what they are
    instead: str = ""  # why there is no figure, or no icon array
    table: Mapping[str, Sequence[str]] | None = None
    sentence: str = ""
    small_print: str = ""


@st.fragment
def show(
    study: Study, results: Callable[[], Results], sliders: Callable[[], None], details: Callable[[], None]
) -> None:
    """Draw the results, now and after each `redraw`, with the sliders and then the expanders that depend on them.

    The sliders must be in a fragment: if their run began as the page's, Streamlit would forget its download buttons.
    """

    @st.fragment(key=KEY)
    def draw() -> Results:
        with session.catching_up():
            session.redraw_if_replaced(study)
            found = results()
            st.html(_markup(found))
        return found

    st.session_state.pop(text.OPEN_DETAIL, None)
    with st.container(key="stage"):
        _downloads(results, with_table=draw().table is not None)
        with st.container(gap="xsmall"):
            sliders()
    details()


def redraw() -> None:
    """For the end of a widget's callback. An open expander may show results too, so then all of `show` runs."""
    if not st.session_state.get(text.OPEN_DETAIL):
        make_way()
        st.rerun(KEY)


def _downloads(results: Callable[[], Results], with_table: bool) -> None:
    """A slider does not send these again, so each works out the results anew when it is pressed."""

    def figure() -> str:
        from survcore.report.drawing import to_svg

        if (drawn := results().figure) is None:
            raise InputError("There is no curve for this patient.")
        return to_svg(drawn, SVG_WIDTH)

    with downloads.menu(KEY):
        downloads.download("Figure (SVG)", "curves.svg", figure)
        if with_table:
            downloads.table_downloads("options", lambda: as_shown(results().table or {}))


def _markup(found: Results) -> str:
    def part(kind: str, words: str) -> str:
        return f'<div class="{kind}">{escape(words)}</div>' if words else ""

    instead = part("small-print", found.instead)
    figure = f'<div class="key">{instead}</div>' if found.figure is None else as_html(found.figure)
    table = text.table_markup(found.table) if found.table else ""
    return (
        f'<div class="above">{text.answer_markup(found.headline, found.beneath)}'
        f"{part('remark', found.remark)}{part('caution', found.warning)}</div>"
        f'{figure}<div class="people">{_people(found) or instead * (found.figure is not None)}</div>'
        f'<div class="below">{table}{part("sentence", found.sentence)}{part("small-print", found.small_print)}</div>'
    )


def _people(found: Results) -> str:
    if not found.people:
        return ""
    key = "".join(
        f'<div><i style="background:{colour}"></i><b>{escape(of_hundred(number))}</b> {escape(label)}</div>'
        for number, colour, label in found.people
    )
    image = picture(icon_array([group[:2] for group in found.people]), "100 patients, coloured by outcome")
    return f"<b>At {escape(found.when)}</b>{image}{key}"
