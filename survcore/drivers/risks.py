"""What is explained: a model's risk at some times, as a function of encoded patients."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from survcore.models.incidence import Incidence
from survcore.models.model import MOST_KNOTS, Model
from survcore.stats.arrays import Floats

BLOCK = 2**21  # values of made-up patients held at once
MOST_IN_BLOCK = 512  # patients; a network's layers then stay in the cache


@dataclass(frozen=True, eq=False)
class Risks:
    """The cumulative incidence of the event, among patients who were free of any event at `given`."""

    model: Model
    times: Floats
    given: float

    @classmethod
    def of(cls, model: Model, times: ArrayLike, given: float = 0.0) -> "Risks":
        return cls(model, model._times(times, given), float(given))

    def exact(self, terms: Floats) -> Floats:
        """patients x times, as `model.incidence` gives them."""
        knots = self.model.event_times[:: 1 + len(self.model.event_times) // MOST_KNOTS]
        return self._shared_at(knots[knots > (self.given or -1)], terms)

    def rough(self, terms: Floats) -> Floats:
        """The same, but competing causes are shared out at a few knots, which is many times quicker."""
        return self._shared_at(Incidence.of(1, self.times, self.given, self.model.event_times).knots, terms)

    def of_many(self, patients: Callable[[slice], Floats], count: int, each: int = 1) -> Floats:
        """`rough`, for `count` lots of `each` patients, who are made a block at a time."""
        size = max(1, min(MOST_IN_BLOCK, BLOCK // len(self.model.encoder.schema.terms)) // each)
        return np.concatenate([self.rough(patients(slice(start, start + size))) for start in range(0, count, size)])

    def _shared_at(self, knots: Floats, terms: Floats) -> Floats:
        model = self.model
        knots = knots[(knots <= self.times.max(initial=0)) & (len(model.record.causes) > 1)]
        return model._in_blocks(
            terms,
            len(self.times) + len(knots),
            lambda block: model._incidence(block, self.times, knots, self.given)[..., 0],
        )
