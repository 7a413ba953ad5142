import io

import numpy as np
import openpyxl
import pandas as pd

from survcore.report.spreadsheet import to_csv, to_xlsx

TABLE = pd.DataFrame(
    {"=name": pd.Categorical(["=1+1", "{=2}", None]), "年龄": [-1.5, np.nan, 3], "id": ["007", "@a", "-b"]}
)


def test_a_workbook_holds_no_formula_and_shades_marked_cells():
    sheet = openpyxl.load_workbook(io.BytesIO(to_xlsx(TABLE, np.eye(3, dtype=bool)))).active
    assert list(sheet.values) == [("=name", "年龄", "id"), ("=1+1", -1.5, "007"), ("{=2}", None, "@a"), (None, 3, "-b")]
    assert not [cell for row in sheet for cell in row if cell.data_type == "f"]
    assert [cell.coordinate for row in sheet for cell in row if cell.fill.fill_type] == ["A2", "B3", "C4"]


def test_a_csv_disarms_text_but_not_numbers():
    assert to_csv(TABLE).decode("utf-8-sig").split() == ["'=name,年龄,id", "'=1+1,-1.5,007", "{=2},,'@a", ",3.0,'-b"]
    assert TABLE["id"].tolist() == ["007", "@a", "-b"]
