"""A cohort's Shapley values: a beeswarm of the leading features, one feature's dependence plot, and their words."""

import html

import numpy as np
import plotly.graph_objects as go

from survcore.consult.patient import shown
from survcore.data.schema import Column
from survcore.drivers.explanations import CohortExplanation
from survcore.figures import style
from survcore.figures.reasons import AVERAGE, WORTH_NAMING, among, outcome
from survcore.figures.style import Trace, clipped
from survcore.stats.arrays import Floats
from survcore.words import count, joined, listing, percent

MOST_ROWS = 12
MOST_LEVELS = 24  # that are named along an axis
ROW_HEIGHT = 32  # pixels
BINS = 60  # across a swarm, within which dots move aside for one another
KINDS = {
    "Low value": style.BLUE,
    "Middle": style.PURPLE,
    "High value": style.ORANGE,
    "A category": style.INK,
    "Unknown": "#B9C2CC",
}
CHANGE = "Change in risk, percentage points"


def beeswarm(found: CohortExplanation, most: int = MOST_ROWS) -> go.Figure:
    """A row for each feature and a dot for each patient, coloured by the patient's own value."""
    columns, x = found.columns[:most], 100 * found.values[:, :most]
    width = (np.ptp(x) or 1) / BINS
    y = np.column_stack([_aside(values // width) - row for row, values in enumerate(x.T)])
    kind = np.column_stack([_kind(column, found.held[:, place]) for place, column in enumerate(columns)])
    hover = np.column_stack([_shown(column, found.held[:, place]) for place, column in enumerate(columns)])
    traces = [
        _dots(x[chosen], y[chosen], colour, hover[chosen].tolist(), "x") | {"name": name, "showlegend": True}
        for number, (name, colour) in enumerate(KINDS.items())
        if (chosen := kind == number).any()
    ]
    # Colour cannot tell a category's levels apart, so those at the two ends of its row are named.
    named = [row for row, column in enumerate(columns) if column.levels and np.ptp(x[:, row]) > 3 * width]
    for side, ends, gap in (("left", x.argmin(axis=0), -width / 2), ("right", x.argmax(axis=0), width / 2)):
        traces.append(
            {
                "x": style.points([x[ends[row], row] + gap for row in named]),
                "y": [-row for row in named],
                "text": [style.text(html.unescape(hover[ends[row], row]), 16) for row in named],
                "mode": "text",
                "textposition": f"middle {side}",
                "textfont": {"color": style.MUTED, "size": 11},
                "hoverinfo": "skip",
                "showlegend": False,
            }
        )
    reach = float(x.min() - 12 * width), float(x.max() + 12 * width)
    names = [style.text(clipped(column.label)) for column in columns]
    rows: Trace = {"tickvals": [-row for row in range(len(columns))], "ticktext": names}
    return style.figure(
        traces,
        90 + ROW_HEIGHT * len(columns),
        xaxis=_change_axis() | {"range": list(reach)},
        yaxis=style.axis(range=[0.4 - len(columns), 0.6], showgrid=False, **rows),
        showlegend=True,
    )


def dependence(found: CohortExplanation, name: str, height: int = 340) -> go.Figure:
    """One feature's Shapley value against the patient's own value. Those in whom it is unknown are left out."""
    place = [column.name for column in found.columns].index(name)
    column, known = found.columns[place], ~np.isnan(found.held[:, place])
    x, y = found.held[known, place], 100 * found.values[known, place]
    hover, across = _shown(column, x), style.axis(style.text(column.label), showgrid=False)
    if column.levels:
        codes, x = np.unique(x.astype(int), return_inverse=True)
        x = x + 0.7 * _aside(x * 4 * BINS + (y - y.min(initial=0)) // ((np.abs(y).max(initial=0) or 1) / 20))
        names = [style.text(column.levels[code], 24) for code in codes]
        across |= {"tickvals": list(range(len(codes))), "ticktext": names, "range": [-0.6, len(codes) - 0.4]}
        across |= {"showticklabels": len(codes) <= MOST_LEVELS}
    # Not rounded, since a feature's unit can be of any size.
    dots = _dots(x, y, style.BLUE, hover, "y") | {"x": x.tolist()}
    return style.figure([dots], height, xaxis=across, yaxis=_change_axis())


def summary(found: CohortExplanation) -> str:
    risk = f"risk of having {outcome(found.record, found.horizon)}"
    sizes = zip(found.columns[:3], found.importance, strict=False)
    if not (named := [f"{column.label} ({100 * size:.1f})" for column, size in sizes if size >= WORTH_NAMING]):
        return f"No single feature moves the predicted {risk} by even half a percentage point on average."
    return f"The predicted {risk} moves most, in percentage points on average, with {listing(named)}."


def how_to_read(found: CohortExplanation) -> str:
    drawn = len(found.values)
    who = f"{drawn:,} patients drawn at random from {found.patients:,}"
    sentences = (
        f"Each dot is one of {who if drawn < found.patients else 'the ' + count(drawn, 'patient')}. It shows how far "
        f"that feature moves their risk (a Shapley value, or SHAP) from {AVERAGE}, which is "
        f"{percent(found.background)} of patients{among(found.record, found.given)} and can differ from what happened.",
        "This is what the model relies on, and not what causes the outcome.",
        "The treatment's row is not its effect: see the Treatment page."
        * any(column.name == found.record.treatment for column in found.columns[:MOST_ROWS]),
        f"With {found.features:,} features, the values are approximate." * (found.method == "pooled"),
    )
    return joined(*sentences)


def _change_axis() -> Trace:
    return style.axis(CHANGE, zeroline=True, zerolinecolor=style.GREY)


def _dots(x: Floats, y: Floats, colour: str, hover: list[str], change: str) -> Trace:
    return {
        "x": style.points(x),
        "y": style.points(y),
        "text": hover,
        "mode": "markers",
        "marker": {"size": 6, "color": colour, "opacity": 0.7},
        "hovertemplate": f"%{{text}}: %{{{change}:+.1f}}<extra></extra>",
        "showlegend": False,
    }


def _aside(bins: Floats) -> Floats:
    """Offsets of up to 0.4, to each side in turn, for the dots that share a bin."""
    order = np.argsort(bins, kind="stable")
    turn = np.empty(len(bins))
    turn[order] = np.arange(len(bins)) - np.searchsorted(bins[order], bins[order])
    return 0.4 * np.ceil(turn / 2) * (-1) ** turn / max(np.ceil(turn.max(initial=0) / 2), 4)


def _kind(column: Column, held: Floats) -> np.ndarray:
    """Places in KINDS. A number's distinct values are cut into thirds."""
    distinct = np.unique(held[~np.isnan(held)])
    third = np.searchsorted(distinct, held) / max(len(distinct) - 1, 1) * 2.999 // 1
    return np.where(np.isnan(held), 4, 3 if column.levels else third)


def _shown(column: Column, held: Floats) -> list[str]:
    values = (None if np.isnan(each) else column.levels[int(each)] if column.levels else each for each in held.tolist())
    return [style.text(shown(value)) for value in values]
