"""One patient under each arm: the verdict, the curves, the benefit, and the detail behind them."""

import streamlit as st

from pages.parts import charts, consultation, session, text
from survcore.figures import benefit as told
from survcore.figures.benefit import Options
from survcore.study.treating import TreatmentDesk
from survcore.treatment.what_if import along, missing_tests

MOST_WORTHWHILE = 20  # of 100


def arm_selector(desk: TreatmentDesk) -> None:
    def choose() -> None:
        desk.set_pair(st.session_state["arm"], st.session_state["comparator"])

    def title(arm: str) -> str:
        return told.arm_title(desk.recommender, arm)

    st.session_state["arm"], st.session_state["comparator"] = desk.pair
    with st.container(border=True, gap="xsmall"):
        for key, label in (("arm", "Option"), ("comparator", "Compared with")):
            st.selectbox(label, desk.recommender.arms, format_func=title, key=key, on_change=choose)
        st.caption(text.escape(told.provenance(desk.recommender)))


@st.fragment
def show_options(desk: TreatmentDesk) -> None:
    """A slider redraws only this."""
    session.redraw_if_replaced(desk.trained.study)
    options = desk.options()
    comparison, supposing = options.comparison, told.supposing(options)
    text.answer(f"{supposing} {comparison.verdict.reason}".strip())
    if comparison.warnings:
        st.warning(text.escape(" ".join(comparison.warnings[:3])), icon=":material/warning:")
    curves, people = st.columns([3.2, 1])
    with curves:
        if comparison.options:
            charts.chart(told.arms_figure(options, height=275), "arms")
        else:
            st.container(height=275, border=True, vertical_alignment="center").markdown(
                ":gray[There is no curve to show for this patient.]", text_alignment="center"
            )
    with people:
        if options.benefit:
            charts.people(f"At {options.when}", told.people(options, options.benefit))
        else:
            st.caption("No gain is shown, because the data cannot speak for both options.")
    _sliders(desk)
    with st.container(border=True, gap="xsmall"):
        consultation.what_if(desk, "see the benefit for a patient who differs in:")
    text.table(told.benefit_table(options))
    sentences = " ".join([*told.benefit_sentences(options), comparison.note or ""])
    st.markdown(f"{text.escape(sentences)} :gray[{text.escape(told.reading_note(options))}]")
    if None in (options.values | options.changes).values():
        text.detail("Which missing test matters most?", _missing, options)
    if desk.columns:
        text.detail("How does the benefit change with one value?", _along, desk, options)
    text.detail("Every pair of options, for the statistician", _pairs, options)


def _sliders(desk: TreatmentDesk) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        consultation.horizon_slider(desk)
    st.session_state["worthwhile"] = desk.worthwhile
    right.slider(
        "Smallest worthwhile benefit",
        0,
        MOST_WORTHWHILE,
        format="%d in 100",
        key="worthwhile",
        on_change=lambda: desk.set_worthwhile(st.session_state["worthwhile"]),
    )


def _missing(options: Options) -> None:
    comparison = options.comparison
    values = options.values | options.changes
    found = missing_tests(options.recommender, values, comparison.horizon, comparison.worthwhile)
    st.markdown(text.escape(found.sentence or "No test would help until the unusual value has been checked."))
    if found.tests:
        text.table(told.tests_table(found))


def _along(desk: TreatmentDesk, options: Options) -> None:
    name = st.selectbox("Value", desk.variable, format_func=desk.label_of, key="along-value", width=280)
    values = options.values | options.changes
    found = along(options.recommender, values, name, options.comparator, options.comparison.horizon)
    charts.chart(told.along_figure(options, found), "along")
    about = (
        f"How many more of 100 are {options.outcome} with {options.name(options.arm)} than with "
        f"{options.name(options.comparator)}, among patients who differ only in this value. It is not the effect of "
        f"changing the value. {options.recommender.variation}"
    )
    st.caption(text.escape(about))


def _pairs(options: Options) -> None:
    if len(options.comparison.options) < 2:
        st.markdown("The data cannot speak for two options for this patient.")
        return
    text.table(told.rec_table(options))
    st.caption(
        "DeepSurv's rec<sub>ij</sub>: the log hazard with option i, less that with option j, up to the horizon. A "
        "positive value favours j. Its sign alone is not advice, since it names a winner even between equal options.",
        unsafe_allow_html=True,
    )
