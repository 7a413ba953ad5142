"""The pieces that a report is set from. Each becomes JSON, which assets/reports/model.typ lays out by its `kind`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from survcore.data.cohort import Notice
from survcore.report.marks import letters
from survcore.words import joined

Block = dict[str, Any]

CROWDED, WIDEST = 134, 72  # letters across a table, and across one of its columns
_INTERVAL = re.compile(r"(?<=[\d%]) (?=\([-+\d])")  # the space before it


def section(title: str, key: str, level: int = 1) -> Block:
    """The checklist points to it by its `key`."""
    return {"kind": "section", "title": title, "key": key, "level": level}


def subsection(title: str, key: str) -> Block:
    return section(title, key, 2)


def paragraph(*sentences: str | None, lead: str = "") -> Block:
    """`lead` starts it in bold."""
    return {"kind": "paragraph", "text": joined(*sentences), "lead": lead}


def answer(*sentences: str | None) -> Block:
    return {"kind": "answer", "text": joined(*sentences)}


def bullets(items: Iterable[object]) -> Block:
    return {"kind": "bullets", "items": [str(item) for item in items]}


def cautions(notices: Iterable[Notice]) -> Block:
    return {"kind": "cautions", "items": [notice.text for notice in notices if notice.warning]}


def figure(title: str, *panels: go.Figure, note: str = "", width: float = 1.0) -> Block:
    """The panels stand side by side, in this share of the page's width."""
    return {"kind": "figure", "title": title, "panels": panels, "note": note, "width": width}


def listed(drawn: go.Figure) -> go.Figure:
    """A figure with a row for each item, whose rows can stand closer on paper than on a screen."""
    return drawn.update_layout(height=max(0.76 * drawn.layout.height + 14, 110))


def table(title: str, columns: Mapping[str, Sequence[object]], note: str = "") -> Block:
    rows = [list(columns), *([str(cell) for cell in row] for row in zip(*columns.values(), strict=True))]
    if sum(_widths(rows)) > CROWDED:
        rows[1:] = [[_INTERVAL.sub("\n", cell) for cell in row] for row in rows[1:]]
    return {"kind": "table", "title": title, "rows": rows, "widths": _widths(rows), "note": note}


def _widths(rows: list[list[str]]) -> list[float]:
    """In letters: a column's longest line, or its heading on two lines, up to where its text may as well wrap."""
    widths = []
    for heading, *cells in zip(*rows, strict=True):
        words = (1.15 * letters(word) for word in heading.split())
        lines = (letters(line) for cell in cells for line in cell.split("\n"))
        widths.append(min(max([0.6 * letters(heading), *words, *lines]), WIDEST) + 3)
    return widths
