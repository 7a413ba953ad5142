"""A network's losses as it trains."""

from collections.abc import Sequence

import plotly.graph_objects as go

from survcore.figures import style


def loss_figure(losses: Sequence[tuple[float, float]]) -> go.Figure:
    """`losses` holds the (training, held-out) loss of each epoch. Each is shown as its change since the first."""
    curves = (("Patients it learns from", style.GREY), ("Patients held out", style.BLUE))
    traces = [
        {
            "name": name,
            "x": list(range(1, len(losses) + 1)),
            "y": [epoch[place] - losses[0][place] for epoch in losses],
            "mode": "lines+markers",
            "line": {"color": colour, "width": 2},
            "marker": {"color": colour, "size": 5},
        }
        for place, (name, colour) in enumerate(curves)
    ]
    rounds = style.axis("Round of training", showgrid=False, range=[0.5, max(10, len(losses)) + 0.5])
    return style.figure(traces, 260, xaxis=rounds, yaxis=style.axis("Change in loss (lower is better)"))
