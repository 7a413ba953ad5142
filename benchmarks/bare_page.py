"""The least that a Streamlit page with a slider and one chart can do. benchmarks.dashboard serves it."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

st.title("Bare page")
rate = st.slider("nodes", 0, 33, 5)
times = np.linspace(0, 8, 100)
st.plotly_chart(go.Figure(go.Scatter(x=times, y=np.exp(-times * rate / 50))), key="chart")
