"""Writing a file so that a crash or a full disk leaves the old one whole."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from survcore.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    """The file is readable by its owner alone."""
    draft = None
    try:
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    except OSError as error:
        if draft is not None:
            Path(draft).unlink(missing_ok=True)
        raise not_saved(path.parent, error) from None
    sync_names(path.parent)


def sync_names(folder: Path) -> None:
    """Make a renaming outlast a power cut. Windows and some network disks have no such call."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def not_saved(folder: Path, error: OSError) -> InputError:
    return InputError(f"Could not save in {folder}: {error.strerror}. Nothing saved earlier is lost.")
