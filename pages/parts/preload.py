"""Having the browser load Plotly before any page needs it."""

import json
from pathlib import Path

import streamlit as st


def preload_charts() -> None:
    """It takes a second or two, which the user spends choosing a file."""
    scripts = (Path(st.__file__).parent / "static" / "static" / "js").glob("PlotlyChart.*.js")
    addresses = json.dumps([f"./static/js/{script.name}" for script in scripts])
    with st.sidebar:
        st.html(
            f"<script>setTimeout(() => {addresses}.forEach(address => import(address)), 500)</script>",
            unsafe_allow_javascript=True,
        )
