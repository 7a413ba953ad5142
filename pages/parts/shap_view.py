"""What the model in use relies on: for the patient on screen, and over the cohort."""

import streamlit as st

from pages.parts import session, text
from pages.parts.charts import chart, still
from pages.parts.kept import wait_for
from survcore.drivers.explanations import CohortExplanation
from survcore.figures import reasons, swarm
from survcore.study.modelling.trained import Trained, models_of
from survcore.study.patient.consulting import Desk
from survcore.study.patient.explaining import cohort_explanation, patient_explanation
from survcore.study.study import Study

PATIENCE = 2.0  # seconds. The first waterfall may have to load shap, and a progress bar would only delay it


def patient_view(desk: Desk, end: float) -> None:
    """`end` is where the patient's curve stops."""
    if (found := wait_for(patient_explanation(desk), patience=PATIENCE)) is None:
        return
    st.markdown(text.escape(reasons.summary(found, desk.horizon)))
    still(reasons.waterfall(found, desk.horizon), "waterfall", "How each value moves the risk")
    what_if = " The bars are for the patient's own values, not the what-if." * bool(desk.state.changes)
    st.caption(text.escape(reasons.how_to_read(found, desk.horizon) + what_if))
    st.markdown("**The same values over time**")
    still(reasons.over_time(found, desk.horizon, end), "reasons-over-time", "The leading values over time")


def cohort_view(study: Study) -> None:
    if not models_of(study):
        st.caption("Once there is a model, this shows how far each feature moves its predictions.")
        st.page_link(session.page("train"), label=":blue[**Go to Train**]", icon=":material/arrow_forward:")
        return
    if (found := wait_for(cohort_explanation(study), alone=False)) is None:
        return
    st.markdown(text.escape(f"{Trained.in_use(study).title} model. {swarm.summary(found)}"))
    chart(swarm.beeswarm(found), "beeswarm")
    st.caption(text.escape(swarm.how_to_read(found)))
    _dependence(found)


@st.fragment
def _dependence(found: CohortExplanation) -> None:
    labels = {column.name: column.label for column in found.columns}
    name = st.selectbox("One feature, by its value", list(labels), format_func=labels.__getitem__, width=300)
    chart(swarm.dependence(found, name), "dependence")
