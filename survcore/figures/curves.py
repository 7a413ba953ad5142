"""Survival or incidence curves with bands, above a table of the numbers at risk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go

from survcore.causes import free_of, had
from survcore.figures import style
from survcore.figures.style import TimeAxis, Trace
from survcore.stats.aalen_johansen import AalenJohansen
from survcore.stats.arrays import Floats
from survcore.stats.kaplan_meier import KaplanMeier
from survcore.words import capitalised, duration

MOST_POINTS = 150
ROW_HEIGHT = 19  # pixels

Estimate = KaplanMeier | AalenJohansen


@dataclass(frozen=True)
class Observed:
    """`short` names its row of numbers at risk, which a curve that is not `counted` goes without."""

    name: str
    estimate: Estimate
    colour: str
    short: str = ""
    dash: str = "solid"
    width: float = 2.0
    band: float = 0.16  # its opacity
    counted: bool = True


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


def area(name: str, x: list[float], low: Floats, high: Floats, colour: str, opacity: float) -> list[Trace]:
    """One layer of a stack. It is named where it is thickest, if the name fits."""
    floor, layer = band(x, low, high, colour, opacity)
    named = {"name": style.text(name, 32), "hoverinfo": "all", "hovertemplate": "%{customdata:.0%}"}
    inner = np.linspace(x[0], x[-1], 11)[2:-2]
    bottom, top = np.interp(inner, x, low), np.interp(inner, x, high)
    widest = int(np.argmax(top - bottom))
    label = {
        "x": [float(inner[widest])],
        "y": [float(bottom[widest] + top[widest]) / 2],
        "text": [style.text(name, 32) if top[widest] - bottom[widest] > 0.15 else ""],
        "mode": "text",
        "textfont": {"size": 12, "color": style.INK},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    return [floor, layer | named | {"customdata": style.points(high - low)}, label]


def curve_figure(
    observed: Sequence[Observed],
    time: TimeAxis,
    title: str,
    over: Sequence[Trace] = (),
    start: float = 0.0,
    height: int = 380,
    under: Sequence[Trace] = (),
    top: float = 1.0,
    live: bool = False,
) -> go.Figure:
    """Observed curves from `start`, between the traces `under` and those `over`."""
    traces = list(under)
    ticks = time.ticks[time.ticks >= start]
    for group in observed:
        if group.estimate.patients:
            times = _steps(group.estimate, start, time.end)
            x, (survival, low, high) = time(times), group.estimate.at(times)
            traces += band(x, low, high, group.colour, group.band) if group.band else []
            traces.append(line(group.name, x, survival, group.colour, group.width, group.dash))
    observed = [group for group in observed if group.counted]
    for row, group in enumerate(observed):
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
    plot = height - (10 if live else 50)
    table, gap = ROW_HEIGHT * (len(observed) + 1) / plot, 30 / plot
    names = ["<b>At risk</b>" * bool(observed), *(style.text(group.short or group.name, 22) for group in observed)]
    # The first count is centred on the axis, so half of a long one reaches towards its name.
    digits = len(f"{max((group.estimate.patients for group in observed), default=0):,}")
    names = [name + "\N{NO-BREAK SPACE}" * max(digits - 4, 0) for name in names]
    return style.figure(
        [*traces, *over],
        height,
        live,
        xaxis=time.layout(anchor="y", linecolor=style.GREY),
        yaxis=style.percent_axis(style.text(capitalised(title), 34), top, domain=[table + gap, 1]),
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
    groups: Mapping[str, Estimate], unit: str | None, causes: Sequence[str], colours: Sequence[str] = ()
) -> go.Figure:
    """Groups' Kaplan-Meier curves, or their Aalen-Johansen curves of the event."""
    colours = colours or [style.group_colour(place) for place in range(len(groups))]
    opacity = 0.16 if len(groups) < 3 else 0.1
    observed = [Observed(*group, colour, band=opacity) for group, colour in zip(groups.items(), colours, strict=True)]
    rising = isinstance(observed[0].estimate, AalenJohansen)
    return _observed_figure(observed, unit, had(causes[0]) if rising else free_of(causes))


def causes_figure(curves: Sequence[AalenJohansen], unit: str | None, causes: Sequence[str]) -> go.Figure:
    """One cohort's incidence of each cause."""
    colours = [style.ORANGE, style.GREY, *style.GROUP_COLOURS[2:]]
    observed = [
        Observed(capitalised(cause), curve, colour, "Whole cohort", counted=curve is curves[0])
        for cause, curve, colour in zip(causes, curves, colours, strict=False)
    ]
    return _observed_figure(observed, unit, "had it as their first event")


def start_note(start: float, unit: str | None, causes: Sequence[str]) -> str:
    """Why curves begin after 0, or nothing if they do not."""
    when = duration(start, unit)
    text = f"Too few patients had entered before {when}, so the curves are for those still {free_of(causes)} then."
    return text if start else ""


def _observed_figure(observed: Sequence[Observed], unit: str | None, title: str) -> go.Figure:
    estimates = [group.estimate for group in observed]
    start, end = max(each.start for each in estimates), max(float(each.times[-1]) for each in estimates)
    highest = max(float(each.at(each.times[-1])[2]) if isinstance(each, AalenJohansen) else 1.0 for each in estimates)
    top = next(top for top in (0.1, 0.25, 0.5, 1.0) if top >= highest)
    height = 360 + ROW_HEIGHT * sum(group.counted for group in observed)
    return curve_figure(observed, TimeAxis(end or 1, unit), title, start=start, height=height, top=top)


def _steps(estimate: Estimate, start: float, end: float) -> Floats:
    """The times to draw at: every step of a small cohort's curve, and an even grid for a large one's."""
    end = min(end, float(estimate.times[-1]))
    times = estimate.times[(estimate.events > 0) & (estimate.times < end)]
    return np.union1d(times, [start, end]) if len(times) <= MOST_POINTS else np.linspace(start, end, MOST_POINTS)
