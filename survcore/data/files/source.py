"""Opening a file, whatever its format. The contents decide, since exports are often misnamed."""

import gzip
import io
import re
import zlib
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from survcore.data.files import binary
from survcore.data.files.cells import Grid
from survcore.data.files.limits import check_bytes, check_shape
from survcore.data.recipe import Recipe
from survcore.errors import InputError

Source: TypeAlias = str | Path | bytes | pd.DataFrame

_WORKBOOK = re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0")
_PACKAGES = {
    "SPSS": re.compile(rb"\$FL[23]"),
    "Stata": re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"),
    "SAS": re.compile(rb"\x00{12}\xc2\xea\x81\x60"),
    "SAS transport": re.compile(rb"HEADER RECORD\*{7}LIB"),
}


def read_grid(source: Source, recipe: Recipe) -> Grid:
    if isinstance(source, pd.DataFrame):
        return Grid.from_frame(source)
    data = source if isinstance(source, bytes) else _contents(source)
    check_bytes(len(data))
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data)
    if not data or data.isspace():
        raise InputError("The file is empty.")
    if _WORKBOOK.match(data):
        return binary.read_workbook(data, recipe)
    if data.startswith(b"PAR1") and not data[4:5].isalnum() and data[4:5] not in b",;\t|_ ":
        return binary.read_parquet(data)
    for kind, signature in _PACKAGES.items():
        if signature.match(data):
            return binary.read_package(kind, data, recipe)
    from survcore.data.files.text import read_text

    return read_text(data, recipe)


def _contents(source: str | Path) -> bytes:
    if not isinstance(source, str | Path):
        raise InputError(f"Give the path of a file, its bytes or a DataFrame, not a {type(source).__name__}.")
    try:
        path = Path(source).expanduser()
        if not path.is_file():
            raise InputError(f'There is no file "{source}".')
        check_bytes(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f'"{source}" could not be opened: {error.strerror}.') from None


def _gunzip(data: bytes) -> bytes:
    """The contents are measured before any are kept, so a file past the limits is refused without filling memory."""
    try:
        size = lines = cells = 0
        marks = b""
        with gzip.open(io.BytesIO(data)) as stream:
            while piece := stream.read(1 << 18):
                # The first piece shows the line end and the separator.
                marks = marks or bytes(max(choices, key=piece.count) for choices in (b"\n\r", b",;\t|"))
                ends, separators = (int(np.count_nonzero(np.frombuffer(piece, np.uint8) == mark)) for mark in marks)
                size, lines, cells = size + len(piece), lines + ends, cells + separators
                check_bytes(size)
                check_shape(lines - 1, max(1, cells // (lines + 1)))
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error):
        raise InputError("This gzip file could not be unpacked: it is damaged or cut short.") from None
