"""A private folder for the study that a command works in. It is gone when the command ends."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from survcore.study.cohort.intake import forget_files

HOME, PREFIX, LOCK = "SURVCORE_HOME", "survcore-batch-", "in-use"
JUST_MADE = 5.0  # seconds, within which a folder's command may not have taken its lock yet


@contextmanager
def scratch_home() -> Iterator[None]:
    _remove_abandoned()
    with tempfile.TemporaryDirectory(prefix=PREFIX) as folder, FileLock(Path(folder) / LOCK):
        usual, os.environ[HOME] = os.environ.get(HOME), folder
        try:
            yield
        finally:
            del os.environ[HOME]
            os.environ.update({HOME: usual} if usual is not None else {})
            forget_files()


def _remove_abandoned() -> None:
    """A command that was killed outright, or lost its power, could not remove its own."""
    for lock in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/{LOCK}"):
        with suppress(OSError):  # it is in use, or another user's
            if time.time() - lock.stat().st_mtime > JUST_MADE and not (lock.is_symlink() or lock.parent.is_symlink()):
                with FileLock(lock, timeout=0):
                    pass
                shutil.rmtree(lock.parent)
