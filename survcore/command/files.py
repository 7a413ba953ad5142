"""The files that a command reads and writes. An output is checked before the work, and appears whole or not at all."""

import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from survcore.command.parser import SUFFIX
from survcore.errors import InputError
from survcore.report.spreadsheet import fits_xlsx, to_csv, to_xlsx
from survcore.store.atomic import write_atomically
from survcore.words import listing, quoted

TABLE, PDF, MODEL, RECIPE = (".csv", ".xlsx"), (".pdf",), (SUFFIX,), (".json",)
# An output with another of these suffixes would be misnamed, and may be a slip that replaces somebody's data.
KNOWN = {
    *TABLE,
    *PDF,
    *MODEL,
    *RECIPE,
    ".tsv",
    ".xls",
    ".gz",
    ".parquet",
    ".sav",
    ".dta",
    ".sas7bdat",
    ".html",
    ".docx",
}
USUAL_COLUMNS = 20
STANDARD_OUTPUT = Path("-")


def tables_given(options: Namespace) -> list[tuple[str | None, Path]]:
    """Each --table's name, if it was given one, and its file."""
    found: list[tuple[str | None, Path]] = []
    for text in getattr(options, "table", ()):
        name, named, path = text.partition("=")
        is_named = named and not Path(text).exists()
        found.append((name.strip(), Path(path).expanduser()) if is_named else (None, Path(text).expanduser()))
    return found


def tables_for(options: Namespace, wanted: Sequence[str]) -> dict[str, Path]:
    """By the model's names. A table without a name is known by its file's, or as the only one that the model reads."""
    found: dict[str, Path] = {}
    for name, path in tables_given(options):
        spelt = (name or path.name).casefold().replace("_", " ")
        exact = [each for each in wanted if each.casefold().replace("_", " ") in (spelt, spelt.partition(".")[0])]
        likely = [each for each in wanted if name is None and (len(wanted) == 1 or each.casefold() in spelt)]
        if len(matches := exact or likely) != 1:
            named = listing(quoted(wanted))
            remedy = f"It reads {named}; name it with --table NAME=FILE." if wanted else "It reads no further tables."
            raise InputError(f'The model has no table "{name or path.name}". {remedy}')
        if matches[0] in found:
            raise InputError(f'Two files are given for the table "{matches[0]}". Give one.')
        found[matches[0]] = path
    return found


class Outputs:
    def __init__(self, options: Namespace) -> None:
        named = [options.file, options.model_file, options.recipe if "recipe" in options else None]
        self.inputs = [Path(each).expanduser() for each in named if each] + [path for _, path in tables_given(options)]
        self.claimed: list[Path] = []
        if absent := [path for path in self.inputs if not path.is_file()]:
            raise InputError(f'There is no file "{absent[0]}".')

    def claim(self, given: str | None, suffixes: Sequence[str], usual: str) -> Path:
        """Where to write. `usual` is the name where none, or only a folder, is given; it never replaces a file."""
        path = Path(usual if given is None else given).expanduser()
        if path == STANDARD_OUTPUT and suffixes == TABLE:
            return path
        if chosen_for_them := given is None or path.is_dir() or given.endswith(("/", os.sep)):
            path = path if given is None else path / usual
        if any(path.exists() and path.samefile(each) for each in self.inputs):
            raise InputError(f'"{path}" is an input, so it will not be overwritten. Name another file to write.')
        if chosen_for_them and path.exists():
            raise InputError(f'"{path}" exists. Name it with -o to replace it, or name another file.')
        if path.suffix.lower() in KNOWN - set(suffixes) or path == STANDARD_OUTPUT:
            raise InputError(f'"{path}" cannot hold this. Name a {listing(suffixes, joiner="or")} file.')
        if path.resolve() in self.claimed:
            raise InputError(f'"{path}" is named for two outputs. Give each a file of its own.')
        try:
            if path.exists() and not os.access(path, os.W_OK):
                raise InputError(f'"{path}" is read-only. Name another file to write.')
            if not _is_device(path):
                tempfile.TemporaryFile(dir=path.resolve().parent).close()
        except OSError as error:
            raise InputError(f'"{path}" cannot be written: {error.strerror}. Name a file in another folder.') from None
        self.claimed.append(path.resolve())
        return path

    def optional(self, given: str | None, suffixes: Sequence[str], usual: str) -> Path | None:
        return None if given is None else self.claim(given, suffixes, usual)


def stem_of(file: str) -> str:
    return Path(file.removesuffix(".gz")).stem


def check_fits(path: Path, rows: int) -> None:
    if is_workbook(path) and not fits_xlsx(rows, USUAL_COLUMNS):
        raise InputError(f"{rows:,} rows are too many for a workbook. Name a .csv file.")


def table_bytes(table: pd.DataFrame, path: Path) -> bytes:
    return to_xlsx(table) if is_workbook(path) else to_csv(table)


def write(contents: dict[Path, bytes]) -> None:
    """Files are written on another thread, where Ctrl+C cannot stop one half way."""
    files = {
        path.resolve(): each for path, each in contents.items() if path != STANDARD_OUTPUT and not _is_device(path)
    }
    with ThreadPoolExecutor(1) as writer:
        writer.submit(list, map(write_atomically, files, files.values())).result()
    for path, content in contents.items():
        if path == STANDARD_OUTPUT:
            sys.stdout.flush()
            sys.stdout.buffer.write(content.removeprefix("\ufeff".encode()))
        elif _is_device(path):
            path.write_bytes(content)


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def _is_device(path: Path) -> bool:
    """Such as /dev/null or a pipe, which must be written to and not replaced."""
    return path.is_char_device() or path.is_fifo()
