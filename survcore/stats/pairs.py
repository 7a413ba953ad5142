"""Counting pairs of patients in n log n time, without a loop over patients."""

import numpy as np

from survcore.stats.arrays import Floats, Integers


def count_below(ranks: Integers, ends: Integers, levels: Integers, weights: Floats | None = None) -> Floats:
    """For each query, the number (or summed weight) of `ranks[:end]` below its level. Those equal to it count half.

    This is a wavelet matrix: from the top bit down, the ranks are stably split on one bit, and each query follows
    the range of ranks that agree with its level so far.
    """
    values, wanted = ranks.astype(np.int32), levels.astype(np.int32)
    bounds = np.stack([np.zeros_like(wanted), ends.astype(np.int32)])
    below, running = np.zeros(len(wanted)), np.zeros(len(values) + 1)
    zeros_before = np.zeros(len(values) + 1, dtype=np.int32)
    for shift in reversed(range(int(max(values.max(initial=0), wanted.max(initial=0))).bit_length())):
        is_zero = values & (1 << shift) == 0
        np.cumsum(is_zero, out=zeros_before[1:])
        zeros, is_one = zeros_before.take(bounds), wanted >> shift & 1
        order = np.concatenate([np.flatnonzero(is_zero), np.flatnonzero(~is_zero)])
        values, passed = values.take(order), zeros
        if weights is not None:
            weights = weights.take(order)
            np.cumsum(weights[: zeros_before[-1]], out=running[1 : zeros_before[-1] + 1])
            passed = running.take(zeros)
        below += is_one * (passed[1] - passed[0])
        bounds = zeros + is_one * (zeros_before[-1] + bounds - 2 * zeros)
    equal = bounds if weights is None else np.append(0.0, weights.cumsum())[bounds]
    return below + (equal[1] - equal[0]) / 2
