"""Rounding what a model keeps, so that a minimum, a median or a knot is not one patient's own value."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from survcore.stats.arrays import Floats

FEWEST_PATIENTS = 10  # in anything that a model keeps


def nice_step(most: ArrayLike) -> Floats:
    """The largest of 1, 2 or 5 times a power of ten that is no more than `most`, or 1 where that is 0."""
    most = np.where(np.asarray(most) > 1e-300, most, 1.0) * (1 + 1e-9)
    power = 10.0 ** np.floor(np.log10(most))
    return power * np.where(most >= 5 * power, 5, np.where(most >= 2 * power, 2, 1))


def rounded(values: ArrayLike, step: ArrayLike, how: Callable[[Floats], Floats] = np.rint) -> Floats:
    """To a multiple of `step`, by `np.rint`, `np.floor` or `np.ceil`. Three tenths come out as 0.3."""
    step = np.asarray(step, dtype=float)
    multiple = how(np.round(np.asarray(values) / step, 9)) + 0.0
    return np.where(step < 1, multiple / np.rint(1 / np.minimum(step, 1)), multiple * step)


def round_range(low: Floats, high: Floats, whole: ArrayLike = False) -> tuple[Floats, Floats]:
    """Outwards, by up to a twentieth of the range and a quarter of the value itself."""
    least, width = np.asarray(whole, dtype=float), np.where(high > low, high - low, np.abs(high))
    down, up = (np.maximum(nice_step(np.minimum(width / 20, np.abs(end) / 4)), least) for end in (low, high))
    return rounded(low, down, np.floor), rounded(high, up, np.ceil)


def round_knots(knots: Floats) -> Floats:
    """... x rising knots, each moved by a small part of the way to its nearest neighbour.

    Knots that coincide are a value that many patients share, and stay on it.
    """
    gaps = np.pad(np.diff(knots), [*[(0, 0)] * (knots.ndim - 1), (1, 1)], mode="edge")
    nearest = np.minimum(gaps[..., 1:], gaps[..., :-1])
    return np.where(nearest > 0, rounded(knots, nice_step(nearest / 6)), knots)


def between(low: ArrayLike, high: ArrayLike) -> Floats:
    """A round number near the middle of two values, which parts them just as the midpoint would."""
    low, high = np.asarray(low, dtype=float), np.asarray(high, dtype=float)
    found = rounded((low + high) / 2, nice_step((high - low) / 2))
    return np.where((low < found) & (found < high), found, (low + high) / 2)
