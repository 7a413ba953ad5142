"""Plotly's traces as marks on a matplotlib panel: lines, dots, bars, heatmaps and boxes of text."""

import html
import re
import unicodedata
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.offsetbox import AnnotationBbox, TextArea, VPacker
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike

from survcore.figures import style
from survcore.figures.style import Trace

POINT = 0.62  # printed points to a screen pixel
SHADES = 24  # of a heatmap. Cells of one shade are one path, which keeps thousands of them quick and small.
_DASHES: dict[str, Any] = {"solid": "-", "dash": (0, (3, 1.6)), "dot": (0, (1, 1.6))}
_SYMBOLS = {"circle": "o", "circle-open": "o", "diamond": "D", "square": "s"}
_SIDES = {"middle right": "left", "middle left": "right"}


def draw(panel: Axes, trace: Trace, below: Trace | None, layout: dict[str, Any]) -> Any:
    """What stands for the trace in a legend, if anything. A filled trace reaches down to the one `below`."""
    if trace["type"] == "scatter":
        return _scatter(panel, trace, below)
    if trace["type"] == "bar" and layout.get("barmode") != "group":
        return _bars(panel, trace, layout.get("bargap", 0.2))
    if trace["type"] == "heatmap":
        return _heatmap(panel, trace)
    raise NotImplementedError(f"This {trace['type']} trace cannot be printed.")


def box(panel: Axes, note: dict[str, Any]) -> None:
    """An annotation: lines of text in a frame."""
    lines = [TextArea(plain(line), textprops={"fontweight": weight(line)}) for line in note["text"].split("<br>")]
    panel.add_artist(
        AnnotationBbox(
            VPacker(children=list(lines), align=note["align"], pad=0, sep=2.5),
            (note["x"], note["y"]),
            box_alignment=({"left": 0, "center": 0.5}[note["xanchor"]], 0.5),
            pad=0.65,
            bboxprops={"edgecolor": note["bordercolor"], "linewidth": note["borderwidth"] * POINT},
        )
    )


def stroke(line: dict[str, Any]) -> dict[str, Any]:
    return {
        "color": colour(line["color"]),
        "linewidth": line["width"] * POINT,
        "linestyle": _DASHES[line.get("dash", "solid")],
    }


def colour(css: str) -> Any:
    if not css.startswith("rgba"):
        return css
    *channels, opacity = map(float, css[5:-1].split(","))
    return (*(channel / 255 for channel in channels), opacity)


def plain(label: str) -> str:
    """Users' own angle brackets were escaped for Plotly, so any tag left is ours. XML has no control characters."""
    return "\n".join(html.unescape(re.sub(r"<[^>]*>|[\x00-\x1f]", "", line)) for line in label.split("<br>"))


def letters(text: str) -> int:
    """Its width, in which a Chinese character counts as two."""
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def weight(label: str) -> int:
    return 600 if label.startswith("<b>") and label.endswith("</b>") else 400


def formatted(value: float, form: str) -> str:
    """By one of the d3 formats that the figures use."""
    if form == "~%":
        return f"{100 * value:zg}%"
    return re.sub("^-", "−", format(round(value, 12), ",.0f" if form == ",d" else f"z{form or 'g'}"))


def _colours(marker: dict[str, Any]) -> list[Any]:
    return [colour(each) for each in np.atleast_1d(marker["color"])]


def _scatter(panel: Axes, trace: Trace, below: Trace | None) -> Any:
    x, y = np.asarray(trace["x"], dtype=float), np.asarray(trace["y"], dtype=float)
    line = trace.get("line", {})
    handle: Any = None
    stepped = line.get("shape") == "hv"
    if fill := trace.get("fill"):
        floor = np.asarray(below["y"], dtype=float) if fill == "tonexty" and below else 0
        shade = colour(trace["fillcolor"])
        handle = panel.fill_between(x, floor, y, step="post" if stepped else None, color=shade, linewidth=0)
    if "lines" in trace["mode"] and line.get("width"):
        (handle,) = panel.plot(x, y, drawstyle="steps-post" if stepped else "default", **stroke(line))
    if error := trace.get("error_y"):
        ends = y - np.asarray(error["arrayminus"], dtype=float), y + np.asarray(error["array"], dtype=float)
        panel.vlines(x, *ends, colors=[colour(error["color"])], linewidth=error["thickness"] * POINT)
    if "markers" in trace["mode"]:
        marker = trace["marker"]
        symbol, shades = marker.get("symbol", "circle"), _colours(marker)
        size, edge = (
            marker["size"] * POINT * (0.8 if symbol == "diamond" else 1),
            "white" if "line" in marker else "none",
        )
        fill, rim = ("none", shades) if symbol.endswith("open") else (shades, edge)
        look = {"facecolors": fill, "edgecolors": rim, "linewidths": 0.8, "alpha": marker.get("opacity")}
        handle = panel.scatter(x, y, size**2, marker=_SYMBOLS[symbol], zorder=3, **look)
    if "text" in trace["mode"]:
        side = _SIDES.get(trace.get("textposition", ""), "center")
        for across, up, label in zip(x, y, trace["text"], strict=True):
            gap = " " * (side != "center")
            panel.text(across, up, gap + plain(label) + gap, color=trace["textfont"]["color"], ha=side, va="center")
    return handle


def _bars(panel: Axes, trace: Trace, gap: float) -> Any:
    lying = trace.get("orientation") == "h"
    lengths = np.asarray(trace["x" if lying else "y"], dtype=float)
    places = np.asarray(trace.get("y" if lying else "x", range(len(lengths))), dtype=float)
    pitch = 1 if lying or len(places) < 2 else np.diff(places).min()
    shades = _colours(trace["marker"])
    thickness, base = trace.get("width", (1 - gap) * pitch), trace.get("base", 0)
    bars = (panel.barh if lying else panel.bar)(places, lengths, thickness, base, color=shades, zorder=2.5)
    if trace.get("textposition") == "outside":
        labels = trace.get("text") or [_filled(trace["texttemplate"], length) for length in lengths]
        panel.bar_label(bars, [plain(label) for label in labels], padding=3)
    return bars


def _heatmap(panel: Axes, trace: Trace) -> None:
    z = np.asarray(trace["z"], dtype=float)
    rows, columns = z.shape
    given = np.asarray(trace.get("x", ()), dtype=float)
    edges = given if len(given) == columns + 1 else np.arange(columns + 1) - 0.5
    scale = LinearSegmentedColormap.from_list("scale", [tuple(stop) for stop in trace["colorscale"]])
    shades = np.round(SHADES * (z - trace["zmin"]) / (trace["zmax"] - trace["zmin"])).clip(0, SHADES)
    margin = min(0.02 * trace.get("xgap", 0), 0.1) / max(1, 5 / columns)
    for shade in np.unique(shades[~np.isnan(shades)]):
        if margin:
            row, first = np.nonzero(shades == shade)
            last = first + 1
        else:
            # Neighbours of one shade are joined, so that no seam shows between them.
            row, turns = np.nonzero(np.diff(shades == shade, prepend=False, append=False))
            row, first, last = row[::2], turns[::2], turns[1::2]
        _cells(panel, edges[first] + margin, edges[last] - margin, row - 0.45, row + 0.45, scale(shade / SHADES))
    panel.set(xlim=(edges[0], edges[-1]), ylim=(-0.5, rows - 0.5))
    if template := trace.get("texttemplate"):
        for row, column in np.argwhere(~np.isnan(z)):
            ink = "white" if sum(scale(shades[row, column] / SHADES)[:3]) < 1.5 else style.INK
            panel.text(column, row, _filled(template, z[row, column]), color=ink, ha="center", va="center")
    if bar := trace.get("colorbar"):
        key, steps = panel.inset_axes((1.025, 0.1, 0.02, 0.7)), np.linspace(0, 1, SHADES + 1)
        key.pcolormesh([0, 1], steps, steps[1:, None], cmap=scale, edgecolors="face", linewidth=0.3)
        ends = [formatted(trace[end], bar["tickformat"]) for end in ("zmin", "zmax")]
        key.set_yticks([0, 1], ends)
        key.set(xticks=[], frame_on=False)
        key.yaxis.tick_right()
        key.set_title(plain(bar["title"]["text"]), loc="left", size=8, color=style.MUTED)


def _cells(panel: Axes, left: ArrayLike, right: ArrayLike, bottom: ArrayLike, top: ArrayLike, shade: Any) -> None:
    corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]]).transpose(2, 0, 1)
    panel.add_artist(PathPatch(Path.make_compound_path_from_polys(corners), facecolor=shade, linewidth=0, zorder=2))


def _filled(template: str, value: float) -> str:
    """A template of one value, such as `%{z:.0%}`."""
    return formatted(value, template.partition(":")[2].removesuffix("}"))
