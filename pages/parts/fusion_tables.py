"""A study's further tables: adding, renaming and removing them, and how their IDs met the cohort's."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd
import streamlit as st

from pages.parts import text
from pages.parts.charts import chart
from pages.parts.downloads import download
from pages.parts.kept import wait_for
from pages.parts.upload import take_files
from survcore.data.modalities.join import Match
from survcore.errors import InputError
from survcore.figures import fusion as told
from survcore.report.spreadsheet import to_csv
from survcore.study.cohort import tables
from survcore.study.cohort.tables import Joining, Upload
from survcore.study.modelling.fusing import FUSION
from survcore.study.study import Study, open_study
from survcore.words import count

KINDS = (
    "One file for each kind of measurement, just as it came: gene expression, mutations (a matrix or a MAF), copy "
    "number, or PyRadiomics' CSV. Patients may be its rows or its columns."
)


def add_tables(study: Study) -> None:
    st.caption(KINDS)
    take_files("Tables", lambda name, content: tables.add_table(open_study(study.id), name, content), several=True)


def joinings(study: Study) -> dict[Upload, Joining]:
    """A table whose matching failed or was cancelled can still be removed."""
    unmatched = Joining(None, "It has not been matched to the patients.")
    return {each: wait_for(tables.joining(study, each)) or unmatched for each in tables.uploads(study)}


def matches(found: Mapping[Upload, Joining]) -> dict[str, Match]:
    return {each.name: replace(joined.match, name=each.name) for each, joined in found.items() if joined.match}


def table_list(study: Study, found: Mapping[Upload, Joining]) -> None:
    if FUSION in study:
        st.info("Adding, renaming or removing a table removes the fused model. You can fuse again afterwards.")
    left, right = st.columns([1.5, 1], gap="medium")
    with left:
        for upload, joined in found.items():
            with st.container(border=True, gap="xsmall"):
                _table(study, upload, joined)
    with right:
        if matched := matches(found):
            chart(told.overlap_figure(matched), "overlap")
        with st.container(border=True, gap="xsmall"):
            st.markdown("**Add another table**")
            add_tables(study)


def _table(study: Study, upload: Upload, joined: Joining) -> None:
    match, key = joined.match, f"name-{upload.part}"

    def rename() -> None:
        try:
            tables.rename_table(study, upload, st.session_state[key])
        except InputError as error:
            st.toast(text.escape(error), icon=":material/error:")

    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f"**{text.escape(upload.name)}** :gray[· {text.escape(upload.file_name)}]", width="stretch")
        with st.popover("Rename", type="tertiary", key=f"rename-{upload.part}-{study.version(tables.TABLES)}"):
            st.session_state[key] = upload.name
            st.text_input("Name", max_chars=tables.LONGEST_NAME + 4, key=key, on_change=rename)
        st.button(
            "Remove", f"remove-{upload.part}", type="tertiary", on_click=tables.remove_table, args=(study, upload)
        )
    if match is None:
        st.warning(text.escape(joined.problem), icon=":material/warning:")
        return
    st.markdown(text.bullets(notice for notice in match.notices if not notice.warning))
    if warnings := [notice for notice in match.notices if notice.warning]:
        st.warning(text.bullets(warnings), icon=":material/warning:")
    if match.unmatched:
        ids = pd.DataFrame({"ID": match.unmatched})
        label = f"The {count(len(ids), 'ID')} that did not match"
        download(label, f"unmatched-ids-{upload.part.partition('.')[2]}.csv", lambda: to_csv(ids))
