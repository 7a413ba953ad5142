"""Showing figures."""

import plotly.graph_objects as go
import streamlit as st

from pages.parts import downloads
from survcore.figures.inline import picture

STILL_WIDTH = 480  # points


def chart(figure: go.Figure, key: str) -> None:
    """A button appears under the pointer, with which the browser itself saves the figure as SVG, named by `key`."""
    saving = {"modeBarButtons": [["toImage"]], "toImageButtonOptions": {"format": "svg", "filename": key}}
    st.plotly_chart(figure, theme=None, key=key, config=saving | {"displaylogo": False})


def still(figure: go.Figure, key: str, description: str) -> None:
    """A figure as a picture, for a page whose browser would otherwise spend a second or two loading Plotly."""
    from survcore.report.drawing import to_svg

    svg = to_svg(figure, STILL_WIDTH)
    with st.container(key=key, gap=None):
        st.html(f'<div class="still">{picture(svg, description)}</div>')
        with downloads.menu(key):
            downloads.download("Figure (SVG)", f"{key}.svg", lambda: svg)
