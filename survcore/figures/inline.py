"""A slider's figure as a piece of HTML, which a browser shows several times sooner than Plotly draws it.

It knows what figures made with `live=True` use: lines, bands, markers and text, on one time axis. The curves are one
picture that stretches with the page, and the words are laid over it. Their text was escaped for Plotly, which is the
same escaping. The look is in assets/dashboard.css.
"""

import base64
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from survcore.figures import style
from survcore.figures.style import Trace
from survcore.stats.arrays import Floats
from survcore.words import number

GRAIN = 10_000  # the picture's width and height, in its own units
MOST_READINGS = 60  # times at which the pointer can read the curves
DASHES = {"solid": ("none", "solid"), "dash": ("9", "dashed"), "dot": ("3", "dotted")}  # in SVG and in CSS


@dataclass(frozen=True)
class _Axis:
    spec: dict[str, Any]

    def __call__(self, values: ArrayLike) -> Floats:
        """As shares of the plot, from its left or its foot."""
        (low, high), (start, end) = self.spec["range"], self.spec.get("domain", (0, 1))
        return start + (np.asarray(values, dtype=float) - low) * ((end - start) / (high - low))

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """An axis without ticks of its own is one of chances."""
        places = self.spec.get("tickvals", np.linspace(0, 1, 6))
        labels = self.spec.get("ticktext") or [f"{place:.0%}" for place in places]
        return list(zip(self(places).tolist(), labels, strict=True))


def as_html(figure: go.Figure) -> str:
    """The legend, and then the plot."""
    spec = figure.to_dict()
    traces, layout = spec["data"], spec["layout"]
    axes = {name.replace("axis", ""): _Axis(each) for name, each in layout.items() if "axis" in name}
    x, y = axes["x"], axes["y"]
    foot, head = y(y.spec["range"])
    curves = [trace for trace in traces if trace["mode"] == "lines"]
    horizon = next(trace["x"][0] for trace in traces if trace["mode"] == "markers")
    parts = [
        _picture(curves, x, y),
        *(_label("tick", place, foot, label) for place, label in x.ticks),
        _label("x-title", 0.5, foot, x.spec["title"]["text"]),
        *(_label("level", 0, place, label) for place, label in y.ticks),
        _label("y-title", 0, (foot + head) / 2, y.spec["title"]["text"]),
        *(_label("row", 0, place, label) for place, label in (axes["y2"].ticks if "y2" in axes else ())),
        *(_points(trace, x, axes[trace.get("yaxis", "y")]) for trace in traces if trace["mode"] != "lines"),
        _readings(curves, x, horizon, foot),
    ]
    margin = "{t}px {r}px {b}px {l}px".format(**layout["margin"])
    return (
        f'<div class="key">{_legend(curves)}</div>'
        f'<div class="plot" style="height:{layout["height"]}px;padding:{margin}"><div>{"".join(parts)}</div></div>'
    )


def _named(curves: list[Trace]) -> list[Trace]:
    return sorted((each for each in curves if "name" in each), key=lambda each: each.get("legendrank", 1000))


def _legend(curves: list[Trace]) -> str:
    lines = ((each["name"], each["line"]) for each in _named(curves) if each.get("showlegend", True))
    return "".join(
        f'<span><i style="border-top:3px {DASHES[line["dash"]][1]} {line["color"]}"></i>{name}</span>'
        for name, line in lines
    )


def _picture(curves: list[Trace], x: _Axis, y: _Axis) -> str:
    def stroke(path: str, colour: str, width: float = 1, dash: str = "solid") -> str:
        return f'<path d="M{path}" stroke="{colour}" stroke-width="{width}" stroke-dasharray="{DASHES[dash][0]}"/>'

    grid = stroke("M".join(f"0 {GRAIN * (1 - place):.0f}H{GRAIN}" for place, _ in y.ticks), style.GRID)
    drawn, below = [], np.empty((0, 2), dtype=int)
    for trace in curves:
        corners, line = _corners(trace, x, y), trace["line"]
        if "fill" in trace:
            drawn.append(f'<path d="M{_path(np.vstack([corners, below[::-1]]))}Z" fill="{trace["fillcolor"]}"/>')
        if line["width"]:
            drawn.append(stroke(_path(corners), line["color"], line["width"], line["dash"]))
        below = corners
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {GRAIN} {GRAIN}" preserveAspectRatio="none" fill="none">'
        "<style>path{vector-effect:non-scaling-stroke;stroke-linejoin:round}</style>"
        f'<g shape-rendering="crispEdges">{grid}</g>{"".join(drawn)}</svg>'
    )
    return picture(svg, "The curves, whose values the text gives")


def picture(svg: str, description: str) -> str:
    """Streamlit lets SVG into a page only as an image."""
    content = base64.b64encode(svg.encode()).decode()
    return f'<img alt="{description}" decoding="sync" src="data:image/svg+xml;base64,{content}">'


def _corners(trace: Trace, x: _Axis, y: _Axis) -> np.ndarray:
    """points x 2, in the picture's units. A step goes along first, and then up or down."""
    across, down = x(trace["x"]), 1 - y(trace["y"])
    if trace["line"]["shape"] == "hv":
        across, down = across.repeat(2)[1:], down.repeat(2)[:-1]
    return (GRAIN * np.column_stack([across, down])[np.isfinite(down)]).round().astype(int)


def _path(corners: np.ndarray) -> str:
    return " ".join(map(str, corners.ravel().tolist()))


def _label(kind: str, across: float, up: float, content: str, look: str = "") -> str:
    return f'<span class="{kind}" style="left:{across:.2%};top:{1 - up:.2%};{look}">{content}</span>'


def _points(trace: Trace, x: _Axis, y: _Axis) -> str:
    places = zip(x(trace["x"]).tolist(), y(trace["y"]).tolist(), strict=True)
    if trace["mode"] == "markers":
        colours = zip(places, trace["marker"]["color"], strict=True)
        return "".join(_label("marker", *place, "", f"background:{colour}") for place, colour in colours)
    look = f"color:{trace['textfont']['color']}"
    return "".join(_label("note", *place, text, look) for place, text in zip(places, trace["text"], strict=True))


def _readings(curves: list[Trace], x: _Axis, horizon: float, foot: float) -> str:
    """Upright strips at round times, each of which shows the curves' values there while the pointer is on it."""
    named, unit = _named(curves), x.spec["title"]["text"]
    first, last = min(each["x"][0] for each in named), max(each["x"][-1] for each in named)
    scale = 10 ** np.floor(np.log10(last / MOST_READINGS))
    step = next(scale * size for size in (1, 2, 2.5, 5, 10) if last / (scale * size) <= MOST_READINGS)
    times = step * np.arange(np.ceil(first / step), np.floor(last / step) + 1)
    lines = [[f"{unit}: {number(time, 4)}"] for time in times.tolist()]
    # Six months is day 183, a little over 6 on the axis. The strip there must agree with the sentence.
    exact = np.where(np.isclose(times, horizon, rtol=0.02) & (abs(times - horizon) < step / 2), horizon, times)
    for trace in named:
        known, values = np.array(trace["x"]), np.array(trace.get("customdata", trace["y"]))
        stepped = trace["line"]["shape"] == "hv"
        read = values[known.searchsorted(exact, "right") - 1] if stepped else np.interp(exact, known, values)
        read[(exact < known[0]) | (exact > known[-1])] = np.nan
        name = trace["name"].replace('"', "&quot;")
        for line, value in zip(lines, read.tolist(), strict=True):
            line += [] if math.isnan(value) else [f"{name}: {value:.0%}"]
    left, right = x([times[0] - step / 2, times[-1] + step / 2]).tolist()
    strips = "".join(
        f'<i{" class=late" * (2 * place > len(lines))} data-values="{"&#10;".join(line)}"></i>'
        for place, line in enumerate(lines)
    )
    return f'<div class="readings" style="bottom:{foot:.2%};padding:0 {1 - right:.2%} 0 {left:.2%}">{strips}</div>'
