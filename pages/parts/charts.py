"""Showing figures."""

from collections.abc import Iterator
from contextlib import contextmanager

import plotly.graph_objects as go
import streamlit as st

from survcore.figures import style


def chart(figure: go.Figure, key: str) -> None:
    """A button appears under the pointer, with which the browser itself saves the figure as SVG, named by `key`."""
    saving = {"modeBarButtons": [["toImage"]], "toImageButtonOptions": {"format": "svg", "filename": key}}
    st.plotly_chart(figure, theme=None, key=key, config=saving | {"displaylogo": False})


@contextmanager
def chart_coming(soon: bool) -> Iterator[None]:
    """A browser loads Plotly only when it is sent a chart. A blank one lets it do so while the server works."""
    place = st.empty()
    if soon:
        place.plotly_chart(style.figure([], 10, xaxis={"visible": False}, yaxis={"visible": False}), theme=None)
    yield
    place.empty()
