"""The pieces that a report is set from. Each becomes JSON, which assets/reports/model.typ lays out by its `kind`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from survcore.data.cohort import Notice

Block = dict[str, Any]


def section(title: str, key: str, level: int = 1) -> Block:
    """The checklist points to it by its `key`."""
    return {"kind": "section", "title": title, "key": key, "level": level}


def subsection(title: str, key: str) -> Block:
    return section(title, key, 2)


def joined(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))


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


def table(title: str, columns: Mapping[str, Sequence[object]], note: str = "") -> Block:
    rows = [list(columns), *([str(cell) for cell in row] for row in zip(*columns.values(), strict=True))]
    # A column is as wide as its longest cell, or its heading on two lines, up to where its text may as well wrap.
    widths = [
        min(max(_length(heading) / 2, *map(_length, heading.split()), *map(_length, cells)), 44) + 3
        for heading, *cells in zip(*rows, strict=True)
    ]
    return {"kind": "table", "title": title, "rows": rows, "widths": widths, "note": note}


def _length(text: str) -> int:
    """A Chinese character counts as two letters."""
    return len(text.encode("gb18030", "replace"))
