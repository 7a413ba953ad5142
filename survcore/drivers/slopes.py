"""For a model with too many features to play them all: how steeply each term moves the log hazard."""

from functools import lru_cache

import numpy as np

from survcore.drivers.risks import Risks
from survcore.models.incidence import as_hazard
from survcore.models.model import Model
from survcore.stats.arrays import Floats, Integers
from survcore.work.monitor import Monitor

STEP = 0.05  # standard deviations
CENTRE = 1e-6  # exactly 0 can mean that a patient is not in a table
PARTS = 16  # in which the terms are measured, so that it can be cancelled
MOST_MEASURED = 5000  # terms, each by itself, for someone who is waiting at a page
# With more, each round moves all the terms in random directions so many times, and keeps so many that seem steepest.
ROUNDS = ((600, 2000), (300, 200))


def slopes(model: Model, suspects: tuple[str, ...] | None, monitor: Monitor) -> Floats:
    """For each term, at the mean patient and the median time of the event.

    With `suspects`, the widest models measure only those features and the terms that seem steepest. The rest have 0.
    """
    if suspects is not None and len(model.encoder.schema.terms) > MOST_MEASURED:
        return _steepest(model, suspects)
    parts = []
    for part in range(PARTS):
        monitor.check()
        parts.append(_part(model, part))
    return np.concatenate(parts)


@lru_cache(maxsize=8 * PARTS)
def _part(model: Model, part: int) -> Floats:
    return _measured(model, np.array_split(np.arange(len(model.encoder.schema.terms)), PARTS)[part])


@lru_cache(maxsize=8)
def _steepest(model: Model, suspects: tuple[str, ...]) -> Floats:
    schema, random = model.encoder.schema, np.random.default_rng(model.record.seed)
    kept, (evidence, found) = np.arange(len(schema.terms)), np.zeros((2, len(schema.terms)))
    for count, most in ROUNDS:
        signs = random.integers(2, size=(count, len(kept)), dtype=np.int8) * np.int8(2) - np.int8(1)
        moved = _response(model, signs, kept)
        evidence[kept] += np.einsum("p,pt->t", (moved - moved.mean()) / (moved.var() or 1), signs)
        kept = kept[np.argsort(-np.abs(evidence[kept]))[:most]]
    kept = np.union1d(kept, np.flatnonzero(np.isin([each.name for each in schema.columns], suspects)[schema.owner]))
    found[kept] = _measured(model, kept)
    return found


def _measured(model: Model, terms: Integers) -> Floats:
    """The last probe moves nothing."""
    moved = _response(model, np.eye(len(terms) + 1, len(terms), dtype=np.int8), terms)
    return moved[:-1] - moved[-1]


def _response(model: Model, steps: np.ndarray, terms: Integers) -> Floats:
    """The log hazard, over STEP, once the mean patient takes these steps: probes x these terms."""
    risks = Risks.of(model, np.median(model.record.event_quantiles))

    def probes(block: slice) -> Floats:
        rows = np.full((len(steps[block]), len(model.encoder.schema.terms)), CENTRE)
        rows[:, terms] += STEP * steps[block]
        return rows

    return log_hazard(risks.of_many(probes, len(steps)))[:, 0] / STEP


def log_hazard(risk: Floats) -> Floats:
    return np.log(as_hazard(risk) + 1e-300)
