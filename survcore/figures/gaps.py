"""Where a cohort's gaps are."""

import plotly.graph_objects as go

from survcore.figures import style
from survcore.figures.style import Trace
from survcore.impute.missingness import Missingness
from survcore.words import count, listing, quoted, share

OBSERVED, FILLED = style.BLUE, style.ORANGE
MUCH = 0.4  # of a column, above which its fills get a caution
NO_GAPS = "No value is missing in this cohort, so nothing was filled in."


def headline(overview: Missingness, filled: int, patients: int, unknown_arms: int) -> str:
    """`filled` values were filled, for this many `patients`."""
    if not overview.missing_cells:
        return NO_GAPS
    arms = f" The treatment is unknown for {count(unknown_arms, 'patient')}, and is never filled." * bool(unknown_arms)
    if not filled:
        return f"Nothing was filled in.{arms}"
    whom = "all" if patients == overview.patients else f"{patients:,} of"
    sentence = (
        f"{count(filled, 'missing value')} ({share(filled / overview.cells)} of the table) "
        f"{'was' if filled == 1 else 'were'} filled in, for {whom} {count(overview.patients, 'patient')}."
    )
    columns = [column for column in overview.columns if not column.is_treatment]
    if overview.columns_with_gaps - bool(unknown_arms) == 1:
        sentence += f' Only "{columns[0].label}" needed it.'
    else:
        sentence += f' The most gaps are in "{columns[0].label}" ({share(columns[0].share)} of patients).'
    return sentence + arms


def caution(overview: Missingness) -> str | None:
    names = quoted(column.label for column in overview.columns if column.share > MUCH and not column.is_treatment)
    if not names:
        return None
    named = listing(names if len(names) <= 4 else [*names[:3], "others"])
    return f"Over {MUCH:.0%} of the values are missing in {named}. Findings about such a column are less sure."


def gaps_note(overview: Missingness) -> str:
    shown, rare = len(overview.columns), overview.other_patients
    note = "Each strip on the right is a group of patients who lack the same values, marked in orange."
    if rare:
        note += f" Rarer patterns, in {count(rare, 'patient')} ({share(rare / overview.patients)}), are not drawn."
    if shown < overview.columns_with_gaps:
        note += f" Both sides show only the {shown} columns with the most gaps, of {overview.columns_with_gaps:,}."
    return note


def gaps_figure(overview: Missingness) -> go.Figure:
    """A row for each column: its missing rate on the left, and its part in the commonest patterns on the right."""
    columns, patterns = overview.columns, overview.patterns
    rows, pitch = list(range(len(columns))), 24 if len(columns) <= 12 else 17
    labels = [style.text(column.label, 38) + " (never filled)" * column.is_treatment for column in columns]
    traces: list[Trace] = [
        {
            "type": "bar",
            "name": "Missing",
            "orientation": "h",
            "x": style.points([column.share for column in columns]),
            "y": rows,
            "text": [f"{share(column.share)} ({column.missing:,})" for column in columns],
            "textposition": "outside",
            "constraintext": "none",
            "cliponaxis": False,
            "hovertext": [style.text(column.label, 120) for column in columns],
            "hoverinfo": "text",
            "marker": {"color": [style.GREY if column.is_treatment else FILLED for column in columns]},
        },
        {
            "type": "heatmap",
            "name": "Patterns",
            "xaxis": "x2",
            "z": [[int(pattern.missing[row]) for pattern in patterns] for row in rows],
            "text": [[f"{labels[row]}: {count(each.patients, 'patient')}" for each in patterns] for row in rows],
            "hoverinfo": "text",
            "colorscale": [[0, style.GRID], [1, FILLED]],
            "zmin": 0,
            "zmax": 1,
            "showscale": False,
            "xgap": 6,
            "ygap": 2,
        },
    ]
    rate = style.axis("Patients without the value", range=[0, 1.3 * max(columns[0].share, 0.2)], showticklabels=False)
    sizes = style.axis(
        "Patients with each pattern of gaps",
        range=[-0.5, max(len(patterns), 5) - 0.5],
        tickvals=list(range(len(patterns))),
        ticktext=[f"{pattern.patients:,}" for pattern in patterns],
    )
    above = {"side": "top", "showgrid": False}
    return style.figure(
        traces,
        pitch * len(rows) + 70,
        showlegend=False,
        margin={"l": 8, "r": 8, "t": 56, "b": 8},
        xaxis=rate | above | {"domain": [0, 0.38]},
        xaxis2=sizes | above | {"domain": [0.43, 1], "anchor": "y"},
        yaxis=style.axis(
            range=[len(rows) - 0.5, -0.5], tickvals=rows, ticktext=labels, showgrid=False, ticklabelstandoff=8
        ),
    )
