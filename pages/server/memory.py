"""Letting go of what Streamlit holds of a study in memory, when a tab leaves it or it is deleted."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from pages.server.media import OwnedMedia
from survcore.study.owner import owner
from survcore.study.warm import warm_first_page

_loop: asyncio.AbstractEventLoop | None = None  # the server's, while there is one
_open_in: dict[str, tuple[str, str | None]] = {}  # each tab's owner and study, by Streamlit's session ID


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    """For app.py. Without a server, as in a test, the functions below do nothing."""
    global _loop
    _loop = asyncio.get_running_loop()
    warm_first_page()
    yield


def note_open(study: str | None) -> None:
    """A tab that leaves a study has no more use for the files uploaded to it."""
    if _loop and (tab := get_script_run_ctx()):
        if _open_in.get(tab.session_id, ("", None))[1] not in (None, study):
            drop_uploads()
        _open_in[tab.session_id] = owner(), study


def drop_uploads() -> None:
    """Streamlit would keep this tab's until it closes."""
    if _loop and (tab := get_script_run_ctx()):
        tab.uploaded_file_mgr.remove_session_files(tab.session_id)


def forget(study: str) -> None:
    """Drop a deleted study's downloads and uploads, and take it off the screen of the owner's other tabs."""
    if _loop and (here := get_script_run_ctx()):
        OwnedMedia.in_use.drop_downloads(owner())
        for tab, shown in _open_in.copy().items():
            if shown == (owner(), study) and tab != here.session_id:
                _loop.call_soon_threadsafe(_clear, tab)


def _clear(tab: str) -> None:
    server = runtime.get_instance()
    if connected := server._session_mgr.get_active_session_info(tab):
        connected.session.request_rerun(None)
    else:
        server.close_session(tab)
        server.uploaded_file_mgr.remove_session_files(tab)
        _open_in.pop(tab, None)
