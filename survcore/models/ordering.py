"""Patients' terms in another order, such as latest first."""

import numpy as np

from survcore.stats.arrays import Floats, Integers

MOVED = 2**15  # values reordered at once, which stay in the cache


def in_order(
    terms: Floats, order: Integers, chosen: Integers | slice = slice(None), extra: Floats | None = None
) -> Floats:
    """The `chosen` terms (rising) and then any `extra` ones, with the rows in this order, in one pass."""
    if terms.flags.c_contiguous and (extra is None or not extra.size) and terms[:0, chosen].shape == terms[:0].shape:
        return terms.take(order, axis=0)
    own, place = terms[:1, chosen].shape[1], np.empty_like(order)
    result, size = np.empty((len(terms), own + (0 if extra is None else extra.shape[1]))), 64 + MOVED // (1 + own)
    place[order] = np.arange(len(order))
    for start in range(0, len(terms), size):
        result[place[start : start + size], :own] = np.ascontiguousarray(terms[start : start + size, chosen])
    if extra is not None and extra.size:
        result[:, own:] = extra[order]
    return result
