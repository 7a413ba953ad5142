"""The details of what was filled in, one function for each expander."""

import streamlit as st

from pages.parts import text
from pages.parts.charts import chart
from pages.parts.consultation import MOST_LISTED
from pages.parts.downloads import download
from survcore.figures import fills as told
from survcore.impute.fills import patient_fills
from survcore.impute.review import Review
from survcore.study.cohort.filling import Filling
from survcore.study.patient.consulting import shared_patient
from survcore.words import count, share, shortened

ACROSS, AT_FIRST = 3, 6
# Without WebGL, Plotly puts a notice of the class `no-webgl` in a 3-D figure's place. The flat figures then stand in.
WEBGL_OR_FLAT = """<style>
.st-key-clouds:not(:has(.no-webgl)) > :has(.st-key-clouds-flat),
.st-key-clouds:has(.no-webgl) > :has(.st-key-clouds-deep) { display: none; }
</style>"""


def every_column(filling: Filling) -> None:
    cohort = filling.cohort
    gaps = cohort.features.isna().sum().sort_values(ascending=False, kind="stable")
    gaps = gaps[gaps > 0]
    with st.container(height=360, border=False):
        text.table(
            {
                "Column": [cohort.labels.get(name, name) for name in gaps.index],
                "Patients without it": [f"{missing:,}" for missing in gaps],
                "Share": [share(missing / len(cohort)) for missing in gaps],
            },
            "missing-values",
        )


def distributions(review: Review) -> None:
    st.markdown(
        "Filled values bunch towards the middle, since each is a best guess. "
        "They can rightly sit higher or lower, if the patients with gaps differ from the others."
    )
    found = {each.column.name: each for each in review.distributions}
    chosen = list(found)
    if len(found) > AT_FIRST:
        chosen = st.multiselect("Columns", chosen, chosen[:AT_FIRST], format_func=lambda name: found[name].column.label)
    missing = {column.name: column.missing for column in review.missingness.columns}
    for start in range(0, len(chosen), ACROSS):
        for place, name in zip(st.columns(ACROSS), chosen[start : start + ACROSS], strict=False):
            with place:
                st.markdown(
                    f"**{text.escape(shortened(found[name].column.label, 34))}** :gray[{missing[name]:,} filled]"
                )
                chart(told.distribution_figure(found[name]), f"distribution-{name}")
    _sample_note(len(review.donor_rows), review)


def clouds(review: Review) -> None:
    projection = review.projection
    st.markdown(
        "Each dot is a patient, and similar patients lie close together. The three directions (principal components) "
        f"hold {share(min(projection.explained.sum(), 1))} of the differences between patients. "
        "Filling should move a patient towards others like them."
    )
    st.html(WEBGL_OR_FLAT)
    views = {
        "deep": "Drag a picture to turn it.",
        "flat": "This browser cannot draw in 3-D, as WebGL is off, so these show the first two directions.",
    }
    with st.container(key="clouds"):
        for view, note in views.items():
            with st.container(key=f"clouds-{view}"):
                for place, after in zip(st.columns(2), (False, True), strict=True):
                    with place:
                        st.markdown("**After** filling" if after else "**Before**, with gaps at the column's average")
                        chart(told.projection_figure(projection, after, view == "flat"), f"cloud-{view}-{after}")
                st.caption(note)
    _sample_note(len(projection.after), review)


def one_patient(filling: Filling, review: Review) -> None:
    def pick() -> None:
        if not filling.choose(str(st.session_state["filled-patient"]).strip()):
            st.toast("There is no such patient in this cohort.", icon=":material/search_off:")

    fills, shared = filling.fills, shared_patient(filling.study)
    listed = {str(name): gaps for name, gaps in fills[fills > 0].iloc[:MOST_LISTED].items()}
    position = filling.cohort.position(shared)
    if position is not None and not fills.iloc[position]:
        st.caption(
            text.escape(f"Nothing was filled for {filling.cohort.title_of(str(shared))}, so here is another patient.")
        )
    if position is None or not fills.iloc[position]:
        position = int((fills > 0).argmax())
    patient = patient_fills(review, filling.cohort, position)
    listed[patient.patient] = patient.gaps
    st.session_state["filled-patient"] = patient.patient
    st.selectbox(
        "Patient with gaps",
        list(listed),
        format_func=lambda name: f"{filling.cohort.title_of(name)} ({count(listed.get(name, 0), 'gap')})",
        key="filled-patient",
        on_change=pick,
        accept_new_options=len(listed) >= MOST_LISTED,
        width=320,
    )
    with st.container(height=420 if len(patient.fills) > 12 else "content", border=False):
        text.table(
            told.fills_table(patient, [filling.cohort.title_of(donor.patient) for donor in patient.donors]), "fills"
        )
    st.caption(told.fills_note(patient))


def completed(filling: Filling, review: Review) -> None:
    excel = "Excel shades the filled cells." if filling.fits_xlsx else "It is too large for Excel."
    st.markdown(
        f"Every patient's outcome and predictors, with the gaps filled. {excel} In the CSV, each column with fills "
        'has a partner at the end, named "… (filled)", that is 1 where the value was filled.'
    )
    with st.container(horizontal=True):
        if filling.fits_xlsx:
            download("Excel", "completed-table.xlsx", lambda: filling.xlsx(review))
        download("CSV", "completed-table.csv", lambda: filling.csv(review))
    st.caption(
        "Fills are estimates. An analysis that treats them as measured gives intervals that are too narrow, "
        "so train from your original file and not from this one."
    )


def _sample_note(drawn: int, review: Review) -> None:
    if drawn < review.missingness.patients:
        st.caption(f"Drawn from {drawn:,} of the {review.missingness.patients:,} patients, chosen at random.")
