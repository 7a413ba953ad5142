"""Starting a study from a file."""

from collections.abc import Callable

import streamlit as st

from pages.parts import session
from pages.parts.text import escape, show_error
from pages.server import memory
from survcore.errors import InputError
from survcore.study.study import Study
from survcore.study.warm import warm_up

FORMATS = "One row for each patient. CSV or text, Excel, SPSS, Stata, SAS or Parquet, just as it was exported."
REFUSED = "refused-files"


def upload(replay_from: Study | None = None) -> None:
    """A good file opens as a new study on the Data page. A bad one leaves the open study as it is."""
    recipe = replay_from.choice("recipe") if replay_from else None
    replay = recipe and st.checkbox("Apply this study's choices to it", help="For a newer export of the same table.")
    file = st.file_uploader("Cohort file", key=session.upload_key("upload"), label_visibility="collapsed")
    if file is None:
        return
    try:
        with st.spinner("Reading the file"):
            warm_up().wait()
            from survcore.data.recipe import Recipe
            from survcore.study.cohort.intake import start_study

            study = start_study(file.name, file.getvalue(), Recipe.from_json(recipe) if recipe and replay else None)
    except InputError as error:
        show_error(error)
    else:
        session.empty_uploaders()
        session.switch(study, "data")


def take_files(label: str, take: Callable[[str, bytes], object], several: bool = False) -> None:
    """Give each uploaded file's name and content to `take`, and draw the page again with what was refused."""
    key = session.upload_key(label)
    given = st.file_uploader(escape(label), accept_multiple_files=several, key=key, label_visibility="collapsed")
    if not given:
        return
    for file in given if isinstance(given, list) else [given]:
        try:
            with st.spinner(f"Reading {escape(file.name)}"):
                take(file.name, file.getvalue())
        except InputError as error:
            st.session_state.setdefault(REFUSED, []).append(str(error))
    session.empty_uploaders()
    memory.drop_uploads()
    st.rerun()


def show_refusals() -> None:
    """Why `take_files` refused some, for a place that is in view even if its own has closed."""
    for problem in st.session_state.pop(REFUSED, []):
        st.error(escape(problem), icon=":material/error:")
