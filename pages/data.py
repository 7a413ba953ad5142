"""Data: did it understand my file?"""

import streamlit as st

from pages.parts import cohort_view, confirmed_view, recipe_details, session, text
from pages.parts.draft import ask_how_to_read, read_draft, show_reading
from pages.parts.outcome_form import outcome_form
from pages.parts.recipe_widgets import start_again
from pages.parts.upload import FORMATS, upload
from survcore.data.display_names import distinct_labels
from survcore.study.cohort import intake
from survcore.study.cohort.describing import Description
from survcore.study.cohort.renaming import only_renames

study = session.current()
with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Data", anchor=False)
    if study is not None:
        with st.popover("Upload another file", icon=":material/upload:"):
            st.caption("It opens as a new study. This one stays as it is.")
            upload(study)
if study is None:
    with st.container(border=True):
        st.subheader("Upload your cohort", anchor=False)
        st.markdown(FORMATS)
        upload()
        st.page_link(session.page("studies"), label="No file at hand? Try a demo", icon=":material/arrow_forward:")
    st.stop()

session.refuse_received(study)
if intake.can_stay_unread(study):
    confirmed_view.show(study)
    st.stop()
recipe = intake.draft(study)
table, build, problem = read_draft(study, intake.OWN)
labels = distinct_labels(table, recipe) if table else {}

confirmed = intake.is_confirmed(study, build)
if confirmed and study.choice("draft") != study.choice("recipe"):
    study = intake.start_again(study)
with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
    show_reading(build, problem, labels)
    if confirmed:
        confirmed_view.go_to_train(study)
    elif st.button("Yes, that is right", type="primary", disabled=build is None):
        session.switch(intake.confirm(study), "train")
    if not confirmed and ("cohort" in study or build is None):
        st.button("Undo changes" if "cohort" in study else "Start again", on_click=start_again)
if not confirmed and ("training" in study or "fusion" in study):
    if build is not None and only_renames(study, build):
        st.info("Only names change, so confirming keeps your models.", icon=":material/info:")
    else:
        st.info("Confirming these changes removes the models trained on the earlier cohort.", icon=":material/info:")

if table is None:
    ask_how_to_read(recipe, problem)
    st.stop()

form, view = st.columns([1, 1.45], gap="medium")
with form, st.container(border=True):
    outcome_form(table, recipe, problem)
with view:
    if build is None:
        st.caption(f"The first rows of {text.escape(table.name)}")
        st.dataframe(table.preview(), placeholder="")
    else:
        cohort_view.overview(description := Description(study, build.cohort, build.recipe.to_json()))
text.notices(build.cohort.notices if build else table.notices, "What was done with the file", labels)

if build is not None:
    text.detail(
        "Predictors: which columns are used, their types and labels", recipe_details.column_editor, build, recipe
    )
    cohort_view.details(description, build.flow)
text.detail("Eligibility, landmark and delayed entry", recipe_details.eligibility, table, recipe)
text.detail("How the file is read", recipe_details.reading, table, recipe)
text.detail("Save or load these choices", recipe_details.recipe_files, build)
