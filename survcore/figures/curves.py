"""Survival curves with bands, above a table of the numbers at risk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go

from survcore.figures import style
from survcore.figures.style import TimeAxis, Trace
from survcore.stats.arrays import Floats
from survcore.stats.kaplan_meier import KaplanMeier

MOST_POINTS = 200
ROW_HEIGHT = 19  # pixels


@dataclass(frozen=True)
class Observed:
    """`short` names its row of numbers at risk."""

    name: str
    estimate: KaplanMeier
    colour: str
    short: str = ""
    dash: str = "solid"
    width: float = 2.0
    band: float = 0.16  # its opacity


def free_of(causes: Sequence[str]) -> str:
    """What a patient on the curve is: `alive`, or `free of recurrence`."""
    if tuple(causes) == ("death",):
        return "alive"
    return f"free of {causes[0] if len(causes) == 1 else 'any event'}"


def capitalised(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


def line(name: str, x: list[float], y: Floats, colour: str, width: float = 2.0, dash: str = "solid") -> Trace:
    return {
        "name": style.text(name),
        "x": x,
        "y": style.points(y),
        "mode": "lines",
        "line": {"shape": "hv", "color": colour, "width": width, "dash": dash},
        "hovertemplate": "%{y:.0%}",
    }


def band(x: list[float], low: Floats, high: Floats, colour: str, opacity: float = 0.16) -> list[Trace]:
    edge = {"x": x, "mode": "lines", "line": {"shape": "hv", "width": 0}, "hoverinfo": "skip", "showlegend": False}
    filled = {"y": style.points(high), "fill": "tonexty", "fillcolor": style.faint(colour, opacity)}
    return [edge | {"y": style.points(low)}, edge | filled]


def curve_figure(
    observed: Sequence[Observed],
    time: TimeAxis,
    title: str,
    over: Sequence[Trace] = (),
    start: float = 0.0,
    height: int = 380,
) -> go.Figure:
    """Kaplan-Meier curves from `start`, with the traces `over` drawn on top of them."""
    traces: list[Trace] = []
    ticks = time.ticks[time.ticks >= start]
    for row, group in enumerate(observed):
        if group.estimate.patients:
            times = _steps(group.estimate, start, time.end)
            x, (survival, low, high) = time(times), group.estimate.at(times)
            traces += band(x, low, high, group.colour, group.band) if group.band else []
            traces.append(line(group.name, x, survival, group.colour, group.width, group.dash))
        traces.append(
            {
                "x": time(ticks),
                "y": [row] * len(ticks),
                "text": [f"{patients:,}" for patients in group.estimate.at_risk_at(ticks)],
                "mode": "text",
                "textfont": {"size": 12, "color": style.MUTED},
                "yaxis": "y2",
                "hoverinfo": "skip",
                "showlegend": False,
                "cliponaxis": False,
            }
        )
    plot = height - 50
    table, gap = ROW_HEIGHT * (len(observed) + 1) / plot, 30 / plot
    names = ["<b>At risk</b>", *(style.text(group.short or group.name, 22) for group in observed)]
    return style.figure(
        [*traces, *over],
        height,
        xaxis=time.layout(anchor="y", linecolor=style.GREY),
        yaxis=style.percent_axis(style.text(capitalised(title), 34), domain=[table + gap, 1]),
        yaxis2=style.axis(
            domain=[0, table],
            range=[len(observed) - 0.5, -1.5],
            tickvals=list(range(-1, len(observed))),
            ticktext=names,
            tickfont={"size": 12, "color": style.MUTED},
            showgrid=False,
        ),
        hovermode="x unified",
    )


def kaplan_meier_figure(
    groups: Mapping[str, KaplanMeier], unit: str | None, causes: Sequence[str], colours: Sequence[str] = ()
) -> go.Figure:
    colours = colours or [style.group_colour(place) for place in range(len(groups))]
    opacity = 0.16 if len(groups) < 3 else 0.1
    observed = [Observed(*group, colour, band=opacity) for group, colour in zip(groups.items(), colours, strict=True)]
    end = max(float(estimate.times[-1]) for estimate in groups.values())
    return curve_figure(observed, TimeAxis(end or 1, unit), free_of(causes), height=360 + ROW_HEIGHT * len(groups))


def _steps(estimate: KaplanMeier, start: float, end: float) -> Floats:
    """The times to draw at: every step of a small cohort's curve, and an even grid for a large one's."""
    end = min(end, float(estimate.times[-1]))
    times = estimate.times[(estimate.events > 0) & (estimate.times < end)]
    return np.union1d(times, [start, end]) if len(times) <= MOST_POINTS else np.linspace(start, end, MOST_POINTS)
