"""Why one patient's risk differs from the model's average: a waterfall, lines over time, and their words."""

from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go

from survcore.causes import free_of, had
from survcore.drivers.explanations import PatientExplanation
from survcore.figures import style
from survcore.figures.style import clipped
from survcore.models.model import Record
from survcore.stats.arrays import Floats
from survcore.words import capitalised, count, duration, joined, listing, quoted, roughly

RAISES, LOWERS, ENDS = style.VERMILION, style.BLUE, style.INK
MOST_BARS = 8
LONGEST_LABEL, LONGEST_VALUE = 40, 50  # letters
LONGEST_NAME = LONGEST_LABEL + len(": ") + LONGEST_VALUE
# Not "the average patient", which would be heard as the cohort's own rate.
AVERAGE = "the model's average prediction"
WORTH_NAMING = 0.005  # of risk


@dataclass(frozen=True)
class Reason:
    """`place` is its column in the explanation, or None for all the values that have no bar of their own."""

    name: str
    value: float
    place: int | None = None


def reasons(found: PatientExplanation, horizon: float, most: int = MOST_BARS) -> list[Reason]:
    """Greatest first. They add up to the patient's risk less the model's average."""
    step = found.step(horizon)
    values = found.values[:, step]
    order = np.argsort(-np.abs(values), kind="stable")[: most if found.features <= most else most - 1].tolist()
    own = [Reason(_name(found, place), float(values[place]), place) for place in order]
    rest = float(found.risk[step] - found.background[step] - values[order].sum())
    others = found.features - len(order)
    return own + [Reason(count(others, "other value"), rest)] * bool(others)


def waterfall(found: PatientExplanation, horizon: float, most: int = MOST_BARS, row_height: int = 27) -> go.Figure:
    """From the model's average at the top, by one bar for each value, to this patient's risk at the bottom."""
    bars, start = reasons(found, horizon, most), float(found.background[found.step(horizon)])
    values = np.array([bar.value for bar in bars])
    edges, rows = start + np.append(0, values.cumsum()), np.arange(len(bars) + 2)
    span = max(float(np.ptp(edges)), 0.04)
    left, right = float(edges.min()) - 0.05 * span, float(edges.min()) + 1.16 * span
    names = [capitalised(AVERAGE), *(style.text(bar.name, LONGEST_NAME) for bar in bars), "This patient"]
    ends, changes = _labels(edges)
    plain = {"hoverinfo": "skip", "showlegend": False}
    traces = [
        plain
        | {
            "x": [each for edge in style.points(edges) for each in (edge, edge, None)],
            "y": [each for row in range(len(edges)) for each in (-row, -row - 1, None)],
            "mode": "lines",
            "line": {"color": style.faint(style.GREY, 0.6), "width": 1},
        },
        plain
        | {
            "type": "bar",
            "orientation": "h",
            "base": style.points(edges[:-1]),
            "x": style.points(values),
            "y": (-rows[1:-1]).tolist(),
            "width": 0.62,
            "marker": {"color": [RAISES if value > 0 else LOWERS for value in values]},
        },
        plain
        | {
            "x": style.points(edges[[0, -1]]),
            "y": [0, -int(rows[-1])],
            "mode": "markers",
            "marker": {"size": 13, "color": [style.GREY, ENDS]},
        },
        plain
        | {
            "x": style.points(np.r_[edges[0], np.maximum(edges[:-1], edges[1:]), edges[-1]] + 0.026 * span),
            "y": (-rows).tolist(),
            "text": [ends[0], *changes, ends[1]],
            "mode": "text",
            "textposition": "middle right",
            "textfont": {"color": style.INK},
        },
    ]
    step = next(each for each in (0.01, 0.02, 0.05, 0.1, 0.2) if span / each <= 7)
    ticks = [tick for tick in np.arange(0, 1 + step / 2, step).round(2).tolist() if left <= tick <= right]
    title = style.text(f"Share who have {outcome(found.record, horizon)}", 70)
    return style.figure(
        traces,
        50 + row_height * len(rows),
        xaxis=style.axis(title, range=[left, right], tickvals=ticks, ticktext=[f"{tick:.0%}" for tick in ticks]),
        yaxis=style.axis(range=[0.4 - len(rows), 0.6], tickvals=(-rows).tolist(), ticktext=names, showgrid=False),
    )


def over_time(found: PatientExplanation, horizon: float, end: float, height: int = 320) -> go.Figure:
    """The waterfall's leading values at every time up to `end`."""
    drawn = found.times <= max(end, horizon)
    time = style.TimeAxis(float(found.times[drawn][-1]), found.record.unit)
    leading = [each for each in reasons(found, horizon) if each.place is not None]
    # Orange and blue mean up and down in the waterfall beside it.
    colours = (style.INK, style.GREEN, style.PURPLE, style.YELLOW, style.SKY, style.GREY)
    traces = [
        {
            "name": style.text(each.name, LONGEST_NAME),
            "x": time([found.given, *found.times[drawn]]),
            "y": style.points(100 * np.append(0, found.values[each.place, drawn])),
            "mode": "lines",
            "line": {"color": colour, "width": 2.2},
            "hovertemplate": "%{y:+.1f}",
        }
        for each, colour in zip(leading, colours, strict=False)
    ]
    (at,) = time([horizon])
    marked = {"type": "line", "x0": at, "x1": at, "y0": 0, "y1": 1, "yref": "paper"}
    return style.figure(
        traces,
        height,
        xaxis=time.layout(),
        yaxis=style.axis("More or fewer in 100", zeroline=True, zerolinecolor=style.GREY),
        shapes=[marked | {"line": {"color": style.GREY, "width": 1, "dash": "dot"}}],
        showlegend=True,
    )


def summary(found: PatientExplanation, horizon: float, most: int = MOST_BARS) -> str:
    step, record = found.step(horizon), found.record
    own, average = (round(100 * float(each[step])) for each in (found.risk, found.background))
    amount = roughly(own, "has", "have")
    lead = (
        f"Of 100 patients like this{among(record, found.given)}, {amount} {outcome(record, horizon)}. "
        f"{capitalised(AVERAGE)} is {roughly(average)}."
    )
    bars = reasons(found, horizon, most)
    large = [each for each in bars if each.place is not None and abs(each.value) >= WORTH_NAMING]
    # To say that an arm points to a lower risk would be heard as advice, and an unknown value is only an estimate.
    unknown = [each for each in large if each.place is not None and found.held[each.place] is None]
    arms = [each for each in large if _is_treatment(found, each) and each not in unknown]
    named = [each for each in large if each not in (*unknown, *arms)]
    aside = listing(["treatment"] * bool(arms) + ["unknown values"] * bool(unknown))
    aside += " aside, " * bool(aside)
    clauses = []
    for sign, word in ((1, "higher"), (-1, "lower")):
        if names := quoted(each.name for each in named if sign * each.value > 0)[:2]:
            clauses.append(f"{listing(names)} {'points' if len(names) == 1 else 'point'} most to a {word} risk")
    rest = bars[-1]
    outweighs = rest.place is None and abs(rest.value) > max(abs(bars[0].value), WORTH_NAMING)
    together = f" Together, the {rest.name} count for more than any one." * outweighs
    return f"{lead} {capitalised(aside + (', and '.join(clauses) or 'no single value stands out'))}.{together}"


def how_to_read(found: PatientExplanation, horizon: float, most: int = MOST_BARS) -> str:
    bars = reasons(found, horizon, most)
    places = [each.place for each in bars if each.place is not None]
    sentences = (
        "Each bar is how many more (orange) or fewer (blue) in 100 go with that value. It shows what the estimate "
        "rests on, not what causes the outcome or what changing the value would do.",
        "The average at the top is a prediction too, and can differ from what happened to the cohort.",
        "The treatment's bar is not its benefit or harm. For that, go by the Treatment page."
        * any(_is_treatment(found, each) for each in bars),
        "An unknown value counts as what the patient's other values suggest."
        * any(found.held[place] is None for place in places),
        f"With {found.features:,} values, the bars are approximate, though their total is exact."
        * (found.method == "pooled"),
    )
    return joined(*sentences)


def outcome(record: Record, horizon: float) -> str:
    """`died by 5 years`"""
    return f"{had(record.causes[0])} by {duration(horizon, record.unit)}"


def among(record: Record, given: float) -> str:
    return f" who are {free_of(record.causes)} at {duration(given, record.unit)}" if given else ""


def _is_treatment(found: PatientExplanation, reason: Reason) -> bool:
    return reason.place is not None and found.columns[reason.place].name == found.record.treatment


def _name(found: PatientExplanation, place: int) -> str:
    label, value = found.columns[place].label, found.held[place] or "unknown"
    return f"{clipped(label, LONGEST_LABEL)}: {clipped(value, LONGEST_VALUE)}"


def _labels(edges: Floats) -> tuple[list[str], list[str]]:
    """Of the two ends and of the bars, rounded so that they add up. Bars that are all small get a decimal."""
    decimals = int(np.abs(np.diff(edges)).max() < 0.02 or not 0.005 < edges[-1] < 0.995)
    units = edges * 100 * 10**decimals
    exact = np.diff(units)
    rounded = exact.round()
    short = int(units[-1].round() - units[0].round() - rounded.sum())
    rounded[np.argsort(np.sign(short) * (rounded - exact), kind="stable")[: abs(short)]] += np.sign(short)
    ends = [f"{end / 10**decimals:.{decimals}f}%" for end in np.abs(units[[0, -1]].round())]
    ends = [{"0.0%": "&lt;0.1%", "100.0%": "&gt;99.9%"}.get(end, end) for end in ends]
    return ends, [f"{each / 10**decimals:+.{decimals}f}".replace("-", "−") if each else "0" for each in rounded]
