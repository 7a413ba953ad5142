"""Numbers that stand for a gap, such as an age of 999."""

import numpy as np

from survcore.stats.arrays import Floats

HIGH = frozenset([9, 88, 98, 99, 99.9, 777, 888, 997, 998, 999, 999.9, 999.99, 8888, 9998, 9999, 9999.9, 99999, 999999])
# Cancer registries count down from 99 and from 999 for the ways of being unknown. These are codes only below those.
BELOW_HIGH = frozenset([95, 96, 97, *range(988, 997)])
LOW = frozenset([-1, -7, -8, -9, -77, -88, -98, -99, -888, -998, -999, -9999, -99999])
FEWEST_VALUES = 15


def without_codes(numbers: Floats) -> tuple[Floats, list[float]]:
    """The numbers with such codes made gaps, and the codes.

    A code is a customary value that lies far outside all the others, so a Karnofsky score of 99 is not one.
    """
    if np.fmax.reduce(numbers, initial=-np.inf) not in HIGH and np.fmin.reduce(numbers, initial=np.inf) not in LOW:
        return numbers, []
    distinct, sizes = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if sizes.sum() < FEWEST_VALUES:
        return numbers, []
    high, low = _run(distinct[::-1], HIGH | BELOW_HIGH) * (distinct[-1] in HIGH), _run(distinct, LOW)
    codes: list[float] = []
    # Codes come in families (998, 999), so try the widest group at each end first.
    for top in range(high, 0, -1):
        if _far_above(distinct[-top], distinct[low:-top], sizes[-top:].sum(), sizes[low:-top]):
            codes += distinct[-top:].tolist()
            break
    for bottom in range(low, 0, -1):
        if _far_below(distinct[bottom - 1], distinct[bottom : len(distinct) - len(codes)]):
            codes += distinct[:bottom].tolist()
            break
    return (np.where(np.isin(numbers, codes), np.nan, numbers) if codes else numbers), sorted(codes)


def _run(distinct: Floats, customary: frozenset[float]) -> int:
    """How many values at the start are customary codes."""
    return next((place for place, value in enumerate(distinct) if value not in customary), len(distinct))


def _far_above(code: float, rest: Floats, size: int, sizes: np.ndarray) -> bool:
    if len(rest) < 2:
        return False
    if code == 9:
        # A count has a thin tail that may reach 9; a scale ends at a value that many patients have.
        return bool(rest[-1] <= 4 and not (rest % 1).any() and sizes[-1] >= 3 and (size >= 2 or rest[-1] <= 2))
    # One patient with 88 pack-years, or a marker of 888, is the tail of a skewed measurement.
    if size == 1 and not str(code).startswith("999"):
        return bool(code > 5 * rest[-1])
    if code < 100:
        return bool(code > 2 * rest[-1] or (size >= 5 and code > 1.5 * rest[-1]))
    return bool(code > 2 * rest[-1] or (size >= 3 and code > 1.2 * rest[-1]))


def _far_below(code: float, rest: Floats) -> bool:
    if len(rest) < 2:
        return False
    if code == -1:
        # Beside 0 and 1, it is a loss or a fall. Among measurements that stay well above zero, it is a gap.
        return bool(rest[0] > 0 and len(rest) > 10 and (rest[0] >= 2 or rest[0] + 1 > 5 * np.diff(rest[:5]).max()))
    return bool(rest[0] >= 0 or code < rest[0] - (rest[-1] - rest[0]))
