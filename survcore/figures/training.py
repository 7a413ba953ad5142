"""The Train page's results as figures and tables."""

import math

import plotly.graph_objects as go

from survcore.data.cohort import Cohort
from survcore.data.describe import observed_curves
from survcore.evaluate.leaderboard import Leaderboard
from survcore.evaluate.predictions import Predictions
from survcore.evaluate.proportionality import Proportionality
from survcore.figures import style
from survcore.figures.curves import kaplan_meier_figure
from survcore.figures.intervals import LONGEST_LABEL, Row, forest_figure
from survcore.figures.style import clipped
from survcore.models.blend import Blend
from survcore.models.cox import Cox
from survcore.words import duration, listing, number, p_value

RISK_GROUPS = {"Lowest third": style.BLUE, "Middle third": style.GREEN, "Highest third": style.VERMILION}
MOST_RATIOS = 40
WIDEST_RATIOS = 1000  # an interval whose ends are further apart than this factor says nothing
LEADERBOARD_NOTE = (
    "All models share the folds, and intervals are 95%. C is how often a model tells which of two patients has the "
    "event first. The Brier score is the error of its predicted chances, so lower is better; a gain above 0 beats Cox "
    "on either. The log-rank p-value is widened to allow for the folds."
)


def ranking_figure(board: Leaderboard) -> go.Figure:
    rows = [
        Row(each.title, c.estimate, c.low, c.high, c.text(), style.MODEL_COLOURS.get(each.title, style.PURPLE))
        for each in board.entries
        for c in [each.harrell_c]
    ]
    return forest_figure(rows, "C-index in unseen patients, with its 95% interval (0.5 is guessing)", 0.5)


def leaderboard_table(board: Leaderboard, unit: str | None) -> dict[str, list[str]]:
    def against(name: str, text: str) -> str:
        return "reference" if name == board.reference else text

    entries = board.entries
    # A rare event has small Brier scores, and its gains would all read 0.000.
    widest = max(each.brier_gain.high - each.brier_gain.low for each in entries)
    decimals = next((places for places in (3, 4) if not 0 < widest < 2 * 10.0**-places), 5)
    return {
        "Model": [each.title for each in entries],
        "Held-out C": [each.harrell_c.text(".3f") for each in entries],
        "Gain in C over Cox": [against(each.name, each.c_gain.text("+z.3f")) for each in entries],
        f"Brier score over {duration(board.horizon, unit)}": [
            f"{each.integrated_brier.estimate:.{decimals}f}" for each in entries
        ],
        "Gain in Brier over Cox": [against(each.name, each.brier_gain.text(f"+z.{decimals}f")) for each in entries],
        "Log-rank χ², median split": [f"{each.log_rank:.1f} ({p_value(each.log_rank_p)})" for each in entries],
    }


def risk_group_figure(cohort: Cohort, held_out: Predictions) -> go.Figure:
    group = held_out.risk_groups(len(RISK_GROUPS))
    curves = observed_curves(cohort, {name: group == place for place, name in enumerate(RISK_GROUPS)})
    curves = curves or observed_curves(cohort, {"Whole cohort": group >= 0})
    return kaplan_meier_figure(
        curves, cohort.unit, cohort.causes, [RISK_GROUPS.get(name, style.GREY) for name in curves]
    )


def hazard_ratio_note(model: Cox) -> str:
    causes = model.record.causes
    specific = (
        f" They are cause-specific: they compare the rate of {causes[0]} among patients still free of any event. "
        f"A patient's chance of {causes[0]} also depends on their rate of {listing(causes[1:], 3)}."
    )
    plain = "Each allows for all the other columns. They describe associations, and are not the effects of changes."
    return plain + specific * (len(causes) > 1)


def hazard_ratio_cut(model: Cox) -> str:
    terms = len(model.hazard_ratios)
    return f"These are the {MOST_RATIOS} of {terms:,} terms with the smallest p-values." * (terms > MOST_RATIOS)


def blend_shares(model: Blend) -> str:
    return listing(f"{weight:.0%} {model.parts[name].title}" for name, weight in model.weights.items())


def hazard_ratio_figure(model: Cox) -> go.Figure:
    """In the columns' order; of very many terms, those with the smallest p-values."""
    table, references = model.hazard_ratios, model.references
    wording: dict[str, tuple[str, float]] = {}
    for column in model.encoder.schema.columns:
        if column.levels:
            versus = (_versus(column.label, level, references[column.name]) for level in column.levels)
            wording |= {term: (said, 1.0) for term, said in zip(column.terms, versus, strict=True)}
        else:
            # One unit of a count in the thousands would show as a ratio of 1.00, so a round step is used.
            step = 10.0 ** math.floor(math.log10((column.high - column.low) / 5 or 1))
            step = max(step, 1.0) if column.whole else step
            wording[column.name] = (f"{column.label}, per {number(step)}", step)
    rows, separating = [], table.index[list(model.separating)]
    for term, line in table[table["p"].rank(method="first", na_option="bottom") <= MOST_RATIOS].iterrows():
        label, step = wording[term]
        ratio, low, high = (line[["ratio", "low", "high"]] ** step).tolist()
        if 0 < high <= WIDEST_RATIOS * low < math.inf and term not in separating:
            rows.append(Row(label, ratio, low, high, _ratio_text(ratio, low, high, line["p"])))
        else:
            rows.append(Row(label, math.nan, math.nan, math.nan, "cannot be estimated"))
    title = "Cause-specific hazard ratio" if len(model.record.causes) > 1 else "Hazard ratio"
    return forest_figure(rows, f"{title}, with its 95% interval (above 1 is worse)", 1.0, ratio=True)


def proportionality_table(found: Proportionality) -> dict[str, list[str]]:
    trends = [found.overall, *sorted(found.columns, key=lambda trend: trend.p)[:MOST_RATIOS]]
    return {
        "Column": [trend.label for trend in trends],
        "χ²": [f"{trend.statistic:.1f}" for trend in trends],
        "Degrees of freedom": [str(trend.degrees) for trend in trends],
        "Test of a change over time": [p_value(trend.p) for trend in trends],
    }


def _ratio_text(ratio: float, low: float, high: float, p: float) -> str:
    ratios = [f"{each:.2f}" if 0.01 <= each < 1000 else number(each, 1) for each in (ratio, low, high)]
    return "{} ({} to {}), {}".format(*ratios, p_value(p))


def _versus(label: str, level: str, reference: str) -> str:
    """Where it is too long for a row, all three give way, so that the reference is not what is lost."""
    whole = f"{label}: {level} vs {reference}"
    short = f"{clipped(label)}: {clipped(level, 21)} vs {clipped(reference, 21)}"
    return whole if len(whole) <= LONGEST_LABEL else short
