"""One patient under each arm, as figures, tables and sentences. An arm that the data cannot speak for has no number."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from survcore.causes import free_of, had
from survcore.consult.patient import Value, shown
from survcore.figures import style
from survcore.figures.curves import band, line, start_note
from survcore.figures.intervals import Row, forest_figure
from survcore.figures.style import Trace
from survcore.stats.arrays import Floats
from survcore.stats.influence import Score
from survcore.treatment.comparison import Benefit, Comparison
from survcore.treatment.recommender import Recommender
from survcore.treatment.verdicts import benefit_phrase, outcome_at, sentence
from survcore.treatment.what_if import Along, MissingTests
from survcore.words import capitalised, duration, joined, listing, percent, percent_range, reading_unit, shortened

EITHER, NEITHER = "#62768A", "#D5DCE3"
CANNOT_SAY = "cannot say"
QUIET = {"hoverinfo": "skip", "showlegend": False}
_CONTROL = re.compile(
    r"(no|n|none|false|0|obs|observation|placebo|control|untreated|standard|usual care)\b|对照|安慰剂|无$"
)


@dataclass(frozen=True, eq=False)
class Options:
    """A comparison as it is shown: with `arm` set against `comparator`, for `values` with the what-if `changes`."""

    recommender: Recommender
    comparison: Comparison
    arm: str
    comparator: str
    values: dict[str, Value]
    changes: dict[str, Value]
    colours: dict[str, str]

    @property
    def benefit(self) -> Benefit | None:
        return next((each for each in self.comparison.benefits if each.arm == self.arm), None)

    @property
    def when(self) -> str:
        return duration(self.comparison.horizon, self.recommender.basis.unit)

    @property
    def outcome(self) -> str:
        """`alive at 5 years`"""
        return outcome_at(self.recommender.basis.causes, self.comparison.horizon, self.recommender.basis.unit)

    @property
    def state(self) -> str:
        """Being free of every event, in a word."""
        return "alive" if free_of(self.recommender.basis.causes) == "alive" else "event-free"

    @property
    def otherwise(self) -> str:
        """What befell those who are not free of every event."""
        causes = self.recommender.basis.causes
        return listing(map(had, causes), joiner="or") if len(causes) < 4 else "had an event"

    def name(self, arm: str) -> str:
        return self.recommender.basis.names.get(arm, arm)

    def title(self, arm: str) -> str:
        return arm_title(self.recommender, arm)


def arm_title(recommender: Recommender, arm: str) -> str:
    """An arm's name on its own. The user's spelling is kept, since `mFOLFOX` is not `MFOLFOX`."""
    name = recommender.basis.names.get(arm, arm)
    return capitalised(name) if name.split(" ")[0].islower() else name


def arm_colours(drawn: Sequence[str], arms: Sequence[str]) -> dict[str, str]:
    """The arms that the Data page draws keep their colours, and any others take the next ones."""
    return {arm: style.group_colour(place) for place, arm in enumerate(dict.fromkeys([*drawn, *arms]))}


def usual_comparator(recommender: Recommender, ranked: Sequence[str]) -> str:
    """The control arm, or else the worst of the `ranked` ones, which are those that the data can speak for."""
    arms = recommender.arms
    controls = [arms[0]] if recommender.trial else [each for each in arms if _CONTROL.match(each.casefold())]
    return next((each for each in controls if each in ranked or len(ranked) < 2), (ranked or arms)[-1])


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
        [*_sloped([*bands, *lines]), marks | QUIET],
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


def headline(options: Options) -> str:
    """The verdict, with figures for the same two arms as the icons."""
    verdict = options.comparison.verdict
    if options.benefit is None or not (lead := _other_lead(options)):
        return verdict.reason
    finding, _, rest = verdict.reason.partition(f": {lead}.")
    parts = f"{finding}.", options.benefit.sentence
    return " ".join(parts if verdict.clear else parts[::-1]) + rest


def _other_lead(options: Options) -> str:
    """The verdict's figures, for the best arm and its nearest rival, where these are not the two chosen."""
    verdict = options.comparison.verdict
    if not (verdict.best and verdict.rival) or {verdict.best, verdict.rival} == {options.arm, options.comparator}:
        return ""
    names = options.recommender.names
    return benefit_phrase(verdict.lead, options.outcome, names[verdict.best], names[verdict.rival])


def benefit_sentences(options: Options) -> list[str]:
    """What the headline leaves unsaid."""
    comparison, benefit = options.comparison, options.benefit
    if benefit is None:
        lacking = [arm for arm in (options.arm, options.comparator) if arm in comparison.unsupported]
        return [comparison.unsupported[lacking[0]]] * (comparison.verdict.best is not None)
    lead = _other_lead(options)
    return [benefit.time_sentence, *[sentence(lead)] * bool(lead)]


def supposing(options: Options) -> str:
    """That the figures are not for the patient's own values, if they are not."""
    labels = {column.name: column.label for column in options.recommender.schema.columns}
    differences = listing(
        f"{labels[name]} {shown(value)} instead of {shown(options.values.get(name))}"
        for name, value in options.changes.items()
    )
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


def along_figure(options: Options, along: Along) -> go.Figure:
    """The chosen arm's gain along one value. Where the data cannot say, there is a grey gap."""
    place, colour = along.arms.index(options.arm), options.colours[options.arm]
    gain, low, high = (each[place] for each in (along.benefit, along.low, along.high))
    if along.levels:
        scores = [Score(*each) for each in zip(gain, low, high, strict=True)]
        rows = [gain_row(level, score, colour) for level, score in zip(along.levels, scores, strict=True)]
        return forest_figure(rows, f"More {options.outcome}, of 100", 0)
    traces: list[Trace] = []
    gaps: list[dict[str, Any]] = []
    for run in np.split(np.arange(len(gain)), np.flatnonzero(np.diff(np.isnan(gain))) + 1):
        x = along.values[run].tolist()
        if np.isnan(gain[run[0]]):
            left, right = along.values[[max(run[0] - 1, 0), min(run[-1] + 1, len(gain) - 1)]].tolist()
            label = {"text": CANNOT_SAY, "textangle": -90, "font": {"color": style.MUTED}}
            look = {"fillcolor": style.faint(style.GREY), "line": {"width": 0}, "label": label}
            gaps.append({"type": "rect", "x0": left, "x1": right, "yref": "paper", "y0": 0, "y1": 1} | look)
        else:
            curve = line("Gain", x, 100 * gain[run], colour, 3) | {"hovertemplate": "%{y:.0f}", "showlegend": False}
            traces += _sloped([*band(x, 100 * low[run], 100 * high[run], colour), curve])
    ends = along.values[[0, -1]].tolist()
    if worthwhile := options.comparison.worthwhile:
        traces.append(
            line("Worthwhile", ends, np.full(2, 100 * worthwhile), style.INK, 1, "dash") | {"hoverinfo": "skip"}
        )
    own: Floats = gain[along.values == along.own]
    if len(own) and not np.isnan(own[0]):
        marker = {"size": 11, "color": style.INK, "line": {"color": "white", "width": 2}}
        here = {"x": [along.own], "y": style.points(100 * own), "mode": "markers", "marker": marker}
        traces.append(here | {"name": "This patient", "hovertemplate": "%{y:.0f}"})
    return style.figure(
        traces,
        280,
        xaxis=style.axis(style.text(along.label), range=ends, showgrid=False),
        yaxis=style.axis("Gain, of 100", zeroline=True, zerolinecolor=style.GREY, rangemode="tozero"),
        shapes=gaps,
        showlegend=True,
    )


def gain_row(label: str, gain: Score, colour: str) -> Row:
    note = CANNOT_SAY if np.isnan(gain.estimate) else points(gain)
    return Row(label, 100 * gain.estimate, 100 * gain.low, 100 * gain.high, note, colour)


def tests_table(found: MissingTests) -> dict[str, list[str]]:
    def often(chance: float) -> str:
        return "unlikely" if not chance else "almost certain" if chance > 0.95 else f"about {percent(round(chance, 1))}"

    return {
        "Unknown value": [each.label for each in found.tests],
        "Another option comes first": [often(each.switches) for each in found.tests],
        "The choice or its certainty changes": [often(each.changes) for each in found.tests],
    }


def rec_table(options: Options) -> dict[str, list[str]]:
    rec = options.comparison.rec
    cells = {f"j: {options.title(j)}": ["–" if i == j else f"{rec.at[i, j]:+.2f}" for i in rec] for j in rec}
    return {"i": [options.title(arm) for arm in rec], **cells}


def _sloped(traces: list[Trace]) -> list[Trace]:
    """These curves are smooth, and not steps."""
    return [trace | {"line": trace["line"] | {"shape": "linear"}} for trace in traces]
