"""One modality's ensemble: its projection, the single columns that its members picked, and their networks."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import torch
from torch import Tensor

from survcore.fusion.networks import MemberInputs, Network, Split, outputs, train_ensemble
from survcore.fusion.projection import Projection
from survcore.nets.weights import arrays_of, restored
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.work.monitor import Monitor

MOST_PICKS = 12
FALSE_PICKS = 0.05  # that a member would make, on average, in a table of noise
PICK_SCALE = 0.35  # the deviation of a picked column, where the leading component has 1
HIDDEN_COLUMNS = 0.5  # in a wide table, that are expected to have an effect just too small to be picked
MOST_HIDDEN = 0.07  # the variance in log hazard that is credited to them, however few the events


@dataclass(frozen=True, eq=False)
class Ensemble:
    projection: Projection
    picks: Integers  # members x picks: places among the projection's columns, or -1 where a member picked fewer
    weights: dict[str, np.ndarray]
    centres: Floats  # members x causes: each member's mean log hazard in training

    @classmethod
    def learn(
        cls, projection: Projection, terms: Floats, has: Flags, split: Split, device: torch.device, monitor: Monitor
    ) -> tuple["Ensemble", Floats]:
        """With what it gives for these patients. terms: the modality's own, latest first."""
        shared, columns = projection(terms, has)
        picks = _screen(columns, split)
        inputs = [_member_inputs(shared, columns, picks)]
        network = train_ensemble(inputs, split, device, monitor)
        scores = outputs(network, inputs).numpy()
        centres = scores.mean(1, dtype=float, where=has[:, None])
        scores -= centres[:, None]
        scores[:, ~has] = 0
        return cls(projection, picks, arrays_of(network), centres), scores

    def __call__(self, terms: Floats, has: Flags) -> Floats:
        """members x patients x causes: log hazards beside the average patient's, and 0 without the modality."""
        return (outputs(self._network, [self.inputs(terms, has)]).numpy() - self.centres[:, None]) * has[:, None]

    def inputs(self, terms: Floats, has: Flags) -> MemberInputs:
        return _member_inputs(*self.projection(terms, has), self.picks)

    def unlearnt(self, learnt: float, events: int) -> float:
        """The variance in log hazard that a fit to so few events has missed, if it has found `learnt`.

        A ridge fit of d inputs to E events learns the share v / (v + d / E) of a signal whose variance is v.
        """
        noise, columns = self.width / events, len(self.projection.axes)
        hidden = min(HIDDEN_COLUMNS * _threshold(columns) ** 2 / events, MOST_HIDDEN) if columns else 0.0
        return (math.sqrt(learnt**2 + 4 * learnt * noise) - learnt) / 2 + hidden

    @property
    def width(self) -> int:
        """The inputs that each member has."""
        return self.weights["skip"].shape[1]

    @cached_property
    def _network(self) -> Network:
        return restored(Network(len(self.centres), [self.width], self.centres.shape[1], None), self.weights)


def _member_inputs(shared: Floats, columns: Floats, picks: Integers) -> MemberInputs:
    candidates, places = np.unique(picks, return_inverse=True)
    pool = PICK_SCALE * columns.take(candidates, axis=1) * (candidates >= 0)
    return MemberInputs(*(torch.from_numpy(part) for part in (shared, pool, places.reshape(picks.shape))))


def _threshold(tests: int) -> float:
    return -NormalDist().inv_cdf(FALSE_PICKS / 2 / tests)


def _screen(columns: Floats, split: Split) -> Integers:
    """For each member, the columns that stand out by Cox's score test on its own training patients.

    Principal components would miss a few telling genes among thousands of idle ones.
    """
    if not columns.shape[1]:
        return np.zeros((len(split.training), 0), dtype=np.int64)
    rows, training = split.training.unique(return_inverse=True)
    sets = split.timeline.ranks.sets(split.training, split.timeline.causes, torch.float32)
    equal = torch.ones_like(sets.event)
    expected = sets.expected(equal, sets.totals(equal))
    x = torch.from_numpy(columns).float()[rows]
    x -= x.mean(0)

    def summed(values: Tensor, by: Tensor) -> Tensor:
        """values: members x causes x their training patients -> members x causes x columns"""
        spread = values.new_zeros(*values.shape[:2], len(rows))
        return spread.scatter_(2, training[:, None].expand(values.shape), values) @ by

    # The larger of the model-based and the robust variance, so that a rare mutation cannot pass on a few deaths.
    residual, squares = sets.event - expected, x * x
    variance = summed(expected, squares).maximum(summed(residual**2, squares))
    z = (summed(residual, x).abs() / (variance + 1e-6).sqrt()).amax(1)
    best, tests = z.topk(min(MOST_PICKS, z.shape[1])), z.shape[1] * split.timeline.causes
    passes = (best.values > _threshold(tests)).numpy()
    return np.where(passes, best.indices.numpy(), -1)[:, passes.any(axis=0)]
