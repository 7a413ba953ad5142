"""Observed curves redrawn on round times, so that no step of a group's curve is one patient's own time."""

from dataclasses import replace

import numpy as np

from survcore.stats.aalen_johansen import AalenJohansen
from survcore.stats.arrays import Floats
from survcore.stats.entry import waiting
from survcore.stats.kaplan_meier import KaplanMeier

STEPS = 6  # drawn between two round times, at a steady hazard


def on_round_times(curve: AalenJohansen, grid: Floats) -> AalenJohansen:
    """At the rising times of `grid` the estimates, Greenwood's variance and the numbers at risk stay as they were.

    Each interval's events are spread evenly over it, so the counts between those times are fractions.
    """
    exact = bool(np.isin(curve.times[curve.free.events > 0].clip(max=grid[-1]), grid).all())
    curve = curve.given(grid[grid >= curve.start].min(initial=grid[-1])) if curve.start else curve
    free, steps = curve.free, 1 if exact else STEPS
    ends = grid[grid > curve.start] if curve.start else grid
    last = free.times.max(initial=-1)
    ends = ends[
        : np.searchsorted(ends, last, side="right") + bool((free.survival[-1:] == 0).any() and last not in ends)
    ]
    passed = np.append(0, np.searchsorted(free.times, ends, side="right"))
    greenwood = free.events / (free.at_risk * np.maximum(free.at_risk - free.events, 1e-9))
    survival, incidence, variance = (
        np.append(first, values)[passed]
        for first, values in ((1.0, free.survival), (0.0, curve.incidence), (0.0, greenwood.cumsum()))
    )
    lost = -np.diff(survival)
    chance = 1 - (survival[1:] / survival[:-1].clip(min=1e-300)) ** (1 / steps)
    # The number at risk under which these steps have the interval's own variance.
    effective = steps * chance / np.maximum((1 - chance) * np.diff(variance), 1e-300)
    followed = free.at_risk_at(ends)
    effective = np.where((chance > 0) & (chance < 1), effective, np.maximum(followed, 1))
    own = np.divide(np.diff(incidence), lost, out=np.zeros(len(lost)), where=lost > 0).clip(0, 1)

    # An interval has its steps, the last just before its end, and then a row that only counts those at risk.
    starts = np.append(curve.start, ends)[:-1]
    times = starts[:, None] + np.outer(ends - starts, np.minimum(np.arange(1, steps + 2) / steps, 1))
    times[:, -2:] = np.column_stack([np.nextafter(ends, 0), ends])
    at_risk = np.column_stack([*[np.rint(effective).clip(min=1)] * steps, followed]).astype(np.int64)
    events = at_risk * chance[:, None] * (np.arange(steps + 1) < steps)
    delayed = ends[np.searchsorted(ends, free.delayed[free.delayed < ends.max(initial=0)])]
    delayed = np.append(delayed, np.full(len(free.delayed) - len(delayed), ends.max(initial=curve.start)))
    times = np.append(curve.start, times)
    at_risk = np.append(curve.patients - waiting(delayed, times[:1]), at_risk)
    # A row with nobody at risk adds nothing to the curve, and would divide by zero.
    kept = (at_risk > 0) | (np.arange(len(times)) == 0)
    table = KaplanMeier.from_counts(times[kept], at_risk[kept].clip(min=1), np.append(0, events)[kept])
    return AalenJohansen(replace(table, delayed=delayed, start=curve.start), np.append(0, events * own[:, None])[kept])


def weighted_on_round_times(curve: KaplanMeier, grid: Floats) -> KaplanMeier:
    """The same for a curve whose estimates do not follow from its counts."""
    table = on_round_times(AalenJohansen(curve, curve.events), grid).free
    known = np.append(curve.start, grid[grid > curve.start])
    step = np.searchsorted(curve.times, known, side="right")
    survival, low, high = (
        np.interp(table.times, known, np.append(1.0, values)[step].round(4))
        for values in (curve.survival, curve.low, curve.high)
    )
    return replace(table, survival=survival, low=low, high=high)
