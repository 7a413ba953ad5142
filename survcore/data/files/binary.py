"""Excel workbooks, Parquet, and the files of SPSS, Stata and SAS."""

import io
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from survcore.data.cohort import Notice
from survcore.data.files.cells import Cells, Grid, cell_text
from survcore.data.files.header import HEAD_ROWS, find_header
from survcore.data.files.limits import check_bytes, check_shape
from survcore.data.files.native import decode
from survcore.data.recipe import Recipe
from survcore.data.values import is_unmeasured, label_key, label_text
from survcore.errors import InputError
from survcore.words import listing, quoted


def read_workbook(data: bytes, recipe: Recipe) -> Grid:
    wanted = [name for name in (recipe.time, recipe.start, recipe.end, recipe.event) if name]
    sheet, sheets, rows = decode("Excel", data, sheet=recipe.sheet, wanted=wanted)
    head = [[cell_text(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    header = find_header(head, len(rows[0]) if rows else 0, recipe)
    body = np.array(rows[header.body :], dtype=object).reshape(-1, len(header.names))
    columns = header.describe([Cells.from_series(pd.Series(column, dtype=object)) for column in body.T])
    notices = header.notices
    if others := quoted(name for name in sheets if name != sheet):
        notices = (Notice(f'Sheet "{sheet}" was read. The workbook also has {listing(others)}.'), *notices)
    return Grid(header.names, columns, notices, sheet=sheet, sheets=tuple(sheets))


def read_parquet(data: bytes) -> Grid:
    import pyarrow as pa
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        about = file.metadata
        check_shape(about.num_rows, about.num_columns)
        check_bytes(sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)))
        # Text stays dictionary-encoded: one long value repeated on every row would otherwise fill the memory.
        text = [
            field.name
            for field in file.schema_arrow
            if pa.types.is_string(field.type) or field.type == pa.large_string()
        ]
        frame = pyarrow.parquet.ParquetFile(io.BytesIO(data), read_dictionary=text).read().to_pandas()
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError):
        raise InputError("This Parquet file could not be read: it is damaged or cut short. Export it again.") from None
    grid = Grid.from_frame(frame)
    pairs = zip(grid.names, grid.columns, strict=True)
    return replace(grid, columns=[replace(cells, declared=False) if name in text else cells for name, cells in pairs])


def read_package(kind: str, data: bytes, recipe: Recipe) -> Grid:
    values, labels, value_labels = decode(kind, data, encoding=recipe.encoding)
    descriptions = [label_text(labels.get(name)) for name in values]
    columns = [
        replace(_labelled(Cells.from_series(pd.Series(column)), value_labels.get(name, {})), description=description)
        for (name, column), description in zip(values.items(), descriptions, strict=True)
    ]
    return Grid(list(values), columns, labels=descriptions)


def _labelled(cells: Cells, value_labels: dict[Any, str]) -> Cells:
    """Labels replace codes only where every code has one, so an age with 999 = `Unknown` stays a number."""
    named = {label_key(code) or "": label_text(label) for code, label in value_labels.items()}
    if not named:
        return cells
    codes, distinct = pd.factorize(cells.numbers)
    texts = [named.get(label_key(text) or "", text) for text in cells.texts]
    labels = [named.get(label_key(value) or "") for value in distinct]
    if cells.codes is not None:
        return replace(Cells.from_distinct(cells.codes, np.full(len(texts), np.nan), texts), value_labels=named)
    replaced = np.array([label is not None and (all(labels) or is_unmeasured(label)) for label in labels], dtype=bool)
    texts = [label or "" for label, chosen in zip(labels, replaced, strict=True) if chosen]
    return replace(Cells.from_distinct(codes, np.where(replaced, np.nan, distinct), texts), value_labels=named)
