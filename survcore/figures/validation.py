"""A validation as figures, sentences and tables."""

import math
from collections.abc import Sequence

import plotly.graph_objects as go

from survcore.evaluate.case_mix import CaseMix, Line
from survcore.evaluate.panel import ENOUGH_EVENTS, LABELS, Panel, Subgroup
from survcore.figures import style
from survcore.figures.intervals import Row, forest_figure
from survcore.figures.style import Trace
from survcore.stats.arrays import Floats
from survcore.stats.influence import Score
from survcore.words import duration, number

ABSENT = "not available"
UNANSWERED = "This could not be worked out."
MOST_LINES = 60
CALIBRATION_NOTE = (
    "Where the curve runs above the dotted line, the risks are too low; below it, too high. Shading and whiskers are "
    "95% intervals, and the grey bars show where patients' risks lie."
)
NET_BENEFIT_NOTE = (
    "Net benefit counts the patients rightly acted on, less a penalty for those acted on needlessly. The higher the "
    "risk at which you would act, the larger that penalty. The highest line is the best policy."
)
SUBGROUP_NOTE = (
    "Patients in a subgroup are more alike, so the AUC and C are often lower than in the whole cohort. Among many "
    "subgroups, about one interval in twenty misses by chance."
)
# How each score is written, and what it means.
MEANINGS = {
    "harrell_c": (".3f", "How often it tells which of two patients has the event first, at any time. 0.5 is guessing."),
    "uno_c": (".3f", "The same for events by the horizon, allowing for patients who were lost to follow-up."),
    "auc": (
        ".2f",
        "How often a patient who had the event was given a higher risk than one who had not. 0.5 is guessing.",
    ),
    "brier": (".3f", "The average squared error of the risks. 0 is perfect."),
    "scaled_brier": (
        "z.1%",
        "How much of that error it removes, against giving everyone the same risk. Higher is better.",
    ),
    "integrated_brier": (".3f", "The Brier score averaged from the start to the horizon. Lower is better."),
    "observed": (".1%", "The share of patients who really had the event by the horizon."),
    "expected": (".1%", "The share that the model expected."),
    "observed_expected": (".2f", "1 is right. Above 1 the risks are too low; below 1 they are too high."),
    "calibration_slope": ("z.2f", "1 is right. Below 1 the risks are too extreme; above 1 they are too cautious."),
    "ici": (".1%", "How far a predicted risk is from the observed one, on average. 0 is perfect."),
}


def score_text(name: str, score: Score | None) -> str:
    form = MEANINGS[name][0]
    if score is None or math.isnan(score.estimate):
        return ABSENT
    return f"{score.estimate:{form}}" if math.isnan(score.low + score.high) else score.text(form)


def plain_table(panel: Panel) -> dict[str, list[str]]:
    """The four main scores as a clinician's questions, answered for this model."""
    answers = {
        "auc": ("Does it tell who is at higher risk?", _ranking),
        "observed_expected": ("Are its risks right on average?", _average),
        "calibration_slope": ("Do patients differ as much as it says?", _spread),
        "ici": ("How far off are its risks?", _distance),
    }
    values = {name: score_text(name, panel.results.get(name)) for name in answers}
    return {
        "Question": [question for question, _ in answers.values()],
        "Answer": [UNANSWERED if values[name] == ABSENT else answer(panel) for name, (_, answer) in answers.items()],
        "Statistic (95% interval)": [f"{LABELS[name]} {_unbroken(value)}" for name, value in values.items()],
    }


def _ranking(panel: Panel) -> str:
    area = panel.results["auc"]
    verdict = "" if area.low > 0.5 else "No. " if area.high < 0.5 else "Not clearly. "
    return (
        f"{verdict}Of two patients, only one of whom had the event by then, it picks the right one "
        f"{100 * area.estimate:.0f} times in 100. Guessing gives 50."
    )


def _average(panel: Panel) -> str:
    faults = {"too high": "No, they are too high.", "too low": "No, they are too low."}
    expected, observed = (each.removesuffix("%") for each in panel.averages)
    # A fifth of the risk, but never more than 10 in 100.
    verdict = _verdict(panel, "observed_expected", faults, within=0.1 / max(panel.results["expected"].estimate, 0.5))
    return f"{verdict} It expected the event in {expected} of 100 patients, and an estimated {observed} had it."


def _spread(panel: Panel) -> str:
    faults = {
        "too extreme": "No, they differ less. Its highest and lowest risks are too far apart.",
        "too cautious": "No, they differ more. Its highest and lowest risks are too close together.",
    }
    return _verdict(panel, "calibration_slope", faults, within=0.3)


def _distance(panel: Panel) -> str:
    gap = 100 * panel.results["ici"].estimate
    size = "under 1" if gap < 1 else f"about {gap:.0f}"
    return f"On average, {size} in 100 from what happened to patients who were given the same risk."


def _verdict(panel: Panel, name: str, faults: dict[str, str], within: float) -> str:
    """It agrees with the headline, and says yes only if the whole interval is `within` this much of the ideal 1."""
    if found := [said for fault, said in faults.items() if fault in panel.calibration_fault.split(" and ")]:
        return found[0]
    score = panel.results[name]
    is_close = 1 - within <= score.low and score.high <= 1 + within
    if is_close and not panel.seen and panel.events >= ENOUGH_EVENTS:
        return "Yes, or close to it."
    return "No clear fault shows, but this test cannot rule one out."


def score_table(panel: Panel) -> dict[str, list[str]]:
    return {
        "Score": list(LABELS.values()),
        _unbroken("Value (95% interval)"): [_unbroken(score_text(name, panel.results.get(name))) for name in LABELS],
        "What it means": [MEANINGS[name][1] for name in LABELS],
    }


def calibration_figure(panel: Panel, height: int = 400) -> go.Figure:
    """Observed against predicted risk, above a histogram of the predictions."""
    curve, groups, when = panel.calibration, panel.calibration_groups, duration(panel.horizon, panel.unit)
    top = min(1.0, 1.1 * max([1e-3, *curve.predicted, *curve.observed, *groups.predicted, *groups.observed]))
    traces = [_line("Perfect", [0, top], [0, top], style.GREY, 1.5, "dot") | {"hoverinfo": "skip"}]
    if len(curve.predicted):
        traces += _band(curve.predicted, curve.low, curve.high)
        traces.append(_line("Smoothed", curve.predicted, curve.observed, style.BLUE, 3))
    spans = {"array": groups.high - groups.observed, "arrayminus": groups.observed - groups.low}
    traces.append(
        {
            "name": "Groups of patients",
            "x": style.points(groups.predicted),
            "y": style.points(groups.observed),
            "mode": "markers",
            "marker": {"color": style.INK, "size": 7},
            "error_y": {"color": style.faint(style.INK, 0.45), "thickness": 1.2, "width": 0}
            | {side: style.points(span) for side, span in spans.items()},
            "hovertemplate": "Predicted %{x:.1%}, observed %{y:.1%}<extra></extra>",
        }
    )
    traces.append(
        {
            "type": "bar",
            "name": "Patients",
            "x": style.points((panel.edges[:-1] + panel.edges[1:]) / 2),
            "y": panel.histogram.tolist(),
            "yaxis": "y2",
            "marker": {"color": style.faint(style.GREY, 0.6)},
            "hovertemplate": "%{y:,} patients near %{x:.1%}<extra></extra>",
            "showlegend": False,
        }
    )
    ticks = {"tickformat": ".0%" if top > 0.08 else ".1%"}
    return style.figure(
        traces,
        height,
        xaxis=style.percent_axis(f"Predicted risk by {when}", top, anchor="y2") | ticks,
        yaxis=style.percent_axis(f"Observed risk by {when}", top, domain=[0.14, 1]) | ticks,
        yaxis2=style.axis(domain=[0, 0.11], showgrid=False, showticklabels=False),
        bargap=0.1,
    )


def decision_figure(panel: Panel) -> go.Figure:
    found = panel.decision
    x, top = found.thresholds, 100 * max([1e-4, *found.high, *found.everyone])
    traces = [
        *_band(x, 100 * found.low, 100 * found.high),
        _line("Act on the model", x, 100 * found.model, style.BLUE, 3),
        _line("Act on everyone", x, 100 * found.everyone, style.ORANGE, 2, "dash"),
        _line("Act on no one", x, 0 * x, style.GREY, 2, "dot"),
    ]
    return style.figure(
        traces,
        xaxis=style.axis(f"Risk by {duration(panel.horizon, panel.unit)} at which you would act", tickformat="~%"),
        yaxis=style.axis("Net benefit per 100 patients", range=[-0.15 * top, 1.05 * top], hoverformat=".1f"),
        hovermode="x unified",
    )


def decision_sentence(panel: Panel) -> str:
    if (useful := panel.decision.useful) is None:
        return "At no threshold does going by the model beat both acting on everyone and acting on no one."
    low, high = (f"{number(100 * threshold)}%" for threshold in useful)
    span = f"of {low}" if low == high else f"between {low} and {high}"
    return (
        f"If you would act at a risk {span}, going by the model is estimated to do better than acting on everyone "
        "or on no one. Where its shading overlaps another line, that could be chance."
    )


def subgroup_figure(found: Sequence[Subgroup], name: str) -> go.Figure:
    """`name` is `auc` or `observed_expected`."""
    scores = [(each.name, each.results.get(name, Score())) for each in found]
    rows = [Row(label, each.estimate, each.low, each.high, score_text(name, each)) for label, each in scores]
    if name == "auc":
        return forest_figure(rows, "AUC (0.5 is guessing)", 0.5)
    return forest_figure(rows, "Observed / expected (1 is right)", 1.0)


def subgroup_scores(found: Sequence[Subgroup]) -> dict[str, list[str]]:
    table = {"Subgroup": [each.name for each in found], "Patients": [f"{each.patients:,}" for each in found]}
    table["Events by then"] = [f"{each.events:,}" for each in found]
    for name in ("observed", "expected", "harrell_c", "calibration_slope", "brier"):
        table[LABELS[name]] = [score_text(name, each.results.get(name)) for each in found]
    return table


def case_mix_table(mix: CaseMix) -> dict[str, list[str]]:
    """In the model's order; of very many lines, those that differ most."""
    ranked = sorted(mix.lines, key=lambda line: -abs(line.difference) if line.missing < 1 and line.deviation else 0)
    shown = set(map(id, ranked[:MOST_LINES]))
    lines = [line for line in mix.lines if id(line) in shown]

    def told(line: Line, mean: float, deviation: float) -> str:
        if math.isnan(mean):
            return "unknown"
        return f"{abs(mean):.0%}" if line.level else f"{number(mean, 3)} ± {number(deviation, 3)}"

    return {
        "Column": [f"{line.label}: {line.level}" if line.level else line.label for line in lines],
        "Training": [told(line, line.training_mean, line.training_deviation) for line in lines],
        "This hospital": [told(line, line.mean, line.deviation) for line in lines],
        "Difference": [_difference(line.difference) for line in lines],
        "Unknown here": [f"{line.missing:.0%}" if line.missing else "" for line in lines],
    }


def _difference(deviations: float) -> str:
    """Cohen's words for a standardised difference."""
    size = next(
        (word for least, word in ((0.8, "large"), (0.5, "medium"), (0.2, "small")) if abs(deviations) >= least), ""
    )
    return "" if math.isnan(deviations) else f"{deviations:+z.2f} {size}".strip()


def _unbroken(text: str) -> str:
    return text.replace(" ", "\u00a0")


def _line(
    name: str, x: Floats | list[float], y: Floats | list[float], colour: str, width: float, dash: str = "solid"
) -> Trace:
    line = {"color": colour, "width": width, "dash": dash}
    return {"name": name, "x": style.points(x), "y": style.points(y), "mode": "lines", "line": line}


def _band(x: Floats, low: Floats, high: Floats) -> list[Trace]:
    quiet = {"hoverinfo": "skip", "showlegend": False}
    filled = {"fill": "tonexty", "fillcolor": style.faint(style.BLUE)}
    return [_line("Low", x, low, style.BLUE, 0) | quiet, _line("High", x, high, style.BLUE, 0) | quiet | filled]
