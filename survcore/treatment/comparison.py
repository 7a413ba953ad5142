"""One patient under each arm: curves, chances, benefit and the verdict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from survcore.causes import free_of
from survcore.consult.outlook import Chance, Curve
from survcore.consult.patient import Values, outside_range, unknown_note
from survcore.errors import InputError
from survcore.stats.arrays import Floats
from survcore.stats.influence import Score
from survcore.treatment.hazards import Scenarios, limits
from survcore.treatment.overlap import SUPPORTED
from survcore.treatment.recommender import Recommender, arm_number
from survcore.treatment.verdicts import Standing, Verdict, benefit_phrase, outcome_at, sentence
from survcore.words import duration, listing, number, reading_unit

POINTS = 16  # on a curve, besides those at which its hazard changes


@dataclass(frozen=True, eq=False)
class Option:
    """One arm. Its curve is smooth, so draw it with lines between the points. The rest is at the horizon."""

    arm: str
    curve: Curve
    chance: Chance
    incidence: Score  # of the event itself
    mean_time: Score  # the restricted mean: time spent free of any event
    log_hazard: float  # of the event, cumulative


@dataclass(frozen=True)
class Benefit:
    """An arm less the comparator, at the horizon."""

    arm: str
    comparator: str
    free: Score
    incidence: Score
    mean_time: Score
    icons: tuple[int, int, int, int]  # of 100: free either way, only with the arm, only with the comparator, neither
    sentence: str
    time_sentence: str


@dataclass(frozen=True, eq=False)
class Comparison:
    """Only the arms that the data support for this patient are `options`; the others are in `unsupported`."""

    horizon: float
    worthwhile: float
    verdict: Verdict
    options: tuple[Option, ...]
    unsupported: dict[str, str]
    comparator: str | None
    benefits: tuple[Benefit, ...]  # of each other option; none where the comparator is unsupported
    source: str
    warnings: tuple[str, ...]
    note: str | None

    @property
    def table(self) -> pd.DataFrame:
        gains = {each.arm: each for each in self.benefits}
        rows = {}
        for each in self.options:
            gain, chance = gains.get(each.arm), each.chance
            scores = {
                "free": Score(chance.free, chance.low, chance.high),
                "incidence": each.incidence,
                "mean_time": each.mean_time,
                "benefit": gain.free if gain else Score(),
                "time_gained": gain.mean_time if gain else Score(),
            }
            rows[each.arm] = {
                name + end: value
                for name, score in scores.items()
                for end, value in zip(("", "_low", "_high"), vars(score).values(), strict=True)
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("arm")

    @property
    def rec(self) -> pd.DataFrame:
        """DeepSurv's rec_ij = h(x, i) - h(x, j), with i down the rows. A positive value favours the column's arm."""
        hazards, arms = np.array([each.log_hazard for each in self.options]), [each.arm for each in self.options]
        return pd.DataFrame(hazards[:, None] - hazards, index=arms, columns=arms)


def compare(
    recommender: Recommender,
    values: Values,
    horizon: float | None = None,
    comparator: str | None = None,
    worthwhile: float = 0.0,
) -> Comparison:
    """Without a `comparator`, it is the untreated arm of a trial, or else the one on which they would do worst."""
    horizon, (known, unlike) = recommender.checked(horizon, worthwhile), recommender.read(values)
    x = recommender.covariates.design(known)
    hazards, arms, basis = recommender.hazards, recommender.arms, recommender.basis
    obstacles = recommender.overlap.obstacles(recommender.covariates, x, unlike, horizon)
    reach = recommender.overlap.reach[recommender.overlap.basis].clip(max=recommender.end)
    times = np.unique([*hazards.edges, *np.linspace(recommender.start, recommender.end, POINTS), *reach, horizon])
    times = times[times >= recommender.start]
    at, expected = int(np.searchsorted(times, horizon)), hazards.expected(x)
    free, leaving, ends = (part.mean(-1) for part in _course(expected, times, at))
    drawn_free, _, drawn_ends = _course(hazards.plausible(x), times, at)
    standing = Standing.of(ends[None, 0], [drawn_ends[None, 0]], obstacles)

    (low, high), by_cause = limits(drawn_free), np.pad(leaving.cumsum(-1), ((0, 0), (0, 0), (1, 0)))
    log_hazard = np.log(expected.hazard(times[[at]])[0, 0, :, 0].clip(min=1e-300)).mean(-1)
    supported, options = np.flatnonzero(obstacles[0] == SUPPORTED).tolist(), []
    for arm in supported:
        shown = times <= reach[arm]
        curve = Curve(times[shown], free[arm, shown], low[arm, shown], high[arm, shown], by_cause[:, arm, shown])
        _, incidence, mean_time = _scores(ends[:, arm], drawn_ends[:, arm])
        options.append(Option(arms[arm], curve, curve.at(horizon), incidence, mean_time, float(log_hazard[arm])))

    if comparator is not None:
        base = comparator_number(recommender, comparator)
    else:
        base = 0 if recommender.trial else min(supported, key=lambda arm: ends[0, arm], default=0)
    benefits, names = [], list(recommender.names.values())
    for arm in [each for each in supported if each != base and base in supported]:
        gain, incidence, time = _scores(ends[:, arm] - ends[:, base], drawn_ends[:, arm] - drawn_ends[:, base])
        # Counted out from the comparator, so that the icons show the same gain as the sentence.
        without = round(100 * float(ends[0, base]))
        treated = min(max(without + round(100 * gain.estimate), 0), 100)
        icons = min(without, treated), max(treated - without, 0), max(without - treated, 0), 100 - max(without, treated)
        text = sentence(benefit_phrase(gain, outcome_at(basis.causes, horizon, basis.unit), names[arm], names[base]))
        gained = _time_gained(time, recommender, horizon, names[arm])
        benefits.append(Benefit(arms[arm], arms[base], gain, incidence, time, icons, text, gained))

    late = [each.sentence for each in recommender.late_starts if not recommender.trial]
    if recommender.trial and any(each.burdened == arms[0] for each in recommender.late_starts):
        late = [f"The outlook with {names[0]} may be too gloomy: it counts events while waiting for a treatment."]
    return Comparison(
        horizon,
        float(worthwhile),
        recommender.verdicts(standing, unlike, horizon, worthwhile)[0],
        tuple(options),
        recommender.explained(obstacles[0], unlike[0]),
        arms[base] if comparator is not None or supported else None,
        tuple(benefits),
        recommender.source,
        (*([] if unlike.any() else outside_range(values, recommender.schema)), *late),
        unknown_note(values, recommender.schema) if recommender.schema.columns else None,
    )


def comparator_number(recommender: Recommender, comparator: str) -> int:
    if (place := arm_number(comparator, recommender.arms)) < 0:
        raise InputError(f"Choose the comparator from {listing(recommender.arms, 12, 'or')}.")
    return place


def _course(scenarios: Scenarios, times: Floats, at: int) -> tuple[Floats, Floats, Floats]:
    """One patient's curves, their steps by cause, and (freedom, incidence, restricted mean) x arms at `times[at]`."""
    free, leaving, spent = (part[0] for part in scenarios.course(times))
    return free, leaving, np.stack([free[:, at], leaving[0, :, :at].sum(1), spent[:, :at].sum(1)])


def _scores(estimates: Floats, drawn: Floats) -> list[Score]:
    return [Score(*each) for each in np.stack([estimates, *limits(drawn)], axis=1).tolist()]


def _time_gained(gain: Score, recommender: Recommender, horizon: float, arm: str) -> str:
    unit = recommender.basis.unit
    name, size = reading_unit(max(abs(gain.low), abs(gain.high)), unit)
    amount, low, high = (
        each / size * (-1 if gain.estimate < 0 else 1) for each in (gain.estimate, gain.low, gain.high)
    )
    span = " to ".join(number(each, 2) for each in sorted((low, high)))
    state = free_of(recommender.basis.causes)
    verb = "costs" if gain.estimate < 0 else "adds"
    return f"Up to {duration(horizon, unit)}, {arm} {verb} on average {number(amount, 2)} {name} {state} ({span})."
