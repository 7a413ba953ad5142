"""Taking in another hospital's file, and confirming its outcome."""

import streamlit as st

from pages.parts import recipe_details, session, text
from pages.parts.draft import ask_how_to_read, read_draft, show_reading
from pages.parts.model_choice import warn_of_loss
from pages.parts.outcome_form import outcome_form
from pages.parts.recipe_widgets import editing, start_again
from pages.parts.upload import FORMATS
from survcore.data.cohort import Cohort
from survcore.data.display_names import distinct_labels
from survcore.data.recipe import Recipe
from survcore.errors import InputError
from survcore.study.cohort import intake
from survcore.study.modelling.hospital import COHORT, HOSPITAL, add_hospital
from survcore.study.study import Study
from survcore.words import duration, listing

STEP = "hospital-step"  # the step that the user has gone back to


def upload_hospital(study: Study) -> None:
    st.caption(f"{FORMATS} Its columns may have other names.")
    key = session.upload_key("hospital")
    if (file := st.file_uploader("The other hospital's file", key=key, label_visibility="collapsed")) is None:
        return
    try:
        with st.spinner("Reading the file"):
            add_hospital(study, file.name, file.getvalue())
    except InputError as error:
        text.show_error(error)
    else:
        session.empty_uploaders()
        st.session_state.pop(STEP, None)
        st.rerun()


def file_bar(study: Study, steps: dict[str, str]) -> None:
    """The file's name, with the way back to each of `steps` and to another file."""
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        name, size = (study.choice(HOSPITAL.key(each)) for each in ("file_name", "size"))
        st.markdown(f"**{text.escape(name)}**" + f" :gray[· {size}]" * bool(size), width="stretch")
        for step, label in steps.items():
            st.button(label, type="tertiary", on_click=st.session_state.update, args=({STEP: step},))
        with st.popover("Another file", type="tertiary", key=session.upload_key("replace")):
            warn_of_loss(study, "Replacing or removing this file")
            upload_hospital(study)
            if st.button("Remove this file", icon=":material/delete:"):
                intake.detach(study, HOSPITAL)
                st.rerun()


def outcome_is_confirmed(study: Study) -> bool:
    return COHORT in study and study.choice(HOSPITAL.key("draft")) == study.choice(HOSPITAL.key("recipe"))


def outcome_step(study: Study) -> None:
    recipe = intake.draft(study, HOSPITAL)
    table, build, problem = read_draft(study, HOSPITAL)
    labels = distinct_labels(table, recipe) if table else {}
    unchanged = intake.is_confirmed(study, build, HOSPITAL)

    def confirm() -> None:
        (intake.start_again if unchanged else intake.confirm)(study, HOSPITAL)
        st.session_state.pop(STEP, None)

    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        show_reading(build, problem, labels)
        st.button("Yes, that is right", type="primary", disabled=build is None, on_click=confirm)
        if not unchanged and (COHORT in study or build is None):
            st.button("Undo changes" if COHORT in study else "Start again", on_click=start_again)
    if not unchanged:
        warn_of_loss(study, "Confirming these changes")
    with editing(HOSPITAL):
        if table is None:
            ask_how_to_read(recipe, problem)
            return
        form, view = st.columns([1, 1.45], gap="medium")
        with form, st.container(border=True):
            outcome_form(table, recipe, problem)
        with view:
            _own_outcome(study)
            st.dataframe(table.preview(), placeholder="", height=280)
        text.notices(build.cohort.notices if build else table.notices, "What was done with the file", labels)
        text.detail("Eligibility, landmark and delayed entry", recipe_details.eligibility, table, recipe)
        text.detail("How the file is read", recipe_details.reading, table, recipe)


def _own_outcome(study: Study) -> None:
    own, cohort = Recipe.from_json(study.choice("recipe")), study.load("cohort", Cohort)
    event = f'{cohort.causes[0]} ("{own.event}" is {listing(own.event_value, joiner="or")} in your own file)'
    landmark = f", counted from a landmark at {duration(own.landmark, cohort.unit)}" if own.landmark else ""
    eligible = f" Its patients were those whose {listing(own.filters)}." * bool(own.filters)
    st.markdown(
        text.escape(f"The model predicts {event}{landmark}.{eligible}")
        + " **Choose the same event here, with follow-up from the same starting point.**"
    )
