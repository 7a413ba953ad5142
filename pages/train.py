"""Train: which model is best here?"""

from typing import cast

import streamlit as st

from pages.parts import session, text
from pages.parts.charts import chart
from pages.parts.model_choice import next_steps, warn_of_loss
from pages.parts.progress import show_job
from pages.parts.train_settings import train_settings
from survcore.data.cohort import Cohort
from survcore.evaluate.sample_size import sample_size
from survcore.figures import training as told
from survcore.models.blend import Blend
from survcore.models.cox import Cox
from survcore.study.jobs import find_job
from survcore.study.modelling.trained import JOINED, Request, Trained, Training
from survcore.study.modelling.training import start_training
from survcore.study.preparing import PREPARING
from survcore.study.warm import warm_explanations
from survcore.words import count

APART = "Does it tell patients apart?"
MOST_UNASKED = 50_000  # patients. Of more, the risk groups' curves would slow every view of the page


def train_button(label: str, last: Request, primary: bool) -> None:
    button = st.container()
    with st.expander("Settings") if primary else st.container():
        request = train_settings(last)
    if not primary:
        warn_of_loss(study, "Training again")
    if (button if primary else st).button(label, type="primary" if primary else "secondary"):
        start_training(study, request)
        st.rerun()


def risk_groups() -> None:
    title = in_use.base.title
    st.caption(f"What really happened, by the risk that {title} gave each patient without having seen them.")
    chart(told.risk_group_figure(cohort, in_use.base.held_out), "risk-groups")


def all_scores() -> None:
    text.table(told.leaderboard_table(training.leaderboard, cohort.unit), "leaderboard")
    blend = cast(Blend, Trained(study, "blend").model)
    st.caption(
        f"From {training.request.folds}-fold cross-validation. {told.LEADERBOARD_NOTE} "
        f"The blend is {told.blend_shares(blend)}."
    )


def hazard_ratios() -> None:
    cox = cast(Cox, Trained(study, "cox").model)
    st.caption(text.escape(told.hazard_ratio_note(cox)))
    chart(told.hazard_ratio_figure(cox), "hazard-ratios")
    if cut := told.hazard_ratio_cut(cox):
        st.caption(cut)
    st.markdown(text.bullets(cox.notices, cohort.labels))


def proportional_hazards() -> None:
    st.markdown(text.escape(training.proportionality_note))
    if training.proportionality is not None:
        text.table(told.proportionality_table(training.proportionality), "proportional-hazards")


st.title("Train", anchor=False)
study = session.require("cohort")
cohort = study.load("cohort", Cohort)
show_job(study, "training", losses=True)
if "training" not in study:
    text.answer(f"Ready to train on {count(len(cohort), 'patient')} with {count(cohort.events, 'event')}.")
    st.markdown(
        "Survcore fits Cox's model, a flexible version of it, two kinds of neural network, and a blend of them. "
        "It tests each on patients it has not seen, and recommends the simplest that does as well as any."
    )
    st.caption(sample_size(cohort).sentence)
    if JOINED in study:
        st.caption(
            "These models use the clinical data alone. The fused model stays, and you can choose among them all."
        )
    train_button("Train models", Request(), primary=True)
    if JOINED not in study:
        label = ":blue[Have genes or imaging too? Fusion tests whether they add anything]"
        st.page_link(session.page("fusion"), label=label, icon=":material/join_inner:")
    st.stop()

training, in_use = study.load("training", Training), Trained.in_use(study)
text.answer(training.leaderboard.verdict)
chart(told.ranking_figure(training.leaderboard), "ranking")
st.caption("The C-index is how often a model tells which of two patients has the event first.")
next_steps(study)
if (preparing := find_job(study.id, PREPARING)) and preparing.running:
    show_job(study, PREPARING, alone=False)
if in_use.is_recalibrated:
    st.caption(
        "The model in use is recalibrated to another hospital, so it is scored on the Validate page and not here."
    )
elif in_use.cohort_part == JOINED:
    st.caption("The model in use also reads your further tables, so it is compared on the Fusion page and not here.")
text.notices(in_use.model.notices, "Notes on this model", cohort.labels)
if len(cohort) <= MOST_UNASKED:
    st.subheader(APART, anchor=False)
    risk_groups()
else:
    text.detail(APART, risk_groups)
text.detail("Every model's scores, for the statistician", all_scores)
text.detail("Cox's hazard ratios", hazard_ratios)
text.detail("Do Cox's hazard ratios hold over time?", proportional_hazards)
text.detail("Is the cohort large enough?", lambda: st.markdown(sample_size(cohort).sentence))
text.detail("Train again, with other settings", train_button, "Train again", training.request, False)
warm_explanations()
