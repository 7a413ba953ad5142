"""A Plotly figure as SVG, drawn by matplotlib, so that a PDF needs no browser."""

import html
import io
import re
import threading
import warnings
from typing import Any

import matplotlib
import numpy as np
import plotly.graph_objects as go
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import PercentFormatter

from survcore.figures import style
from survcore.locations import ASSETS

POINT = 0.62  # printed points to a screen pixel
_DASHES: dict[str, Any] = {"solid": "-", "dash": (0, (3, 1.6)), "dot": (0, (1, 1.6))}
_LOOK: Any = {
    "font.family": ["Inter", "WenQuanYi Micro Hei", "DejaVu Sans"],
    "font.size": 8,
    "svg.fonttype": "none",
    "svg.hashsalt": "survcore",
    "text.parse_math": False,
    "text.color": style.INK,
    "axes.labelcolor": style.MUTED,
    "axes.edgecolor": style.GREY,
    "axes.axisbelow": True,
    "xtick.color": style.MUTED,
    "ytick.color": style.MUTED,
}
_drawing = threading.Lock()  # matplotlib's settings belong to the whole process

for _font in (ASSETS / "fonts").glob("*.?t?"):
    if _font.suffix != ".txt":
        fontManager.addfont(_font)


def to_svg(figure: go.Figure, width: float) -> str:
    """`width` is in points. Text stays text, for the PDF to set in its own fonts."""
    spec = figure.to_dict()
    layout, file = spec["layout"], io.StringIO()
    with _drawing, matplotlib.rc_context(_LOOK), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        page = Figure((width / 72, layout["height"] * POINT / 72))
        panels = {name.replace("axis", ""): _panel(page, layout, name) for name in layout if name.startswith("yaxis")}
        entries, below = [], None
        for trace in spec["data"]:
            panel = panels[trace.get("yaxis", "y")]
            handle = _bars(panel, trace) if trace["type"] == "bar" else _scatter(panel, trace, below)
            below = trace
            if trace.get("showlegend", True) and "name" in trace:
                entries.append((trace.get("legendrank", 1000), handle, _plain(trace["name"])))
        if len(entries) > (not layout.get("showlegend")):
            _, handles, names = zip(*sorted(entries, key=lambda entry: entry[0]), strict=True)
            # A legend wider than the plot would shrink the whole figure. An entry is about 4 points a letter.
            across = 4 if sum(30 + 4 * len(name) for name in names[:4]) < width else 2
            panels["y"].legend(handles, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=across, frameon=False)
        page.savefig(file, format="svg", bbox_inches="tight", pad_inches=0.02, metadata={"Date": None})
    return file.getvalue()


def _panel(page: Figure, layout: dict[str, Any], name: str) -> Axes:
    bottom, top = layout[name].get("domain", (0, 1))
    panel = page.add_axes((0.1, 0.88 * bottom, 0.9, 0.88 * (top - bottom)), facecolor="none")
    for drawn, spec, limit in (
        (panel.xaxis, layout["xaxis"], panel.set_xlim),
        (panel.yaxis, layout[name], panel.set_ylim),
    ):
        drawn.set_label_text(_plain(spec["title"]["text"]))
        if "tickvals" in spec:
            drawn.set_ticks(spec["tickvals"], [_plain(label) for label in spec["ticktext"]])
        elif spec.get("tickformat", "").endswith("%"):
            drawn.set_major_formatter(PercentFormatter(1, decimals=0))
        if "range" in spec:
            limit(spec["range"])
        if spec.get("showgrid", True):
            drawn.grid(color=style.GRID, linewidth=0.6)
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    panel.spines["bottom"].set(visible=name == "yaxis", linewidth=0.6)
    panel.xaxis.set_visible(name == "yaxis")
    return panel


def _scatter(panel: Axes, trace: dict[str, Any], below: dict[str, Any] | None) -> Any:
    x, y = np.asarray(trace["x"], dtype=float), np.asarray(trace["y"], dtype=float)
    line = trace.get("line", {})
    handle: Any = None
    stepped = line.get("shape") == "hv"
    if fill := trace.get("fill"):
        floor = np.asarray(below["y"], dtype=float) if fill == "tonexty" and below else 0
        colour = _colour(trace["fillcolor"])
        handle = panel.fill_between(x, floor, y, step="post" if stepped else None, color=colour, linewidth=0)
    if "lines" in trace["mode"] and line.get("width"):
        look = {
            "color": _colour(line["color"]),
            "linewidth": line["width"] * POINT,
            "linestyle": _DASHES[line.get("dash", "solid")],
        }
        (handle,) = panel.plot(x, y, drawstyle="steps-post" if stepped else "default", **look)
    if "markers" in trace["mode"]:
        marker = trace["marker"]
        size, edge = (marker["size"] * POINT) ** 2, "none" if "opacity" in marker else "white"
        handle = panel.scatter(x, y, size, marker["color"], alpha=marker.get("opacity"), edgecolors=edge, zorder=3)
    if "text" in trace["mode"]:
        side = {"middle right": "left", "middle left": "right"}.get(trace.get("textposition", ""), "center")
        for across, up, label in zip(x, y, trace["text"], strict=True):
            panel.text(across, up, _plain(label), color=trace["textfont"]["color"], ha=side, va="center")
    return handle


def _bars(panel: Axes, trace: dict[str, Any]) -> Any:
    """Horizontal ones."""
    return panel.barh(trace["y"], trace["x"], trace["width"], trace["base"], color=trace["marker"]["color"], zorder=2.5)


def _colour(css: str) -> Any:
    if not css.startswith("rgba"):
        return css
    *channels, opacity = map(float, css[5:-1].split(","))
    return (*(channel / 255 for channel in channels), opacity)


def _plain(label: str) -> str:
    """Users' own angle brackets were escaped for Plotly, so any tag left is ours. XML has no control characters."""
    return html.unescape(re.sub(r"<[^>]*>|[\x00-\x1f]", "", label))
