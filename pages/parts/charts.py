"""Showing figures."""

import base64
import html
from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st

from survcore.figures.icons import icon_array
from survcore.words import of_hundred


def chart(figure: go.Figure, key: str) -> None:
    st.plotly_chart(figure, theme=None, key=key, config={"displayModeBar": False})


def people(title: str, groups: Sequence[tuple[int, str, str]]) -> None:
    """An icon array of (people, colour, label) groups. As an image it costs a slider far less than a second chart."""
    picture = base64.b64encode(icon_array([group[:2] for group in groups]).encode()).decode()
    key = "".join(
        f'<div><i style="background:{colour}"></i><b>{html.escape(of_hundred(number))}</b> {html.escape(label)}</div>'
        for number, colour, label in groups
    )
    image = f'<img alt="100 patients, coloured by outcome" src="data:image/svg+xml;base64,{picture}">'
    st.html(f'<div class="people"><b>{html.escape(title)}</b>{image}{key}</div>')
