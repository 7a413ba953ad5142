"""The look that all figures share. Colours are from Okabe and Ito's colour-blind safe set."""

import html
import math
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from survcore.stats.round_times import round_times
from survcore.words import number, reading_unit, shortened

INK, MUTED, GRID = "#1B2A3A", "#5F6F80", "#E6EBF0"
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, YELLOW = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#B5A200",
)
GREY = "#7D8996"
GROUP_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, VERMILION, SKY, YELLOW, INK)
MODEL_COLOURS = {"Cox": GREY, "Spline Cox": SKY, "DeepSurv": ORANGE, "Discrete time": GREEN, "Blend": BLUE}

Trace = dict[str, Any]


def text(value: object, most: int = 60) -> str:
    """Users' text for Plotly, which reads HTML, cut to a length that fits."""
    return html.escape(shortened(str(value), most), quote=False)


def clipped(label: str, most: int = 32) -> str:
    """Long names often differ only in their ends, so it is the middle that goes."""
    return label if len(label) <= most else shortened(label, most - 9) + label[-9:]


def group_colour(place: int) -> str:
    return GROUP_COLOURS[place % len(GROUP_COLOURS)]


def faint(colour: str, opacity: float = 0.16) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def points(values: ArrayLike) -> list[float]:
    """As a short list: Plotly sends these quicker than arrays, at the sizes that are drawn."""
    return np.asarray(values, dtype=float).round(4).tolist()


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    return {
        "title": {"text": title, "standoff": 8, "font": {"size": 13, "color": MUTED}},
        "gridcolor": GRID,
        "zeroline": False,
        "automargin": True,
        "fixedrange": True,
        **options,
    }


def percent_axis(title: str, top: float = 1.0, **options: Any) -> dict[str, Any]:
    return axis(title, range=[-0.01 * top, 1.02 * top], tickformat=".0%", **options)


class TimeAxis:
    """Follow-up from 0 to `end`, in the unit that reads best."""

    def __init__(self, end: float, unit: str | None) -> None:
        self.end = end
        self.name, self.size = reading_unit(end, unit)
        self._decimals = 4 - math.floor(math.log10(end / self.size))
        self.ticks = np.array([0.0, *round_times(end, unit, 8)])

    def __call__(self, times: ArrayLike) -> list[float]:
        return (np.asarray(times, dtype=float) / self.size).round(self._decimals).tolist()

    def layout(self, **options: Any) -> dict[str, Any]:
        title = "Follow-up time" if self.name == "time units" else f"{self.name.capitalize()} of follow-up"
        ticks, span = self(self.ticks), self.end / self.size
        # A month is drawn on day 30, which is a little short of one.
        steps = (float(f"{ticks[1]:.{digits}g}") for digits in (1, 2))
        step = next((step for step in steps if abs(step / ticks[1] - 1) < 0.02), ticks[1])
        labels = [number(step * multiple, 3) for multiple in range(len(ticks))]
        return axis(
            title, range=[-0.04 * span, 1.04 * span], tickvals=ticks, ticktext=labels, showgrid=False, **options
        )


def figure(traces: list[Trace], height: int = 360, live: bool = False, **layout: Any) -> go.Figure:
    """`live` is for inline.py, which fits no margins. Checking a figure is slow, so that is left to the tests."""
    fixed = {"l": 66, "r": 6, "t": 6, "b": 4 if "yaxis2" in layout else 42}
    shared = {
        "height": height,
        "template": {"layout": {}},
        # A saved figure must fit a font that every computer has. The style sheet sets the page's own.
        "font": {"family": "Arial, Helvetica, sans-serif", "size": 13, "color": INK},
        "margin": fixed if live else {"l": 8, "r": 8, "t": 8, "b": 8},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "traceorder": "normal"},
        "hoverlabel": {"bgcolor": "white", "namelength": -1},
        "dragmode": False,
    }
    return go.Figure(
        {"data": [{"type": "scatter"} | trace for trace in traces], "layout": shared | layout}, _validate=False
    )
