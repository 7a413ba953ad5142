"""Evenly spaced round times, for axes, sliders and tables."""

import itertools
import math

import numpy as np

from survcore.stats.arrays import Floats
from survcore.words import reading_unit

MOST_TICKS = 24  # of a coarse clock


def round_times(end: float, unit: str | None, most: int) -> list[float]:
    """At most `most` evenly spaced round times after 0 and up to `end`, such as whole years, in the cohort's unit."""
    name, size = reading_unit(end, unit)
    span = end / size
    if name in ("months", "hours"):
        steps = iter((1.0, 2.0, 3.0, 6.0, 12.0, 24.0, 48.0))
    else:
        least = {"years": 0.5, "time units": 0.0}.get(name, 1.0)
        powers = itertools.count(math.floor(math.log10(span / most)))
        steps = (step for power in powers for first in (1, 2, 5) if (step := first * 10.0**power) >= least)
    # Five years of daily follow-up end on day 1,826, a quarter of a day early.
    step = next((step for step in steps if span * 1.001 // step <= most), span)
    times = [multiple * step * size for multiple in range(1, int(span * 1.001 // step) + 1)]
    return [min(float(round(time)) if unit == "days" else round(time, 12), end) for time in times] or [end]


def clock_ticks(event_times: Floats, end: float) -> tuple[float, ...]:
    """Every time up to `end` that a coarse clock, such as whole quarters, can show; none for a fine one.

    Between two of them a curve stays level only because the events there were recorded at the next.
    """
    times = np.unique(event_times[event_times > 0])
    step = float(np.diff(times, prepend=0).min(initial=np.inf))
    if not 1 <= end / step <= MOST_TICKS or not np.allclose(times / step, np.round(times / step), atol=0.01):
        return ()
    # A curve steps at the recorded time itself, which a multiple of `step` can miss by a rounding error.
    grid = {multiple: multiple * step for multiple in range(1, int(end / step + 0.01) + 1)}
    grid |= {round(time / step): time for time in times.tolist()}
    return tuple(sorted(time for time in grid.values() if time <= end))
