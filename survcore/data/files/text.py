"""CSV and its relatives."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from survcore.data.cohort import Notice
from survcore.data.files.cells import EXACT, Cells, Grid
from survcore.data.files.header import HEAD_ROWS, find_header
from survcore.data.files.limits import check_shape
from survcore.data.recipe import Question, Recipe
from survcore.data.values import comma_in_doubt, read_both_ways, usual_mark
from survcore.data.vocabulary import IDENTIFIER, says
from survcore.errors import InputError
from survcore.words import count, listing

ENCODINGS = ("utf-8", "utf-16", "cp1252", "gb18030", "cp1250", "cp1251", "big5", "cp932", "cp949", "mac-roman")
DETECTED = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030")
SEPARATORS = (",", ";", "\t", "|")
HEAD_BYTES, HEAD_CELLS, SAMPLE_CHARACTERS = 32_000_000, 200_000, 1_000
MANY_COLUMNS, AT_ONCE = 1000, 100  # in a table so wide, columns are converted this many at a time
_PLAIN_NUMBER = r"^ *-?(0|[1-9]\d{0,14})([%s]\d+)?([eE][+-]?\d\d?)? *$"


def read_text(data: bytes, recipe: Recipe) -> Grid:
    data, encoding = _as_utf8(data, recipe.encoding)
    lines = max((data.count(end) for end in (b"\n", b"\r") if end in data), default=0)
    check_shape(lines - 1, 1)
    top = data[:20_000].decode(errors="ignore")
    if re.match(r"\s*(?:<[!?]|<html|<table|\{\s*\"|\[\s*\{|\{\\rtf)", top[:200], re.IGNORECASE):
        raise InputError("This file is a web page, XML or JSON, not a table. Save it as CSV or as an Excel workbook.")
    separator = recipe.separator or _separator(data)
    head, ends = _head(data, separator, lines)
    header = find_header(head, max(map(len, head), default=0), recipe)
    size = len(head[header.row])
    body = head[header.body :]
    # R leaves out the name of its column of row names, so every row is one cell longer than the header.
    full = [row for row in body if len(row) > 1]
    row_names = len({row[0] for row in full if len(row) == size + 1}) == len(full) and any(row[-1] for row in full)
    header = header.fitted(row_names, size)
    names = header.names
    if len(names) < 2:
        raise Question("Only one column was found. Say what separates the columns.", "separator", (*SEPARATORS, " "))
    decimal = recipe.decimal or _decimal_mark(body, separator)

    rest = memoryview(data)[ends[header.body - 1] :]
    padded = separator == " " or f'{separator} "' in top
    table, notices = _parse(rest, separator, len(names), header.body, padded)
    convert = partial(_cells, decimal=decimal, separator=separator, width=len(names))
    given = table.columns
    measured = _measurements(given, len(table)) if decimal != "," and len(given) > MANY_COLUMNS else [None] * len(given)
    # Arrow lets other threads run, which pays once the columns are long.
    with ThreadPoolExecutor(min(4, pa.cpu_count())) as pool:
        columns = header.describe(list((pool.map if len(table) > 20_000 else map)(convert, given, names, measured)))
    if row_names:
        text = "The rows have one more cell than there are column names, so the first was taken as the row's name."
        notices.append(Notice(f"{text} If another name is missing, the columns are shifted: add it to the file."))
    if not encoding.startswith(("ascii", "utf")):
        notices.append(Notice(f"The text was read as {encoding}. If letters look wrong, choose another encoding."))
    return Grid(names, columns, (*header.notices, *notices), decimal=decimal, encoding=encoding, separator=separator)


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    encoding = (
        encoding
        or chardet.detect(data, max_bytes=len(data), include_encodings=DETECTED, compat_names=False)["encoding"]
    )
    if encoding is None:
        raise InputError(
            "This file is not a table: it may be a picture, a PDF or a damaged file. "
            "Survcore reads CSV and other text, Excel, Parquet, SPSS, Stata and SAS."
        )
    try:
        utf8 = data if encoding == "ascii" and data.isascii() else data.decode(encoding).removeprefix("\ufeff").encode()
        return utf8, codecs.lookup(encoding).name.removesuffix("-sig")
    except (UnicodeError, LookupError):
        raise Question(
            f"The file cannot be read as {encoding} text. Choose its encoding.", "encoding", ENCODINGS
        ) from None


def _lines(data: bytes | memoryview) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _first_lines(data: bytes) -> Iterator[str]:
    """They stop at `HEAD_BYTES`, so that a file without line ends is not read whole."""
    stream, left = _lines(data), HEAD_BYTES
    while line := stream.readline(left):
        left -= len(line)
        yield line


def _separator(data: bytes) -> str:
    first = islice(_first_lines(data), 40)
    lines = [line[:SAMPLE_CHARACTERS].strip("\r\n").replace("\0", "") for line in first if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    present = [mark for mark in SEPARATORS if 2 * sum(mark in line for line in lines) > len(lines)]
    if len(present) < 2:
        return present[0] if present else " " if 2 * sum(" " in line.strip() for line in lines) > len(lines) else ","
    import clevercsv  # slow to import, and seldom needed

    with suppress(clevercsv.Error):
        dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=present)
        if dialect and dialect.delimiter in present:
            return str(dialect.delimiter)
    raise Question("The rows can be split in more than one way. Say what separates the columns.", "separator", present)


def _rows(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        # The line ends stay, since they show where a quotation mark is not closed.
        lines = (f"{line.strip()}\n" for line in lines)
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error:
        raise InputError('A cell is too long to be data. Look for a quotation mark (") that is not closed.') from None


def _head(data: bytes, separator: str, height: int) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the place in `data` where each ends."""
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for line in _first_lines(data):
            end += len(line.encode())
            check_shape(1, line.count(separator) if separator != " " else len(line.split()))
            # cBioPortal lists every sequenced sample in one comment, which can be longer than a cell may be.
            yield "#\n" if len(line) > csv.field_size_limit() and line[0] == "#" and separator not in line else line

    rows, ends, cells = [], [], 0
    for row in islice(_rows(lines(), separator), HEAD_ROWS):
        check_shape(height - 1, len(row))
        rows.append(row)
        ends.append(end)
        if (cells := cells + len(row)) > HEAD_CELLS and len(rows) >= 12:
            break
    return rows, ends


def _decimal_mark(rows: list[list[str]], separator: str) -> str | None:
    texts = list(islice(dict.fromkeys(cell for row in rows for cell in row if "." in cell or "," in cell), 3000))
    if mark := usual_mark(texts):
        return mark
    point, comma = read_both_ways(texts)
    doubtful = np.abs(point - comma) > 0 if separator == ";" else comma_in_doubt(point, comma)
    if separator != "," and doubtful.any():
        raise Question(
            f'Numbers such as "{texts[np.argmax(doubtful)]}" can be read in two ways. Say which is the decimal mark.',
            "decimal",
            (".", ","),
        )
    return "." if separator == "," else None


def _parse(body: memoryview, separator: str, width: int, above: int, padded: bool) -> tuple[pa.Table, list[Notice]]:
    """Every cell as text. Arrow needs rows of equal length, so a ragged file is squared first."""
    names = [str(place) for place in range(width)]

    def parse(data: bytes | memoryview) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)),
            # A block holds a few hundred rows at least, since each block costs one array for each column.
            pyarrow.csv.ReadOptions(column_names=names, block_size=max(1 << 22, width * 4_000)),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,  # decoding has done so
                column_types=dict.fromkeys(names, pa.string()),
                null_values=["", "NA"],
                strings_can_be_null=True,
            ),
        )

    if not padded:
        try:
            return parse(body), []
        except pa.ArrowInvalid:
            pass
    squared, notices = _square(body, separator, width, above)
    try:
        return parse(squared), notices
    except pa.ArrowInvalid:
        raise InputError("A row is too long to be data. The file may be damaged.") from None


def _square(body: memoryview, separator: str, width: int, above: int) -> tuple[bytes, list[Notice]]:
    out = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="")
    writer, short = csv.writer(out, delimiter=separator), []
    for place, row in enumerate(_rows(_lines(body), separator), start=above + 1):
        if not any(map(str.strip, row)):
            continue
        if len(row) > width and row[0].startswith("#"):
            row = row[:1]
        if any(map(str.strip, row[width:])):
            raise InputError(
                f"Row {place} of the file has {len(row)} cells but there are {width} column names, so its values may "
                f"be in the wrong columns. Put quotation marks round any value that contains {separator!r}."
            )
        if 1 < len(row) < width:
            short.append(place)
        writer.writerow(row[:width] + [""] * (width - len(row)))
    writer.writerow([""] * width)
    text = (
        f"The file has {count(len(short), 'row')} with fewer cells than column names ({listing(short)}). "
        "The last columns were taken to be blank there; check that no value is in the wrong column."
    )
    return out.detach().getvalue(), [Notice(text, warning=True)] if short else []


def _measurements(columns: list[pa.ChunkedArray], rows: int) -> list[np.ndarray | None]:
    """What `_all_numbers` gives for the columns that plainly hold measurements, a hundred at a time, or else None."""
    found: list[np.ndarray | None] = []
    for start in range(0, len(columns), AT_ONCE):
        some = columns[start : start + AT_ONCE]
        joined = pa.chunked_array([chunk for column in some for chunk in column.chunks], pa.string()).combine_chunks()
        try:
            numbers = joined.cast(pa.float64()).to_numpy(zero_copy_only=False).reshape(len(some), rows)
        except pa.ArrowInvalid:
            found += [None] * len(some)
            continue
        plain = (np.fmax.reduce(np.abs(numbers), axis=1, initial=0) < EXACT) & (numbers[:, :50] % 1 > 0).any(axis=1)
        found += [values if is_plain else None for values, is_plain in zip(numbers, plain, strict=True)]
    return found


def _cells(
    column: pa.ChunkedArray, name: str, measured: np.ndarray | None, decimal: str | None, separator: str, width: int
) -> Cells:
    """Plain numbers are converted in bulk; every other spelling is kept as text. IDs are never converted."""
    is_id = says(IDENTIFIER, name)
    if not is_id and decimal != "," and (numbers := _all_numbers(column) if measured is None else measured) is not None:
        return Cells(numbers)
    encoded = column.combine_chunks().dictionary_encode()
    distinct = encoded.dictionary
    numbers = np.full(len(distinct), np.nan)
    if not is_id:
        plain = pc.match_substring_regex(distinct, _PLAIN_NUMBER % (decimal or "."))
        spelt = pc.replace_substring(pc.ascii_trim_whitespace(distinct.filter(plain)), ",", ".")
        numbers[plain.to_numpy(zero_copy_only=False)] = spelt.cast(pa.float64()).to_numpy()
        distinct = distinct.filter(pc.invert(plain))
    texts = distinct.to_pylist()
    if any(("\n" in text or "\r" in text) and _spans_rows(text, separator, width) for text in texts):
        raise InputError(f'A quotation mark (") in column "{name}" is not closed, so it swallows the rows below it.')
    return Cells.from_distinct(encoded.indices.fill_null(-1).to_numpy(), numbers, texts)


def _spans_rows(text: str, separator: str, width: int) -> bool:
    return text.count(separator) >= (width - 1) * max(1, len(text.splitlines()) - 1)


def _all_numbers(column: pa.ChunkedArray) -> np.ndarray | None:
    """The column as floats, unless that would lose something: a leading zero, a digit, or a word."""
    try:
        column[:50].cast(pa.float64())  # Arrow goes on to the end after a failure, and slowly
        numbers = column.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    if np.fmax.reduce(np.abs(numbers), initial=0) >= EXACT:
        return None
    if (numbers[:50] % 1 > 0).any() or pc.max(pc.binary_length(column)).as_py() == 1:
        return numbers
    padded = pc.and_(pc.starts_with(column, "0"), pa.array(numbers >= 1))
    return None if pc.any(padded).as_py() else numbers
