"""Finding the patients in a table: down a column, in the paths of their scans, or across the headings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from survcore.data.column import Column
from survcore.data.files import tidy
from survcore.data.files.cells import Cells, Grid
from survcore.data.files.source import Source, read_grid
from survcore.data.modalities.samples import Owner, Roster
from survcore.data.recipe import Question, Recipe
from survcore.data.values import is_missing
from survcore.data.vocabulary import FEATURE_HEADING, IDENTIFIER, PATIENT_ID, REMARK, says, words
from survcore.errors import InputError
from survcore.words import listing, quoted

_SAMPLE_ID = re.compile(r"(?:tumou?r )?sample(?: (?:id|name|barcode))?")
_ANNOTATION = re.compile(
    r"\b(?:entrez|ensembl|hugo|gene|locus|cytoband|chr|chrom|chromosome|start|end|strand|length|description|probe)\b"
    rf"|{REMARK.pattern}"
)
_PATH = re.compile(r"[/\\]|\.(?:nii|nrrd|mh[ad]|dcm)\b", re.IGNORECASE)
_SEARCHED_COLUMNS, _GLANCE = 200, 200
# How sure it is that a column holds the IDs, the surest first.
SAME_NAME, OF_PATIENTS, OF_SAMPLES, UNNAMED, IN_PATHS = range(5)


@dataclass(frozen=True, eq=False)
class Layout:
    """A table with samples in rows, less its IDs. `owners` follows `samples`, and `found` says where they were."""

    grid: Grid
    samples: list[str]
    owners: list[Owner | None]
    found: str


def read_layout(source: Source, roster: Roster, id_name: str) -> Layout:
    """`id_name` is what the clinical table calls its ID column."""
    grid = _grid(source)
    if roster.owner(grid.names[0]) and not any(map(roster.owner, grid.names[1:])):
        # In a narrow table of words, a patient's row can look more like names than a row with a blank heading does.
        grid = _grid(source, header_row=1)
        if roster.owner(grid.names[0]) and any(map(roster.owner, grid.columns[0].texts)):
            raise InputError("Its first row is a patient. Add a row of names above the data.")
    across = [roster.owner(name) for name in grid.names]
    down = _id_columns(grid, roster, id_name)
    headings = _patients(across)
    if not down and not headings:
        raise InputError(_nothing_matched(grid, roster))
    if not down:
        return _turned(grid, across)
    (sureness, place, samples, owners), *others = down
    name, listed = grid.names[place], _patients(owners)
    if sureness >= UNNAMED and headings >= 5 * listed:
        return _turned(grid, across)
    if sureness >= UNNAMED and 5 * headings > listed:
        raise InputError(
            f"Patients' IDs are found both in the headings and in {_called(name)}, so the patients could be its rows "
            'or its columns. Head the first column "patient_id" if it holds patients, or "gene" if it holds features.'
        )
    if not name and samples in ([str(row + start) for row in range(len(samples))] for start in (0, 1)) and samples[2:]:
        raise InputError(
            'Its first column has no heading and only counts the rows. If those are IDs, head it "patient_id".'
        )
    for alike, other, _, theirs in others:
        if alike == sureness and any(a and b and a.rows != b.rows for a, b in zip(owners, theirs, strict=True)):
            raise InputError(
                f"Both {_called(name)} and {_called(grid.names[other])} hold patients' IDs, and they disagree. "
                "Keep only the right one."
            )
        # Beside a column of patients, a column of their samples tells the tissue.
        owners = [_stricter(a, b) for a, b in zip(owners, theirs, strict=True)]
    ids = {each[1] for each in down}
    kept = [at for at in range(len(grid.names)) if at not in ids]
    rest = replace(grid, names=[grid.names[at] for at in kept], columns=[grid.columns[at] for at in kept])
    return Layout(rest, samples, owners, f"in {'the paths in ' * (sureness == IN_PATHS)}{_called(name)}")


def texts_of(cells: Cells) -> list[str]:
    return [cells.text_at(row) for row in range(len(cells.numbers))]


def _grid(source: Source, header_row: int | None = None) -> Grid:
    if isinstance(source, pd.DataFrame) and source.index.names == [None] and type(source.index) is not pd.RangeIndex:
        source = source.rename_axis(index="")
    try:
        # Headings that are all numbers may be patients' IDs, which `features_in_rows` allows.
        grid = read_grid(source, Recipe(header_row=header_row, features_in_rows=True))
    except Question as question:
        remedy = "Save it as an Excel workbook, or as UTF-8 CSV with commas between columns and decimal points."
        raise InputError(f"{question.plain.rpartition('. ')[0] or question.plain.rstrip('.')}. {remedy}") from None
    grid, rows = tidy.drop_other_rows(grid)
    if not len(rows):
        raise InputError("It has no rows of data under the column names.")
    return grid


def _id_columns(grid: Grid, roster: Roster, id_name: str) -> list[tuple[int, int, list[str], list[Owner | None]]]:
    """The columns that name some of the patients, the surest first: its sureness, place, cells and their owners."""
    candidates = [
        (sureness, place)
        for place, (name, cells) in enumerate(zip(grid.names, grid.columns, strict=True))
        if place < _SEARCHED_COLUMNS or cells.texts or name == id_name
        if (sureness := _sureness(name, cells, place, id_name)) is not None
    ]
    found: list[tuple[int, int, list[str], list[Owner | None]]] = []
    for sureness, place in sorted(candidates):
        cells = grid.columns[place]
        find = roster.owners_of_paths if sureness == IN_PATHS else lambda texts: [*map(roster.owner, texts)]
        # A list of mutations has dozens of long columns of words. Once there are IDs, a glance at each is enough.
        if found and sureness >= UNNAMED and cells.texts and not any(find(cells.texts[:_GLANCE])):
            continue
        samples = texts_of(cells)
        distinct = list(dict.fromkeys(samples))
        if any(owners := find(distinct)):
            owner_of = dict(zip(distinct, owners, strict=True))
            found.append((sureness, place, samples, [owner_of[text] for text in samples]))
    return sorted(found, key=lambda each: (each[0], -_patients(each[3])))


def _sureness(name: str, cells: Cells, place: int, id_name: str) -> int | None:
    """Numbers are IDs only where the heading or the first place says so: any count could pass for one."""
    said = words(name)
    if FEATURE_HEADING.fullmatch(said) or re.search(r"entrez|\bnorm|^diagnostics|^general info", said):
        return None
    if sum(bool(_PATH.search(text)) for text in cells.texts[:20]) > len(cells.texts[:20]) / 2 and name != id_name:
        return IN_PATHS
    if said and said == words(id_name):
        return SAME_NAME
    if PATIENT_ID.fullmatch(said) or _SAMPLE_ID.fullmatch(said):
        return OF_PATIENTS if PATIENT_ID.fullmatch(said) else OF_SAMPLES
    worded = (
        place < _SEARCHED_COLUMNS
        and 2 * cells.counts.sum() > len(cells.numbers)
        and any(not text.isdecimal() and not is_missing(text) for text in cells.texts[:20])
    )
    return UNNAMED if worded or (place == 0 and (not name or says(IDENTIFIER, name))) else None


def _stricter(owner: Owner | None, other: Owner | None) -> Owner | None:
    if owner is None or other is None or owner.rows != other.rows or owner.rank is None:
        return owner
    return other if other.rank is None or other.rank > owner.rank else owner


def _patients(owners: Sequence[Owner | None]) -> int:
    return len({owner.rows for owner in owners if owner})


def _turned(grid: Grid, across: Sequence[Owner | None]) -> Layout:
    """The columns that are not samples describe the features; a gene's symbol is its best name."""
    described = [
        place
        for place, (name, cells) in enumerate(zip(grid.names, grid.columns, strict=True))
        if across[place] is None
        and (not place or not name or _ANNOTATION.search(words(name)) or Column(name, cells, ".").kind == "text")
    ]
    if not any(grid.columns[place].filled.any() for place in described):
        raise InputError("The patients are its columns, but no column names the features. Add one as the first.")
    described.sort(
        key=lambda at: (not re.search("symbol|gene name", words(grid.names[at])), not grid.columns[at].texts)
    )
    names = texts_of(grid.columns[described[0]])
    for place in described[1:2]:
        names = [name or grid.columns[place].text_at(row) for row, name in enumerate(names)]
    heading = Cells.from_distinct(np.arange(len(names)), np.full(len(names), np.nan), names)
    places = sorted(set(range(len(grid.names))) - set(described))
    samples = [grid.names[place] for place in places]
    turned = tidy.transpose(
        replace(grid, names=["", *samples], columns=[heading, *(grid.columns[at] for at in places)])
    )
    rest = replace(grid, names=turned.names[1:], columns=turned.columns[1:])
    return Layout(rest, samples, [across[place] for place in places], "in the headings")


def _called(name: str) -> str:
    return f'the column "{name}"' if name else "the first column"


def _nothing_matched(grid: Grid, roster: Roster) -> str:
    def some(texts: Sequence[str]) -> str:
        return listing(quoted(text[:40] for text in texts[:3]))

    first = [grid.columns[0].text_at(row) for row in range(min(3, grid.height))]
    return (
        f"None of its IDs matches a patient. The patients have IDs such as {some(roster.ids)}; its first column "
        f"begins {some(first)}, and its headings {some(grid.names)}. Give it a column, or headings, with the same IDs."
    )
