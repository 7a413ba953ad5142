"""Reading a file by its draft choices: the study's own on the Data page, and another hospital's on Validate."""

import streamlit as st

from pages.parts import recipe_details, text
from survcore.data.build import Build
from survcore.data.recipe import Question, Recipe
from survcore.data.table import Table
from survcore.errors import InputError
from survcore.study.cohort import intake
from survcore.study.study import Study
from survcore.words import labelled


def read_draft(study: Study, source: intake.Source) -> tuple[Table | None, Build | None, InputError | None]:
    """As far as the file can be read, and what stands in the way of the rest."""
    table = None
    try:
        with st.spinner("Reading the file"):
            table = intake.table_of(study, source)
            return table, intake.build_of(study, source), None
    except InputError as error:
        return table, None, error


def show_reading(build: Build | None, problem: InputError | None, labels: dict[str, str]) -> None:
    """The sentence to confirm, or what must be settled first."""
    if build is None:
        asked = labelled(problem.plain if isinstance(problem, Question) else problem, labels)
        st.warning(text.escape(asked), icon=":material/help:")
    else:
        with st.container():
            text.answer(labelled(build.sentence, labels))


def ask_how_to_read(recipe: Recipe, problem: InputError | None) -> None:
    """For a file that gave no table."""
    sheets = problem.options if isinstance(problem, Question) and problem.field == "sheet" else ()
    recipe_details.reading(None, recipe, tuple(map(str, sheets)))
