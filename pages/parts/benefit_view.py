"""One patient under each arm: the verdict, the curves, the benefit, and the detail behind them."""

import streamlit as st

from pages.parts import charts, consultation, live, text
from survcore.figures import benefit as told
from survcore.figures.benefit_details import along_figure, rec_table, tests_table
from survcore.figures.options import Options, arm_title
from survcore.study.patient.treating import TreatmentDesk
from survcore.treatment.what_if import along, missing_tests
from survcore.words import joined

MOST_WORTHWHILE = 20  # of 100


def arm_selector(desk: TreatmentDesk) -> None:
    def choose() -> None:
        desk.set_pair(st.session_state["arm"], st.session_state["comparator"])

    def title(arm: str) -> str:
        return arm_title(desk.recommender, arm)

    st.session_state["arm"], st.session_state["comparator"] = desk.pair
    with st.container(border=True, gap="xsmall"):
        for key, label in (("arm", "Option"), ("comparator", "Compared with")):
            st.selectbox(label, desk.recommender.arms, format_func=title, key=key, on_change=choose)
        st.caption(text.escape(told.provenance(desk.recommender)))


def show_options(desk: TreatmentDesk) -> None:
    live.show(desk.trained.study, lambda: _results(desk.options()), lambda: _sliders(desk), lambda: _details(desk))


def _details(desk: TreatmentDesk) -> None:
    if None in ({name: desk.values.get(name) for name in desk.columns} | desk.state.changes).values():
        text.detail("Which missing test matters most?", lambda: _missing(desk.options()))
    if desk.columns:
        text.detail("How does the benefit change with one value?", lambda: _along(desk, desk.options()))
    text.detail("Every pair of options, for the statistician", lambda: _pairs(desk.options()))


def _results(options: Options) -> live.Results:
    comparison, no_gain = options.comparison, "No gain is shown, because the data cannot speak for both options."
    headline, rest = told.headline(options)
    return live.Results(
        headline,
        told.arms_figure(options, height=290) if comparison.options else None,
        beneath=joined(told.supposing(options), rest),
        warning=" ".join(comparison.warnings[:3]),
        when=options.when,
        people=told.people(options, options.benefit) if options.benefit else (),
        instead=no_gain if comparison.options else "There is no curve to show for this patient.",
        table=told.benefit_table(options),
        sentence=joined(*told.benefit_sentences(options), comparison.note),
        small_print=told.reading_note(options),
    )


def _sliders(desk: TreatmentDesk) -> None:
    def set_worthwhile() -> None:
        desk.set_worthwhile(st.session_state["worthwhile"])
        live.redraw()

    st.session_state["worthwhile"] = desk.worthwhile
    with st.container(key="in-two"):
        consultation.horizon_slider(desk)
        label = "Smallest worthwhile benefit"
        st.slider(label, 0, MOST_WORTHWHILE, format="%d in 100", key="worthwhile", on_change=set_worthwhile)
    with st.container(border=True, gap="xsmall"):
        consultation.what_if(desk, "see the benefit for a patient who differs in:")


def _missing(options: Options) -> None:
    comparison = options.comparison
    values = options.values | options.changes
    found = missing_tests(options.recommender, values, comparison.horizon, comparison.worthwhile)
    st.markdown(text.escape(found.sentence or "No test would help until the unusual value has been checked."))
    if found.tests:
        text.table(tests_table(found), "missing-tests")


def _along(desk: TreatmentDesk, options: Options) -> None:
    name = st.selectbox("Value", desk.variable, format_func=desk.label_of, key="along-value", width=280)
    values = options.values | options.changes
    found = along(options.recommender, values, name, options.comparator, options.comparison.horizon)
    charts.chart(along_figure(options, found), "along")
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
    text.table(rec_table(options), "pairs-of-options")
    st.caption(
        "DeepSurv's rec<sub>ij</sub>: the log hazard with option i, less that with option j, up to the horizon. A "
        "positive value favours j. Its sign alone is not advice, since it names a winner even between equal options.",
        unsafe_allow_html=True,
    )
