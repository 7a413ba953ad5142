"""A feature selection in figures and sentences."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go

from survcore.drivers.patterns import Patterns
from survcore.drivers.reduced import Reduction
from survcore.drivers.selection import Selection
from survcore.drivers.stability import AGREED, Feature
from survcore.figures import style
from survcore.figures.intervals import Row, forest_figure
from survcore.stats.influence import Score
from survcore.words import count, listing, number

CAUSAL = (
    '"Causal" here means enough to predict the outcome: these features are its causes only if nothing relevant went '
    "unmeasured and none of them is itself a result of the outcome."
)
ROW = 22  # pixels
MOST_BARS, PLANTED_BARS = 15, 3
SMALL_LOSS = 0.02  # in C


def heatmap(patterns: Patterns) -> go.Figure:
    """Features by patients, or by subgroups."""
    across: dict[str, Any] = {"showgrid": False}
    if patterns.groups:
        sizes = zip(patterns.groups, patterns.sizes.tolist(), strict=True)
        names = [f"{style.text(name, 22)}<br>{count(size, 'patient')}" for name, size in sizes]
        cells = {"x": list(range(len(names))), "texttemplate": "%{z:.0%}", "xgap": 2}
        across = style.axis(tickvals=cells["x"], ticktext=names, side="top", **across)
    else:
        cells = {"x": [0, *patterns.sizes.cumsum().tolist()]}
        across = style.axis("Patients, with like ones side by side", tickformat=",d", **across)
    bar = {"title": {"text": "Chance of<br>selection"}, "tickformat": ".0%", "thickness": 12, "outlinewidth": 0}
    trace = {
        "type": "heatmap",
        "z": patterns.chances.round(2).tolist(),
        "zmin": 0,
        "zmax": 1,
        "ygap": 2,
        "colorscale": [[0, "#F3F6F9"], [0.5, style.SKY], [1, "#004B78"]],
        "colorbar": bar | {"lenmode": "pixels", "len": min(max(ROW * len(patterns.labels), 130), 240)},
        "hovertemplate": "%{y}: %{z:.0%}<extra></extra>",
    }
    height = max(ROW * len(patterns.labels), 130) + 64
    return style.figure([trace | cells], height, xaxis=across, yaxis=_rows(list(patterns.labels), patterns.stable))


def heatmap_note(selection: Selection, patterns: Patterns, treatment: str | None = None) -> str:
    patients, notes = int(patterns.sizes.sum()), []
    notes.append(
        "Dark means that the feature is needed to predict that patient's outcome, whether it raises the risk or "
        "lowers it. Pale means that it says little, is typical, or is unknown."
    )
    if patterns.stable:
        notes.append("Bold features are stable, though a weak one can be pale. The others may or may not matter.")
    else:
        notes.append("No feature is stable, so any row may be chance.")
    if any(each.name == treatment for each in selection.features[: len(patterns.labels)]):
        notes.append("The treatment's row does not show whom it helps: see the Treatment page.")
    if 2 * len(patterns.sizes) <= patients:
        notes.append(f"A column is the mean of about {count(round(patients / len(patterns.sizes)), 'patient')}.")
    if len(patterns.labels) < len(selection.features):
        notes.append(f"These are the leading {len(patterns.labels)} of {len(selection.features):,} features.")
    return " ".join(notes)


def stability_figure(selection: Selection) -> go.Figure:
    """How often the refits selected the leading features, and the planted ones that did best."""
    real, planted = selection.features[:MOST_BARS], selection.planted[:PLANTED_BARS]
    kinds = [_verdict(each) for each in real]
    kinds += [("Planted noise", style.ORANGE)] * len(planted)
    shares = [each.frequency for each in (*real, *planted)]
    traces: list[style.Trace] = []
    for name, colour in dict.fromkeys(kinds):
        rows = [row for row, kind in enumerate(kinds) if kind[0] == name]
        texts = [f"{round(shares[row] * selection.refits)} of {selection.refits}" for row in rows]
        bars = {"type": "bar", "orientation": "h", "name": name, "marker": {"color": colour}, "hoverinfo": "skip"}
        traces.append(bars | {"y": rows, "x": [shares[row] for row in rows], "text": texts, "textposition": "outside"})
    line = {"color": style.GREY, "width": 1, "dash": "dot"}
    return style.figure(
        traces,
        ROW * len(kinds) + 90,
        barmode="overlay",
        shapes=[{"type": "line", "x0": AGREED, "x1": AGREED, "yref": "paper", "y0": 0, "y1": 1, "line": line}],
        xaxis=style.percent_axis("Refits that selected it", 1.15, tickvals=np.linspace(0, 1, 6).tolist()),
        yaxis=_rows([*(each.label for each in real), *(f"Shuffled {each.label}" for each in planted)]),
    )


def _verdict(feature: Feature) -> tuple[str, str]:
    if feature.stable:
        return "Stable", style.BLUE
    return ("Goes with the outcome, but not stable", style.SKY) if feature.linked else ("Not stable", style.GREY)


def stability_note(selection: Selection) -> str:
    def shared(feature: Feature) -> str:
        return f" {feature.label} is credited with the refits that took {listing(feature.stand_ins)} in its place."

    chance = " Here nothing goes with the outcome more closely than chance can explain, however often it was selected."
    credits = "".join(shared(each) for each in selection.features if each.stable and each.stand_ins)
    return (
        f"The selection was made {selection.refits} times, each on a different four fifths of "
        f"{count(selection.patients, 'patient')}, with shuffled copies of the features planted among them. A stable "
        f"feature is selected at least {AGREED:.0%} of the time, is worth more than every copy, and stands out "
        "more than the luckiest of so many features would. One that is not stable may still matter: its effect may be "
        "small, or another feature may say the same."
    ) + (credits if selection.signal else chance)


def performance_figure(selection: Selection) -> go.Figure:
    found = selection.performance
    return _compared(
        {"Each patient's selected features": found.selected, "All features": found.everything}, found.measure
    )


def performance_sentence(selection: Selection) -> str:
    found = selection.performance
    if not found.everything.low > 0.5:
        return f"Even all the features do not clearly rank new patients: {found.measure} is {found.everything.text()}."
    each = next(trial.features for trial in selection.trials if trial.penalty == selection.penalty)
    return (
        f"With {number(each, 2)} features for each patient on average, new patients are ranked "
        f"{_how(found.difference)} with all {len(selection.features):,}: the difference in {found.measure} is "
        f"{found.difference.text('+z.3f')}. Choosing them looks at every value, so all still have to be measured."
    )


def patient_figure(chances: Mapping[str, float], selection: Selection) -> go.Figure:
    """`chances` is one row of `Selection.probabilities`."""
    leading = _ranked(chances, selection)[:10]
    shares = [chances[each.name] for each in leading]
    colours = [style.BLUE if share > 0.5 else style.GREY for share in shares]
    bars = {"type": "bar", "orientation": "h", "x": style.points(shares), "marker": {"color": colours}}
    return style.figure(
        [bars | {"texttemplate": "%{x:.0%}", "textposition": "outside", "hoverinfo": "skip"}],
        ROW * len(leading) + 70,
        xaxis=style.percent_axis("Chance of selection", 1.08),
        yaxis=_rows([each.label for each in leading]),
    )


def patient_sentence(chances: Mapping[str, float], selection: Selection) -> str:
    labels = [each.label for each in _ranked(chances, selection) if chances[each.name] > 0.5]
    if not labels:
        return "No feature is selected for this patient: what is known of them says little more than the average."
    return f"Selected for this patient: {listing(labels, most=10)}."


def reduction_figure(reduction: Reduction) -> go.Figure:
    return _compared({"Stable features": reduction.stable, "All features": reduction.everything}, "C")


def reduction_sentence(reduction: Reduction) -> str:
    if not reduction.stable.low > 0.5:
        return (
            f"The smaller model does not clearly rank new patients better than chance: C is {reduction.stable.text()}."
        )
    return (
        f"The smaller model ranks new patients {_how(reduction.difference)} a model of all the features: the "
        f"difference in C is {reduction.difference.text('+z.3f')}."
    )


def reduction_note(reduction: Reduction) -> str:
    rounds, read = len(reduction.folds), Counter(label for fold in reduction.folds for label in fold)
    used = listing((f"{label} ({times})" for label, times in read.most_common()), most=12)
    empty = f" In {reduction.empty_folds} nothing was stable, and the feature that came closest was used."
    return (
        f"The selection was repeated inside each of {rounds} rounds of testing, so the test patients had no say in "
        f"it. The rounds used {used}."
    ) + empty * bool(reduction.empty_folds)


def _how(difference: Score) -> str:
    if difference.low > 0:
        return "better than"
    if difference.low > -SMALL_LOSS:
        return "about as well as"
    return "less well than" if difference.high < 0 else "not clearly worse than"


def _compared(scores: Mapping[str, Score], measure: str) -> go.Figure:
    rows = [
        Row(label, score.estimate, score.low, score.high, score.text(), colour)
        for (label, score), colour in zip(scores.items(), (style.BLUE, style.GREY), strict=True)
    ]
    return forest_figure(rows, f"{measure} in unseen patients, where 0.5 is chance", 0.5)


def _ranked(chances: Mapping[str, float], selection: Selection) -> list[Feature]:
    return sorted(selection.features, key=lambda each: -chances[each.name])


def _rows(labels: list[str], bold: int = 0) -> dict[str, Any]:
    """Rows are numbered, because two labels can be the same once they are cut to length."""
    texts = [style.text(label, 44) for label in labels]
    texts[:bold] = [f"<b>{each}</b>" for each in texts[:bold]]
    places: dict[str, Any] = {"range": [len(labels) - 0.5, -0.5], "tickvals": list(range(len(labels)))}
    return style.axis(ticktext=texts, showgrid=False, ticklabelstandoff=6, **places)
