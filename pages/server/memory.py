"""What Streamlit holds of a study outside its folder: downloads, uploads and open tabs."""

import asyncio
import hashlib
import hmac
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from threading import Lock
from typing import ClassVar

from streamlit import runtime
from streamlit.runtime.media_file_storage import MediaFileKind
from streamlit.runtime.memory_media_file_storage import MemoryFile, MemoryMediaFileStorage
from streamlit.runtime.scriptrunner import get_script_run_ctx

from survcore.study.owner import owner

TIME_TO_FETCH = 60  # seconds

_KEY = secrets.token_bytes(32)
_loop: asyncio.AbstractEventLoop | None = None  # the server's, while there is one
_open_in: dict[str, tuple[str, str | None]] = {}  # each tab's owner and study, by Streamlit's session ID


def prefix_of(user: str) -> str:
    """How the names of this user's files under /media begin."""
    return hmac.new(_KEY, user.encode(), "sha256").hexdigest()[:24]


class OwnedMedia(MemoryMediaFileStorage):
    """Names each file by its owner and all its content, and keeps a download until the browser has had time to ask.

    Streamlit's own names a large file by three samples of it, so that two can be mixed up, and drops a download as soon
    as anyone's pages have run twice.
    """

    in_use: ClassVar["OwnedMedia"]

    def __init__(self, media_endpoint: str) -> None:
        super().__init__(media_endpoint)
        self._deadlines: dict[str, float] = {}
        self._lock = Lock()
        OwnedMedia.in_use = self

    def load_and_get_id(
        self, path_or_data: str | bytes, mimetype: str, kind: MediaFileKind, filename: str | None = None
    ) -> str:
        content = self._read_file(path_or_data) if isinstance(path_or_data, str) else path_or_data
        digest = hashlib.blake2b(repr((mimetype, filename)).encode(), digest_size=16, key=_KEY)
        digest.update(content)
        name = prefix_of(owner()) + digest.hexdigest()
        with self._lock:
            self._deadlines.pop(name, None)
            self._files_by_id[name] = MemoryFile(content, mimetype, kind, filename)
            self._drop_overdue()
        return name

    def delete_file(self, file_id: str) -> None:
        with self._lock:
            self._deadlines[file_id] = time.monotonic() + TIME_TO_FETCH
            self._drop_overdue()

    def drop_downloads(self, user: str) -> None:
        with self._lock:
            for name, file in list(self._files_by_id.items()):
                if name.startswith(prefix_of(user)) and file.kind == MediaFileKind.DOWNLOADABLE:
                    super().delete_file(name)

    def _drop_overdue(self) -> None:
        for name in [name for name, deadline in self._deadlines.items() if deadline < time.monotonic()]:
            del self._deadlines[name]
            super().delete_file(name)


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    global _loop
    _loop = asyncio.get_running_loop()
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
