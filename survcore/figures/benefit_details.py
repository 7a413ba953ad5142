"""The detail behind a patient's benefit: along one value, by the test that is missing, and for every pair of arms."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from survcore.figures import style
from survcore.figures.benefit import CANNOT_SAY, gain_row, sloped
from survcore.figures.curves import band, line
from survcore.figures.intervals import forest_figure
from survcore.figures.options import Options
from survcore.figures.style import Trace
from survcore.stats.arrays import Floats
from survcore.stats.influence import Score
from survcore.treatment.what_if import Along, MissingTests
from survcore.words import percent


def along_figure(options: Options, along: Along) -> go.Figure:
    """The chosen arm's gain along one value. Where the data cannot say, there is a grey gap."""
    place, colour = along.arms.index(options.arm), options.colours[options.arm]
    gain, low, high = (each[place] for each in (along.benefit, along.low, along.high))
    if along.levels:
        scores = [Score(*each) for each in zip(gain, low, high, strict=True)]
        rows = [gain_row(level, score, colour) for level, score in zip(along.levels, scores, strict=True)]
        return forest_figure(rows, f"More {options.outcome}, of 100", 0)
    traces: list[Trace] = []
    gaps: list[dict[str, Any]] = []
    for run in np.split(np.arange(len(gain)), np.flatnonzero(np.diff(np.isnan(gain))) + 1):
        x = along.values[run].tolist()
        if np.isnan(gain[run[0]]):
            left, right = along.values[[max(run[0] - 1, 0), min(run[-1] + 1, len(gain) - 1)]].tolist()
            label = {"text": CANNOT_SAY, "textangle": -90, "font": {"color": style.MUTED}}
            look = {"fillcolor": style.faint(style.GREY), "line": {"width": 0}, "label": label}
            gaps.append({"type": "rect", "x0": left, "x1": right, "yref": "paper", "y0": 0, "y1": 1} | look)
        else:
            curve = line("Gain", x, 100 * gain[run], colour, 3) | {"hovertemplate": "%{y:.0f}", "showlegend": False}
            traces += sloped([*band(x, 100 * low[run], 100 * high[run], colour), curve])
    ends = along.values[[0, -1]].tolist()
    if worthwhile := options.comparison.worthwhile:
        traces.append(
            line("Worthwhile", ends, np.full(2, 100 * worthwhile), style.INK, 1, "dash") | {"hoverinfo": "skip"}
        )
    own: Floats = gain[along.values == along.own]
    if len(own) and not np.isnan(own[0]):
        marker = {"size": 11, "color": style.INK, "line": {"color": "white", "width": 2}}
        here = {"x": [along.own], "y": style.points(100 * own), "mode": "markers", "marker": marker}
        traces.append(here | {"name": "This patient", "hovertemplate": "%{y:.0f}"})
    return style.figure(
        traces,
        280,
        xaxis=style.axis(style.text(along.label), range=ends, showgrid=False),
        yaxis=style.axis("Gain, of 100", zeroline=True, zerolinecolor=style.GREY, rangemode="tozero"),
        shapes=gaps,
        showlegend=True,
    )


def tests_table(found: MissingTests) -> dict[str, list[str]]:
    def often(chance: float) -> str:
        return "unlikely" if not chance else "almost certain" if chance > 0.95 else f"about {percent(round(chance, 1))}"

    return {
        "Unknown value": [each.label for each in found.tests],
        "Another option comes first": [often(each.switches) for each in found.tests],
        "The choice or its certainty changes": [often(each.changes) for each in found.tests],
    }


def rec_table(options: Options) -> dict[str, list[str]]:
    rec = options.comparison.rec
    cells = {f"j: {options.title(j)}": ["–" if i == j else f"{rec.at[i, j]:+.2f}" for i in rec] for j in rec}
    return {"i": [options.title(arm) for arm in rec], **cells}
