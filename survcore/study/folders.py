"""Where studies are. A study's folder comes and goes by a renaming, so a crash never leaves half of one in view."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_data_path

from survcore.errors import InputError
from survcore.store.atomic import sync_names
from survcore.study.owner import SOLE_USER, owner

NEW, DELETED = ".new-", ".deleted-"
ABANDONED_AFTER = 3600  # seconds without a write, after which a new folder is taken for the remains of a crash


def studies_folder() -> Path:
    """The present owner's. No other can be reached by a study's code."""
    home = Path(os.environ.get("SURVCORE_HOME") or user_data_path("survcore", appauthor=False)).expanduser()
    return home / "studies" if owner() == SOLE_USER else home / "users" / quote(owner(), safe="@")


def folder_of(identity: str) -> Path:
    if not re.fullmatch("[0-9a-f]{16}", identity):
        raise InputError("There is no such study.")
    return studies_folder() / identity


@contextmanager
def new_folder() -> Iterator[Path]:
    """A hidden folder to fill and `publish`. Otherwise it is removed."""
    draft = studies_folder() / f"{NEW}{secrets.token_hex(8)}"
    try:
        for folder in (draft.parents[1], draft.parent, draft):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield draft
    except OSError as error:
        raise InputError(f"Could not make a study in {draft.parent}: {error.strerror}.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def publish(draft: Path) -> Path:
    folder = draft.rename(draft.with_name(draft.name.removeprefix(NEW)))
    sync_names(folder.parent)
    return folder


def remove(folder: Path) -> None:
    gone = folder.with_name(f"{DELETED}{secrets.token_hex(8)}")
    try:
        folder.rename(gone)
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(f"Could not delete {folder}: {error.strerror}. Close what uses it, and try again.") from None
    # A save that was under way, or another tab's tidying, may get in the way of the first attempt.
    for _ in range(2):
        shutil.rmtree(gone, ignore_errors=True)
    if gone.exists() and any(gone.glob("*")):
        raise InputError(f"Some of the study's files could not be deleted. They are in {gone}.")


def tidy() -> None:
    """Finish what a crash cut short, and close the folder again if a backup restored it open to others."""
    studies = studies_folder()
    with suppress(OSError):
        studies.chmod(0o700)
    for folder in studies.glob(".*"):
        with suppress(OSError):
            abandoned = folder.name.startswith(NEW) and time.time() - folder.stat().st_mtime > ABANDONED_AFTER
            if abandoned or folder.name.startswith(DELETED):
                shutil.rmtree(folder)
