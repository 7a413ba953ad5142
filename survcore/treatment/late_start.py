"""Immortal time: a patient recorded as treated must have lived long enough to start, which flatters the treatment."""

from dataclasses import dataclass

import numpy as np

from survcore.stats.arrays import Floats
from survcore.words import count, duration

DEFICIT = 0.4  # of the expected events, at most
SURPRISE = 5.0  # the log likelihood ratio of that deficit, at least
TOO_GOOD = ((0.15, 1.64), (0.3, 2.58))  # an early hazard ratio, and the z by which it must beat the later one

CAUTION = (
    "If a treatment could start after time zero, its patients had to live long enough to get it, which flatters it. "
    "In that case set a landmark, by which everybody's treatment had started."
)


@dataclass(frozen=True)
class LateStart:
    """An arm with far too few early events. `landmark` is a time by which the shortfall is over."""

    arm: str
    landmark: float
    sentence: str
    burdened: str  # the arm that had those events instead

    @staticmethod
    def doubt(name: str) -> str:
        return f"That lead may come only from patients having had to live long enough to start {name}."


def late_starts(early: Floats, edges: Floats, names: dict[str, str], unit: str | None) -> tuple[LateStart, ...]:
    """early: (observed, expected, expected were the arms alike) x arms x intervals, as running totals."""
    found, early = [], early.clip(min=1e-9)
    for place, (arm, name) in enumerate(names.items() if len(names) > 1 else ()):
        own = early[:, place]
        if (until := _shortfall(own, early.sum(1) - own)) is not None:
            landmark = float(edges[max(min(until + 2, len(edges) - 2), 1)])
            text = (
                f"Patients given {name} had {count(round(own[0, until]), 'event')} in the first "
                f"{duration(edges[until + 1], unit)}, where about {own[2, until]:,.0f} were expected. A treatment "
                f"that starts after time zero looks like this, so {name} is never called clearly better. If it did, "
                f"set a landmark by which it had started, such as {duration(landmark, unit)}."
            )
            excess = early[0, :, until] - early[2, :, until]
            found.append(LateStart(arm, landmark, text, list(names)[int(excess.argmax())]))
    return tuple(found)


def flattered(late: tuple[LateStart, ...], arms: tuple[str, ...]) -> tuple[str, ...]:
    """Those who died waiting count against the untreated arm, which flatters every other, whenever that one started."""
    return tuple(arm for arm in arms if any(arm != each.burdened for each in late))


def _shortfall(own: Floats, rest: Floats) -> int | None:
    """The interval up to which an arm had too few events, if there is one."""
    observed, expected, alike = own
    surprise = expected - observed + observed * np.log(observed.clip(min=1) / expected)
    surprise[observed > DEFICIT * expected] = 0
    if surprise.max() > SURPRISE:
        return int(surprise.argmax())
    # Where starts are spread out, the fitted effect soaks up most of the shortfall, and is itself too good to be true.
    events, fitted = observed + rest[0], expected + rest[1]
    steps, share = np.diff(events, prepend=0), np.diff(expected, prepend=0) / np.diff(fitted, prepend=0).clip(min=1e-9)
    variance = (steps * share * (1 - share)).cumsum() + 1e-9
    z = ((steps * share).cumsum() - observed) / np.sqrt(variance * (1 - variance / variance[-1]) + 1e-6)
    ratio = (observed + 0.5) / alike / (rest[0] / rest[2].clip(min=1e-9)).clip(min=1e-9)
    for until in np.searchsorted(events, np.array([0.2, 0.45]) * events[-1]).tolist():
        too_good = any(ratio[until] < most and z[until] > least for most, least in TOO_GOOD)
        if too_good and events[until] < 0.8 * events[-1]:
            return until
    return None
