"""Estimates with their intervals, a row each: a forest plot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from survcore.figures import style
from survcore.figures.style import Trace

ROW = 28  # pixels
LONGEST_LABEL = 80  # letters


@dataclass(frozen=True)
class Row:
    label: str
    estimate: float
    low: float
    high: float
    note: str  # written at the right
    colour: str = style.BLUE


def forest_figure(rows: Sequence[Row], title: str, neutral: float | None, ratio: bool = False) -> go.Figure:
    """`neutral` is marked with a line. Ratios go on a log scale, on which an interval may run off the edge."""

    def place(value: float) -> float:
        return math.log2(min(max(value, 1 / 64), 64)) if ratio else value

    traces: list[Trace] = []
    quiet = {"showlegend": False, "hoverinfo": "skip"}
    if neutral is not None:
        line = {"color": style.GREY, "width": 1, "dash": "dot"}
        traces.append({"x": [place(neutral)] * 2, "y": [-0.5, len(rows) - 0.5], "mode": "lines", "line": line} | quiet)
    for number, row in enumerate(rows):
        if not math.isnan(row.estimate):
            line, marker = {"color": row.colour, "width": 2}, {"color": row.colour, "size": 9}
            traces.append(
                {"x": [place(row.low), place(row.high)], "y": [number] * 2, "mode": "lines", "line": line} | quiet
            )
            traces.append({"x": [place(row.estimate)], "y": [number], "mode": "markers", "marker": marker} | quiet)
    across = style.axis(style.text(title, 90))
    if ratio:
        reach = max((abs(x) for trace in traces for x in trace["x"] if not math.isnan(x)), default=1)
        ticks = (0.5, 0.67, 0.8, 1, 1.25, 1.5, 2) if reach < 1 else (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50)
        across |= {"tickvals": [place(tick) for tick in ticks], "ticktext": [f"{tick:g}" for tick in ticks]}
    down: dict[str, Any] = {
        "range": [len(rows) - 0.5, -0.5],
        "tickvals": list(range(len(rows))),
        "showgrid": False,
        "ticklabelstandoff": 8,
    }
    return style.figure(
        [*traces, {"x": [], "y": [], "mode": "lines", "yaxis": "y2"} | quiet],
        max(ROW * len(rows), 64) + 62,  # Plotly draws no lower plot, and would put the title over the ticks
        xaxis=across,
        yaxis=style.axis(ticktext=[style.text(row.label, LONGEST_LABEL) for row in rows], **down),
        yaxis2=style.axis(ticktext=[style.text(row.note) for row in rows], overlaying="y", side="right", **down),
    )
