"""The filled values: beside the observed ones, among all patients, and for one patient."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from survcore.figures import style
from survcore.figures.gaps import FILLED, OBSERVED
from survcore.figures.style import Trace
from survcore.impute.fills import Fill, PatientFills
from survcore.impute.review import Distribution, Projection
from survcore.words import count, number, number_range, percent, share

MOST_LEVELS = 10


def distribution_figure(distribution: Distribution) -> go.Figure:
    levels, edges = distribution.column.levels, distribution.edges
    shares = np.stack([distribution.observed, distribution.filled])
    across = style.axis(showgrid=False)
    if distribution.column.whole and 1 < len(edges) <= MOST_LEVELS and edges[1] - edges[0] == 1:
        levels = tuple(number(edge + 0.5) for edge in edges[:-1])  # a short scale reads best as categories
    if levels:
        names = [style.text(level, 16) for level in levels]
        if len(levels) > MOST_LEVELS:
            order = np.argsort(-shares.sum(axis=0), kind="stable")
            common, rare = order[: MOST_LEVELS - 1], order[MOST_LEVELS - 1 :]
            names = [*(names[level] for level in common), f"{len(rare)} others"]
            shares = np.column_stack([shares[:, common], shares[:, rare].sum(axis=1)])
        places = list(range(len(names)))
        across |= {"tickvals": places, "ticktext": names}
    else:
        places = ((edges[:-1] + edges[1:]) / 2).tolist()
    traces = [
        {"type": "bar", "name": name, "x": places, "y": style.points(part), "hovertemplate": "%{y:.0%}"}
        | {"marker": {"color": colour if levels else style.faint(colour, 0.62)}}
        for name, part, colour in zip(("Observed", "Filled"), shares, (OBSERVED, FILLED), strict=True)
    ]
    return style.figure(
        traces,
        210,
        barmode="group" if levels else "overlay",
        bargap=0.25 if levels else 0.04,
        xaxis=across,
        yaxis=style.axis("Share of values", tickformat=".0%"),
    )


def projection_figure(projection: Projection, after: bool, flat: bool = False) -> go.Figure:
    """Before and after share their axes. The `flat` one has the first two components, and needs no WebGL."""
    places, letters = projection.after if after else projection.before, "xy" if flat else "xyz"
    size = (2.4 if len(places) > 200 else 4.0) * (2.2 if flat else 1)
    traces: list[Trace] = [
        {"type": "scatter" if flat else "scatter3d", "name": name, "mode": "markers", "hoverinfo": "skip"}
        | {"marker": {"size": size, "color": colour, "opacity": 0.7}, "showlegend": True}
        | {letter: style.points(places[rows, at]) for at, letter in enumerate(letters)}
        for name, rows, colour in (
            ("Nothing filled", ~projection.had_gaps, OBSERVED),
            ("With filled values", projection.had_gaps, FILLED),
        )
        if rows.any()
    ]
    both = np.concatenate([projection.before, projection.after])
    low, high = both.min(axis=0), both.max(axis=0)
    edge = np.maximum(0.05 * (high - low), 0.01)
    axes: dict[str, Any] = {
        f"{letter}axis": {
            "title": {
                "text": f"Component {at + 1} ({share(projection.explained[at])})",
                "font": {"size": 12, "color": style.MUTED},
            },
            "range": style.points([low[at] - edge[at], high[at] + edge[at]]),
            "gridcolor": "#CBD4DD",
            "showticklabels": False,
            "zeroline": False,
        }
        | ({"automargin": True, "fixedrange": True} if flat else {"showspikes": False})
        for at, letter in enumerate(letters)
    }
    legend = {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "itemsizing": "constant"}
    if flat:
        return style.figure(traces, 400, legend=legend, **axes)
    camera = {"eye": {"x": 1.25, "y": -1.5, "z": 0.7}, "center": {"x": 0, "y": 0, "z": -0.17}}
    return style.figure(
        traces, 400, legend=legend, scene=axes | {"aspectmode": "cube", "camera": camera, "dragmode": "turntable"}
    )


def fills_table(patient: PatientFills, donors: list[str]) -> dict[str, list[str]]:
    """A row for each fill, and a column for each donor under their title in `donors`."""
    table = {
        "Missing value": [fill.column.label for fill in patient.fills],
        "Filled with": [_written(fill.value, 3) for fill in patient.fills],
        "90% range, or chances": [_range(fill) for fill in patient.fills],
    }
    for title, donor in zip(donors, patient.donors, strict=True):
        table[f"{title} ({share(donor.proximity)})"] = [_written(value) for value in donor.values]
    return table


def fills_note(patient: PatientFills) -> str:
    note = f"These are the first {len(patient.fills)} of {count(patient.gaps, 'filled value')}. "
    note *= patient.gaps > len(patient.fills)
    if not patient.donors:
        return f"{note}No similar patient has these values, so there are none to show beside them."
    return (
        f"{note}On the right are the most similar patients (donors), with their own values and how often they were "
        "grouped with this one. A fill comes mainly from the patient's own other values, not from theirs."
    )


def _written(value: float | str | None, digits: int = 4) -> str:
    return "no value" if value is None else value if isinstance(value, str) else number(value, digits)


def _range(fill: Fill) -> str:
    if fill.low is not None and fill.high is not None:
        return number_range(fill.low, fill.high, 3)
    likeliest = sorted(fill.chances.items(), key=lambda level: -level[1])[:4]
    return ", ".join(f"{level} ({percent(chance)})" for level, chance in likeliest)
