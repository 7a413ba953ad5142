"""A blank list of patients, as a workbook that helps whoever fills it in."""

import io
from collections.abc import Sequence

from survcore.consult.patient_list import guide
from survcore.data.schema import Column
from survcore.errors import InputError
from survcore.report.spreadsheet import MOST_XLSX_COLUMNS, MOST_XLSX_ROWS
from survcore.words import shortened

LONGEST_HINT = 255  # characters that Excel takes for a cell's hint, or its choices


def blank_workbook(identity: str, columns: Sequence[Column]) -> bytes:
    """IDs and levels are text cells, in which Excel leaves `001` and `1-3` as typed. Levels are offered as choices."""
    import xlsxwriter

    if len(columns) >= MOST_XLSX_COLUMNS:
        raise InputError(f"A workbook cannot hold {len(columns):,} columns. Use a CSV file.")
    file, hints = io.BytesIO(), guide(columns)["What to write"]
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet, bold, text = book.add_worksheet(), book.add_format({"bold": True}), book.add_format({"num_format": "@"})
        for place, column in enumerate([Column(identity, identity), *columns]):
            sheet.set_column(place, place, max(14, len(column.name) + 2), text if column.levels or not place else None)
            sheet.write_string(0, place, column.name, bold)
        for place, (column, hint) in enumerate(zip(columns, hints, strict=True), start=1):
            rule = {"validate": "any", "input_message": shortened(hint, LONGEST_HINT), "show_error": False}
            if 0 < len(",".join(column.levels)) <= LONGEST_HINT and not {",", '"'} & set("".join(column.levels)):
                rule |= {"validate": "list", "source": list(column.levels)}
            sheet.data_validation(1, place, MOST_XLSX_ROWS, place, rule)
        sheet.freeze_panes(1, 1)
    return file.getvalue()
