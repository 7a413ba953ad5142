"""Which horizons a cohort's follow-up supports, and the round ones to offer."""

import math
from numbers import Real

import numpy as np

from survcore.data.cohort import Cohort
from survcore.errors import InputError
from survcore.models.model import Model
from survcore.stats.arrays import Floats, Integers
from survcore.stats.entry import window
from survcore.stats.round_times import clock_ticks, round_times
from survcore.words import DAYS_IN, count, duration, number

FEWEST_EVENTS = 5  # by the horizon
FEWEST_FOLLOWED = 10  # to the horizon; a fifth of a cohort of under 50
MOST_OFFERED = 10

_ROUND = {
    "hours": (6, 12),
    "days": (1, 2, 3, 7, 14, 28, 30, 60, 90),
    "months": (6, 18),
    "years": (1, 2, 3, 4, 5, 7, 10, 15, 20, 25, 30, 40, 50),
}
_ROUND_IN = {
    "hours": (6, 12, 24, 48, 72, 168, 336, 672, 720, 1440, 2160),
    "weeks": (1, 2, 4, 8, 12, 26),
    "months": (1, 3, 6, 18),
    "quarters": (1, 2, 6),
    "years": (0.25, 0.5, 1.5),
}


def supported(time: Floats, event: Integers, entry: Floats | None = None) -> tuple[float, float]:
    """The earliest and the longest horizon. None works where the first is the greater."""
    followed = min(FEWEST_FOLLOWED, max(2, len(time) // 5), len(time))
    longest = float(np.partition(time, -followed)[-followed]) if followed else 0.0
    cases = time[event == 1]
    if entry is not None:
        span = window(time, event > 0, entry)
        longest, cases = min(longest, span.thins), cases[cases > (span.start or -1)]
    if not np.any((time > longest) | ((time == longest) & (event == 0))):
        longest = float(time[time < longest].max(initial=0))
    if len(cases) < FEWEST_EVENTS or longest <= 0:
        return math.inf, longest
    return float(np.partition(cases, FEWEST_EVENTS - 1)[FEWEST_EVENTS - 1]), longest


def round_horizons(cohort: Cohort, limit: float = math.inf) -> tuple[float, ...]:
    """The horizons to offer, rising, in the cohort's unit: 1,826 days for 5 years. Empty if none can be scored."""
    earliest, longest = supported(cohort.time, cohort.event, cohort.entry)
    longest = min(longest, limit)
    if earliest > longest:
        return ()
    if cohort.unit is None:
        powers = 10.0 ** (math.floor(math.log10(longest)) - np.arange(2))
        times = [float(f"{each:.2g}") for each in np.outer(powers, (1, 1.5, 2, 3, 4, 5, 7)).ravel()]
    else:
        names = ("years",) if cohort.unit in _ROUND_IN else _ROUND
        exact = [amount * DAYS_IN[name] / DAYS_IN[cohort.unit] for name in names for amount in _ROUND[name]]
        times = [float(round(each)) if each > 20 else round(each, 6) for each in exact]
        times += map(float, _ROUND_IN.get(cohort.unit, ()))
    if cohort.window.start > longest / 4:
        # Where the clock is age, say, the usual horizons are long past before anyone enters.
        times = round_times(longest, cohort.unit, 24)
    if ticks := clock_ticks(cohort.time[cohort.event > 0], longest):
        # Between ticks, a score would count only the events up to the one before, so that one is offered.
        slack = ticks[0] / 100
        times = [tick for each in times if each <= longest for tick in [at for at in ticks if at <= each + slack][-1:]]
    fitting = sorted({each for each in times if max(earliest, longest / 60) <= each <= longest})
    # The in-between ones are the first to go.
    for spare in (1.5, 4, 7, 25) if cohort.unit else ():
        if len(fitting) > MOST_OFFERED and cohort.unit:
            fitting = [each for each in fitting if abs(each * DAYS_IN[cohort.unit] / DAYS_IN["years"] - spare) > 0.02]
    return tuple(fitting[-MOST_OFFERED:]) or (longest,)


def default_horizon(cohort: Cohort, limit: float = math.inf) -> float:
    """Five years if a tenth of the cohort is followed that long; otherwise the longest round horizon that is."""
    offered = round_horizons(cohort, limit) or (check_horizon(cohort, 1.0, limit),)
    usual = 5.01 * DAYS_IN["years"] / DAYS_IN[cohort.unit] if cohort.unit else float(np.quantile(cohort.time, 0.75))
    well_followed = min(usual + cohort.window.start * bool(cohort.unit), float(np.quantile(cohort.time, 0.9)))
    return max((each for each in offered if each <= well_followed), default=offered[0])


def check_horizon(cohort: Cohort, horizon: float | None, limit: float = math.inf) -> float:
    """The horizon as a float, or the default for None. `limit` is the last time at which there are predictions."""
    if horizon is None:
        return default_horizon(cohort, limit)
    if not isinstance(horizon, Real) or isinstance(horizon, bool) or not 0 < horizon < math.inf:
        raise InputError(f"The horizon must be one positive number, in {cohort.unit or 'the unit of the time column'}.")
    earliest, longest = supported(cohort.time, cohort.event, cohort.entry)
    last = min(longest, limit)
    if earliest > last:
        raise InputError(
            f"{count(len(cohort), 'patient')} with {count(cohort.events, 'event')} cannot be scored at any horizon: "
            f"that takes {FEWEST_EVENTS} events within the model's follow-up, while other patients are still "
            "followed. Add patients or follow-up."
        )
    asked = spelt(float(horizon), cohort.unit)
    if horizon > last * (1 + 1e-9):
        cause = "Too few patients were followed for" if longest <= limit else "The model cannot predict as far as"
        raise InputError(f"{cause} {asked}. The longest horizon that works is {spelt(last, cohort.unit, -1)}.")
    if horizon < earliest:
        raise InputError(
            f"Fewer than {FEWEST_EVENTS} events had happened by {asked}. "
            f"The earliest horizon that works is {spelt(earliest, cohort.unit, 1)}."
        )
    return min(float(horizon), last)


def spelt(time: float, unit: str | None, towards: int = 0) -> str:
    """`1826 days (5 years)`. A limit is rounded `towards` the side that works, so that it can be typed back in."""
    if towards and time > 0:
        scale = 10.0 ** max(0, 4 - math.floor(math.log10(time)))
        time = towards * math.ceil(towards * time * scale - 1e-7) / scale
    exact, plain = f"{number(time, 6)} {unit or 'time units'}", duration(time, unit)
    return exact if unit is None or unit[:-1] in plain else f"{exact} ({plain})"


def unit_ratio(model: Model, cohort: Cohort) -> float:
    """How many of the model's time units make one of the cohort's. An unknown unit is taken to be the other's."""
    return DAYS_IN[cohort.unit] / DAYS_IN[model.record.unit] if cohort.unit and model.record.unit else 1.0


def model_start(model: Model, cohort: Cohort) -> float:
    """The time from which the model predicts and the cohort can check it, in the cohort's unit."""
    return max(model.record.start / unit_ratio(model, cohort), cohort.window.start)


def model_limit(model: Model, cohort: Cohort) -> float:
    """The end of the model's follow-up, in the cohort's unit."""
    return model.record.follow_up / unit_ratio(model, cohort)
