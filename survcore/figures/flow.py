"""The flow diagram from rows to patients."""

import textwrap
from collections.abc import Sequence

import plotly.graph_objects as go

from survcore.data.flow import Step
from survcore.figures import style
from survcore.words import count

ROW = 78  # pixels


def flow_figure(steps: Sequence[Step]) -> go.Figure:
    """Rows at the top, patients at the bottom, and a branch for each group left out."""
    first, *later = steps
    bottom = len(later) + 1
    boxes = [
        (0.13, 0, f"<b>{count(first.remaining, 'row')}</b><br>in the table", "center", style.BLUE),
        (0.13, bottom, f"<b>{count(steps[-1].remaining, 'patient')}</b><br>in the cohort", "center", style.BLUE),
    ]
    x: list[float | None] = [0.13, 0.13]
    y: list[float | None] = [0, bottom]
    for row, step in enumerate(later, start=1):
        reason = "<br>".join(
            style.text(part, 80) for part in textwrap.wrap(step.reason, 70, max_lines=2, placeholder="…")
        )
        boxes.append((0.3, row, f"<b>{step.left_out:,} left out</b><br>{reason}", "left", style.GREY))
        x, y = [*x, None, 0.13, 0.3], [*y, None, row, row]
    annotations = [
        {"x": across, "y": down, "text": text, "xanchor": anchor, "align": anchor, "bordercolor": colour}
        | {"showarrow": False, "bgcolor": "white", "borderpad": 8, "borderwidth": 1.5}
        for across, down, text, anchor, colour in boxes
    ]
    return style.figure(
        [{"x": x, "y": y, "mode": "lines", "line": {"color": style.GREY, "width": 1.5}, "hoverinfo": "skip"}],
        ROW * (bottom + 1),
        xaxis=style.axis(range=[0, 1], visible=False),
        yaxis=style.axis(range=[bottom + 0.5, -0.5], visible=False),
        annotations=annotations,
    )
