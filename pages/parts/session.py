"""Which study this browser tab has open, and what a page does when the study lacks something."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import streamlit as st
from streamlit import config

from pages.parts.progress import show_job
from pages.server import memory
from survcore.errors import InputError
from survcore.locations import DASHBOARD
from survcore.study.study import RECEIVED, Study, list_studies, open_study

# Every page imports this. Served on its own, a page would have none of app.py's guards before it.
if config._server_mode == "starlette-managed":
    st.error("Start Survcore with the survcore command.")
    st.stop()

WATCH_EVERY = 2  # seconds, between looks at whether another tab has changed the study
UNSAVED = "unsaved"  # in the session: a save that waits for a slider's results to be sent, as the disk can be slow


def page(name: str) -> str:
    return str(DASHBOARD / "pages" / f"{name}.py")


def begin() -> Study | None:
    """Settle the tab's study. The address carries its random code, so that a refresh comes back to the same one."""
    with catching_up():
        pass
    if "study" not in st.session_state:
        st.session_state["study"] = st.query_params.get("study") or next((each.id for each in list_studies()[0]), None)
    study = current()
    if study is None and st.session_state["study"]:
        # It was deleted, and what the tab remembers of it goes too.
        st.session_state.clear()
        st.session_state["study"] = None
    memory.note_open(st.session_state["study"])
    if study is None:
        st.query_params.pop("study", None)
    elif st.query_params.get("study") != study.id:
        st.query_params["study"] = study.id
    if study is not None:
        with st.sidebar:
            st.fragment(redraw_if_replaced, run_every=WATCH_EVERY)(study)
    return study


@contextmanager
def catching_up() -> Iterator[None]:
    """Make the waiting save afterwards, even if the run fails or is stopped, as by a refresh.

    It stays in the session until it is on the disk, so that a run which begins meanwhile does not miss it.
    """
    save = st.session_state.get(UNSAVED)
    try:
        yield
    finally:
        if save:
            try:
                save()
            finally:
                if st.session_state.get(UNSAVED) is save:
                    st.session_state[UNSAVED] = None


def current() -> Study | None:
    """The open study as it is on disk now, so that work done by a job or in another tab shows."""
    try:
        return open_study(st.session_state["study"]) if st.session_state.get("study") else None
    except InputError:
        return None


def redraw_if_replaced(shown: Study) -> None:
    """A page shows the cohorts and models of its last full run, which another tab may since have replaced."""

    def grounds(study: Study) -> tuple[object, ...]:
        parts = study.manifest.parts.items()
        chief = {name: part for name, part in parts if name.startswith("model.") or name.endswith("cohort")}
        return chief, study.choice("model"), study.choice("draft")

    if (now := current()) is None or grounds(now) != grounds(shown):
        st.rerun()


def switch(study: Study, to: str) -> NoReturn:
    st.session_state["study"] = study.id
    memory.drop_uploads()
    st.switch_page(page(to))


def upload_key(name: str) -> str:
    """For an uploader. Streamlit can empty one only by giving it a new key, which `empty_uploaders` does."""
    return f"{name}-{st.session_state.get('uploads', 0)}"


def empty_uploaders() -> None:
    st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1


def require(part: str) -> Study:
    """The open study, if it has got as far as a `cohort` or a `model`. If not, the page ends here."""
    study = current()
    if study is None:
        lacking("No study is open", "Upload a cohort or try a demo to begin.", "studies", "Start a study")
    if part == "cohort":
        refuse_received(study)
    if "cohort" not in study:
        lacking("The cohort is not confirmed yet", "Say which columns hold the outcome.", "data", "Go to Data")
    if study.choice("draft") != study.choice("recipe"):
        st.warning("Changes on the Data page are not confirmed yet. This page still shows the cohort confirmed before.")
    from survcore.study.modelling.trained import models_of
    from survcore.study.modelling.training import resume_training

    resume_training(study)
    if part == "model" and not models_of(study):
        show_job(study, "training")
        lacking("There is no model yet", "Training one takes a click and a few seconds.", "train", "Go to Train")
    return study


def refuse_received(study: Study) -> None:
    """End a page that needs patients, if the study was made from a model file."""
    if RECEIVED in study:
        remedy = (
            "This study was opened from a model file, which holds no patients. Patient, Treatment and Validate work "
            "without them. For this page, start a study from a cohort of your own."
        )
        lacking("This page needs the cohort", remedy, "patient", "Go to Patient")


def lacking(title: str, remedy: str, where: str, label: str) -> NoReturn:
    with st.container(border=True, horizontal_alignment="center"):
        st.space("small")
        st.image(str(DASHBOARD / "assets" / "empty.svg"), width=200)
        st.subheader(title, anchor=False, text_alignment="center")
        st.markdown(remedy, text_alignment="center")
        st.page_link(page(where), label=f":blue[**{label}**]", icon=":material/arrow_forward:", icon_position="right")
        st.space("small")
    st.stop()
