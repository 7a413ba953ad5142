"""What a consultation needs from the training cohort: observed curves, by predicted risk and overall."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from survcore.data.cohort import Cohort, aalen_johansen
from survcore.data.describe import incidence_curves
from survcore.data.schema import Column
from survcore.evaluate.horizons import default_horizon, round_horizons, supported
from survcore.models.model import Model
from survcore.models.reuse import reused
from survcore.stats.aalen_johansen import AalenJohansen
from survcore.stats.arrays import Floats
from survcore.stats.influence import Score
from survcore.stats.round_times import round_times
from survcore.stats.rounding import between, nice_step, rounded

SMALLEST_GROUP, MOST_GROUPS = 40, 5
MOST_RISKS = 20_000  # that the groups are cut on, which places a cut within a percentile
MOST_ROWS = 5000  # that columns are ranked on
ALONE = (
    "This model came without its cohort's curves or any test of it, so nothing here shows that it can be trusted. "
    "Late in follow-up it may rest on very few patients."
)
UNCOMPARED = (
    " Give only the treatment that the patient really had: changing it does not show its effect, and nothing checks "
    "that similar patients had it."
)


@dataclass(frozen=True, eq=False)
class Reference:
    whole: AalenJohansen
    groups: tuple[AalenJohansen, ...]  # lowest risk first; none for a cohort too small to divide
    cuts: Floats  # the model's risks that divide the groups
    order: tuple[str, ...]  # the columns, those that go most closely with the risk first
    typical: dict[str, float]  # each number's median
    end: float  # the last time at which enough patients were followed to draw a curve
    horizon: float  # the one to start from
    milestones: tuple[float, ...]  # the usual ones, such as 1, 2, 5 and 10 years
    harrell_c: Score  # on patients whom the model had not seen
    start: float = 0.0  # the first time from which enough patients had entered to predict; groups may start later
    caution: str = ""  # for one from a model file, whose curves are missing or are another hospital's

    @classmethod
    def of(cls, model: Model, cohort: Cohort, percentile: Floats, harrell_c: Score) -> "Reference":
        """`percentile` places each patient, from 0 to 1, by the risk from a model that had not seen them.

        Groups formed on the model's own training risks would look further apart than they are for a new patient.
        """
        some = _sample(MOST_RISKS, cohort)
        risk = model.risk(some).to_numpy()
        number = min(MOST_GROUPS, len(cohort) // SMALLEST_GROUP)
        # Patients with one risk must share a group, so a model with few distinct risks has fewer groups.
        cuts = np.unique(np.quantile(risk, np.arange(1, number) / max(number, 1), method="lower"))
        while len(cuts) and (sizes := np.bincount(np.searchsorted(cuts, risk), minlength=len(cuts) + 1)).min() < 10:
            cuts = np.delete(cuts, min(int(sizes.argmin()), len(cuts) - 1))
        # A patient's exact risk could be solved for their row, so a cut lies between two.
        cuts = between(cuts, np.array([risk[risk > cut].min() for cut in cuts]))
        group = np.searchsorted(np.searchsorted(np.sort(risk), cuts, side="right") / len(risk), percentile)
        members = [group == place for place in range(len(cuts) + 1)]
        groups = tuple(incidence_curves(cohort, dict(zip(map(str, count()), members, strict=False))).values())
        start, horizon = max(cohort.window.start, model.record.start), default_horizon(cohort)
        if not len(cuts) or len(groups) < len(members) or min(rows.sum() for rows in members) < 10:
            cuts, groups = cuts[:0], ()

        schema, every = model.encoder.schema, 1 + len(some) // MOST_ROWS
        sample = some.features.iloc[::every]
        closeness = np.abs((risk[::every] - risk[::every].mean()) @ np.nan_to_num(model.encoder.encode(sample)))
        ranked = np.argsort(-np.maximum.reduceat(closeness, schema.starts), kind="stable")
        numbers = [column for column in schema.columns if not column.levels]
        typical = _typical(numbers, sample[[column.name for column in numbers]].median().to_numpy(dtype=float))
        order = tuple(schema.columns[place].name for place in ranked)
        end = supported(cohort.time, cohort.event, cohort.entry)[1]
        whole = aalen_johansen(cohort)
        return cls(whole, groups, cuts, order, typical, end, horizon, round_horizons(cohort), harrell_c, start)

    @classmethod
    def unobserved(cls, model: Model) -> "Reference":
        """For a model that came alone. It has no observed curves and no test, and stops short of its last events."""
        record, schema, nobody = model.record, model.encoder.schema, np.zeros(0)
        end = max(record.event_quantiles[-2], (record.start + record.event_quantiles[-1]) / 2) or record.follow_up
        times = [time for time in round_times(end, record.unit, 7) if time > record.start] or [end]
        numbers = [column for column in schema.columns if not column.levels]
        typical = _typical(numbers, model.encoder.centre[~schema.is_level])
        horizon = min(times, key=lambda time: abs(time - record.event_quantiles[-5]))
        whole = AalenJohansen.estimate(nobody, nobody.astype(np.int64))
        order = tuple(column.name for column in schema.columns)
        caution = ALONE + UNCOMPARED * (record.treatment in order)
        return cls(whole, (), nobody, order, typical, end, horizon, tuple(times), Score(), record.start, caution)

    @property
    def origin(self) -> str:
        """Whose curves these are, where they are not the study's own cohort's."""
        return self.caution

    def group_of(self, risk: float) -> int | None:
        return int(np.searchsorted(self.cuts, risk)) if self.groups else None


@reused
def _sample(most: int, cohort: Cohort) -> Cohort:
    if len(cohort) <= most:
        return cohort
    return cohort.take(np.sort(np.random.default_rng(0).choice(len(cohort), most, replace=False)))


def _typical(numbers: list[Column], middles: Floats) -> dict[str, float]:
    """A median is some patient's own value, so it is rounded."""
    low, high, whole = np.array([(each.low, each.high, each.whole) for each in numbers], dtype=float).reshape(-1, 3).T
    middles = np.where(np.isnan(middles), low, middles)
    step = np.maximum(nice_step(np.minimum((high - low) / 50, np.abs(middles) / 10)), whole)
    return dict(zip((each.name for each in numbers), rounded(middles, step).clip(low, high).tolist(), strict=True))
