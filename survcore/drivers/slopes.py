"""For a model with too many features to play them all: how steeply each term moves the log hazard."""

from functools import lru_cache

import numpy as np

from survcore.drivers.risks import Risks
from survcore.models.incidence import as_hazard
from survcore.models.model import Model
from survcore.stats.arrays import Floats, Integers

STEP = 0.05  # standard deviations
CENTRE = 1e-6  # exactly 0 can mean that a patient is not in a table
MOST_MEASURED = 5000  # terms, each by itself
# With more, each round moves all the terms in random directions so many times, and keeps so many that seem steepest.
ROUNDS = ((600, 2000), (300, 200))


@lru_cache(maxsize=8)
def slopes(model: Model, suspects: tuple[str, ...] = ()) -> Floats:
    """For each term, at the mean patient and the median time of the event.

    One that was not measured has 0. The features named in `suspects` are always measured.
    """
    risks, width = Risks.of(model, np.median(model.record.event_quantiles)), len(model.encoder.schema.terms)
    centre, kept = log_hazard(risks.rough(np.full((1, width), CENTRE))).item(), np.arange(width)

    def response(steps: np.ndarray, terms: Integers) -> Floats:
        """steps: probes x these terms."""

        def probes(block: slice) -> Floats:
            rows = np.full((len(steps[block]), width), CENTRE)
            rows[:, terms] += STEP * steps[block]
            return rows

        return (log_hazard(risks.of_many(probes, len(steps)))[:, 0] - centre) / STEP

    if width > MOST_MEASURED:
        random, evidence = np.random.default_rng(model.record.seed), np.zeros(width)
        for count, most in ROUNDS:
            signs = random.integers(2, size=(count, len(kept)), dtype=np.int8) * np.int8(2) - np.int8(1)
            moved = response(signs, kept)
            evidence[kept] += np.einsum("p,pt->t", (moved - moved.mean()) / (moved.var() or 1), signs)
            kept = kept[np.argsort(-np.abs(evidence[kept]))[:most]]
        schema = model.encoder.schema
        kept = np.union1d(kept, np.flatnonzero(np.isin([each.name for each in schema.columns], suspects)[schema.owner]))
    found = np.zeros(width)
    found[kept] = response(np.eye(len(kept), dtype=np.int8), kept)
    return found


def log_hazard(risk: Floats) -> Floats:
    return np.log(as_hazard(risk) + 1e-300)
