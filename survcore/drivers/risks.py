"""What is explained: a model's risk at some times, as a function of encoded patients."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from survcore.models.incidence import Incidence
from survcore.models.model import Model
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
        return self.model._incidence_of(terms, self.times, self.given)

    def rough(self, terms: Floats) -> Floats:
        """The same, but competing causes are shared out at a few knots, which is many times quicker."""
        knots = Incidence.of(1, self.times, self.given, self.model.event_times).knots
        return self.model._incidence_of(terms, self.times, self.given, knots=knots)

    def of_many(self, patients: Callable[[slice], Floats], count: int, each: int = 1) -> Floats:
        """`rough`, for `count` lots of `each` patients, who are made a block at a time."""
        size = max(1, min(MOST_IN_BLOCK, BLOCK // len(self.model.encoder.schema.terms)) // each)
        return np.concatenate([self.rough(patients(slice(start, start + size))) for start in range(0, count, size)])
