import re
from xml.etree import ElementTree

import pytest

from survcore.figures import style
from survcore.figures.intervals import Row, forest_figure
from survcore.report.drawing import to_svg

SVG = "{http://www.w3.org/2000/svg}"


def drawn(figure, width=400):
    return ElementTree.fromstring(to_svg(figure, width))


def labels(svg):
    """Each text, and where it stands across the figure."""
    return {each.text: float(each.get("x", "nan")) for each in svg.iter(f"{SVG}text")}


def spans(svg, colour):
    """The left and right ends of each path in this colour."""
    paths = (each for each in svg.iter(f"{SVG}path") if colour.lower() in each.get("style", ""))
    across = ([float(x) for x in re.findall(r"[ML] (\S+)", path.get("d"))] for path in paths)
    return [end for ends in across for end in (min(ends), max(ends))]


def test_an_interval_on_a_log_scale_lies_between_its_ticks_and_the_figure_fits_its_width():
    name = "<b>年龄</b> & $x$"
    rows = [Row(name, 1.0, 0.5, 5.0, "note", style.GREEN), Row("other", 1.0, 0.2, 10.0, "more")]
    svg = drawn(forest_figure(rows, "Ratio", 1.0, ratio=True))
    ticks = labels(svg)
    assert {name, "note", "Ratio"} <= ticks.keys()
    assert spans(svg, f"stroke: {style.GREEN}") == pytest.approx([ticks["0.5"], ticks["5"]], abs=0.01)
    assert float(svg.get("width").removesuffix("pt")) == pytest.approx(400, abs=6)


def test_bars_and_cells_are_where_their_own_axes_say():
    bars = {"type": "bar", "orientation": "h", "x": [0.4], "y": [0], "marker": {"color": style.GREEN}}
    cells = {"type": "heatmap", "xaxis": "x2", "x": [0, 10, 20, 40], "z": [[0, 1, 1]], "zmin": 0, "zmax": 1}
    cells["colorscale"] = [[0, style.GRID], [1, style.ORANGE]]
    axes = {
        "xaxis": style.axis(domain=[0, 0.4], range=[0, 0.8], tickvals=[0, 0.4], tickformat=".0%"),
        "xaxis2": style.axis(domain=[0.5, 1], anchor="y", tickvals=[10, 40]),
        "yaxis": style.axis(showticklabels=False),
    }
    svg = drawn(style.figure([bars, cells], 150, **axes))
    ticks = labels(svg)
    assert spans(svg, style.GREEN) == pytest.approx([ticks["0%"], ticks["40%"]], abs=0.01)
    assert spans(svg, style.ORANGE) == pytest.approx([ticks["10"], ticks["40"]], abs=0.01)


def test_a_trace_that_cannot_be_drawn_is_never_left_out_in_silence():
    with pytest.raises(NotImplementedError):
        drawn(style.figure([{"type": "pie"}], xaxis=style.axis(), yaxis=style.axis()))
