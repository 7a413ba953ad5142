"""Download buttons. A file is made only when its button is pressed, and its name holds nothing about a patient."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from survcore.errors import InputError
from survcore.study.owner import owner

# The first page has downloads, and does not wait for pandas.
if TYPE_CHECKING:
    import pandas as pd

TYPES = {
    "csv": "text/csv",
    "json": "application/json",
    "pdf": "application/pdf",
    "survmodel": "application/octet-stream",
    "svg": "image/svg+xml",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def download(label: str, file_name: str, make: Callable[[], bytes | str], primary: bool = False, key: str = "") -> None:
    """`make` runs outside the page's run, so it cannot read `st.session_state`."""
    user = owner()

    def for_its_owner() -> bytes | str:
        if owner() != user:
            raise InputError("This download is another user's.")
        return make()

    st.download_button(
        label,
        for_its_owner,
        file_name,
        TYPES[file_name.rpartition(".")[2]],
        key=f"download-{file_name}{key}",
        on_click="ignore",
        type="primary" if primary else "secondary",
        icon=":material/download:",
    )


def table_downloads(
    name: str, make: Callable[[], "pd.DataFrame"], shape: tuple[int, int] = (1, 1), key: str = ""
) -> None:
    from survcore.report.spreadsheet import fits_xlsx, to_csv, to_xlsx

    with st.container(horizontal=True):
        if fits_xlsx(*shape):
            download("Excel", f"{name}.xlsx", lambda: to_xlsx(make()), key=key)
        download("CSV", f"{name}.csv", lambda: to_csv(make()), key=key)


def menu(key: str) -> DeltaGenerator:
    """A small "Download" that opens on the buttons put into it."""
    return st.popover("Download", type="tertiary", icon=":material/download:", key=f"menu-{key}")


def table_menu(name: str, columns: Mapping[str, Sequence[object]]) -> None:
    """For a table that is on the page. Its content tells it from others of the same name."""
    from survcore.report.spreadsheet import as_shown

    key = f"-{hash(repr(columns)):x}"
    with st.container(horizontal_alignment="right"), menu(name + key):
        table_downloads(name, lambda: as_shown(columns), key=key)
