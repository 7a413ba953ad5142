"""Scoring a list of patients on the Patient page."""

from functools import partial

import pandas as pd
import streamlit as st

from pages.parts import text
from pages.parts.downloads import download, table_downloads
from pages.parts.kept import wait_for
from pages.parts.upload import show_refusals, take_files
from survcore.consult.patient_list import guide
from survcore.figures.patient_list import on_screen
from survcore.study.lists import list_files
from survcore.study.lists.list_scoring import Scorer
from survcore.study.patient.consulting import Desk
from survcore.study.study import Study
from survcore.words import duration

TITLE = "Score a list of patients"
MOST_SHOWN, MOST_GUIDED = 200, 40


def view(desk: Desk) -> None:
    study = desk.study
    show_refusals()
    if (about := list_files.about(study)) is None:
        _start(desk)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{text.escape(about.file_name)}**", width="stretch")
        _further_tables(desk)
        if st.button("Remove this list", icon=":material/delete:"):
            list_files.remove_list(study)
            st.rerun()
    if (scored := wait_for(list_files.scores(desk))) is None:
        return
    when = duration(desk.horizon, desk.model.record.unit)
    st.markdown(f"{text.escape(scored.sentence)} The chances are at {when} from the start of follow-up.")
    text.notices(scored.notices, "Notes on this list")
    _table(scored.table, desk.model.record.causes)
    if scored.doubted or about.extrapolate:
        _extrapolation(study, about.extrapolate)
    table_downloads("patient-scores", lambda: scored.table, scored.table.shape)


def _start(desk: Desk) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.markdown(
            "Upload a table with a row for each patient, or fill in the blank one. No outcome is needed, and an empty "
            "cell means unknown. The list is kept with this study until you remove it.",
            width="stretch",
        )
        download("Blank list", "patient-list.xlsx", lambda: Scorer(desk.study).template())
    take_files("List of patients", partial(list_files.give_list, desk.study))
    text.table(guide(list(desk.columns.values())[:MOST_GUIDED]), "list-columns")
    if len(desk.columns) > MOST_GUIDED:
        st.caption(f"These are the first {MOST_GUIDED} of {len(desk.columns):,} columns. The blank list has them all.")


def _further_tables(desk: Desk) -> None:
    given = list_files.tables_of(desk.study)
    for place, name in enumerate(desk.tables):
        upload = given.get(name)
        label, icon = (f"{name}: {upload.file_name}", "check") if upload else (f"Add {name}", "upload")
        with st.popover(text.escape(label), icon=f":material/{icon}:", key=f"list-{place}-{upload and upload.part}"):
            st.caption("It needs the list's IDs, and the cohort's features, measured and scaled in the same way.")
            take_files(f"The list's {name}", partial(list_files.give_table, desk.study, name))


def _extrapolation(study: Study, allowed: bool) -> None:
    label = "I have checked the values that are far out of range, and their units. Score those patients too."
    if st.checkbox(label, allowed, key=f"extrapolate-{study.version(list_files.ABOUT)}") != allowed:
        list_files.allow_extrapolation(study, not allowed)
        st.rerun()


def _table(table: pd.DataFrame, causes: tuple[str, ...]) -> None:
    with st.container(height=480 if len(table) > 8 else "content", border=False):
        st.html(text.table_markup(on_screen(table.head(MOST_SHOWN), causes)))
    first = f"These are the first {MOST_SHOWN:,} rows. " * (len(table) > MOST_SHOWN)
    st.caption(f"{first}Ranges are 95% intervals. The download has everyone, with exact figures and reasons.")
