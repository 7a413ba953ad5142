"""The Data page's finer choices: the columns, who is eligible, how the file is read, and saved recipes."""

from dataclasses import replace
from itertools import islice

import pandas as pd
import streamlit as st

from pages.parts import session
from pages.parts.downloads import download, table_menu
from pages.parts.recipe_widgets import bound, change, choose
from pages.parts.text import escape, show_error
from survcore.data.build import Build
from survcore.data.display_names import distinct_labels
from survcore.data.files.text import ENCODINGS
from survcore.data.recipe import TYPES, Filter, Recipe
from survcore.data.table import Table
from survcore.errors import InputError
from survcore.study.cohort import intake
from survcore.words import labelled

SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Space"}
MOST_LEVELS = 200


def column_editor(build: Build, recipe: Recipe) -> None:
    uses = [use for use in build.columns if use.role in ("predictor", "kept out")]
    key = f"columns-{hash(recipe.to_json())}"

    def apply() -> None:
        for row, edits in st.session_state[key]["edited_rows"].items():
            if study := session.current():
                label = (edits["Label"] or "") if "Label" in edits else None
                intake.change_column(study, uses[int(row)], edits.get("Predictor"), edits.get("Type"), label)

    st.caption("Tick a column to use it as a predictor. Double-click a type or a label to change it.")
    table = pd.DataFrame(
        [(use.name, use.role == "predictor", use.kind, use.label, use.missing, use.reason or "") for use in uses],
        columns=["Column", "Predictor", "Type", "Label", "Missing", "Why it is kept out"],
    )
    st.data_editor(
        table,
        hide_index=True,
        disabled=["Column", "Missing", "Why it is kept out"],
        column_config={
            "Type": st.column_config.SelectboxColumn(options=[*TYPES, "date", "text", "empty"], required=True),
            "Predictor": st.column_config.CheckboxColumn(width=95),
            "Missing": st.column_config.NumberColumn(width=70),
            "Why it is kept out": st.column_config.TextColumn(width=560),
        },
        key=key,
        on_change=apply,
    )
    table_menu("columns", table.to_dict("list"))
    st.multiselect(
        "Columns in which a value such as 999 is real, and not a code for unknown",
        list(dict.fromkeys([*recipe.keep_codes, *(use.name for use in uses[:3000] if use.kind == "number")])),
        placeholder="None",
        select_all=False,
        **bound("keep_codes", list(recipe.keep_codes), tuple),
    )


def eligibility(table: Table, recipe: Recipe) -> None:
    labels = dict(islice(distinct_labels(table, recipe).items(), 3000))
    for place, rule in enumerate(recipe.filters):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Only patients whose {escape(labelled(rule, labels))}", width="content")
            others = recipe.filters[:place] + recipe.filters[place + 1 :]
            st.button("Remove", key=f"filter-{place}", type="tertiary", on_click=change, kwargs={"filters": others})
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = f"condition-{len(recipe.filters)}"
        name = st.selectbox(
            "Keep only patients by", list(labels), None, labels.__getitem__, key=key, placeholder="Choose a column"
        )
        if name is not None:
            rule = _condition(table, Filter(name), f"{key}-{name}")
            st.button(
                "Add", disabled=rule == Filter(name), on_click=change, kwargs={"filters": (*recipe.filters, rule)}
            )
    st.number_input(
        f"Landmark, in {recipe.unit or 'the unit of follow-up'}",
        min_value=0.0,
        value=None,
        step=1.0,
        format="%g",
        placeholder="None",
        width=320,
        help="Starts the clock later, with only the patients still followed then. Use it when a treatment or a "
        "measurement comes some time after the start.",
        **bound("landmark", recipe.landmark, lambda time: time or None),
    )
    with st.container(width=320):
        choose(
            "Delayed entry",
            "entry",
            recipe.entry,
            labels,
            "None: all were followed from the start",
            help="If patients joined some time after the start, such as by sequencing or enrolment after diagnosis, "
            "choose the column with that time or date. They had to be alive to join, so they count only from then.",
        )


def _condition(table: Table, rule: Filter, key: str) -> Filter:
    column = table.columns[rule.column]
    if column.kind == "number":
        low, high = (st.number_input(end, value=None, format="%g", key=key + end) for end in ("At least", "At most"))
        return Filter(rule.column, low=None if low is None else str(low), high=None if high is None else str(high))
    if column.kind == "date":
        first, last = (st.text_input(end, placeholder="YYYY-MM-DD", key=key + end) for end in ("From", "Until"))
        return Filter(rule.column, low=first or None, high=last or None)
    return replace(
        rule, values=tuple(st.multiselect("Is", column.labels.categories[:MOST_LEVELS].tolist(), key=key + "is"))
    )


def reading(table: Table | None, recipe: Recipe, sheets: tuple[str, ...] = ()) -> None:
    """`table` is None while the file cannot be read with these choices."""

    def found(value: str | None) -> str:
        return f"{value} (found)" if value else "Automatic"

    with st.container(horizontal=True):
        if sheets := table.sheets if table else sheets:
            choose("Sheet", "sheet", recipe.sheet, sheets, found(table.sheet if table else None))
        if table is None or table.encoding or recipe.sheet:
            choose("Encoding", "encoding", recipe.encoding, ENCODINGS, found(table.encoding if table else None))
            separator = SEPARATORS.get(table.separator or "") if table else None
            choose("Separator", "separator", recipe.separator, SEPARATORS, found(separator))
        choose("Decimal mark", "decimal", recipe.decimal, {".": "Point (1.5)", ",": "Comma (1,5)"}, "Automatic")
        st.number_input(
            "Names are in row", 1, value=None, placeholder="Automatic", **bound("header_row", recipe.header_row)
        )
        layouts = {False: "A row each", True: "A column each"}
        layout = found(layouts[table.features_in_rows] if table else None)
        choose("Patients have", "features_in_rows", recipe.features_in_rows, layouts, layout)
    if table is not None:
        st.dataframe(table.preview(), placeholder="")


def recipe_files(build: Build | None) -> None:
    st.markdown(
        "A recipe holds every choice on this page. Load it with next month's export to make the cohort the same way."
    )
    if build is not None:
        download("Download the recipe", "recipe.json", build.recipe.to_json)
    key = session.upload_key("recipe-file")
    if (file := st.file_uploader("Load a recipe", type="json", key=key, max_upload_size=20)) and (
        study := session.current()
    ):
        try:
            intake.replay(study, Recipe.from_json(file.getvalue()))
        except InputError as error:
            show_error(error)
        else:
            session.empty_uploaders()
            st.rerun()
