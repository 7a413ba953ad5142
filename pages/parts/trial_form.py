"""Bring your own trial: a published hazard ratio, in place of the cohort's own comparison."""

import streamlit as st

from pages.parts import text
from survcore.data.cohort import Cohort
from survcore.errors import InputError
from survcore.study import recommending
from survcore.study.study import Study
from survcore.treatment.trial import Trial

TITLE = "Bring your own trial: use a published hazard ratio"
NOBODY = "None of them did"
COUNTED_TWICE = (
    "Say whether any of the cohort's patients had this treatment. If some did, choose the column that records it as "
    "the Treatment on the Data page first: otherwise its effect would be counted twice."
)


def trial_form(study: Study) -> None:
    cohort, typed, in_use = study.load("cohort", Cohort), study.choice("trial", {}), recommending.published(study)
    untreated = None
    with st.form("trial", border=False):
        about = (
            f"Enter the hazard ratio of {cohort.causes[0]}, with the treatment against without it. It multiplies this "
            "patient's risk without the treatment, so use a trial of patients like this one."
        )
        st.markdown(text.escape(about))
        name, *limits = st.columns([2, 1, 1, 1])
        treatment = name.text_input("Name of the treatment", typed.get("treatment", ""), 60)
        labels = {"ratio": "Hazard ratio", "low": "Lower 95% limit", "high": "Upper 95% limit"}
        ratio, low, high = (
            place.number_input(label, value=typed.get(key), step=0.01, format="%g")
            for place, (key, label) in zip(limits, labels.items(), strict=True)
        )
        source = st.text_input("Source", typed.get("source", ""), 200, placeholder="Authors, journal and year")
        if cohort.treatment:
            sizes = cohort.features[cohort.treatment].value_counts(sort=False)
            arms = [str(arm) for arm in sizes.index[sizes > 0]]
            untreated = st.selectbox(
                "Which of the cohort's patients went without it?",
                arms,
                arms.index(in_use.untreated) if in_use and in_use.untreated in arms else None,
                placeholder="Choose their arm",
            )
        else:
            had = st.selectbox(
                "Did any of the cohort's patients have it?",
                (NOBODY, "Some did"),
                0 if in_use else None,
                placeholder="Choose",
            )
        if st.form_submit_button("Use this trial", type="primary"):
            try:
                if not cohort.treatment and had != NOBODY:
                    raise InputError(COUNTED_TWICE)
                recommending.use_trial(study, Trial(ratio, low, high, source.strip(), treatment.strip()), untreated)
            except InputError as error:
                text.show_error(error)
            else:
                st.rerun()
