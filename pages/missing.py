"""Missing values: what was filled in, and how well?"""

import streamlit as st

from pages.parts import charts, fills_view, session, text
from pages.parts.kept import wait_for
from pages.parts.progress import show_job
from survcore.figures import fill_check, gaps
from survcore.impute.comparison import Comparison
from survcore.study.cohort.filling import Filling


def where_the_gaps_are() -> None:
    charts.chart(gaps.gaps_figure(overview), "gaps")
    st.caption(gaps.gaps_note(overview))
    if caution := gaps.caution(overview):
        st.markdown(text.escape(caution))
    treatment = "**The treatment is never filled.**"
    if filling.cohort.treatment is None:
        treatment = "**A column chosen as the treatment on the Data page is never filled**; none is chosen."
    st.markdown(
        "There is nothing to do here before training. Each model fills gaps itself, and never uses the outcome to "
        "fill them for a prediction. When a model is tested, the filling is learnt without the patients it is tested "
        f"on, so it cannot flatter the scores. {treatment}"
    )
    if "training" not in study:
        st.page_link(session.page("train"), label=":blue[**Go to Train**]", icon=":material/arrow_forward:")
    if overview.columns_with_gaps > len(overview.columns):
        text.detail(f"All {overview.columns_with_gaps:,} columns with gaps", fills_view.every_column, filling)


def what_was_filled() -> None:
    if review := wait_for(filling.review):
        text.detail("Observed and filled values, side by side", fills_view.distributions, review)
        text.detail("All patients in 3-D, before and after filling", fills_view.clouds, review)
        text.detail("One patient's filled values, beside similar patients", fills_view.one_patient, filling, review)
        text.detail("Download the completed table", fills_view.completed, filling, review)


def how_good() -> None:
    wanted = filling.comparison
    st.subheader("How good is this on my data?", anchor=False)
    if wanted.part not in study:
        st.markdown(
            "This hides 5, 10 and 15% of the values you do have, fills them in seven ways, "
            "and checks each way against the truth. It also hides values in the patterns of your real gaps. "
            "Your data is not changed."
        )
        show_job(study, wanted.part)
        if st.button("Run the check", type="primary"):
            wanted.start()
            st.rerun()
        return
    comparison = study.load(wanted.part, Comparison)
    first, *rest = fill_check.findings(comparison) or [""]
    text.answer(first, " ".join(rest))
    charts.chart(fill_check.check_figure(comparison), "fill-check")
    st.caption(fill_check.check_note(comparison))
    text.detail("The methods, the measures and every score", every_score, comparison)


def every_score(comparison: Comparison) -> None:
    methods, measures = st.columns(2)
    methods.markdown("\n".join(f"- **{method}**: {meaning}." for method, meaning in fill_check.METHODS.items()))
    measures.markdown(
        "- **Error** is in standard deviations, so the column's average scores about 1.\n"
        "- **Cosine similarity** compares a filled row with the true one. Poor fills score well too.\n"
        "- **Dissimilarity** is the distance between patients as a share of the true one. Under 1, filling makes them "
        "look too alike. Random values keep it near 1 while being further from the truth."
    )
    text.table(fill_check.check_table(comparison), "fill-check")


st.title("Missing values", anchor=False)
study = session.require("cohort")
filling = Filling(study)
if wait_for(filling.gaps) is None:
    st.stop()
overview, fills = filling.overview, filling.fills
text.answer(gaps.headline(overview, int(fills.sum()), int((fills > 0).sum()), filling.unknown_arms))
if overview.missing_cells:
    where_the_gaps_are()
else:
    st.markdown("If a later patient lacks a value, the model estimates it from their others and widens its range.")
if fills.any():
    what_was_filled()
how_good()
