"""Immortal time: a patient recorded as treated must have lived long enough to start, which flatters the treatment."""

from dataclasses import dataclass

import numpy as np

from survcore.stats.arrays import Floats
from survcore.words import count, duration

DEFICIT = 0.4  # of the expected events, at most
SURPRISE = 5.0  # the log likelihood ratio of that deficit, at least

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


def late_starts(early: Floats, edges: Floats, names: dict[str, str], unit: str | None) -> tuple[LateStart, ...]:
    """early: (observed, expected) x arms x intervals, as running totals."""
    found = []
    for (arm, name), observed, expected in zip(names.items(), early[0], early[1].clip(min=1e-9), strict=True):
        surprise = expected - observed + observed * np.log(observed.clip(min=1) / expected)
        surprise[observed > DEFICIT * expected] = 0
        if surprise.max() > SURPRISE:
            until = int(surprise.argmax())
            landmark = float(edges[min(until + 2, len(edges) - 2)])
            text = (
                f"Patients given {name} had {count(round(observed[until]), 'event')} in the first "
                f"{duration(edges[until + 1], unit)}, where about {expected[until]:,.0f} were expected. A treatment "
                f"that starts after time zero looks like this, so {name} is never called clearly better. If it did, "
                f"set a landmark by which it had started, such as {duration(landmark, unit)}."
            )
            found.append(LateStart(arm, landmark, text))
    return tuple(found)
