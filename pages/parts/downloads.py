"""Download buttons. A file is made only when its button is pressed, and its name holds nothing about a patient."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from survcore.errors import InputError
from survcore.report.spreadsheet import fits_xlsx, to_csv, to_xlsx
from survcore.study.owner import owner

TYPES = {
    "csv": "text/csv",
    "json": "application/json",
    "pdf": "application/pdf",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def download(label: str, file_name: str, make: Callable[[], bytes | str], primary: bool = False) -> None:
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
        key=f"download-{file_name}",
        on_click="ignore",
        type="primary" if primary else "secondary",
        icon=":material/download:",
    )


def table_downloads(name: str, make: Callable[[], pd.DataFrame], shape: tuple[int, int] = (1, 1)) -> None:
    with st.container(horizontal=True):
        if fits_xlsx(*shape):
            download("Excel", f"{name}.xlsx", lambda: to_xlsx(make()))
        download("CSV", f"{name}.csv", lambda: to_csv(make()))
