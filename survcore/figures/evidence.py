"""What the whole cohort says about the arms, as figures and sentences."""

import math

import numpy as np
import plotly.graph_objects as go

from survcore.causes import free_of
from survcore.figures import style
from survcore.figures.benefit import CANNOT_SAY, QUIET, gain_row, share
from survcore.figures.curves import Observed, curve_figure
from survcore.figures.intervals import ROW, Row, forest_figure
from survcore.figures.options import arm_title
from survcore.figures.style import Trace
from survcore.stats.influence import Score
from survcore.treatment.averages import Contrast
from survcore.treatment.balance import BALANCED, BINS, Balance
from survcore.treatment.evidence import Evidence
from survcore.treatment.followed import Followed
from survcore.treatment.recommender import Recommender
from survcore.words import capitalised, count, listing

MOST_TERMS = 20
BALANCE_NOTE = f"Left of the dotted line counts as alike. At most {MOST_TERMS} are shown, the least alike first."
BEYOND_CHANCE = 4.5  # standard errors between two arms, which allows for there being many terms and arms


def effects_figure(recommender: Recommender, evidence: Evidence, comparator: str, colours: dict[str, str]) -> go.Figure:
    """Each arm's doubly robust gain over the comparator."""
    rows = [
        gain_row(arm_title(recommender, each.arm), each.benefit, colours.get(each.arm, style.GREY))
        for each in evidence.contrasts
        if each.comparator == comparator
    ]
    return forest_figure(rows, f"More {evidence.outcome} than with {evidence.names[comparator]}, of 100", 0)


def effects_table(recommender: Recommender, evidence: Evidence, comparator: str) -> dict[str, list[str]]:
    ratios, reach = recommender.hazard_ratios, dict(zip(recommender.arms, recommender.overlap.reach, strict=True))
    rows = []
    for arm, crude in evidence.crude.items():
        followed = reach[arm] >= recommender.horizon
        # With late entry there are no weighted averages, but the arms that overlap are still those in `balance`.
        compared = evidence.balance is not None and {arm, comparator} <= evidence.balance.effective.keys()
        ratio = Score(*ratios.loc[arm, comparator]).text() if compared and arm != comparator else CANNOT_SAY
        rows.append(
            (
                arm_title(recommender, arm),
                f"{recommender.basis.patients[arm]:,}",
                share(crude) if followed and not math.isnan(crude.low) else CANNOT_SAY,
                share(evidence.free[arm]) if arm in evidence.free else CANNOT_SAY,
                "–" if arm == comparator else ratio,
            )
        )
    headings = ("Option", "Patients", f"{capitalised(evidence.outcome)}: as observed", "Adjusted", "Hazard ratio")
    return {heading: [row[place] for row in rows] for place, heading in enumerate(headings)}


def effects_note(recommender: Recommender, evidence: Evidence) -> str:
    adjusted = (
        f"Adjusted figures are cross-fitted and doubly robust, for the {count(evidence.patients, 'patient')} who could "
        "have had any of the compared options, so they can differ from any one patient's. "
    )
    ratio = f"Hazard ratios are of {recommender.basis.causes[0]}, adjusted, for a patient with average values."
    return adjusted * bool(evidence.free) + ratio


def confounding_sentence(evidence: Evidence, arm: str, comparator: str) -> str:
    contrast, names = evidence.contrast(arm, comparator), evidence.names
    ratio = f"The risk with {names[arm]} is {contrast.risk_ratio.text()} times that with {names[comparator]}. "
    return ratio * (contrast.risk_ratio.estimate > 0) + contrast.confounding


def balance_sentence(balance: Balance, weighted: bool) -> str:
    return balance.sentence if weighted else "Randomised arms differ only by chance, so they are not weighted."


def overlap_sentence(recommender: Recommender, evidence: Evidence) -> str:
    everyone = sum(recommender.basis.patients.values())
    lacking = [f"{evidence.names[arm]} for {size:,}" for arm, size in evidence.chances.unsupported.items() if size]
    if not lacking:
        return f"All {count(everyone, 'patient')} are like others who had each option."
    return f"Of {count(everyone, 'patient')}, the data cannot speak for {listing(lacking)}."


def overlap_figure(recommender: Recommender, evidence: Evidence, arm: str, colour: str) -> go.Figure:
    """Those who had the arm above the line, and the rest below it, by their chance of having been given it."""
    place, name = recommender.arms.index(arm), evidence.names[arm]
    sides = (
        (f"Had {name}", evidence.chances.given[place], 1, colour),
        ("Had another option", evidence.chances.not_given[place], -1, style.GREY),
    )
    bars = [
        {
            "type": "bar",
            "name": style.text(title),
            "x": style.points((np.arange(BINS) + 0.5) / BINS),
            "y": style.points(side * patients / max(patients.sum(), 1)),
            "customdata": patients.tolist(),
            "marker": {"color": fill},
            "hovertemplate": "%{customdata:,} patients",
        }
        for title, patients, side, fill in sides
    ]
    ticks = np.arange(-10, 11, 1 if max(abs(y) for bar in bars for y in bar["y"]) < 0.4 else 2) / 10
    return style.figure(
        bars,
        300,
        xaxis=style.axis(style.text(f"Chance of having been given {name}", 80), range=[0, 1], tickformat=".0%"),
        yaxis=style.axis("Share of the group", tickvals=ticks.tolist(), ticktext=[f"{abs(y):.0%}" for y in ticks]),
        barmode="relative",
        bargap=0.06,
    )


def balance_figure(balance: Balance, weighted: bool) -> go.Figure:
    """The terms in which the arms differ most."""
    worst = np.argsort(-np.nan_to_num(np.fmax(balance.before, balance.after)), kind="stable")[:MOST_TERMS]
    rows = list(range(len(worst)))
    limit = {"color": style.GREY, "width": 1, "dash": "dot"}
    traces: list[Trace] = [{"x": [BALANCED] * 2, "y": [-0.5, len(rows) - 0.5], "mode": "lines", "line": limit} | QUIET]
    sides = ("As observed", balance.before, style.GREY, "circle-open"), ("Weighted", balance.after, style.INK, "circle")
    for name, differences, colour, symbol in sides[: 1 + weighted]:
        marker = {"size": 9, "color": colour, "symbol": symbol}
        points = {"x": style.points(differences[worst]), "y": rows, "mode": "markers", "marker": marker}
        traces.append(points | {"name": name, "hovertemplate": "%{x:.2f}"})
    names = [style.text(balance.terms[at], 44) for at in worst]
    return style.figure(
        traces,
        (ROW - 4) * len(rows) + 100,
        xaxis=style.axis("Largest difference between two arms, in standard deviations", rangemode="tozero"),
        yaxis=style.axis(range=[len(rows) - 0.5, -0.5], tickvals=rows, ticktext=names, ticklabelstandoff=8),
    )


def unlike_a_trial(recommender: Recommender) -> str:
    """A warning where the treatment is said to be randomised, but the arms differ by more than chance would give."""
    balance = recommender.evidence and recommender.evidence.balance
    if not recommender.basis.randomised or not balance:
        return ""
    error = math.sqrt(sum(1 / size for size in sorted(balance.effective.values())[:2]))
    apart = [balance.terms[at] for at in np.flatnonzero(balance.before > max(BEYOND_CHANCE * error, BALANCED))]
    text = (
        f"The treatment is marked as randomised, but the arms differ in {listing(apart, most=4)} by more than chance "
        "would give. Unless that was measured after treatment began, check whether it really was randomised."
    )
    return text if apart else ""


def groups_figure(contrast: Contrast, colour: str) -> go.Figure:
    """Observed gains with their intervals, beside the predicted ones."""
    rows: list[Row] = []
    for number, group in enumerate(contrast.groups, start=1):
        predicted = 100 * group.predicted
        label = f"Group {number} ({group.patients:,}): predicted"
        rows.append(Row(label, predicted, predicted, predicted, f"{round(predicted):+d}".replace("-", "−"), style.GREY))
        rows.append(gain_row("observed", group.observed, colour))
    return forest_figure(rows, "Gain, of 100", 0)


def groups_sentence(contrast: Contrast, evidence: Evidence) -> str:
    held = sum(each.observed.low <= each.predicted <= each.observed.high for each in contrast.groups)
    return (
        f"For {evidence.names[contrast.arm]} against {evidence.names[contrast.comparator]}, the predicted gain is "
        f"within the observed range in {held} of {count(len(contrast.groups), 'group')}."
    )


def followed_figure(recommender: Recommender, followed: Followed) -> go.Figure:
    observed = [
        Observed("Had the recommended option", followed.recommended, style.INK, "Recommended", band=0.1),
        Observed("Had another", followed.other, style.GREY, "Another", "dash"),
    ]
    time = style.TimeAxis(recommender.end, recommender.basis.unit)
    return curve_figure(observed, time, free_of(recommender.basis.causes))
