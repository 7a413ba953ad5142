"""One patient under each arm, as figures, tables and sentences. An arm that the data cannot speak for has no number."""

import numpy as np
import plotly.graph_objects as go

from survcore.causes import free_of, had
from survcore.figures import style
from survcore.figures.curves import band, line, start_note
from survcore.figures.intervals import Row
from survcore.figures.options import Options
from survcore.figures.outlook import instead_of
from survcore.figures.style import Trace
from survcore.stats.influence import Score
from survcore.treatment.comparison import Benefit
from survcore.treatment.recommender import Recommender
from survcore.treatment.verdicts import benefit_phrase, sentence
from survcore.words import capitalised, duration, joined, percent, percent_range, reading_unit, shortened

EITHER, NEITHER = "#62768A", "#D5DCE3"
CANNOT_SAY = "cannot say"
QUIET = {"hoverinfo": "skip", "showlegend": False}


def arms_figure(options: Options, height: int = 300) -> go.Figure:
    """Each supported arm's chance of no event, with bands on the two that are set against each other."""
    recommender, comparison = options.recommender, options.comparison
    time, bands, lines = style.TimeAxis(recommender.end, recommender.basis.unit), [], []
    for each in comparison.options:
        x, colour, chosen = time(each.curve.times), options.colours[each.arm], (options.arm, options.comparator)
        bands += band(x, each.curve.low, each.curve.high, colour, 0.14) if each.arm in chosen else []
        lines.append(line(options.title(each.arm), x, each.curve.free, colour, 3 if each.arm in chosen else 1.6))
    colours = [options.colours[each.arm] for each in comparison.options]
    marks = {
        "x": time([comparison.horizon] * len(colours)),
        "y": style.points([each.chance.free for each in comparison.options]),
        "mode": "markers",
        "marker": {"size": 10, "color": colours, "line": {"color": "white", "width": 2}},
    }
    return style.figure(
        [*sloped([*bands, *lines]), marks | QUIET],
        height,
        xaxis=time.layout(linecolor=style.GREY),
        yaxis=style.percent_axis(style.text(capitalised(free_of(recommender.basis.causes)), 34)),
        hovermode="x unified",
        live=True,
    )


def people(options: Options, benefit: Benefit) -> list[tuple[int, str, str]]:
    """The icon array's groups. Those gained or lost take the colour of the arm with which they are free of events."""
    either, gained, lost, neither = benefit.icons
    ahead, behind = (options.arm, options.comparator)[:: -1 if benefit.free.estimate < 0 else 1]
    doubted = options.recommender.arms.index(ahead) in options.recommender.doubted
    doubt = " (uncertain)" * (doubted or benefit.free.low <= 0 <= benefit.free.high)
    more = [(gained + lost, options.colours[ahead], f"more with {options.name(ahead)}{doubt}")] * bool(gained + lost)
    return [
        (either, EITHER, f"{options.state} with {options.name(behind) if more else 'either'}"),
        *more,
        (neither, NEITHER, options.otherwise),
    ]


def benefit_table(options: Options) -> dict[str, list[str]]:
    """Columns of text, with 95% ranges."""
    recommender, comparison = options.recommender, options.comparison
    causes, (unit, size) = recommender.basis.causes, reading_unit(comparison.horizon, recommender.basis.unit)
    gains = {each.arm: points(each.free) for each in comparison.benefits} | {options.comparator: "–"}
    rows = []
    for each in sorted(comparison.options, key=lambda each: each.arm != options.comparator):
        chance, time = each.chance, Score(*(value / size for value in vars(each.mean_time).values()))
        cells = [share(Score(chance.free, chance.low, chance.high)), gains.get(each.arm, CANNOT_SAY)]
        cells += [time.text(".1f" if comparison.horizon / size >= 2 else ".2g"), share(each.incidence)]
        rows.append([options.title(each.arm), *cells])
    rows += [[options.title(arm), *[CANNOT_SAY] * 4] for arm in comparison.unsupported]
    span = f"{duration(recommender.start, recommender.basis.unit)} to" if recommender.start else "up to"
    headings = [
        "Option",
        capitalised(options.outcome),
        "Gain, of 100",
        f"Average {unit} {options.state}, {span} {options.when}",
        *[f"{capitalised(had(causes[0]))} by then"] * (len(causes) > 1),
    ]
    return {heading: [row[place] for row in rows] for place, heading in enumerate(headings)}


def share(score: Score) -> str:
    return f"{percent(score.estimate)} ({percent_range(score.low, score.high)})"


def points(gain: Score) -> str:
    """A difference of chances, in patients of 100: `+9 (+3 to +15)`."""
    estimate, low, high = (f"{each:+d}" if each else "0" for each in (round(100 * x) for x in vars(gain).values()))
    return f"{estimate} ({low} to {high})".replace("-", "−")


def headline(options: Options) -> tuple[str, str]:
    """The verdict in one sentence, and the rest of it. Its figures are for the same two arms as the icons."""
    verdict = options.comparison.verdict
    if not (lead := _lead(options)):
        return verdict.reason, ""
    finding, _, rest = verdict.reason.partition(f": {lead}.")
    if options.benefit is None or _is_of_the_pair(options):
        return f"{finding}: {lead}.", rest.strip()
    # A gain that a late start may have made is not the thing to say first.
    if verdict.clear or options.recommender.doubted:
        return f"{finding}.", options.benefit.sentence + rest
    return options.benefit.sentence, f"{finding}.{rest}"


def _lead(options: Options) -> str:
    """The verdict's figures, for the best arm and its nearest rival, if it has any."""
    verdict, names = options.comparison.verdict, options.recommender.names
    if verdict.best is None or verdict.rival is None:
        return ""
    return benefit_phrase(verdict.lead, options.outcome, names[verdict.best], names[verdict.rival])


def _is_of_the_pair(options: Options) -> bool:
    verdict = options.comparison.verdict
    return {verdict.best, verdict.rival} == {options.arm, options.comparator}


def benefit_sentences(options: Options) -> list[str]:
    """What the headline leaves unsaid."""
    comparison, benefit = options.comparison, options.benefit
    if benefit is None:
        lacking = [arm for arm in (options.arm, options.comparator) if arm in comparison.unsupported]
        return [comparison.unsupported[lacking[0]]] * (comparison.verdict.best is not None)
    lead = "" if _is_of_the_pair(options) else _lead(options)
    return [benefit.time_sentence, *[sentence(lead)] * bool(lead)]


def supposing(options: Options) -> str:
    """That the figures are not for the patient's own values, if they are not."""
    differences = instead_of(options.recommender.schema, options.values, options.changes)
    return differences and f"These figures are for someone with {differences}."


def provenance(recommender: Recommender) -> str:
    """Where the effect comes from, in brief."""
    if trial := recommender.trial:
        return f"From a published trial: {shortened(trial.source, 80)}"
    if recommender.basis.randomised:
        return "From a randomised comparison in this cohort."
    return "Not randomised, so something unrecorded could explain a difference."


def reading_note(options: Options) -> str:
    """How to read the figure and the table."""
    basis, free = options.recommender.basis, {each.arm: each.chance.free for each in options.comparison.options}
    uneven = any(
        round(100 * free[each.arm]) - round(100 * free[each.comparator]) != round(100 * each.free.estimate)
        for each in options.comparison.benefits
    )
    parts = (
        "Shading and brackets show the likely range (95%).",
        f"The gain is over {options.name(options.comparator)}." * bool(options.comparison.benefits),
        "Numbers are rounded, so they do not add up exactly." * uneven,
        start_note(options.recommender.start, basis.unit, basis.causes),
    )
    return joined(*parts)


def gain_row(label: str, gain: Score, colour: str) -> Row:
    note = CANNOT_SAY if np.isnan(gain.estimate) else points(gain)
    return Row(label, 100 * gain.estimate, 100 * gain.low, 100 * gain.high, note, colour)


def sloped(traces: list[Trace]) -> list[Trace]:
    """These curves are smooth, and not steps."""
    return [trace | {"line": trace["line"] | {"shape": "linear"}} for trace in traces]
