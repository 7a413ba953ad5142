"""For a model with too many features to play them all: how steeply each term moves the log hazard.

However many terms a model has, its risks follow from a few numbers, such as its networks' outputs. So the slopes are a
blend of those numbers' own, and it takes two predictions for each of them, not one for each term.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from survcore.drivers.risks import Risks
from survcore.fusion.ensemble import Ensemble
from survcore.fusion.model import Fused
from survcore.models.blend import Blend
from survcore.models.cox import Cox
from survcore.models.incidence import as_hazard
from survcore.models.model import Model
from survcore.models.network_model import NetworkModel
from survcore.models.recalibrated import Recalibrated
from survcore.models.spline_cox import SplineCox
from survcore.stats.arrays import Floats, Integers

CENTRE = 1e-3  # standard deviations. Exactly 0 can be a knot, or mean that a patient is not in a table
STEP = 1e-4


@lru_cache(maxsize=8)
def slopes(model: Model) -> Floats:
    """For each term, at the mean patient and the median time of the event."""
    risks = Risks.of(model, np.median(model.record.event_quantiles))
    axes = np.linalg.qr(_directions(model, np.full(len(model.encoder.schema.terms), CENTRE)).T).Q.T
    probes = CENTRE + STEP * np.vstack([axes, -axes])
    up, down = log_hazard(risks.of_many(probes.__getitem__, len(probes))).reshape(2, -1)
    return (up - down) / (2 * STEP) @ axes


def log_hazard(risk: Floats) -> Floats:
    return np.log(as_hazard(risk) + 1e-300)


def _directions(model: Model, patient: Floats) -> Floats:
    """any x terms. A small move of the patient that is at right angles to them all changes no prediction."""
    match model:
        case Cox():
            return model.coefficients.T
        case SplineCox():
            inputs = model.effects.inputs
            return _on_terms(model.effects.coefficients.T, inputs.for_spline, inputs.spline_terms, patient)
        case NetworkModel(network=network):
            return _on_terms(network.slopes(patient), network.inputs.for_network, network.inputs.network_terms, patient)
        case Blend():
            return np.vstack([_directions(part, patient) for part in model.parts.values()])
        case Recalibrated():
            return _directions(model.base, patient)
        case Fused():
            spans = ((model.encoder.spans[name], each.ensemble) for name, each in model.modalities.items())
            return np.vstack(
                [
                    np.pad(_of_modality(ensemble, patient[span]), ((0, 0), (span.start, len(patient) - span.stop)))
                    for span, ensemble in spans
                ]
            )
    raise NotImplementedError(model.kind)


def _of_modality(ensemble: Ensemble, patient: Floats) -> Floats:
    """Its networks read a narrow table whole, and a wide one by its axes and the columns that they picked."""
    columns, axes = ensemble.projection.columns, ensemble.projection.axes
    if columns is None:
        return np.eye(len(patient))
    picked = np.unique(ensemble.picks[ensemble.picks >= 0])[:, None] == np.arange(len(axes))
    return _on_terms(np.vstack([axes.T, picked]), columns, np.append(columns.plain, columns.skewed), patient)


def _on_terms(steepness: Floats, made: Callable[[Floats], Floats], sources: Integers, patient: Floats) -> Floats:
    """The chain rule, from slopes on some columns (any x columns), each `made` of the one term in `sources`."""
    up, down = made(np.stack([patient + STEP, patient - STEP]))
    found = np.zeros((len(patient), len(steepness)))
    np.add.at(found, sources, (steepness * (up - down) / (2 * STEP)).T)
    return found.T
