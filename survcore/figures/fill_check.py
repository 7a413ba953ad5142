"""How well each method filled the known values that were hidden from it."""

from typing import Any

import plotly.graph_objects as go

from survcore.figures import style
from survcore.figures.gaps import FILLED
from survcore.figures.style import Trace
from survcore.impute.comparison import DEFAULT, SHARES, Comparison
from survcore.words import count, listing, share

LEVEL = 0.03  # errors within this share of one another are called about the same
FEW_CELLS = 300  # hidden over all rounds, below which chance can reorder the methods
NARROW = 0.85  # the coverage below which the 90% ranges are called too narrow
MEASURES = {
    "rmse": ("Error in numbers (RMSE)", "lower is better", ".2f"),
    "accuracy": ("Categories right", "higher is better", ".0%"),
    "cosine": ("Cosine similarity", "closer to 1 is better", ".3f"),
    "dissimilarity": ("Between-patient dissimilarity", "closer to 1 is better", ".3f"),
}
METHODS = {
    DEFAULT: "what the models use",
    "Published rule": "the average of the most similar patients, found by clustering",
    "Mean": "the column's average, or its commonest category",
    "Median": "the column's middle value, or its commonest category",
    "Posterior draw": "one plausible value picked at random",
    "Conditional mean": "a regression on the patient's other values",
    "KNN": "the average of the ten most similar patients",
}
CAVEAT = "No check can show how well a test is filled if it was skipped because of its likely result."


def verdict(comparison: Comparison) -> str:
    return " ".join(findings(comparison))


def findings(comparison: Comparison) -> list[str]:
    """The chief sentence comes first. From each method's mean over the rounds, weighted by the cells they hid."""
    scores, cells = comparison.table[["rmse", "accuracy"]], comparison.table["cells"]
    totals, weights = (part.mul(cells, axis=0).groupby("method").sum() for part in (scores, scores.notna()))
    means = totals / weights
    errors, right = means["rmse"].dropna(), means["accuracy"].dropna()
    said = []
    if len(errors):
        ours, plain, best = errors[DEFAULT], errors["Mean"], errors.drop(DEFAULT).idxmin()
        if ours < (1 - LEVEL) * plain:
            gain = share(1 - ours / plain)
            said.append(f"For numbers hidden at random, fills had {gain} less error than the column's average.")
        else:
            said.append("Hidden numbers were filled no better than by the column's average, so treat fills as guesses.")
        if errors[best] < (1 - LEVEL) * ours:
            said.append(f'"{best}" did best, with {share(1 - errors[best] / ours)} less error than Survcore.')
        else:
            said.append("No other method had clearly less error.")
    if len(right):
        said.append(
            f"Categories were right {share(right[DEFAULT])} of the time, "
            f"against {share(right['Mean'])} for always choosing the commonest."
        )
    if (coverage := comparison.coverage) is not None:
        narrow = ", so they are too narrow here" * (coverage < NARROW)
        said.append(f"The 90% ranges held {share(coverage)} of the hidden numbers{narrow}.")
    said += _like_gaps(comparison)
    if (hidden := _hidden(comparison)) < FEW_CELLS:
        said.append(f"With only {count(hidden, 'hidden value')}, all of this is rough.")
    return said


def _like_gaps(comparison: Comparison) -> list[str]:
    """Related values are often missing together, which makes them harder to fill than single cells."""
    if not (scores := {score.method: score for score in comparison.like_gaps}):
        return []
    ours, plain, found = scores[DEFAULT], scores["Mean"], []
    if ours.rmse is not None and plain.rmse is not None:
        gain = f"{share(1 - ours.rmse / plain.rmse)} less" if ours.rmse < (1 - LEVEL) * plain.rmse else "no less"
        found.append(f"fills had {gain} error than the average")
    if ours.accuracy is not None and plain.accuracy is not None:
        found.append(f"categories were right {share(ours.accuracy)} of the time against {share(plain.accuracy)}")
    if (coverage := comparison.like_gaps_coverage) is not None:
        found.append(f"the ranges held {share(coverage)}" + ", which is too few" * (coverage < NARROW))
    return [f"With {count(ours.cells, 'value')} hidden in the same patterns as your real gaps, {listing(found)}."]


def check_note(comparison: Comparison) -> str:
    return (
        f"The chart is of {count(_hidden(comparison), 'value')} hidden at random in "
        f"{count(comparison.patients, 'patient')} and {count(comparison.columns, 'column')}. {CAVEAT}"
    )


def check_figure(comparison: Comparison) -> go.Figure:
    """A panel for each measure that applies, a row for each method, and a mark for each round."""
    table, rows = comparison.table, list(range(len(METHODS)))
    measures = [measure for measure in MEASURES if table[measure].notna().any()]
    traces: list[Trace] = []
    axes: dict[str, Any] = {}
    for panel, measure in enumerate(measures):
        (title, better, form), suffix = MEASURES[measure], str(panel + 1) if panel else ""
        axes[f"xaxis{suffix}"] = style.axis(
            f"<b>{title}</b><br>{better}",
            domain=[(panel + 0.05) / len(measures), (panel + 0.95) / len(measures)],
            anchor="y",
            side="top",
            nticks=4,
            tickformat=".0%" if measure == "accuracy" else "",
        )
        for hidden, colour, symbol in zip(
            SHARES, (style.SKY, style.BLUE, style.INK), ("circle", "diamond", "square"), strict=True
        ):
            values = table.loc[hidden, measure].reindex(list(METHODS)).reset_index(drop=True).dropna()
            traces.append(
                {
                    "name": f"{hidden:.0%} hidden",
                    "legendgroup": str(hidden),
                    "showlegend": measure == "cosine",
                    "xaxis": f"x{suffix}",
                    "x": values.round(6).tolist(),
                    "y": values.index.tolist(),
                    "mode": "markers",
                    "marker": {"color": colour, "symbol": symbol, "size": 8},
                    "hovertemplate": f"%{{x:{form}}}",
                }
            )
    ours = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": -0.5, "y1": 0.5, "layer": "below"}
    return style.figure(
        traces,
        310,
        shapes=[ours | {"fillcolor": style.faint(FILLED), "line": {"width": 0}}],
        legend={"orientation": "h", "x": 0, "y": -0.02, "yanchor": "top"},
        margin={"l": 8, "r": 8, "t": 72, "b": 8},
        yaxis=style.axis(range=[len(rows) - 0.5, -0.5], tickvals=rows, ticktext=list(METHODS), ticklabelstandoff=8),
        **axes,
    )


def check_table(comparison: Comparison) -> dict[str, list[str]]:
    scores = comparison.scores + comparison.like_gaps
    hidden = [f"{score.share:.0%}" for score in comparison.scores] + ["Like your gaps"] * len(comparison.like_gaps)
    table = {"Hidden": hidden, "Method": [score.method for score in scores]}
    for measure, (title, _, form) in MEASURES.items():
        values = (getattr(score, measure) for score in scores)
        table[title] = ["none hidden" if value is None else format(value, form) for value in values]
    return table


def _hidden(comparison: Comparison) -> int:
    return sum(score.cells for score in comparison.scores if score.method == DEFAULT)
