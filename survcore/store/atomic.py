"""Writing a file so that a crash or a full disk leaves the old one whole."""

import os
import tempfile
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
        raise InputError(f"Could not save in {path.parent}: {error.strerror}. Nothing saved earlier is lost.") from None
