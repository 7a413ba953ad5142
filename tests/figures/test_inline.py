import base64
import html
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from survcore.figures import style
from survcore.figures.curves import band, curve_figure, line
from survcore.figures.inline import GRAIN, as_html

NAME = '<img src=x> "化疗" & $a$'


@pytest.fixture
def markup():
    """A curve that falls from 1 to 0.8 at 4 months, and to 0.4 on day 183, which is just past 6."""
    time, free = style.TimeAxis(365, "days"), np.array([1, 0.8, 0.4, 0.4])
    x = time([0, 122, 183, 365])
    marker = {"x": time([183]), "y": [0.4], "mode": "markers", "marker": {"color": [style.BLUE]}}
    short = line("Short", x[:2], free[:2], style.GREY, dash="dot")
    traces = [*band(x, free - 0.2, free, style.BLUE), line(NAME, x, free, style.BLUE), short, marker]
    return as_html(curve_figure([], time, NAME, traces, live=True))


def place(markup, kind, words):
    left, top = re.search(rf'class="{kind}" style="left:([\d.]+)%;top:([\d.]+)%;[^>]*>{words}<', markup).groups()
    return float(left) / 100, float(top) / 100


def test_the_curve_its_band_and_its_marker_stand_where_the_axes_say(markup):
    svg = ElementTree.fromstring(base64.b64decode(re.search('base64,(.*?)"', markup)[1]))
    shade, curve, _ = (
        np.array(path.get("d").strip("MZ").split(), dtype=float).reshape(-1, 2) / GRAIN
        for path in svg.findall("{*}path")
    )
    start, four, six = (place(markup, "tick", months)[0] for months in "046")
    everyone, most, some, few = (place(markup, "level", f"{share}%")[1] for share in (100, 80, 40, 20))
    steps = [(start, everyone), (four, everyone), (four, most), (six, most), (six, some)]
    assert curve[:5] == pytest.approx(np.array(steps), abs=2e-4)
    assert place(markup, "marker", "") == pytest.approx((six, some), abs=2e-4)
    assert (shade[:, 1].min(), shade[:, 1].max()) == pytest.approx((everyone, few), abs=2e-4)


def test_the_pointer_reads_each_curve_as_far_as_it_goes_and_names_stay_text(markup):
    strips = (html.unescape(each).split("\n") for each in re.findall('data-values="(.*?)"></i>', markup))
    read = {when.removeprefix("Months of follow-up: "): values for when, *values in strips}
    assert read["2"] == [f"{NAME}: 100%", "Short: 100%"]
    assert read["5"] == [f"{NAME}: 80%"]
    assert read["6"] == [f"{NAME}: 40%"]
    assert "<img src=x" not in markup
    assert markup.count(f">{html.escape(NAME, quote=False)}</span>") == 2
