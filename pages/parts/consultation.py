"""The patient on screen. They and the horizon are saved with the study, and follow the user between pages."""

from contextlib import nullcontext
from unicodedata import east_asian_width

import streamlit as st

from pages.parts import live, session
from pages.parts.text import escape
from pages.parts.upload import show_refusals, take_files
from survcore.consult.patient import Scale, Value
from survcore.data.schema import Column
from survcore.study.patient.consulting import Desk
from survcore.words import duration, listing

NEW = "New patient"
MOST_LISTED = 3000  # patients to choose from; beyond that, the ID is typed
MOST_FIELDS = 30
FITS_IN_BOX = 24  # letters


def patient_picker(desk: Desk, width: int = 250) -> None:
    def pick() -> None:
        chosen = st.session_state["patient"]
        if not desk.choose(None if chosen in (NEW, None) else str(chosen)):
            st.toast("There is no such patient in this cohort.", icon=":material/search_off:")

    shown, names = desk.state.patient or NEW, desk.patients(MOST_LISTED)
    st.session_state["patient"] = shown
    st.selectbox(
        "Patient",
        list(dict.fromkeys([NEW, *names, shown])),
        format_func=lambda name: name if name == NEW else desk.cohort.title_of(name),
        key="patient",
        on_change=pick,
        accept_new_options=len(names) == MOST_LISTED,
        label_visibility="collapsed",
        width=width,
    )


def value_fields(desk: Desk, room: int = 640) -> None:
    """A box for each value, in which empty means Unknown. Those that need more than `room` pixels scroll."""
    columns = list(desk.columns.values())
    if desk.tables:
        _tables(desk)
        room -= 40 + 32 * len(desk.tables)
    with st.container(
        border=True, key="values", height=max(room, 240) if 40 * len(columns) > room else "content", gap="xsmall"
    ):
        if len(columns) > MOST_FIELDS:
            extra = st.container().multiselect(
                f"These are the {MOST_FIELDS} values that matter most",
                desk.ranked[MOST_FIELDS:],
                format_func=desk.label_of,
                placeholder=f"Add any of the other {len(columns) - MOST_FIELDS:,}",
                select_all=False,
            )
            chosen = {*desk.ranked[:MOST_FIELDS], desk.model.record.treatment, *desk.state.values} - set(extra)
            columns = [desk.columns[name] for name in extra] + [each for each in columns if each.name in chosen]
        for column in columns:
            # The style sheet sets two fields in a row, and gives a container the whole width.
            wide = _width(column.label) > 17 or max(map(_width, column.levels), default=0) > 8
            with st.container(gap=None) if wide else nullcontext():
                _field(desk, column)
    if edited := desk.edited:
        names = listing((column.label for column in desk.model.encoder.schema.columns if column.name in edited), 4)
        st.caption(f"Changed from this patient's record: {escape(names)}.")
        st.button("Back to the record", icon=":material/undo:", on_click=lambda: desk.update(values={}, changes={}))


def _tables(desk: Desk) -> None:
    """Whether the patient has each further table, with a way to leave it out or to upload it."""
    show_refusals()
    with st.container(border=True, gap="xxsmall"):
        for name in desk.tables:
            key, has = f"uses-{name}", name in desk.has
            st.session_state[key] = has and name not in desk.state.without
            uploaded = " :gray[(uploaded)]" * (name in desk.given)
            with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
                st.toggle(
                    f"{'Use' if has else 'Without'} {escape(name)}{uploaded}",
                    key=key,
                    disabled=not has,
                    on_change=lambda name=name, key=key: desk.use_table(name, st.session_state[key]),
                    width="stretch",
                )
                if not has or name in desk.given:
                    with st.popover("Upload", type="tertiary", key=session.upload_key(f"give-{name}")):
                        _upload(desk, name)


def _upload(desk: Desk, name: str) -> None:
    key = f"id-in-{name}-{desk.state.patient}"
    identity = st.text_input("The patient's ID in the file", desk.state.patient or "", key=key)
    st.caption("It needs the same features as the cohort's table, measured and scaled in the same way.")
    take_files(f"The patient's {name}", lambda _, content: desk.give_table(name, identity, content))


def _width(text: str) -> int:
    """In Latin letters, of which a Chinese character takes two."""
    return sum(1 + (east_asian_width(letter) in "WF") for letter in text)


def _field(desk: Desk, column: Column) -> None:
    key, value = f"value-{column.name}", desk.values.get(column.name)
    st.session_state[key] = value
    label, options = escape(column.label), {"key": key, "placeholder": "Unknown"}

    def edit() -> None:
        desk.edit(column.name, st.session_state[key])

    if column.levels:
        st.selectbox(label, column.levels, index=None, on_change=edit, **options)  # type: ignore[call-overload]
        if _width(str(value)) > FITS_IN_BOX:
            st.caption(escape(value))
    else:
        st.number_input(label, value=None, step=Scale.of(column).step, format="%g", on_change=edit, **options)  # type: ignore[call-overload]


def horizon_slider(desk: Desk) -> None:
    def look_ahead() -> None:
        given = desk.state.given
        desk.look_ahead(st.session_state["horizon"])
        if desk.state.given == given:
            live.redraw()

    times, st.session_state["horizon"] = desk.horizons, desk.horizon
    st.select_slider(
        "Look ahead to",
        times if len(times) > 1 else times * 2,
        format_func=lambda time: duration(time, desk.model.record.unit),
        key="horizon",
        on_change=look_ahead,
    )


def time_sliders(desk: Desk, lived: str) -> None:
    """`lived` labels the time that the patient has already come through."""
    unit, state = desk.model.record.unit, desk.state
    times, start, longest = desk.horizons, desk.reference.start, desk.longest_lived
    reached = sorted({0.0, *(time for time in times[:-1] if time <= longest), state.given})
    st.session_state["given"] = state.given

    def already() -> None:
        horizon = desk.horizon
        desk.already(st.session_state["given"], times)
        if desk.horizon == horizon:
            live.redraw()

    with st.container(key="in-two"):
        horizon_slider(desk)
        if len(reached) > 1:
            st.select_slider(
                escape(lived),
                reached,
                format_func=lambda time: duration(max(time, start), unit) if time or start else "just started",
                key="given",
                on_change=already,
            )


def what_if(desk: Desk, purpose: str = "compare with a patient who differs only in:") -> None:
    """Sliders that start from the patient's own values."""
    names = desk.varied
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**What if** :gray[· {purpose}]", width="stretch")
        st.button("Reset", type="tertiary", on_click=lambda: desk.update(changes={}))
        with st.popover("Other values", type="tertiary", key="other-values", on_change="rerun"):
            if st.session_state.get("other-values"):
                st.session_state["varied"] = names
                st.multiselect(
                    "Values to vary",
                    desk.variable,
                    format_func=desk.label_of,
                    key="varied",
                    max_selections=9,
                    select_all=False,
                    on_change=lambda: desk.vary(st.session_state["varied"]),
                )
    with st.container(key="in-three"):
        for name in names:
            _alternative(desk, desk.columns[name])


def _alternative(desk: Desk, column: Column) -> None:
    key, own = f"what-if-{column.name}", desk.values.get(column.name)
    value: Value = desk.state.changes.get(column.name, own)
    label = escape(column.label) + (" :gray[(unknown)]" if value is None and not column.levels else "")

    def suppose() -> None:
        desk.suppose(column.name, st.session_state[key], save=False)
        st.session_state[session.UNSAVED] = desk.save
        if value is not None:
            live.redraw()

    if column.levels:
        st.session_state[key] = value
        st.selectbox(label, column.levels, index=None, key=key, placeholder="Unknown", on_change=suppose)
    else:
        scale = Scale.of(column, own)
        st.session_state[key] = desk.reference.typical[column.name] if value is None else value
        st.slider(label, scale.low, scale.high, step=scale.step, format=scale.format, key=key, on_change=suppose)
