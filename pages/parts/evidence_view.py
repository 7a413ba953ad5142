"""What the whole cohort says about the arms, a question to each expander."""

from collections.abc import Callable

import streamlit as st

from pages.parts import session, text
from pages.parts.charts import chart
from pages.parts.recommender import fitted_or_stop
from survcore.figures import evidence as told
from survcore.study.cohort import intake
from survcore.study.patient.treating import TreatmentDesk
from survcore.study.recommending import evidence_fit
from survcore.study.study import RECEIVED, open_study
from survcore.treatment.evidence import Evidence
from survcore.treatment.late_start import CAUTION
from survcore.treatment.recommender import Recommender
from survcore.words import duration, joined, p_value

TITLE = "In the whole cohort: how do the options compare, and can that be trusted?"

Section = Callable[[TreatmentDesk, Recommender, Evidence], None]


def cohort_evidence(desk: TreatmentDesk) -> None:
    observational = not desk.recommender.basis.randomised
    sections: list[tuple[str, Section, bool]] = [
        ("How well does each option do on average?", _effects, True),
        ("Could the same patients have had each option? (overlap)", _overlap, observational),
        ("Were the arms alike? (balance)", _balance, True),
        ("Could something unrecorded explain the difference? (E-value)", _confounding, observational),
        ("Does choosing patient by patient help?", _personalising, True),
        ("Did the predicted benefit come true?", _groups, True),
        ("Did patients do better on the recommended option?", _followed, True),
    ]
    for title, section, wanted in sections:
        if wanted:
            text.detail(title, _at_horizon, desk, section)
    if observational and not desk.recommender.late_starts and RECEIVED not in desk.study:
        text.detail("Did any treatment start after time zero? (landmark)", _late_start, desk)


def landmark_offer(desk: TreatmentDesk, suggested: float | None) -> None:
    """The landmark is only drafted here. The Data page shows whom it leaves out, and asks before anything is lost."""
    unit = desk.cohort.unit or "the unit of follow-up"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = f"Landmark: every treatment had started by (in {unit})"
        landmark = st.number_input(label, 0.0, desk.recommender.end, suggested, 1.0, "%g", width=360)
        if st.button("Review this landmark on the Data page", disabled=not landmark) and landmark:
            earlier = intake.draft(study := intake.start_again(open_study(desk.study.id))).landmark or 0.0
            session.switch(intake.change(study, landmark=earlier + landmark), "data")


def _late_start(desk: TreatmentDesk) -> None:
    st.markdown(f"No arm has suspiciously few early events, but that does not rule it out. {CAUTION}")
    landmark_offer(desk, None)


def _at_horizon(desk: TreatmentDesk, section: Section) -> None:
    recommender = desk.recommender
    if desk.horizon != recommender.horizon:
        other = fitted_or_stop(evidence_fit(open_study(desk.study.id), desk.horizon))
        if other.recommender is not None and other.recommender.arms == recommender.arms:
            recommender = other.recommender
        else:
            st.caption(text.escape(other.problem))
    if recommender.evidence is not None:
        section(desk, recommender, recommender.evidence)
        st.caption(f"Worked out at {duration(recommender.horizon, recommender.basis.unit)}.")


def _say(*sentences: str | None) -> None:
    st.markdown(text.escape(joined(*sentences)))


def _pair(desk: TreatmentDesk, evidence: Evidence) -> tuple[str, str] | None:
    """The two chosen arms, if the cohort can compare them. If not, the page says so."""
    if set(desk.pair) <= evidence.free.keys():
        return desk.pair
    _say(evidence.left_out, "Choose two other options to compare." * bool(evidence.free))
    return None


def _effects(desk: TreatmentDesk, recommender: Recommender, evidence: Evidence) -> None:
    _say(evidence.headline, evidence.left_out if evidence.free else None)
    comparator = desk.pair[1] if desk.pair[1] in evidence.free or not evidence.free else evidence.ranked[-1]
    if evidence.free:
        chart(told.effects_figure(recommender, evidence, comparator, desk.colours), "effects")
    text.table(told.effects_table(recommender, evidence, comparator), "treatment-effects")
    st.caption(text.escape(told.effects_note(recommender, evidence)))


def _overlap(desk: TreatmentDesk, recommender: Recommender, evidence: Evidence) -> None:
    _say(told.overlap_sentence(recommender, evidence))
    chart(told.overlap_figure(recommender, evidence, desk.pair[0], desk.colours[desk.pair[0]]), "overlap")
    st.caption("The chance is each patient's propensity score. A comparison needs bars on both sides of the line.")


def _balance(desk: TreatmentDesk, recommender: Recommender, evidence: Evidence) -> None:
    if evidence.balance is None or not desk.columns:
        _say(evidence.left_out or "Nothing else was recorded in which to compare them.")
        return
    weighted = not recommender.basis.randomised
    _say(told.balance_sentence(evidence.balance, weighted))
    chart(told.balance_figure(evidence.balance, weighted), "balance")
    st.caption(told.BALANCE_NOTE)


def _confounding(desk: TreatmentDesk, recommender: Recommender, evidence: Evidence) -> None:
    if pair := _pair(desk, evidence):
        _say(told.confounding_sentence(evidence, *pair))


def _personalising(desk: TreatmentDesk, recommender: Recommender, evidence: Evidence) -> None:
    _say(evidence.personalising_sentence, recommender.variation)


def _groups(desk: TreatmentDesk, recommender: Recommender, evidence: Evidence) -> None:
    if pair := _pair(desk, evidence):
        _say(told.groups_sentence(evidence.contrast(*pair), evidence))
        chart(told.groups_figure(evidence.contrast(*pair), desk.colours[pair[0]]), "benefit-groups")
        st.caption("Patients are grouped by a prediction made without them. The observed gain is doubly robust.")


def _followed(desk: TreatmentDesk, recommender: Recommender, evidence: Evidence) -> None:
    if (followed := evidence.followed) is None:
        _say(evidence.left_out or "Either everybody had the recommended option or nobody did.")
        return
    _say(followed.sentence)
    chart(told.followed_figure(recommender, followed), "followed")
    st.caption(
        "Kaplan-Meier curves. Each patient's recommendation was made without them. The plain log-rank test, which "
        f"does not allow for who was given what, has {p_value(followed.unweighted_p)}."
    )
