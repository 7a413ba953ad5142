"""Tables as CSV and xlsx, in which text stays text."""

import codecs
import io
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from survcore.stats.arrays import Flags

MOST_XLSX_CELLS = 2_000_000  # beyond this a workbook takes too long to write, and to open
MOST_XLSX_ROWS, MOST_XLSX_COLUMNS = 1_048_575, 16_384
MANY_ROWS = 100_000  # beyond this Arrow writes a CSV, many times faster than pandas but with all text in quotes
MOST_FITTED = 10_000  # cells, up to which columns are made as wide as their text
MARK = "#FFE9B3"


def fits_xlsx(rows: int, columns: int) -> bool:
    return rows * columns <= MOST_XLSX_CELLS and rows <= MOST_XLSX_ROWS and columns <= MOST_XLSX_COLUMNS


def as_shown(columns: Mapping[str, Sequence[object]]) -> pd.DataFrame:
    """A table of the dashboard, with plain spaces for those that kept its lines whole."""
    table = pd.DataFrame(dict(columns))
    return table.map(_spaced).rename(columns=_spaced)


def to_csv(table: pd.DataFrame) -> bytes:
    """Without the index. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.copy(deep=False)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, table.iloc[:, position].map(_inert, na_action="ignore"))
    names = [str(_inert(name)) for name in table.columns]
    if len(table) <= MANY_ROWS:
        return safe.to_csv(index=False, header=names).encode("utf-8-sig")
    import pyarrow as pa
    import pyarrow.csv

    def column(values: pd.Series) -> pa.Array:
        if isinstance(values.dtype, pd.CategoricalDtype):
            codes = values.cat.codes.to_numpy()
            return pa.DictionaryArray.from_arrays(codes, [*map(str, values.cat.categories)] or [""], mask=codes < 0)
        return pa.array(values if values.dtype.kind in "fiu" else values.astype("string"))

    file = io.BytesIO()
    file.write(codecs.BOM_UTF8)
    pyarrow.csv.write_csv(pa.table([column(values) for _, values in safe.items()], names), file)
    return file.getvalue()


def to_xlsx(table: pd.DataFrame, marked: Flags | None = None) -> bytes:
    """Without the index. The cells that are `marked` (rows x columns) are shaded."""
    import xlsxwriter

    file = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    with xlsxwriter.Workbook(file, options | {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet, bold, shaded = book.add_worksheet(), book.add_format({"bold": True}), book.add_format({"bg_color": MARK})
        # Text in braces would be written as an array formula, whatever the options say.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        cells = table.astype(object).where(table.notna(), None).to_numpy()
        sheet.write_row(0, 0, [str(name) for name in table.columns], bold)
        for row, values in enumerate(cells.tolist(), start=1):
            sheet.write_row(row, 0, values)
        for row, column in np.argwhere(marked).tolist() if marked is not None else ():
            sheet.write(row + 1, column, cells[row, column], shaded)
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(table.columns) - 1, 14)
        if cells.size <= MOST_FITTED:
            sheet.autofit(400)
    return file.getvalue()


def _spaced(cell: object) -> object:
    return cell.replace("\u00a0", " ") if isinstance(cell, str) else cell


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
