"""Counting pairs of patients in n log n time, without a loop over patients."""

import numpy as np

from survcore.stats.arrays import Integers


def count_below(ranks: Integers, ends: Integers, levels: Integers) -> tuple[Integers, Integers]:
    """For each query, how many of `ranks[:end]` are below its level, and how many equal it.

    This is a wavelet matrix: from the top bit down, the ranks are stably split on one bit, and each query follows
    the range of ranks that agree with its level so far.
    """
    values, wanted = ranks.astype(np.int32), levels.astype(np.int32)
    bounds = np.stack([np.zeros_like(wanted), ends.astype(np.int32)])
    below = np.zeros(len(wanted), dtype=np.int32)
    zeros_before = np.zeros(len(values) + 1, dtype=np.int32)
    for shift in reversed(range(int(max(values.max(initial=0), wanted.max(initial=0))).bit_length())):
        is_zero = values & (1 << shift) == 0
        np.cumsum(is_zero, out=zeros_before[1:])
        zeros, is_one = zeros_before.take(bounds), wanted >> shift & 1
        below += is_one * (zeros[1] - zeros[0])
        bounds = zeros + is_one * (zeros_before[-1] + bounds - 2 * zeros)
        values = np.concatenate([values.compress(is_zero), values.compress(~is_zero)])
    return below.astype(np.int64), (bounds[1] - bounds[0]).astype(np.int64)
