"""Train: which model is best here?"""

import streamlit as st

from pages.parts import session, text
from pages.parts.charts import chart
from pages.parts.progress import show_job
from survcore.data.cohort import Cohort
from survcore.figures import training as told
from survcore.study.training import Request, Trained, Training, start_training

st.title("Train", anchor=False)
study = session.require("cohort")
cohort = study.load("cohort", Cohort)
show_job(study, "training", losses=True)
if "training" not in study:
    if st.button("Train models", type="primary"):
        start_training(study, Request())
        st.rerun()
    st.stop()
board = study.load("training", Training).leaderboard
text.answer(board.verdict)
chart(told.ranking_figure(board), "ranking")
text.table(told.leaderboard_table(board, cohort.unit))
chart(told.hazard_ratio_figure(Trained(study, "cox").model), "hr")
chart(told.risk_group_figure(cohort, Trained.in_use(study).held_out), "groups")
