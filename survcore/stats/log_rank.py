"""The log-rank test of whether two or more groups share one survival curve."""

from dataclasses import dataclass

import numpy as np

from survcore.stats.arrays import Flags, Floats, Integers
from survcore.stats.entry import delays, waiting


@dataclass(frozen=True, eq=False)
class LogRank:
    """`observed` and `expected` are events by group. `p` is 1 when the data allow no comparison."""

    statistic: float
    degrees: int
    p: float
    observed: Floats
    expected: Floats


def log_rank(time: Floats, happened: Flags, group: Integers, entry: Floats | None = None) -> LogRank:
    """`group` numbers the groups from 0. Ties take the hypergeometric variance, as in R's `survdiff`."""
    from scipy.special import chdtrc

    groups = int(group.max(initial=0)) + 1
    times, events = np.unique(time[happened], return_counts=True)
    members = [np.sort(time[group == each]) for each in range(groups)]
    at_risk = np.array([len(own) - np.searchsorted(own, times) for own in members], dtype=float)  # groups x times
    if entry is not None:
        at_risk -= [waiting(delays(entry[group == each]), times) for each in range(groups)]
    everyone = at_risk.sum(axis=0)
    share = at_risk / everyone
    observed, expected = np.bincount(group[happened], minlength=groups).astype(float), share @ events
    weighted = share * (events * (everyone - events) / np.maximum(everyone - 1, 1))
    variance = np.diag(weighted.sum(axis=1)) - weighted @ share.T
    # The variance is singular, and more so if a group was never at risk; its rank is the degrees of freedom.
    scales, directions = np.linalg.eigh(variance)
    informative = scales > 1e-10 * max(scales[-1], 1)
    statistic = float(np.sum((directions.T @ (observed - expected))[informative] ** 2 / scales[informative]))
    degrees = int(informative.sum())
    return LogRank(statistic, degrees, float(chdtrc(degrees, statistic)) if degrees else 1.0, observed, expected)
