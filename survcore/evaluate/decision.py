"""The decision curve: what is gained by acting on a model, against acting on everyone or on no one."""

from dataclasses import dataclass

import numpy as np

from survcore.stats.arrays import Floats
from survcore.stats.censoring import Outcome

THRESHOLDS = 49


@dataclass(frozen=True, eq=False)
class DecisionCurve:
    """Net benefit: true positives per patient, less false positives at the threshold's odds. No one scores 0."""

    thresholds: Floats
    model: Floats
    low: Floats
    high: Floats
    everyone: Floats

    @property
    def useful(self) -> tuple[float, float] | None:
        """The longest run of thresholds over which the model's estimate beats both alternatives."""
        better = self.model > np.maximum(self.everyone, 0) + 1e-9
        starts, stops = np.flatnonzero(np.diff(better, prepend=False, append=False)).reshape(-1, 2).T
        if not len(starts):
            return None
        longest = np.argmax(stops - starts)
        return float(self.thresholds[starts[longest]]), float(self.thresholds[stops[longest] - 1])


def decision_curve(outcome: Outcome, predicted: Floats, thresholds: Floats | None = None) -> DecisionCurve:
    """Patients at or above a threshold are acted on. By default, thresholds are round and span the predictions."""
    if thresholds is None:
        top = np.quantile(predicted, 0.99)
        step = next((step for step in (0.0002, 0.001, 0.002, 0.005, 0.01) if step * THRESHOLDS >= top), 0.02)
        thresholds = np.round(step * np.arange(1, THRESHOLDS + 1), 4)
    odds, happened = thresholds / (1 - thresholds), outcome.happened
    scores = [
        outcome.mean((predicted >= threshold) * (happened * (1 + cost) - cost)).plain()
        for threshold, cost in zip(thresholds, odds, strict=True)
    ]
    model, low, high = np.array([(score.estimate, score.low, score.high) for score in scores]).T.copy()
    observed = outcome.mean(happened).value
    return DecisionCurve(thresholds, model, low, high, observed - (1 - observed) * odds)
