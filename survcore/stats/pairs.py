"""Counting pairs of patients in n log n time, without a loop over patients."""

import numpy as np

from survcore.stats.arrays import Floats, Integers


def count_below(ranks: Integers, ends: Integers, levels: Integers, weights: Floats | None = None) -> Floats:
    """For each query, the number (or summed weight) of `ranks[:end]` below its level. Those equal to it count half.

    This is a wavelet matrix: from the top bit down, the ranks are stably split on one bit, and each query follows
    the range of ranks that agree with its level so far. Where a range starts depends only on those bits, so starts
    are followed once for each pattern of bits and not for each query.
    """
    values, wanted, ends = ranks.astype(np.int32), levels.astype(np.int32), ends.astype(np.int32)
    zeros_before, running = np.zeros(len(values) + 1, dtype=np.int32), np.zeros(len(values) + 1)
    starts, before_start = np.zeros(1, dtype=np.int32), np.zeros(1)
    before_end = np.zeros(len(wanted), dtype=np.int64 if weights is None else float)
    for shift in reversed(range(int(max(values.max(initial=0), wanted.max(initial=0))).bit_length())):
        is_zero, is_one = values & (1 << shift) == 0, wanted >> shift & 1
        np.cumsum(is_zero, out=zeros_before[1:])
        order = np.concatenate([np.flatnonzero(is_zero), np.flatnonzero(~is_zero)])
        values, zeros = values.take(order), zeros_before[-1]
        at_start, at_end = zeros_before.take(starts), zeros_before.take(ends)
        if weights is None:
            passed = at_start.astype(float)
            before_end += is_one * at_end
        else:
            weights = weights.take(order)
            np.cumsum(weights[:zeros], out=running[1 : zeros + 1])
            passed = running.take(at_start)
            before_end += running.take(is_one * at_end)
        before_start = np.column_stack([before_start, before_start + passed]).ravel()
        starts = np.column_stack([at_start, zeros + starts - at_start]).ravel()
        ends = at_end + is_one * (zeros + ends - 2 * at_end)
    summed = np.arange(len(values) + 1) if weights is None else np.append(0.0, weights.cumsum())
    return before_end + summed[ends] / 2 - (before_start + summed[starts] / 2)[wanted]
