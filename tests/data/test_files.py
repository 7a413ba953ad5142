"""One cohort, saved in every way: the same result, or a message that names the cause."""

import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import survcore as sc
from survcore.data.files import limits
from survcore.data.recipe import Question, Recipe
from survcore.data.table import read_table
from tests.data.samples import assert_is_the_export, export, read, said
from tests.public_data import public

FRAME = export()
CSV = FRAME.to_csv(index=False)
HEADER, *LINES = CSV.splitlines()
GROUPED = FRAME.assign(platelets=FRAME["platelets"].map("{:,}".format))
EUROPEAN = FRAME.assign(
    platelets=GROUPED["platelets"].str.replace(",", "."), age=FRAME["age"].astype(str).str.replace(".", ",")
)
TOTALS = f",{FRAME['time_days'].sum()},{FRAME['status'].sum()},,,,"


def lines(*parts):
    return "\n".join(parts).encode()


def workbook(**sheets):
    with pd.ExcelWriter(file := io.BytesIO()) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return file.getvalue()


SPELLINGS = {
    "gzip": gzip.compress(CSV.encode()),
    "old Mac": CSV.replace("\n", "\r").encode(),
    "UTF-16 with tabs": CSV.replace(",", "\t").encode("utf-16"),
    "bars": CSV.replace(",", "|").encode("utf-8-sig"),
    "spaces": CSV.replace(",", "   ").encode(),
    "a space before each quote": FRAME.to_csv(index=False, quoting=1).replace(",", ", ").encode(),
    "R's row names": lines(HEADER, *(f"{row},{line}" for row, line in enumerate(LINES, start=1))),
    "pandas' index": FRAME.to_csv().encode(),
    "thousands commas": GROUPED.to_csv(index=False).encode(),
    "thousands points": ("sep=;\n" + EUROPEAN.to_csv(index=False, sep=";")).encode(),
    "titles": lines("Liver study, second wave", "Exported,2024-01-31", "", "# one row each", HEADER, *LINES),
    "groups and units": lines("Who,Outcome,,Baseline,,,", HEADER, ",days,0/1,,years,,10^9/L", *LINES),
    "merged headings": lines("patient_id,Outcome,,arm,age,sex,platelets", ",time_days,status,,,,", *LINES),
    "totals and notes": lines(HEADER, *LINES, ",,,,,,", "Total" + TOTALS, "", "Source: the registry"),
    "unlabelled totals": lines(HEADER, *LINES, TOTALS),
    "pasted exports": lines(HEADER, *LINES[:50], "  ", HEADER, *LINES[50:]),
    "trailing separators": lines(HEADER, *(line + "," for line in LINES)),
    "names as words": CSV.replace("time_days", "Time Days ").replace("patient_id", "PATIENT ID").encode(),
    "stray case": lines(HEADER, *(line.replace("male", "MALE ") for line in LINES[:9]), *LINES[9:]),
    "units in cells": FRAME.assign(age=FRAME["age"].astype(str) + " years").to_csv(index=False).encode(),
    "Parquet": FRAME.to_parquet(),
    "an index of IDs": FRAME.set_index("patient_id"),
    "a frame of text": FRAME.astype(str),
    "nullable types": FRAME.convert_dtypes().astype({"status": "boolean"}),
    "European text in a workbook": workbook(Data=EUROPEAN),
    "a larger sheet first": workbook(Labs=pd.DataFrame(np.eye(300, 8), columns=list("abcdfghi")), Patients=FRAME),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_same_cohort(name):
    assert_is_the_export(read(SPELLINGS[name]), FRAME)


@pytest.mark.parametrize(("encoding", "label"), [("cp1252", "féminin"), ("gb18030", "女性患者"), ("utf-8", "женский")])
def test_encodings(encoding, label):
    assert label in read(CSV.replace("female", label).encode(encoding)).features["sex"].cat.categories


@pytest.mark.parametrize(("encoding", "label"), [("cp1252", "féminin"), ("gb18030", "女性患者"), ("utf-8", "女性")])
def test_letters_that_first_come_far_down_the_file(encoding, label):
    top = "\n".join([HEADER, *LINES * (300_000 // len(CSV)), ""])
    table = read_table((top + CSV.replace("female", label).partition("\n")[2]).encode(encoding))
    assert (table.encoding, set(table.columns["sex"].labels.categories)) == (encoding, {label, "female", "male"})


@pytest.mark.parametrize("negative", ["({})", "{}-"])
@pytest.mark.parametrize("decimals", [0, 2])
def test_a_measurement_is_not_lost_without_a_word_to_accountants_negatives(negative, decimals):
    change = np.random.default_rng(0).normal(0, 9, len(FRAME)).round(decimals)
    written = [negative.format(-value) if value < 0 else value for value in change]
    assert '"change" was not read as numbers' in said(read(FRAME.assign(change=written).to_csv(index=False).encode()))
    assert "was not read" not in said(read(FRAME.assign(band=np.where(change < 0, "40-59", "60-79"))))


def test_a_chosen_encoding_and_sheet():
    assert "женский" in set(read(CSV.replace("female", "женский").encode("cp1251"), encoding="cp1251").features["sex"])
    table = read_table(workbook(Old=FRAME, New=FRAME[:30]), Recipe(sheet="new"), name="upload.xlsx")
    assert (table.name, table.sheet, table.sheets, len(table)) == ("upload.xlsx", "New", ("Old", "New"), 30)


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels_and_missing_codes(tmp_path, suffix):
    coded = FRAME.assign(sex=(FRAME["sex"] == "male") + 1, age=FRAME["age"].mask(FRAME.index == 0, 555))
    about = {
        "variable_value_labels": {"sex": {1: "female", 2: "male"}, "status": {0: "Alive", 1: "Dead"}},
        "column_labels": {"age": "Age at entry"},
    }
    if suffix == "sav":
        pyreadstat.write_sav(coded, tmp_path / "file", missing_ranges={"age": [555]}, **about)
    else:
        about["variable_value_labels"]["age"] = {555: "Unknown"}
        pyreadstat.write_dta(coded, tmp_path / "file", **about)
    cohort = read(tmp_path / "file", event_value=1)
    np.testing.assert_array_equal(cohort.features["age"], [np.nan, *FRAME["age"][1:]])
    assert cohort.features["sex"].tolist() == FRAME["sex"].tolist()
    assert (cohort.events, cohort.causes, cohort.labels) == (FRAME["status"].sum(), ("death",), {"age": "Age at entry"})


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(FRAME, tmp_path / "file.xpt")
    assert_is_the_export(read(tmp_path / "file.xpt"), FRAME)


@pytest.mark.parametrize("ids", [["7", "07", "007"], ["1.1", "1.10", "11e-1"], [str(10**17 + n) for n in range(3)]])
def test_ids_stay_as_written(ids):
    frame = FRAME.assign(patient_id=[*ids, *map(str, range(100, 217))])
    assert read(frame.to_csv(index=False).encode()).features.index[:3].tolist() == ids


def test_names_become_unique_text():
    frame = pd.DataFrame([[1, 2, 3, 4, 5]], columns=["age", "age", "age (2)", 7, ""])
    assert list(read_table(frame).columns) == ["age", "age (3)", "age (2)", "7", "column 5"]


@pytest.mark.parametrize(
    ("cells", "kind", "levels"),
    [
        (["<65", ">=65"], "category", ["<65", ">=65"]),
        (["10", "2", "3a"], "category", ["2", "10", "3a"]),
        (["none", "1", "2"], "category", ["1", "2", "none"]),
        (["+", "-", "NA"], "category", ["+", "-"]),
        (["b", "A", "unknown"], "category", ["A", "b"]),
        (["007", "012", "ND"], "number", None),
        (["3 Jan 2020", "2020-02-01", ""], "date", None),
        (["", "N/A"], "empty", None),
    ],
)
def test_kinds(cells, kind, levels):
    column = read_table(pd.DataFrame({"x": cells * 20, "y": 1})).columns["x"]
    assert column.kind == kind
    assert levels is None or column.labels.categories.tolist() == levels


def test_a_frame_keeps_its_order_of_levels():
    grade = pd.Categorical(np.resize([3, 1, 2, 1, 3], len(FRAME)), [3, 2, 1, 0])
    assert read(FRAME.assign(grade=grade)).features["grade"].cat.categories.tolist() == ["3", "2", "1"]


def test_a_word_among_measurements_is_a_gap_with_a_warning():
    cohort = read(FRAME.assign(age=["about 60", "<18", *FRAME["age"][2:]]))
    np.testing.assert_array_equal(cohort.features["age"][:3], [np.nan, 18, FRAME["age"][2]])
    assert "about 60" in said(cohort)
    assert "<18" in said(cohort)


def test_total_is_also_an_operation():
    frame = pd.concat([pd.Series(["Partial"] * 117 + ["Total"] * 3, name="gastrectomy"), FRAME], axis=1)
    assert len(read(frame.assign(age=frame["age"].mask(frame.index == 119)).to_csv(index=False).encode())) == 120


def test_short_rows_are_padded_with_a_warning():
    cohort = read(lines(HEADER, *LINES[:5], LINES[5].rpartition(",")[0], *LINES[6:]))
    assert np.flatnonzero(cohort.features["platelets"].isna()).tolist() == [5]
    assert "fewer cells than column names (7)" in said(cohort)


def test_a_missing_column_name_is_told():
    assert "one more cell than there are column names" in said(read(SPELLINGS["R's row names"]))


def test_features_in_rows():
    genes = read_table(b",S-01,S-02,S-03\nTP53,1.5,NA,3\nEGFR,<2,5,6\nKRAS,7,8,9\n")
    assert list(genes.columns["id"].spellings) == ["S-01", "S-02", "S-03"]
    np.testing.assert_array_equal(
        [genes.columns[name].numbers for name in ("TP53", "EGFR")], [[1.5, np.nan, 3], [2, 5, 6]]
    )
    turned = FRAME.set_index("patient_id").T.to_csv().encode()
    assert_is_the_export(read(turned, id="id", features_in_rows=True), FRAME)


def stray_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(file := io.BytesIO())
    return file.getvalue()


def archive():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as packed:
        packed.writestr("cohort.csv", CSV)
    return file.getvalue()


REFUSED = {
    "nothing": (b"", "empty"),
    "names only": (lines(HEADER), "no rows"),
    "no names": (lines(*LINES), "column names"),
    "a picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "picture"),
    "a web page": (b"<html><table><tr><td>1,2</td></tr></table></html>", "web page"),
    "a cut workbook": (workbook(Data=FRAME)[:3000], "damaged"),
    "a stray cell": (stray_cell(), "too large"),
    "an archive": (archive(), "zip archive"),
    "a cut gzip": (SPELLINGS["gzip"][:500], "cut short"),
    "a cut Parquet file": (SPELLINGS["Parquet"][:500], "cut short"),
    "a cut SPSS file": (b"$FL2" + bytes(50), "damaged"),
    "an unquoted comma": (lines(HEADER, *LINES[:9], LINES[9].replace(".", ","), *LINES[10:]), "Row 11 "),
    "an open quote": (CSV.replace("P050,", '"P050,').replace("P060,", '"P060,').encode(), "quotation mark"),
    "an open quote among spaces": (SPELLINGS["spaces"].replace(b"P050", b'"P050'), "quotation mark"),
    "one column": (b"age\n1\n2\n", "one column"),
    "no such file": ("no/such.csv", "no file"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused_with_the_cause(name):
    source, cause = REFUSED[name]
    with pytest.raises(sc.InputError, match=cause):
        read(source)


def test_an_ambiguous_decimal_mark_is_asked_about():
    data = GROUPED.drop(columns="age").to_csv(index=False, sep=";").encode()
    with pytest.raises(Question, match="decimal="):
        read(data)
    assert read(data, decimal=".").features["platelets"].tolist() == FRAME["platelets"].tolist()


@pytest.mark.parametrize(("limit", "most"), [("BYTES", 3000), ("ROWS", 100), ("COLUMNS", 5), ("CELLS", 500)])
@pytest.mark.parametrize("name", ["gzip", "old Mac", "Parquet"])
def test_limits(monkeypatch, name, limit, most):
    monkeypatch.setattr(limits, f"MOST_{limit}", most)
    with pytest.raises(sc.InputError, match="too large"):
        read(SPELLINGS[name])


def test_limits_leave_room_for_the_promised_sizes():
    for shape in ((1_000_001, 51), (1_001, 60_001)):
        limits.check_shape(*shape)
    with pytest.raises(sc.InputError, match="100,000 columns"):
        read_table(b"a," * 200_000)


def sizes_after_damage(contents, copies, cuts, **choices):
    """The patients in each damaged copy, or 0 where it is refused. Any other error fails the test."""
    random, sizes = np.random.default_rng(0), []
    for _ in range(copies):
        data = np.frombuffer(contents, np.uint8).copy()
        data[random.integers(0, len(data), cuts)] = random.choice(list(b'\x00\n",;-9 \xff'), cuts)
        try:
            sizes.append(len(read(data.tobytes(), **choices)))
        except sc.InputError:
            sizes.append(0)
    return sizes


@pytest.mark.parametrize("name", ["titles", "thousands points", "UTF-16 with tabs", "Parquet"])
def test_damage_gives_a_cohort_or_an_input_error(name):
    assert max(sizes_after_damage(SPELLINGS[name], 25, 3)) <= len(FRAME) + 3


def test_damage_to_a_sas_file_gives_a_cohort_or_an_input_error():
    contents = public("exports/whas500.sas7bdat").read_bytes()
    sizes = sizes_after_damage(contents, 6, 10, time="lenfol", event="fstat", id=None)
    assert min(sizes) == 0 < max(sizes) <= 500


def test_a_frame_needs_no_file_library():
    code = (
        "import sys; sys.modules.update(dict.fromkeys("
        "'chardet clevercsv python_calamine pyreadstat pyarrow cattrs torch sklearn scipy'.split()));"
        "import pandas, survcore;"
        "print(survcore.read_cohort(pandas.DataFrame({'t': [1, 2, 3], 'e': [1, 0, 1]}), time='t', event='e'))"
    )
    assert b"3 patients, 2 events, 0 features" in subprocess.check_output([sys.executable, "-c", code])


def test_details_above_a_narrow_table():
    assert list(read_table(b"Report,Liver\nDate,2024-01-01\n\ntime,event\n" + b"5,1\n7,0\n" * 9).columns) == [
        "time",
        "event",
    ]


@pytest.mark.parametrize("width", [2, 6, 400])
def test_decimal_commas_are_not_separators(width):
    frame = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (60, width)).round(2)).add_prefix("v")
    table = read_table(("A title\n" + frame.to_csv(sep=";", decimal=",", index=False)).encode())
    np.testing.assert_array_equal(table.columns["v1"].numbers, frame["v1"])
