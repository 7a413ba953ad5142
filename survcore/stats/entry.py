"""Delayed entry: who is at risk when, and the stretch of time over which enough of them are to draw a curve.

A patient is at risk after their entry, up to and including their own time. An entry of 0 is no delay, so that events
on day 0 count. Everywhere, an `entry` of None means that all patients were followed from the start.
"""

from dataclasses import dataclass

import numpy as np

from survcore.stats.arrays import Flags, Floats, Integers

FEWEST_AT_RISK = 10  # or a third of the most who ever are
NEGLIGIBLE = 0.02  # the share of patients who may be expected to have had an event before enough were at risk
BRIEF = 0.05  # of the follow-up


@dataclass(frozen=True)
class Window:
    """Curves are for patients free of any event at `start`. Few are at risk after `thins`, and none after `end`."""

    start: float
    thins: float
    end: float


def delays(entry: Floats | None) -> Floats:
    """The entries after 0, rising."""
    return np.zeros(0) if entry is None else np.sort(entry[entry > 0])


def waiting(delayed: Floats, times: Floats) -> Integers:
    """How many have yet to enter at each time, from their `delays`."""
    return len(delayed) - np.searchsorted(delayed, times)


def first_steps(entry: Floats, times: Floats) -> Integers:
    """The first of the rising `times` at which each patient has entered."""
    return np.where(entry > 0, np.searchsorted(times, entry, side="right"), 0)


def entries_of(entry: Floats | None, rows: Integers | Flags | slice) -> Floats | None:
    return None if entry is None else entry[rows]


def window(time: Floats, happened: Flags, entry: Floats | None) -> Window:
    """Of the unbroken stretches with enough patients at risk, the one with the most events.

    Before it, one event would bring the whole curve down, and events that no one was there to see would be missed.
    """
    delayed = delays(entry)
    if not len(delayed):
        end = float(time.max(initial=0))
        return Window(0.0, end, end)
    edges = np.unique(np.concatenate([[0.0], time, delayed]))
    at_risk = len(time) - np.searchsorted(np.sort(time), edges[1:]) - waiting(delayed, edges[1:])  # between edges
    enough = at_risk >= np.clip(at_risk.max() // 3, 1, FEWEST_AT_RISK)
    stretches = np.flatnonzero(np.diff(enough, prepend=False, append=False)).reshape(-1, 2)
    events_by = np.searchsorted(np.sort(time[happened]), edges[stretches], side="right")
    best = int(np.argmax(np.diff(events_by)))
    first, last = stretches[best]
    start, empty = float(edges[first]), np.flatnonzero(np.append(at_risk[last:], 0) == 0)[0]
    # Entries that trickle in from time 0 leave a brief thin spell, which costs nothing if no event fell in it.
    trickle = len(delayed) < len(time) or delayed[0] < start / 2
    missed = start * np.count_nonzero(happened) / (time.sum() - delayed.sum())
    if trickle and not events_by[best, 0] and missed < NEGLIGIBLE and start < BRIEF * edges[last]:
        start = 0.0
    return Window(start, float(edges[last]), float(edges[last + empty]))
