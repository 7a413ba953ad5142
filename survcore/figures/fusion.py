"""What fusing found, as figures, tables and sentences."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from survcore.causes import free_of, had
from survcore.data.modalities.join import Match
from survcore.figures import style
from survcore.figures.curves import band, line
from survcore.figures.intervals import Row, forest_figure
from survcore.fusion.model import Fused
from survcore.fusion.results import Comparison, Entry, base_name
from survcore.stats.influence import Score
from survcore.words import capitalised, count, duration, listing, percent, percent_range, quoted, shortened

FINDINGS = {
    "adds": ("{} adds{}.", "{} each add{}."),
    "nothing": ("{} adds little or nothing{}.", "{} add little or nothing{}."),
    "unclear": ("It is not clear that {} adds anything{}.", "It is not clear that {} add anything{}."),
    "too few": ("There are too few patients or events to judge {}.",) * 2,
}
MOST_COMBINATIONS = 8
RANGE_NOTE = (
    "Shading is the 95% range, and the dashed line is the fused curve. A table's own range is for the average patient "
    "with those values. The fused one adds up what is unsure about every table, so it can be wider."
)
WEIGHT_NOTE = "For a patient who is in every table. For any other, the weights are shared among those they have."


def colours(modalities: Sequence[str]) -> dict[str, str]:
    """`modalities` are the further tables, in the cohort's order."""
    others = (style.ORANGE, style.GREEN, style.PURPLE, style.VERMILION, style.SKY, style.YELLOW)
    own = {name: others[place % len(others)] for place, name in enumerate(modalities)}
    return own | {"clinical": style.GREY, Fused.kind: style.BLUE}


def overlap_sentence(matches: Sequence[Match]) -> str:
    has = np.array([each.has for each in matches])
    every = "the table" if len(has) == 1 else "both tables" if len(has) == 2 else f"all {len(has)} tables"
    if has.all():
        return f"All {count(has.shape[1], 'patient')} are in {every}."
    complete = int(has.all(axis=0).sum())
    return (
        f"Of {count(has.shape[1], 'patient')}, {complete:,} {'is' if complete == 1 else 'are'} in {every}. "
        "The others are kept, and predicted from what they have."
    )


def overlap_figure(matches: Mapping[str, Match]) -> go.Figure:
    """How many patients have each combination of tables."""
    patterns, sizes = np.unique(np.array([each.has for each in matches.values()]), axis=1, return_counts=True)
    order = np.argsort(-sizes, kind="stable")[:MOST_COMBINATIONS]
    names = np.array([shortened(name, 18) for name in matches])
    labels = [" + ".join(names[patterns[:, at]]) or "clinical data only" for at in order]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": sizes[order].tolist(),
        "y": list(range(len(order))),
        "text": [f"{size:,}" for size in sizes[order]],
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": [style.BLUE if patterns[:, at].all() else style.GREY for at in order]},
        "hoverinfo": "skip",
    }
    rest = f" (the {MOST_COMBINATIONS} commonest of {len(sizes)} combinations)" * (len(sizes) > MOST_COMBINATIONS)
    return style.figure(
        [bars],
        max(30 * len(order), 64) + 62,
        xaxis=style.axis(f"Patients{rest}", range=[0, 1.25 * int(sizes.max())]),
        yaxis=style.axis(
            range=[len(order) - 0.5, -0.5],
            tickvals=bars["y"],
            ticktext=[style.text(label, 48) for label in labels],
            showgrid=False,
            ticklabelstandoff=8,
        ),
    )


def verdict(comparison: Comparison) -> str:
    """Whether each table adds to the clinical data. Each addition's own sentence has the figures."""
    sentences: list[str] = []
    for finding, wordings in FINDINGS.items():
        if names := quoted(each.modality for each in comparison.additions if each.finding == finding):
            to = f" to {base_name(comparison.has_clinical)}" * (not sentences)
            sentences.append(wordings[len(names) > 1].format(listing(names, 20), to))
    return " ".join(sentences)


def addition_figure(comparison: Comparison) -> go.Figure:
    colour = colours([each.modality for each in comparison.additions])
    before, base = "clinical + " * comparison.has_clinical, base_name(comparison.has_clinical)
    rows = [_row(before + each.modality, each.c_gain, "+z.3f", colour[each.modality]) for each in comparison.additions]
    return forest_figure(rows, f"Gain in C-index over {base}, with its 95% interval", 0.0)


def comparison_figure(comparison: Comparison, unit: str | None, by_auc: bool = False) -> go.Figure:
    """The ensembles. The table has the single networks too."""
    colour = colours([each.modality for each in comparison.additions]) | {"stacked": style.BLUE}
    rows = [
        _row(
            each.title,
            each.auc if by_auc else each.harrell_c,
            ".3f",
            colour.get(each.modality or each.method, style.INK),
        )
        for each in comparison.entries
        if each.ensemble
    ]
    score = f"AUC at {duration(comparison.horizon, unit)}" if by_auc else "C"
    return forest_figure(rows, f"{score} in unseen patients, with its 95% interval (0.5 is guessing)", 0.5)


def comparison_table(comparison: Comparison, unit: str | None) -> dict[str, list[str]]:
    def against(entry: Entry, gain: Score) -> str:
        return "reference" if entry == comparison.fused else gain.text("+z.3f")

    entries = comparison.entries
    return {
        "Method": [each.title + ", one network" * (not each.ensemble) for each in entries],
        "Patients": [f"{each.patients:,}" for each in entries],
        "C": [each.harrell_c.text(".3f") for each in entries],
        "C less the fused model's": [against(each, each.c_gain) for each in entries],
        f"AUC at {duration(comparison.horizon, unit)}": [each.auc.text(".3f") for each in entries],
        "AUC less the fused model's": [against(each, each.auc_gain) for each in entries],
    }


def comparison_note(comparison: Comparison) -> str:
    return (
        f"From {comparison.folds}-fold cross-validation; all methods share the folds, and differences are paired. "
        f"Each is an ensemble of {comparison.members} networks unless it says otherwise. A table alone is scored on "
        "the patients who are in it. Early fusion puts all columns into one network; intermediate fusion joins the "
        "tables inside it; late fusion and the three weightings combine each table's own prediction."
    )


def weight_figure(model: Fused) -> go.Figure:
    spread, colour = model.weight_spread, colours_of(model)
    rows = [
        _row(name, Score(*spread.loc[name, ["weight", "low", "high"]]), "z.0%", colour[name]) for name in spread.index
    ]
    figure = forest_figure(rows, "Weight, with its 95% interval", None)
    reach = [min(spread["low"].min(), 0) - 0.03, max(spread["high"].max(), 1) + 0.03]
    return figure.update_layout(xaxis={"tickformat": ".0%", "range": reach})


def correlation_figure(model: Fused) -> go.Figure:
    table = model.error_correlation
    places, names = list(range(len(table))), [style.text(name, 18) for name in table.index]
    cells = {
        "type": "heatmap",
        "z": [[None if math.isnan(value) else round(value, 3) for value in row] for row in table.to_numpy().tolist()],
        "texttemplate": "%{z:.2f}",
        "colorscale": [[0, "#F3F8FC"], [1, style.SKY]],
        "zmin": min(float(table.min().min()), 0.8),
        "zmax": 1,
        "showscale": False,
        "xgap": 3,
        "ygap": 3,
        "hoverinfo": "skip",
    }
    ticks: dict[str, Any] = {"tickvals": places, "ticktext": names, "showgrid": False, "ticklabelstandoff": 6}
    level: dict[str, Any] = {
        "tickangle": 0,
        "ticktext": [style.text(name, max(36 // len(table), 4)) for name in table.index],
    }
    height = max(34 * len(table), 90) + 44
    return style.figure(
        [cells], height, xaxis=style.axis(**ticks | level), yaxis=style.axis(autorange="reversed", **ticks)
    )


def correlation_note(model: Fused) -> str:
    return (
        f"How alike the tables' errors are at {duration(model.horizon, model.record.unit)}, in unseen patients. "
        "Values near 1 are usual, since an event that nothing foretold surprises them all. The lower the value, the "
        "more two tables can make up for each other. A blank means too few patients are in both."
    )


def patient_figures(model: Fused, curves: Mapping[str, pd.DataFrame]) -> dict[str, go.Figure]:
    """A panel for each of `model.curves`, with the fused curve dashed across each modality's."""
    record, colour, fused = model.record, colours_of(model), curves[Fused.kind]
    time, (lead, low, high) = style.TimeAxis(float(fused.index[-1]), record.unit), _lead(model)
    x, title = time(fused.index), had(record.causes[0]) if len(record.causes) > 1 else free_of(record.causes)
    figures = {}
    for name, curve in curves.items():
        traces = band(x, curve[low].to_numpy(), curve[high].to_numpy(), colour[name], 0.22)
        traces.append(line(name, x, curve[lead].to_numpy(), colour[name], 2.5))
        if name != Fused.kind:
            traces.append(line(Fused.kind, x, fused[lead].to_numpy(), style.BLUE, 1.5, "dash"))
        axes: dict[str, Any] = {"xaxis": time.layout(), "yaxis": style.percent_axis(style.text(capitalised(title), 30))}
        figures[name] = style.figure(traces, 240, showlegend=False, hovermode="x unified", **axes)
    return figures


def patient_chance(model: Fused, curve: pd.DataFrame, horizon: float) -> str:
    """`62% (50% to 73%) alive at 5 years`. The horizon is one of the curve's times."""
    record, (lead, low, high) = model.record, curve.loc[horizon, list(_lead(model))]
    state = f"{had(record.causes[0])} by" if len(record.causes) > 1 else f"{free_of(record.causes)} at"
    return f"{percent(lead)} ({percent_range(low, high)}) {state} {duration(horizon, record.unit)}"


def colours_of(model: Fused) -> dict[str, str]:
    return colours([name for name in model.weights.index if name != "clinical"])


def _lead(model: Fused) -> tuple[str, str, str]:
    competing = len(model.record.causes) > 1
    return ("incidence", "incidence_low", "incidence_high") if competing else ("survival", "low", "high")


def _row(label: str, score: Score, form: str, colour: str) -> Row:
    return Row(label, score.estimate, score.low, score.high, score.text(form), colour)
