"""Grambsch and Therneau's test of Cox's proportional hazards, as R's `cox.zph` makes it."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
import torch

from survcore.data.cohort import Cohort
from survcore.errors import InputError
from survcore.models.baseline import Timeline
from survcore.models.cox import Cox, unknown_arm
from survcore.models.newton import Likelihood, maximise
from survcore.models.ordering import in_order
from survcore.models.thin_levels import settled
from survcore.stats.arrays import Floats
from survcore.stats.kaplan_meier import KaplanMeier
from survcore.words import count, listing, p_value, quoted
from survcore.work.monitor import Monitor

MOST_TERMS = 500
EVENTS_PER_TERM = 3


@dataclass(frozen=True)
class Trend:
    """A score test of whether a column's hazard ratio drifts over follow-up."""

    column: str
    label: str
    statistic: float
    degrees: int
    p: float


@dataclass(frozen=True)
class Proportionality:
    columns: tuple[Trend, ...]
    overall: Trend

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(map(asdict, (*self.columns, self.overall))).set_index("column")

    @property
    def drifting(self) -> tuple[Trend, ...]:
        """The columns that fail, with Bonferroni's allowance for their number, worst first."""
        failed = (trend for trend in self.columns if trend.p * len(self.columns) < 0.05)
        return tuple(sorted(failed, key=lambda trend: trend.p))

    @property
    def sentence(self) -> str:
        p = p_value(self.overall.p)
        if self.overall.p >= 0.05 and not self.drifting:
            return f"There is no clear sign that the hazard ratios change over time (overall {p})."
        which = listing(quoted(trend.label for trend in self.drifting)) or "some columns"
        return f"The effect of {which} changes over time (overall {p}), so Cox's hazard ratios are averages."


def proportionality(model: Cox, cohort: Cohort, filled: Floats | None = None) -> Proportionality:
    """For the event, on the model's own training cohort. Time enters on the Kaplan-Meier scale.

    `filled` is the cohort as the model encodes it, where that is at hand.
    """
    from scipy.special import chdtrc

    used = model.errors[:, 0] > 0
    if not 0 < (terms := int(used.sum())) <= min(MOST_TERMS, cohort.events / EVENTS_PER_TERM):
        raise InputError(
            f"Proportional hazards cannot be checked for {count(terms, 'term')} with {count(cohort.events, 'event')}: "
            f"that takes {EVENTS_PER_TERM} events for each term, and from 1 to {MOST_TERMS} terms."
        )
    order = np.argsort(-cohort.time)
    filled = model.encoder.encode(cohort.features) if filled is None else filled
    x = in_order(settled(filled, model.thin, model.encoder), order, np.flatnonzero(used))
    timeline, score = Timeline.of(cohort, order), x @ model.coefficients[used, 0]
    if (no_arm := unknown_arm(model.encoder, cohort)[order]).any():
        x, score = np.hstack([x, no_arm]), score + no_arm[:, 0] * _own_level(score, no_arm, timeline)
    slope, variance = _trend_scores(x, score, timeline)
    slope, variance = slope[:terms], variance[:terms, :terms]

    def test(name: str, label: str, chosen: np.ndarray) -> Trend:
        scales, directions = np.linalg.eigh(variance[np.ix_(chosen, chosen)])
        informative = scales > 1e-9 * cohort.events
        statistic = float(np.sum((slope[chosen] @ directions)[informative] ** 2 / scales[informative]))
        degrees = int(informative.sum())
        return Trend(name, label, statistic, degrees, float(chdtrc(degrees, statistic)) if degrees else 1.0)

    columns, owner = model.encoder.schema.columns, model.encoder.schema.owner[used]
    trends = (test(columns[each].name, columns[each].label, owner == each) for each in np.unique(owner))
    return Proportionality(tuple(trends), test("(overall)", "Overall", owner >= 0))


def _own_level(score: Floats, no_arm: Floats, timeline: Timeline) -> float:
    """The coefficient of having no arm, which Cox fits and does not keep. A faint penalty keeps it finite."""
    likelihood = Likelihood(torch.from_numpy(np.column_stack([score, no_arm])), timeline.sets[0])
    start, penalty = torch.tensor([[1.0, 0.0], [1e-6, 1e-6]], dtype=torch.float64)
    return float(maximise(likelihood, likelihood.at(start), penalty, Monitor()).coefficients[1])


def _trend_scores(x: Floats, score: Floats, timeline: Timeline) -> tuple[Floats, Floats]:
    """The scores of x times g(t), and their variance, net of those of x itself. x: patients x terms, latest first."""
    time, happened, sets = timeline.time, timeline.code == 1, timeline.sets[0]
    curve = KaplanMeier.estimate(time, happened, timeline.entry)
    # Any constant may be added to g. This one keeps it from 0, so that the totals can be divided by it.
    g = 2 - np.append(1.0, curve.survival)[np.searchsorted(curve.times, time)]
    x = np.subtract(x, x.min(0), order="F")  # totals take no negative weights, and a shift changes no score
    _, weight, totals = sets.likelihood(torch.from_numpy(score))
    means = np.stack([(sets.totals(weight * torch.tensor(term)) / totals).numpy()[happened] for term in x.T], axis=1)

    def information(power: int) -> Floats:
        expected = sets.expected(weight, totals / torch.from_numpy(g**power)).numpy()
        return (x.T * expected) @ x - (means.T * g[happened] ** power) @ means

    residuals, shared = x[happened] - means, information(1)
    explained = shared @ np.linalg.pinv(information(0), hermitian=True)
    return g[happened] @ residuals - explained @ residuals.sum(0), information(2) - explained @ shared
