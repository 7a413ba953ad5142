"""A Plotly figure as SVG, drawn by matplotlib, so that a PDF needs no browser."""

import io
import logging
import re
import textwrap
import threading
import warnings
from typing import Any

import matplotlib
import plotly.graph_objects as go
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, blended_transform_factory

from survcore.figures import style
from survcore.locations import ASSETS
from survcore.report import marks
from survcore.report.marks import POINT, plain

Spec = dict[str, Any]

_LOOK: Any = {
    "font.family": ["Inter", "WenQuanYi Micro Hei", "DejaVu Sans", "sans-serif"],
    "font.size": 8,
    "svg.fonttype": "none",
    "svg.hashsalt": "survcore",
    "text.hinting": "no_hinting",  # or text would be measured narrower than it prints
    "text.parse_math": False,
    "text.color": style.INK,
    "axes.labelcolor": style.MUTED,
    "axes.labelpad": 2.5,
    "axes.edgecolor": style.GREY,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "xtick.color": style.MUTED,
    "ytick.color": style.MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}
NARROWEST = 0.3  # the share of the width that the plot keeps, however long its labels
AXIS = 38  # pixels of a figure's height that go to its time axis or scale
LONGEST = 42  # letters of a row's label, beyond which it is set small on two lines
_drawing = threading.Lock()  # matplotlib's settings belong to the whole process

logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # the fallback fonts have no semibold
for _font in (ASSETS / "fonts").glob("*.?t?"):
    if _font.suffix != ".txt":
        fontManager.addfont(_font)


def to_svg(figure: go.Figure, width: float, longest: int = LONGEST) -> str:
    """`width` is in points, labels included. Text stays text, for the PDF to set in its own fonts."""
    spec = figure.to_dict()
    layout, file = spec["layout"], io.StringIO()
    with _drawing, matplotlib.rc_context(_LOOK), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        page = Figure((width / 72, layout["height"] * POINT / 72), dpi=72)
        pairs = [_axes_of(trace) for trace in spec["data"]]
        panels = {pair: _panel(page, layout, *pair) for pair in dict.fromkeys([("x", "y"), *pairs])}
        entries, below = [], None
        for trace, pair in zip(spec["data"], pairs, strict=True):
            handle, below = marks.draw(panels[pair], trace, below, layout), trace
            if handle is not None and trace.get("showlegend", True) and "name" in trace:
                entries.append((trace.get("legendrank", 1000), handle, plain(trace["name"])))
        for pair, panel in panels.items():
            _label(panel, layout, *pair, panels["x", "y"], longest)
        for shape in layout.get("shapes", ()):
            _shape(panels["x", "y"], shape)
        for note in layout.get("annotations", ()):
            marks.box(panels["x", "y"], note)
        # Labels keep their size, so the plot gives up whatever they overhang by.
        spare = width - page.get_tightbbox().width * 72
        page.set_figwidth(max(width + spare, NARROWEST * width) / 72)
        for panel in panels.values():
            _thin_out(panel)
        if len(entries) > (not layout.get("showlegend")) and layout.get("showlegend", True):
            _legend(page, entries, width)
        page.savefig(file, format="svg", bbox_inches=page.get_tightbbox().padded(0.02), metadata={"Date": None})
    return file.getvalue()


def _axes_of(trace: Spec) -> tuple[str, str]:
    return trace.get("xaxis", "x"), trace.get("yaxis", "y")


def _axis(layout: Spec, name: str) -> Spec:
    return layout[f"{name[0]}axis{name[1:]}"]


def _panel(page: Figure, layout: Spec, x: str, y: str) -> Axes:
    (left, right), (bottom, top) = (_axis(layout, name).get("domain", (0, 1)) for name in (x, y))
    height = 1 - min(AXIS / layout["height"], 0.4) * _axis(layout, x).get("visible", True)
    panel = page.add_axes((left, height * bottom, right - left, height * (top - bottom)), facecolor="none")
    panel.spines[:].set_visible(False)
    return panel


def _label(panel: Axes, layout: Spec, x: str, y: str, first: Axes, longest: int) -> None:
    """An axis is labelled once, beside the one that it is anchored to."""
    for name, other, drawn, limit in ((x, y, panel.xaxis, panel.set_xlim), (y, x, panel.yaxis, panel.set_ylim)):
        spec = _axis(layout, name)
        labelled = spec.get("anchor", other[0]) == other and spec.get("visible", True)
        shares = name == "x" and panel is not first
        low, high = spec.get("range") or (first.get_xlim() if shares else drawn.get_view_interval())
        low, high = (high, low) if spec.get("autorange") == "reversed" else (low, high)
        low = min(low, 0) if spec.get("rangemode") == "tozero" else low
        gridded = spec.get("showgrid", True) and spec.get("visible", True) and "overlaying" not in _axis(layout, y)
        drawn.set_visible(labelled or gridded)
        if drawn.get_visible():
            _ticks(drawn, spec, (low, high), labelled and spec.get("showticklabels", True), longest)
        limit(low, high)
        if gridded:
            drawn.grid(color=style.GRID, linewidth=0.6)
        if spec.get("zeroline"):
            (panel.axvline if name[0] == "x" else panel.axhline)(0, color=style.GREY, linewidth=0.6, zorder=1)
        if labelled:
            drawn.set_label_text(plain(spec["title"]["text"]))
        if side := spec.get("side"):
            drawn.set_ticks_position(side)
            drawn.set_label_position(side)
        if labelled and "linecolor" in spec:
            panel.spines["bottom"].set(visible=True, linewidth=0.6)


def _ticks(drawn: Any, spec: Spec, ends: tuple[float, float], labelled: bool, longest: int) -> None:
    low, high = sorted(ends)
    places = spec.get("tickvals", MaxNLocator(spec.get("nticks", 7), steps=[1, 2, 5, 10]).tick_values(low, high))
    texts = spec.get("ticktext") or [marks.formatted(place, spec.get("tickformat", "")) for place in places]
    shown = [(place, text) for place, text in zip(places, texts, strict=True) if low - 1e-9 <= place <= high + 1e-9]
    names = [_wrapped(plain(text), longest) if drawn.axis_name == "y" else plain(text) for _, text in shown]
    drawn.set_ticks([place for place, _ in shown], [name * labelled for name in names])
    # Chinese has no bold, so beside bold labels the others are pale.
    heaviest = max((marks.weight(text) for _, text in shown), default=0)
    for label, (_, text) in zip(drawn.get_ticklabels(), shown, strict=False):
        dark = drawn.axis_name == "y" and marks.weight(text) == heaviest
        label.set(fontweight=marks.weight(text), color=style.INK if dark else style.MUTED)
        if drawn.axis_name == "y" and "\n" in label.get_text():
            label.set(fontsize=6.2, linespacing=0.95)


def _wrapped(label: str, longest: int) -> str:
    if marks.letters(label) <= longest:
        return label
    return "\n".join(textwrap.wrap(label, len(label) * 2 // 3))


def _thin_out(panel: Axes) -> None:
    """Of the numbers along a narrow plot, those that would touch are left out, working outwards from the middle."""
    labels = panel.get_xticklabels()
    kept: list[Bbox] = []
    for place in sorted(range(len(labels)), key=lambda place: abs(place - len(labels) // 2)):
        if re.fullmatch(r"[−\d.,%]+", labels[place].get_text()):
            extent = labels[place].get_window_extent().padded(1.5)
            labels[place].set_visible(fits := not extent.count_overlaps(kept))
            kept += [extent] * fits


def _shape(panel: Axes, shape: Spec) -> None:
    across, up = (panel.transAxes if shape.get(ref) == "paper" else panel.transData for ref in ("xref", "yref"))
    if shape.get("xref") == "paper":
        across = panel.figure.transFigure
    (left, right), (bottom, top) = ((shape[f"{name}0"], shape[f"{name}1"]) for name in "xy")
    place: Spec = {"transform": blended_transform_factory(across, up), "clip_on": False}
    if shape["type"] == "line":
        panel.plot([left, right], [bottom, top], **marks.stroke(shape["line"]), **place)
    else:
        colour = marks.colour(shape["fillcolor"])
        panel.fill([left, right, right, left], [bottom, bottom, top, top], color=colour, linewidth=0, **place)


def _legend(page: Figure, entries: list[tuple[int, Any, str]], width: float) -> None:
    """Above everything else, in as many columns as fit. An entry takes about 4 points a letter."""
    _, handles, names = zip(*sorted(entries, key=lambda entry: entry[0]), strict=True)
    around = page.get_tightbbox()
    sizes = sorted((26 + 4.1 * marks.letters(name) for name in names), reverse=True)
    across = next((most for most in range(len(names), 1, -1) if sum(sizes[:most]) < width), 1)
    left = max(min(0.0, around.x1 - sum(sizes[:across]) / 72), around.x0)
    corner = left / page.get_figwidth(), around.y1 / page.get_figheight()
    look: Spec = {"borderaxespad": 0, "columnspacing": 1.2, "handletextpad": 0.4, "handlelength": 1.7}
    page.legend(handles, names, loc="lower left", bbox_to_anchor=corner, ncols=across, frameon=False, **look)
