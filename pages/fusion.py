"""Fusion: do genes or imaging add anything?"""

import streamlit as st

from pages.parts import consultation, fusion_tables, session, text
from pages.parts.charts import chart
from pages.parts.model_choice import next_steps, warn_of_loss
from pages.parts.progress import show_job
from pages.parts.upload import show_refusals
from survcore.consult.outlook import curve_times
from survcore.consult.patient import as_frame, outside_range
from survcore.data.cohort import Cohort
from survcore.evaluate.horizons import round_horizons
from survcore.figures import fusion as told
from survcore.study.cohort.tables import uploads
from survcore.study.modelling import fusing
from survcore.study.modelling.fusing import Fusion, Request
from survcore.study.patient.consulting import Desk
from survcore.words import duration, listing, quoted

PANELS = 4  # in a row


def fuse(request: Request) -> None:
    fusing.start_fusing(study, request)


def before_fusing() -> None:
    matched = fusion_tables.matches(found)
    ready = len(matched) == len(found)
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        mend = "A table does not fit this cohort. Remove it, or change the patient ID on the Data page."
        text.answer(told.overlap_sentence(list(matched.values())) if ready else mend)
        st.button("Fuse", type="primary", disabled=not ready, on_click=fuse, args=(Request(),))
    st.caption("Fusing tests whether each table adds to the clinical data, and makes one model of them all.")
    fusion_tables.table_list(study, found)


def findings(fusion: Fusion) -> None:
    comparison, model = fusion.comparison, fusion.model
    text.answer(told.verdict(comparison))
    chart(told.addition_figure(comparison), "additions")
    st.caption(
        text.escape(comparison.verdict)
        + " C is how often a model tells which of two patients has the event first; guessing gives 0.5."
    )
    text.notices(model.notices, "Notes on this model")
    next_steps(study)
    weights, errors = st.columns([1.3, 1], gap="large")
    with weights:
        st.subheader("How much each table counts", anchor=False)
        chart(told.weight_figure(model), "weights")
        st.caption(told.WEIGHT_NOTE)
    with errors:
        st.subheader("Do they make the same errors?", anchor=False)
        chart(told.correlation_figure(model), "errors")
        st.caption(told.correlation_note(model))


def one_patient(fusion: Fusion) -> None:
    desk, model = Desk(study, fusion.trained), fusion.model
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("What each table says about one patient", anchor=False)
        consultation.patient_picker(desk)
    times = curve_times(model, desk.reference, desk.reference.start, desk.horizon)
    # Only the Patient page checks that similar patients had an arm, so one that was typed there is not used here.
    arm, schema = desk.cohort.treatment, model.encoder.schema
    values = desk.values | ({arm: desk.recorded_arm} if arm else {})
    curves = model.curves(as_frame([values], schema), times, given=desk.reference.start)
    if outside := outside_range(values, schema, desk.tables):
        st.warning(text.escape(" ".join(outside[:3])), icon=":material/warning:")
    figures = list(told.patient_figures(model, curves).items())
    for start in range(0, len(figures), PANELS):
        places = st.columns(min(PANELS, len(model.modalities) + 1))
        for place, (name, figure) in zip(places, figures[start : start + PANELS], strict=False):
            with place, st.container(gap="xsmall"):
                chance = told.patient_chance(model, curves[name], desk.horizon)
                title = model.title if name == model.kind else f"{name} alone"
                st.markdown(f"**{text.escape(title)}**  \n{text.escape(chance)}")
                chart(figure, f"curve-{name}")
    lacking = quoted(name for name in model.modalities if name not in curves)
    without = f" This patient is without {listing(lacking)}, which widens the fused range." * bool(lacking)
    without += " The treatment typed on the Patient page is not used here." * (values != desk.values)
    st.caption(text.escape(f"{desk.title}. {told.RANGE_NOTE}{without}"))


def all_methods(fusion: Fusion) -> None:
    comparison = fusion.comparison
    for place, by_auc in zip(st.columns(2, gap="medium"), (False, True), strict=True):
        with place:
            chart(told.comparison_figure(comparison, cohort.unit, by_auc), f"methods-{by_auc}")
    text.notices(comparison.notices, "Notes on this comparison")
    text.table(told.comparison_table(comparison, cohort.unit), "fusion-methods")
    st.caption(told.comparison_note(comparison))


def fuse_again(fusion: Fusion) -> None:
    names = {duration(time, cohort.unit): time for time in sorted((*round_horizons(cohort), fusion.comparison.horizon))}
    last = list(names).index(duration(fusion.comparison.horizon, cohort.unit))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        horizon = names[st.selectbox("Horizon of the AUC and the errors", list(names), last, width=260)]
        st.button("Fuse again", on_click=fuse, args=(Request(horizon),))
    warn_of_loss(study, "Fusing again", of=fusing.FUSED)


st.title("Fusion", anchor=False)
study = session.require("cohort")
cohort = study.load("cohort", Cohort)
show_refusals()
if cohort.features.index.name is None:
    remedy = "Genes and scans are matched to patients by ID. Say which column of your file holds it."
    session.lacking("The cohort has no patient ID", remedy, "data", "Go to Data")
if not uploads(study):
    text.answer("Do genes or imaging add anything to your clinical data? Upload their tables to find out.")
    with st.container(border=True):
        st.subheader("Upload further tables", anchor=False)
        fusion_tables.add_tables(study)
    st.stop()
fusing.resume_fusing(study)
show_job(study, fusing.job_name(study))
study = session.current() or study  # the job may have ended since the page began
found = fusion_tables.joinings(study)
if (fusion := fusing.fusion_of(study)) is None:
    before_fusing()
    st.stop()
findings(fusion)
one_patient(fusion)
text.detail("Every way of fusing, compared", all_methods, fusion)
text.detail("The tables, their overlap and the IDs that did not match", fusion_tables.table_list, study, found)
text.detail("Fuse again, at another horizon", fuse_again, fusion)
