"""A patient's outlook as a figure, sentences and a table."""

import numpy as np
import plotly.graph_objects as go

from survcore.causes import free_of, had, had_instead
from survcore.consult.outlook import Chance, Outlook
from survcore.consult.patient import Values, shown
from survcore.consult.reference import Reference
from survcore.data.schema import Schema
from survcore.figures import style
from survcore.figures.curves import Estimate, Observed, area, band, curve_figure, line, start_note
from survcore.models.model import Model
from survcore.stats.aalen_johansen import AalenJohansen
from survcore.words import capitalised, count, duration, listing, percent, percent_range, roughly

PATIENT, COMPARED, SIMILAR, WHOLE = style.BLUE, style.VERMILION, style.GREEN, style.GREY
FREE, EVENT, OTHER_CAUSES = style.BLUE, style.ORANGE, "#B9C2CC"

NOT_AN_EFFECT = "This compares two kinds of patient. It is not the effect of changing a value."
# By a word that marks the model's warning. One about the intervals of hazard ratios does not bear on a patient.
PLAINLY = {
    "overfit": "The model learnt from few events for so many values, so its figures may be too extreme.",
    "separates": "Some values were seen only in patients with one outcome, so figures that rest on them are rough.",
    "extreme value": "One extreme value in the cohort sways the model, so its figures may be off.",
    "to pool": "",
}


def outlook_figure(outlook: Outlook, height: int = 380) -> go.Figure:
    """The chance of being event-free. With competing events, that of the event, with the others stacked on it."""
    record, shade = outlook.model.record, not outlook.competing
    time = style.TimeAxis(outlook.end, record.unit)
    x, curve = time(outlook.curve.times), outlook.curve
    observed = [Observed("Whole cohort", _lead(outlook, outlook.whole), WHOLE, "Cohort", "dot", 1.5, 0.1 * shade)]
    observed *= outlook.observed
    if outlook.similar is not None:
        similar = _lead(outlook, outlook.similar)
        observed.insert(0, Observed("Similar patients", similar, SIMILAR, "Similar", width=1.5, band=0.09 * shade))
    over = [*band(x, curve.low, curve.high, PATIENT, 0.2), line("This patient", x, curve.lead, PATIENT, 3)]
    over[-1]["legendrank"] = 1
    marked = [(outlook.chance, PATIENT)]
    if outlook.compared is not None:
        over.append(line("What if", x, outlook.compared.lead, COMPARED, 2.5, "dash") | {"legendrank": 2})
        marked.append((outlook.compared.at(outlook.horizon), COMPARED))
    over.append(
        {
            "x": time([outlook.horizon] * len(marked)),
            "y": [chance.lead for chance, _ in marked],
            "mode": "markers",
            "marker": {"size": 10, "color": [colour for _, colour in marked], "line": {"color": "white", "width": 2}},
            "hoverinfo": "skip",
            "showlegend": False,
        }
    )
    if not outlook.competing:
        return curve_figure(observed, time, free_of(record.causes), over, outlook.given, height, live=True)
    edges = np.zeros(len(x)), curve.lead, 1 - curve.free, np.ones(len(x))
    layers = (had(record.causes[0]), EVENT, 0.55), (had_instead(record.causes), OTHER_CAUSES, 0.6)
    stack = [
        trace
        for (name, colour, opacity), low, high in zip(
            (*layers, (free_of(record.causes), FREE, 0.1)), edges, edges[1:], strict=False
        )
        for trace in area(capitalised(name), x, low, high, colour, opacity)
    ]
    return curve_figure(observed, time, "share of patients", over, outlook.given, height, stack, live=True)


def headline(outlook: Outlook) -> str:
    record = outlook.model.record
    state = free_of(record.causes)
    already = f" who are {state} at {duration(outlook.given, record.unit)}" if outlook.given else ""
    lead = f"Of 100 patients like this{already}, {_about(outlook, outlook.chance, 'still ' * bool(outlook.given))}."
    if not outlook.competing:
        return lead
    free, _, *others = outlook.chance.of_hundred
    instead = roughly(sum(others), "has", "have")
    return f"{lead} {capitalised(instead)} {had_instead(record.causes)}, and {roughly(free, 'is', 'are')} {state}."


def comparison(outlook: Outlook) -> str | None:
    """The what-if, as a comparison of patients."""
    if outlook.compared is None:
        return None
    differences = instead_of(outlook.model.encoder.schema, outlook.values, outlook.changes)
    return (
        f"Of 100 otherwise alike patients with {differences}, {_about(outlook, outlook.compared.at(outlook.horizon))}."
    )


def instead_of(schema: Schema, values: Values, changes: Values) -> str:
    """`age 80 instead of 63`"""
    labels = {column.name: column.label for column in schema.columns}
    return listing(f"{labels[name]} {shown(new)} instead of {shown(values.get(name))}" for name, new in changes.items())


def similar_note(outlook: Outlook) -> str:
    """How to read the figure."""
    record = outlook.model.record
    similar = "The cohort cannot be divided into groups of similar patients: it is too small, or too alike."
    if not outlook.observed:
        similar = ""
    elif outlook.similar is not None and outlook.group is not None:
        place, groups = outlook.group
        similar = (
            f"Similar patients are the {count(outlook.similar.patients, 'patient')} in the cohort in the same group of "
            f"predicted risk (group {place} of {groups}, where 1 is the lowest). Their curve and the whole cohort's "
            f"show what really happened ({'Aalen-Johansen' if outlook.competing else 'Kaplan-Meier'})."
        )
    elif outlook.similar_from:
        when = duration(outlook.similar_from, record.unit)
        similar = f"Too few similar patients had entered before {when}, so they are shown only for a patient past that."
    shading = "Shading is the 95% range."
    if outlook.competing:
        shading = (
            f"The lines are the share who have {had(record.causes[0])}, and the blue band is its 95% range. Above it "
            f"are those who have {had_instead(record.causes)} (grey), then those {free_of(record.causes)} (pale blue)."
        )
    return f"{similar} {shading} {start_note(outlook.start, record.unit, record.causes)}".strip()


def performance(reference: Reference) -> str:
    if not reference.whole.patients:
        return "No test came with this model."
    c = reference.harrell_c
    return (
        "Tested on patients it had not seen, the model told which of two would have the event first "
        f"{c.estimate:.0%} of the time ({c.low:.0%} to {c.high:.0%}; guessing gives 50%)."
    )


def model_warnings(reference: Reference) -> list[str]:
    """What a clinician must know before going by the model."""
    if reference.harrell_c.low > 0.5 or not reference.whole.patients:
        return []
    return ["This model did not clearly beat guessing on patients it had not seen. Go by the whole cohort's curve."]


def model_cautions(model: Model) -> list[str]:
    """The model's own warnings, with those that were written for a statistician put plainly."""
    plain = (
        next((said for sign, said in PLAINLY.items() if sign in notice.text), notice.text)
        for notice in model.notices
        if notice.warning
    )
    return list(dict.fromkeys(filter(None, plain)))


def people(outlook: Outlook) -> list[tuple[int, str, str]]:
    """The icon array's groups: how many of 100, their colour, and what they are."""
    causes = outlook.model.record.causes
    free, event, *others = outlook.chance.of_hundred
    # From the top, in the order of the stacked curves.
    competing = [(sum(others), OTHER_CAUSES, had_instead(causes))] if others else []
    return [(free, FREE, free_of(causes)), *competing, (event, EVENT, had(causes[0]))]


def milestone_table(outlook: Outlook) -> dict[str, list[str]]:
    """Columns of text: the chance at each round time, with its 95% range."""
    record, times = outlook.model.record, outlook.milestones

    def predicted(chance: Chance) -> str:
        return f"{percent(chance.lead)} ({percent_range(chance.low, chance.high)})"

    def observed(curve: AalenJohansen) -> list[str]:
        estimate = _lead(outlook, curve)
        return [
            "not followed" if not at_risk else f"{share:.0%}" + f" ({percent_range(low, high)})" * bool(low < high)
            for at_risk, share, low, high in zip(estimate.at_risk_at(times), *estimate.at(times), strict=True)
        ]

    heading = f"{had(record.causes[0])} by" if outlook.competing else f"{free_of(record.causes)} at"
    table = {
        capitalised(heading): [duration(time, record.unit) for time in times],
        "This patient": [predicted(outlook.curve.at(time)) for time in times],
    }
    if outlook.compared is not None:
        table["What if"] = [predicted(outlook.compared.at(time)) for time in times]
    if outlook.similar is not None:
        table["Similar patients"] = observed(outlook.similar)
    if outlook.observed:
        table["Whole cohort"] = observed(outlook.whole)
    if outlook.competing:
        chances = [outlook.curve.at(time) for time in times]
        table[f"This patient: {had_instead(record.causes)}"] = [
            percent(sum(each.of_hundred[2:]) / 100) for each in chances
        ]
    return table


def _lead(outlook: Outlook, curve: AalenJohansen) -> Estimate:
    """The observed curve to set beside a `Chance.lead`."""
    return curve if outlook.competing else curve.free


def _about(outlook: Outlook, chance: Chance, still: str = "") -> str:
    causes, when = outlook.model.record.causes, duration(outlook.horizon, outlook.model.record.unit)
    lead, low, high = (round(100 * value) for value in (chance.lead, chance.low, chance.high))
    if outlook.competing:
        told = f"{roughly(lead, 'has', 'have')} {had(causes[0])} by {when}"
    else:
        told = f"{roughly(lead, 'is', 'are')} {still}{free_of(causes)} at {when}"
    return told + (f" (between {low} and {high})" if low < high else "")
