"""A patient's outlook: their curve, their chances at round times, and the patients to compare them with."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from survcore.consult.patient import Tables, Value, Values, as_frame, outside_range, unknown_note
from survcore.consult.reference import Reference
from survcore.errors import InputError
from survcore.models.model import Model
from survcore.models.reuse import reusing
from survcore.stats.aalen_johansen import AalenJohansen
from survcore.stats.arrays import Floats
from survcore.stats.round_times import clock_ticks, round_times
from survcore.words import duration

MOST_POINTS = 100
MOST_OFFERED = 24  # evenly spaced horizons
MOST_MILESTONES = 7
IN_BETWEEN = ("28 days", "18 months", "4 years", "7 years", "25 years", "60 days")
RARELY_REACHED = 0.01


@dataclass(frozen=True)
class Chance:
    """Of being free of any event at one time, and of having had each kind of event by then.

    `low` and `high` are the 95% limits of `lead`.
    """

    time: float
    free: float
    low: float
    high: float
    by_cause: tuple[float, ...]

    @property
    def lead(self) -> float:
        """The chance to tell first: that of being free of the event, or where others compete, that of having it."""
        return self.free if len(self.by_cause) == 1 else self.by_cause[0]

    @property
    def of_hundred(self) -> tuple[int, ...]:
        """Whole people: those free of any event, then those with each cause. They add up to 100."""
        lead, place = round(100 * self.lead), int(len(self.by_cause) > 1)
        rest = np.delete([self.free, *self.by_cause], place)
        shares = (100 - lead) * rest / (rest.sum() or 1)
        people = np.floor(shares + 1e-9).astype(int)
        people[np.argsort(people - shares, kind="stable")[: 100 - lead - people.sum()]] += 1
        return tuple(np.insert(people, place, lead).tolist())


@dataclass(frozen=True, eq=False)
class Curve:
    """A `Chance` at each time."""

    times: Floats
    free: Floats
    low: Floats
    high: Floats
    by_cause: Floats  # causes x times

    @property
    def lead(self) -> Floats:
        return self.free if len(self.by_cause) == 1 else self.by_cause[0]

    def at(self, time: float) -> Chance:
        step = np.searchsorted(self.times, time, side="right") - 1
        free, low, high = (float(values[step]) for values in (self.free, self.low, self.high))
        return Chance(time, free, low, high, tuple(self.by_cause[:, step].tolist()))


@dataclass(frozen=True, eq=False)
class Outlook:
    """All of it is conditional on being free of any event at `given`. Times count from the start of follow-up."""

    model: Model
    values: Values
    horizon: float
    given: float
    curve: Curve
    milestones: tuple[float, ...]
    whole: AalenJohansen
    similar: AalenJohansen | None
    group: tuple[int, int] | None  # which, from 1, of how many
    changes: Values  # what differs in the patient compared with this one
    compared: Curve | None
    warnings: tuple[str, ...]
    note: str | None
    start: float = 0.0  # the least that `given` can be, since too few patients had entered the cohort before it
    similar_from: float = 0.0  # the same for there to be `similar` patients
    observed: bool = True  # whether there are any observed curves; a model may come without them

    @property
    def competing(self) -> bool:
        return len(self.model.record.causes) > 1

    @property
    def chance(self) -> Chance:
        return self.curve.at(self.horizon)

    @property
    def end(self) -> float:
        return float(self.curve.times[-1])


def outlook(
    model: Model,
    reference: Reference,
    values: Values,
    horizon: float,
    given: float = 0.0,
    changes: Values | None = None,
    tables: Tables | None = None,
) -> Outlook:
    schema, unit, end = model.encoder.schema, model.record.unit, reference.end
    given = max(given, reference.start) if given >= 0 else given
    if not 0 <= given < horizon <= end:
        raise InputError(f"Choose a horizon after the time already lived, and no later than {duration(end, unit)}.")
    changes = {name: value for name, value in (changes or {}).items() if value != values.get(name)}
    other = {**values, **changes}
    milestones = sorted({horizon, *_milestones(model, reference, given)})
    times = curve_times(model, reference, given, horizon)
    group = reference.group_of(_risk(model, tuple(values.items())))
    similar = None if group is None else reference.groups[group]
    return Outlook(
        model,
        values,
        horizon,
        given,
        _curve(model, tuple(values.items()), times),
        tuple(milestones),
        whole=reference.whole.given(given),
        similar=similar.given(given) if similar and similar.start <= given else None,
        group=None if group is None else (group + 1, len(reference.groups)),
        changes=changes,
        compared=_curve(model, tuple(other.items()), times) if changes else None,
        warnings=tuple(dict.fromkeys(outside_range(values, schema, tables) + outside_range(other, schema, tables))),
        note=unknown_note(values, schema, tables),
        start=reference.start,
        similar_from=similar.start if similar else 0.0,
        observed=reference.whole.patients > 0,
    )


def curve_times(model: Model, reference: Reference, given: float, horizon: float) -> tuple[float, ...]:
    """Every horizon on offer is among them, so that moving the horizon needs no new prediction."""
    steps = model.event_times[(model.event_times > given) & (model.event_times < reference.end)]
    steps = steps if len(steps) <= MOST_POINTS else steps[:0]
    # Some models' curves also fall between their `event_times`.
    even = () if clock_ticks(model.event_times, reference.end) else np.linspace(given, reference.end, MOST_POINTS)
    times = np.unique([given, horizon, reference.end, *steps, *even, *offered_horizons(model, reference)])
    return tuple(times[times >= given].tolist())


def offered_horizons(model: Model, reference: Reference, *others: float) -> list[float]:
    """The times to offer, one for each way of saying it."""
    unit = model.record.unit
    usual = clock_ticks(model.event_times, reference.end) or (
        *round_times(reference.end, unit, MOST_OFFERED),
        *reference.milestones,
    )
    return sorted({duration(time, unit): time for time in (*usual, *others) if time > reference.start}.values())


def longest_lived(model: Model, reference: Reference, values: Values) -> float:
    """The last time on offer that at least 1 in 100 such patients reach. The cohort says nothing of those past it."""
    return _longest_lived(model, tuple(values.items()), reference.start, tuple(offered_horizons(model, reference)))


def _milestones(model: Model, reference: Reference, given: float) -> list[float]:
    """The table's times. Where there are too many, those in between the usual ones go first."""
    unit, recorded = model.record.unit, clock_ticks(model.event_times, reference.end)
    later = [time for time in reference.milestones if time > given]
    if recorded:
        later = [time for time in later if np.isclose(recorded, time, rtol=0.02).any()]
    for spare in IN_BETWEEN:
        if len(later) > MOST_MILESTONES:
            later = [time for time in later if duration(time, unit) != spare]
    return later[:: -(1 + len(later) // (MOST_MILESTONES + 1))]


@lru_cache(maxsize=8)
def _longest_lived(
    model: Model, values: tuple[tuple[str, Value], ...], start: float, times: tuple[float, ...]
) -> float:
    free = model.survival(as_frame([dict(values)], model.encoder.schema), times, given=start).to_numpy()[0]
    return float(np.array(times)[free >= RARELY_REACHED].max(initial=0))


# A slider changes one patient of the two, so the other's results are remembered.
@lru_cache(maxsize=8)
def _risk(model: Model, values: tuple[tuple[str, Value], ...]) -> float:
    return float(model.risk(as_frame([dict(values)], model.encoder.schema)).iloc[0])


@lru_cache(maxsize=8)
def _curve(model: Model, values: tuple[tuple[str, Value], ...], times: tuple[float, ...]) -> Curve:
    patient, given = as_frame([dict(values)], model.encoder.schema), times[0]
    interval = model.incidence_interval if len(model.record.causes) > 1 else model.survival_interval
    with reusing():
        by_cause = model.incidences(patient, times, given=given)[0].T
        tables = model.survival(patient, times, given=given), *interval(patient, times, given=given)
    free, low, high = (table.to_numpy()[0] for table in tables)
    return Curve(np.array(times), free, low, high, by_cause)
