"""Evenly spaced round times, for axes, sliders and tables."""

import itertools
import math

from survcore.words import reading_unit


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
