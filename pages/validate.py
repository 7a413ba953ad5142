"""Validate: can I trust its probabilities, here and at another hospital?"""

from dataclasses import replace

import streamlit as st

from pages.parts import hospital_file, panel_view, session, text
from pages.parts.hospital_columns import case_mix_view, columns_step
from pages.parts.hospital_tables import hospital_tables
from pages.parts.kept import wait_for
from pages.parts.model_choice import model_choice
from pages.parts.model_report import report_button
from pages.parts.progress import show_job
from pages.parts.record_view import record_view
from survcore.study.modelling.hospital import FILE, Hospital, predictions_for
from survcore.study.modelling.recalibrating import job_name, retested, start_recalibration
from survcore.study.modelling.scoring import HELD_OUT, RETESTED, UNCHANGED, Scoring
from survcore.study.modelling.trained import Trained
from survcore.study.study import RECEIVED, open_study
from survcore.words import duration

HERE, ELSEWHERE = "Your own cohort", "Another hospital"


def turn() -> None:
    study.save(elsewhere=st.session_state["validated-on"] == places[1])


def own_cohort() -> None:
    if in_use.is_recalibrated:
        st.info(
            f"The model in use is meant for the other hospital. These are the scores of {in_use.base.title}, "
            "which it was made from.",
            icon=":material/info:",
        )
    scoring, folds = Scoring.held_out(in_use.base), len(in_use.base.held_out.probe)
    if panel := panel_view.summary(scoring, HELD_OUT.format(folds=folds)):
        panel_view.details(scoring, panel, "out-of-fold-predictions")


def other_hospital() -> None:
    if FILE not in study:
        with st.container(border=True):
            whose, advice = "another hospital's", "Later patients of your own are a test too."
            if RECEIVED in study:
                whose, advice = "your", "Leave out any whom it was trained on: its file cannot recognise them."
            st.subheader(f"Upload {whose} patients", anchor=False)
            st.markdown(f"A model often does worse away from home. {advice}")
            hospital_file.upload_hospital(study)
        return
    step = st.session_state.get(hospital_file.STEP)
    if step == "outcome" or not hospital_file.outcome_is_confirmed(study):
        hospital_file.file_bar(study, {})
        hospital_file.outcome_step(study)
    elif not (hospital := Hospital(study)).confirmed or step == "columns":
        hospital_file.file_bar(study, {"outcome": "Change the outcome"})
        columns_step(hospital)
    else:
        hospital_file.file_bar(study, {"outcome": "Change the outcome", "columns": "Change the columns"})
        hospital_tables(hospital)
        hospital_scores(hospital)


def hospital_scores(hospital: Hospital) -> None:
    wanted = hospital.matched()
    if (matched := wait_for(wanted)) is None:
        return
    cohort, mix = matched.cohort, matched.mix
    if mix.seen:
        text.answer(
            "These are the patients that the model was trained on, so scores from them would flatter it and none are "
            f'shown. "{places[0]}" tests it fairly on them. Upload a file of other patients.'
        )
        return
    if in_use.is_recalibrated:
        scoring, method = retested(in_use, cohort, mix.notices), RETESTED
    else:
        predictions = predictions_for(replace(in_use, study=open_study(study.id)), wanted)
        if wait_for(predictions) is None:
            return
        scoring = Scoring(open_study(study.id), predictions.part, cohort, mix.notices, mix.seen)
        method = UNCHANGED
    if panel := panel_view.summary(scoring, method):
        recalibration(replace(in_use, study=scoring.study), wanted.part, panel.horizon)
        panel_view.details(scoring, panel, "hospital-predictions")
    text.detail("How do these patients differ from yours?", case_mix_view, mix)


def recalibration(trained: Trained, matched: str, horizon: float) -> None:
    base, local = trained.base, trained.base.recalibrated
    show_job(study, job_name(base, matched))

    def use(model: Trained) -> None:
        study.save(basis=[f"model.{model.name}"], model=model.name)

    with st.container(border=True, horizontal=True, wrap=False, vertical_alignment="center"):
        if local is None:
            about = (
                "**Recalibrating** adjusts the risks to fit this hospital. It makes a new model and keeps this one. "
                "It cannot make the model better at telling patients apart."
            )
        else:
            about = f"**{local.title}** is {'in use' if trained.is_recalibrated else 'ready'}. "
            about += text.escape(local.model.notices[-1])
        st.markdown(about, width="stretch")
        if trained.is_recalibrated:
            st.button(f"Go back to {base.title}", on_click=use, args=(base,))
        elif local is not None:
            st.button("Use it", type="primary", on_click=use, args=(local,))
        if local is None or local.reference.horizon != horizon:
            label = f"Recalibrate {'again ' * bool(local)}at {duration(horizon, base.model.record.unit)}"
            if st.button(label):
                start_recalibration(base, matched, horizon)
                st.rerun()


heading = st.container(horizontal=True, vertical_alignment="bottom")
heading.title("Validate", anchor=False)
study = session.require("model")
in_use = Trained.in_use(study)
places = ("Its own record", "Your patients") if RECEIVED in study else (HERE, ELSEWHERE)
with heading:
    st.session_state["validated-on"] = places[bool(study.choice("elsewhere"))]
    st.segmented_control("Test it on", places, key="validated-on", required=True, on_change=turn)
    model_choice(study)
    panel_view.horizon_choice(study, in_use.model.record.unit)
    report_button(study.id)
if study.choice("elsewhere"):
    other_hospital()
elif RECEIVED in study:
    record_view(in_use.base)
else:
    own_cohort()
