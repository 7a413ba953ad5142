"""Workbooks and statistics packages' files, decoded in a process of their own.

Their compiled readers abort the whole process on some damaged files, and on a sheet with a stray cell far from the
rest. Here that costs only the child, which also runs under a memory cap. It imports no pandas, so it starts quickly.
"""

import contextlib
import io
import os
import pickle
import subprocess
import sys
import zipfile
from typing import Any

from survcore.data.files.limits import check_bytes, check_shape
from survcore.data.recipe import Question
from survcore.data.vocabulary import DATE, is_duration, is_status, says, words
from survcore.errors import InputError
from survcore.words import listing

MOST_MEMORY, MOST_SECONDS = 8 << 30, 900


def decode(kind: str, data: bytes, **options: Any) -> Any:
    """What `_workbook` or `_package` returns for this file."""
    # The child's errors could quote cells, so they are not let through to any log.
    with contextlib.suppress(subprocess.SubprocessError):
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps((kind, data, options)),
            capture_output=True,
            check=True,
            timeout=MOST_SECONDS,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
        )
        answer = pickle.loads(child.stdout)
        if isinstance(answer, Exception):
            raise answer
        return answer
    raise InputError(
        f"This {kind} file could not be read: it is damaged, cut short, protected by a password or too large. "
        "Export it again, or save the table as CSV."
    )


def _workbook(data: bytes, sheet: str | None, wanted: list[str]) -> tuple[str, list[str], list[list[Any]]]:
    """The name of the sheet that was read, all the sheets' names, and its rows."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    is_excel = True  # OpenDocument sheets do not report their merged cells
    if data.startswith(b"PK"):
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        check_bytes(sum(part.file_size for part in parts))
        is_excel = any(part.filename.startswith("xl/") for part in parts)
        if not (is_excel or any(part.filename == "content.xml" for part in parts)):
            raise InputError("This is a zip archive or a document, not a workbook. Choose the table itself.")
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [entry for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
    names = [entry.name for entry in sheets]
    if sheet is None:
        candidates = [entry.name for entry in sheets if entry.visible == SheetVisibleEnum.Visible] or names
    elif not (candidates := [name for name in names if name.strip().casefold() == sheet.strip().casefold()]):
        raise Question(f'The workbook has no sheet "{sheet}". It has {listing(names)}.', "sheet", names)
    pages = (book.get_sheet_by_name(name, load_merged_cells=is_excel) for name in candidates)
    best = max(pages, key=lambda page: _promise(page, wanted))
    rows = best.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in (is_excel and best.merged_cell_ranges) or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]  # an empty range may lie beyond the last column
    return best.name, names, rows


def _promise(sheet: Any, wanted: list[str]) -> tuple[bool, bool, int]:
    """A sheet of patients has the columns that were asked for, or at least an outcome, and is large."""
    check_shape(sheet.total_height, sheet.total_width + 1)
    top = [
        [words(cell) for cell in row if isinstance(cell, str) and len(cell) < 60] for row in sheet.to_python(nrows=20)
    ]
    asked = bool(wanted) and any(set(map(words, wanted)) <= set(row) for row in top)
    outcome = sheet.height > 10 and any(
        any(map(is_status, row)) and any(is_duration(name) or says(DATE, name) for name in row) for row in top
    )
    return asked, outcome, sheet.height * sheet.width


def _package(kind: str, data: bytes, encoding: str | None) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """The columns, their labels and their value labels. Codes declared missing come back as gaps."""
    import pyreadstat

    readers: dict[str, Any] = {
        "SPSS": pyreadstat.read_sav,
        "Stata": pyreadstat.read_dta,
        "SAS": pyreadstat.read_sas7bdat,
        "SAS transport": pyreadstat.read_xport,
    }
    asked = {"metadataonly": True} | ({"user_missing": True} if kind == "SPSS" else {})
    _, head = readers[kind](io.BytesIO(data), encoding=encoding, output_format="dict", **asked)
    check_shape(head.number_rows or 0, head.number_columns)
    columns, about = readers[kind](io.BytesIO(data), encoding=encoding, output_format="dict")
    # Labelled as gaps, the codes are still known when a new patient's row has one.
    value_labels = dict(about.variable_value_labels)
    for name, ranges in head.missing_ranges.items():
        gaps = {end: "missing" for each in ranges for end in each.values()}
        value_labels[name] = value_labels.get(name, {}) | gaps
    return columns, about.column_names_to_labels, value_labels


def _serve() -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):  # Windows has no cap, and a lower one may be set
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    kind, data, options = pickle.load(sys.stdin.buffer)
    answer: object
    try:
        answer = _workbook(data, **options) if kind == "Excel" else _package(kind, data, **options)
    except InputError as error:
        answer = error
    pickle.dump(answer, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
