"""Downloads and pictures, which Streamlit serves from memory under /media. Each belongs to one user."""

import hashlib
import hmac
import secrets
import time
from threading import Lock
from typing import ClassVar

from streamlit.runtime.media_file_storage import MediaFileKind
from streamlit.runtime.memory_media_file_storage import MemoryFile, MemoryMediaFileStorage

from survcore.study.owner import owner

TIME_TO_FETCH = 60  # seconds

_KEY = secrets.token_bytes(32)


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
