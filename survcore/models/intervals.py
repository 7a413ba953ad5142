"""Follow-up cut into intervals. Interval j runs from just after `ends[j - 1]` to `ends[j]`; the first includes 0."""

import numpy as np

from survcore.stats.arrays import Floats, Integers

FEWEST_IN_INTERVAL = 8
WIDENING = 0.27  # of the follow-up: the time over which the published intervals widen e-fold


def by_events(time: Floats, code: Integers, most: int) -> Floats:
    """The ends of about `most` intervals that share the events evenly, and fewer where events are few.

    A time at which an interval's worth of events tie gets an interval to itself, so that they are not smeared back.
    """
    events = time[code > 0]
    intervals = min(most, max(1, len(events) // FEWEST_IN_INTERVAL))
    ends = np.quantile(events, np.arange(1, intervals + 1) / intervals, method="inverted_cdf")
    distinct, tied = np.unique(events, return_counts=True)
    before_crowd = distinct[:-1][tied[1:] >= len(events) / intervals]
    return np.unique([*distinct[distinct == 0], *ends, *before_crowd])


def widening(time: Floats, code: Integers, intervals: int) -> Floats:
    """The ends that Gensheimer and Narasimhan (2019) give: t_j = -t* ln(1 - j / M (1 - exp(-t_max / t*)))."""
    shares = -WIDENING * np.log1p(np.arange(1, intervals) / intervals * np.expm1(-1 / WIDENING))
    return np.unique([*time[(time == 0) & (code > 0)][:1], *shares * time.max(), time.max()])


SPACINGS = {"events": by_events, "widening": widening}


def after_entry(ends: Floats, time: Floats, code: Integers, start: float) -> Floats:
    """The ends for a cohort with delayed entry, whose first interval would be long and seen mostly near its end.

    That one is cut where its events double, and nothing happens in the interval that ends at `start`.
    """
    ends = ends[ends > (start or -1)]
    early = np.sort(time[(code > 0) & (time < ends[0])])
    cuts = FEWEST_IN_INTERVAL * 2 ** np.arange(20)
    return np.unique([*[start] * bool(start), *early[cuts[cuts <= len(early) - FEWEST_IN_INTERVAL] - 1], *ends])


def passed(ends: Floats, times: Floats) -> Floats:
    """How many intervals have gone by at each time, in part too. Events on day 0 have an interval with no width."""
    return np.interp(times, np.append(0.0, ends), np.arange(len(ends) + 1.0))


def shares_passed(ends: Floats, times: Floats) -> Floats:
    """times x intervals"""
    return np.clip(passed(ends, times)[:, None] - np.arange(len(ends)), 0, 1)


def survived(ends: Floats, time: Floats, code: Integers) -> Floats:
    """The intervals each patient is known to have survived: a part counts for the censored, but not for an event."""
    return np.where(code > 0, np.searchsorted(ends, time), passed(ends, time))
