"""Matching another hospital's columns, labels and units to the model's, beside the case mix that results."""

import streamlit as st

from pages.parts import text
from pages.parts.hospital_file import STEP
from pages.parts.kept import wait_for
from pages.parts.model_choice import warn_of_loss
from survcore.data.schema import Column
from survcore.evaluate.case_mix import CaseMix
from survcore.figures.validation import MOST_LINES, case_mix_table
from survcore.study.modelling.hospital import MATCHING, Hospital, Matching
from survcore.words import count, listing, number_range, quoted

MOST_COLUMNS = 30  # on screen at once; the others are found by name
MOST_LABELS = 12
MOST_OPTIONS = 3000


def columns_step(hospital: Hospital) -> None:
    draft = hospital.draft
    top, (form, view) = st.container(), st.columns([1, 1.25], gap="medium")
    with view:
        mix = wait_for(hospital.draft_mix())
        if mix is not None and not mix.seen:
            text.notices(mix.notices, "Notes on these patients")
        if mix is not None:
            case_mix_view(mix)

    def confirm() -> None:
        hospital.confirm()
        st.session_state.pop(STEP, None)

    with top:
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            text.answer(_sentence(hospital, draft))
            st.button("Test the model", type="primary", disabled=mix is None, on_click=confirm)
            if MATCHING in hospital.study and not hospital.confirmed:
                st.button("Undo changes", on_click=hospital.undo)
        if not hospital.confirmed:
            warn_of_loss(hospital.study, "Confirming these changes")
    with form, st.container(border=True, gap="small"):
        suspicious = mix.suspicious if mix else ()
        for name in _shown(hospital, draft, [*suspicious, *(mix.unseen if mix else ())]):
            _column(hospital, draft, hospital.columns[name], name in suspicious)


def case_mix_view(mix: CaseMix) -> None:
    text.table(case_mix_table(mix), "case-mix")
    some = f" These are the {MOST_LINES} of {len(mix.lines):,} lines that differ most." * (len(mix.lines) > MOST_LINES)
    st.caption(f"Measurements are means ± standard deviations. The difference is in standard deviations.{some}")


def _sentence(hospital: Hospital, draft: Matching) -> str:
    lacking = quoted(hospital.columns[name].label for name, source in draft.columns.items() if source is None)
    found = f"{len(draft.columns) - len(lacking):,} of the model's {count(len(draft.columns), 'column')}"
    rest = f" Without a match, {listing(lacking, 4)} will be unknown for every patient." * bool(lacking)
    return f"This file has a match for {found}.{rest} Check that each means the same, in the same unit."


def _shown(hospital: Hospital, draft: Matching, doubtful: list[str]) -> list[str]:
    """Every column, or of very many those that need a look and those that the user asks for."""
    names = list(hospital.columns)
    if len(names) <= MOST_COLUMNS:
        return names
    renamed = sorted((name for name in names if draft.columns[name] != name), key=lambda name: not draft.columns[name])
    needed = list(dict.fromkeys([*doubtful, *draft.factors, *draft.levels, *renamed]))[:MOST_COLUMNS]
    asked = st.multiselect("Find a column of the model", names, select_all=False, placeholder="Type its name")
    return list(dict.fromkeys([*asked, *needed]))


def _column(hospital: Hospital, draft: Matching, column: Column, suspicious: bool) -> None:
    name, source, key = column.name, draft.columns[column.name], f"match-{column.name}"
    st.session_state[key] = source
    left, right = st.columns([2, 1], gap="small")
    left.selectbox(
        text.escape(column.label),
        list(dict.fromkeys([*hospital.frame.columns[:MOST_OPTIONS], *([source] if source else [])])),
        index=None,
        placeholder="Not in this file",
        key=key,
        on_change=lambda: hospital.match(name, st.session_state[key]),
        accept_new_options=hospital.frame.shape[1] > MOST_OPTIONS,
    )
    labels = hospital.strange_labels(column, source)
    if source and not column.levels and not labels:
        unit = f"factor-{name}"
        st.session_state[unit] = draft.factors.get(name, 1.0)
        right.number_input(
            ":orange[**Multiply by**]" if suspicious else ":gray[Multiply by]",
            min_value=0.0,
            format="%g",
            help=f"To convert another unit. In training it ran from {number_range(column.low, column.high)}.",
            key=unit,
            on_change=lambda: hospital.convert(name, st.session_state[unit]),
        )
    if labels:
        with st.container(horizontal=True, border=True):
            for label in labels[:MOST_LABELS]:
                _label(hospital, column, label, draft.levels.get(name, {}).get(label))
            if len(labels) > MOST_LABELS:
                st.caption(f"These are the commonest of {len(labels):,} such values. Is this the right column?")


def _label(hospital: Hospital, column: Column, label: str, meaning: str | None) -> None:
    key, title = f"label-{(column.name, label)}", f"“{text.escape(label)}” means"

    def respell() -> None:
        hospital.respell(column.name, label, st.session_state[key])

    if column.levels:
        st.session_state[key] = meaning
        st.selectbox(title, column.levels, None, key=key, placeholder="Unknown", on_change=respell, width=200)
    else:
        st.session_state[key] = None if meaning is None else float(meaning)
        st.number_input(title, value=None, format="%g", key=key, placeholder="Unknown", on_change=respell, width=200)
