"""Showing figures."""

import plotly.graph_objects as go
import streamlit as st


def chart(figure: go.Figure, key: str, savable: bool = True) -> None:
    """A button appears under the pointer, with which the browser itself saves the figure as SVG, named by `key`."""
    saving = {"modeBarButtons": [["toImage"]], "toImageButtonOptions": {"format": "svg", "filename": key}}
    config = saving | {"displaylogo": False} if savable else {"displayModeBar": False}
    st.plotly_chart(figure, theme=None, key=key, config=config)
