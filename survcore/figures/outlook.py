"""A patient's outlook as a figure, sentences and a table."""

import plotly.graph_objects as go

from survcore.consult.outlook import Chance, Outlook
from survcore.consult.patient import shown
from survcore.consult.reference import Reference
from survcore.figures import style
from survcore.figures.curves import Observed, band, capitalised, curve_figure, free_of, line
from survcore.stats.kaplan_meier import KaplanMeier
from survcore.words import count, duration, listing, percent, percent_range

PATIENT, COMPARED, SIMILAR, WHOLE = style.BLUE, style.VERMILION, style.GREEN, style.GREY
FREE, EVENT, OTHER_CAUSES = style.BLUE, style.ORANGE, "#B9C2CC"

NOT_AN_EFFECT = "This compares two kinds of patient. It is not the effect of changing a value."


def outlook_figure(outlook: Outlook, height: int = 380) -> go.Figure:
    record = outlook.model.record
    time = style.TimeAxis(outlook.end, record.unit)
    x, curve = time(outlook.curve.times), outlook.curve
    observed = [Observed("Whole cohort", outlook.whole, WHOLE, "Cohort", "dot", 1.5, band=0.1)]
    if outlook.similar is not None:
        observed.insert(0, Observed("Similar patients", outlook.similar, SIMILAR, "Similar", width=1.5, band=0.09))
    over = [*band(x, curve.low, curve.high, PATIENT, 0.2), line("This patient", x, curve.free, PATIENT, 3)]
    over[-1]["legendrank"] = 1
    marked = [(outlook.chance, PATIENT)]
    if outlook.compared is not None:
        over.append(line("What if", x, outlook.compared.free, COMPARED, 2.5, "dash") | {"legendrank": 2})
        marked.append((outlook.compared.at(outlook.horizon), COMPARED))
    over.append(
        {
            "x": time([outlook.horizon] * len(marked)),
            "y": [chance.free for chance, _ in marked],
            "mode": "markers",
            "marker": {"size": 10, "color": [colour for _, colour in marked], "line": {"color": "white", "width": 2}},
            "hoverinfo": "skip",
            "showlegend": False,
        }
    )
    return curve_figure(observed, time, free_of(record.causes), over, outlook.given, height)


def headline(outlook: Outlook) -> str:
    record = outlook.model.record
    state = free_of(record.causes)
    already = f" who are {state} at {duration(outlook.given, record.unit)}" if outlook.given else ""
    when = f"{'still ' * bool(outlook.given)}{state} at {duration(outlook.horizon, record.unit)}"
    return f"Of 100 patients like this{already}, {_about(outlook.chance, when)}."


def comparison(outlook: Outlook) -> str | None:
    """The what-if, as a comparison of patients."""
    if outlook.compared is None:
        return None
    record = outlook.model.record
    labels = {column.name: column.label for column in outlook.model.encoder.schema.columns}
    differences = listing(
        f"{labels[name]} {shown(value)} instead of {shown(outlook.values.get(name))}"
        for name, value in outlook.changes.items()
    )
    when = f"{free_of(record.causes)} at {duration(outlook.horizon, record.unit)}"
    return f"Of 100 otherwise alike patients with {differences}, {_about(outlook.compared.at(outlook.horizon), when)}."


def similar_note(outlook: Outlook) -> str:
    if outlook.similar is None or outlook.group is None:
        return "The cohort cannot be divided into groups of similar patients: it is too small, or too alike."
    place, groups = outlook.group
    return (
        f"Similar patients are the {count(outlook.similar.patients, 'patient')} in the cohort in the same group of "
        f"predicted risk (group {place} of {groups}, where 1 is the lowest). Their curve and the whole cohort's show "
        "what really happened (Kaplan-Meier). Shading is the 95% range."
    )


def performance(reference: Reference) -> str:
    c = reference.harrell_c
    return (
        "Tested on patients it had not seen, the model told which of two would have the event first "
        f"{c.estimate:.0%} of the time ({c.low:.0%} to {c.high:.0%}; guessing gives 50%)."
    )


def model_warnings(reference: Reference) -> list[str]:
    """What a clinician must know before going by the model."""
    if reference.harrell_c.low > 0.5:
        return []
    return ["This model did not clearly beat guessing on patients it had not seen. Go by the whole cohort's curve."]


def people(outlook: Outlook) -> list[tuple[int, str, str]]:
    """The icon array's groups: how many of 100, their colour, and what they are."""
    causes = outlook.model.record.causes
    free, event, *others = outlook.chance.of_hundred
    had = "died" if causes[0] == "death" else f"had {causes[0]}"
    groups = [(free, FREE, free_of(causes)), (event, EVENT, had)]
    return [*groups, (sum(others), OTHER_CAUSES, f"{listing(causes[1:], 3, 'or')} first")] if others else groups


def milestone_table(outlook: Outlook) -> dict[str, list[str]]:
    """Columns of text: the chance at each round time, with its 95% range."""
    record, times = outlook.model.record, outlook.milestones

    def predicted(chance: Chance) -> str:
        return f"{percent(chance.free)} ({percent_range(chance.low, chance.high)})"

    def observed(estimate: KaplanMeier) -> list[str]:
        return [
            "not followed" if not at_risk else f"{free:.0%}" + f" ({percent_range(low, high)})" * bool(low < high)
            for at_risk, free, low, high in zip(estimate.at_risk_at(times), *estimate.at(times), strict=True)
        ]

    table = {
        f"{capitalised(free_of(record.causes))} at": [duration(time, record.unit) for time in times],
        "This patient": [predicted(outlook.curve.at(time)) for time in times],
    }
    if outlook.compared is not None:
        table["What if"] = [predicted(outlook.compared.at(time)) for time in times]
    if outlook.similar is not None:
        table["Similar patients"] = observed(outlook.similar)
    return table | {"Whole cohort": observed(outlook.whole)}


def _about(chance: Chance, when: str) -> str:
    free, low, high = (round(100 * value) for value in (chance.free, chance.low, chance.high))
    amount = {0: "fewer than 1 is", 1: "about 1 is", 100: "more than 99 are"}.get(free, f"about {free} are")
    return f"{amount} {when}" + (f" (between {low} and {high})" if low < high else "")
