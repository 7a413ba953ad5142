"""One modality's ensemble: its projection, the single columns that its members picked, and their networks."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import torch

from survcore.data.schema import Schema
from survcore.fusion.encoder import CLINICAL
from survcore.fusion.networks import MemberInputs, Network, Split, outputs, train_ensemble
from survcore.fusion.projection import Projection, tamed
from survcore.nets.monitor import Monitor
from survcore.stats.arrays import Flags, Floats, Integers

MOST_PICKS = 12
FALSE_PICKS = 0.2  # that a member would make, on average, in a table of noise
PICK_SCALE = 0.5  # the deviation of a picked column, where the leading component has 1


@dataclass(frozen=True, eq=False)
class Ensemble:
    projection: Projection
    picks: Integers  # members x picks: terms, or -1 where a member picked fewer
    weights: dict[str, np.ndarray]
    centres: Floats  # members x causes: each member's mean log hazard in training

    @classmethod
    def learn(
        cls,
        name: str,
        terms: Floats,
        has: Flags,
        schema: Schema,
        split: Split,
        seed: int,
        device: torch.device,
        monitor: Monitor,
    ) -> tuple["Ensemble", Floats]:
        """With the members' log hazards for these patients. terms: the modality's own, latest first."""
        projection = Projection.learn(terms if has.all() else terms[has], schema, name == CLINICAL)
        picks = _screen(terms, projection.kept, split)
        inputs = member_inputs(projection, picks, terms, has)
        network = train_ensemble([inputs], split, seed, device, monitor)
        scores = outputs(network, [inputs]).numpy()
        centres = scores[:, has].mean(1, dtype=float)
        weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
        scores -= centres[:, None]
        scores[:, ~has] = 0
        return cls(projection, picks, weights, centres), scores

    def __call__(self, terms: Floats, has: Flags) -> Floats:
        """members x patients x causes: log hazards beside the average patient's, and 0 without the modality."""
        scores = outputs(self._network, [member_inputs(self.projection, self.picks, terms, has)]).numpy()
        return (scores - self.centres[:, None]) * has[:, None]

    @cached_property
    def _network(self) -> Network:
        members, width, causes = self.weights["skip"].shape
        network = Network(members, [width], causes, None)
        network.load_state_dict({name: torch.tensor(array) for name, array in self.weights.items()})
        return network.double().requires_grad_(False)


def member_inputs(projection: Projection, picks: Integers, terms: Floats, has: Flags) -> MemberInputs:
    """All are 0 for a patient who lacks the modality."""
    terms = terms if has.all() else np.where(has[:, None], terms, 0.0)
    candidates, places = np.unique(picks, return_inverse=True)
    pool = PICK_SCALE * tamed(terms[:, candidates]) * (candidates >= 0)
    parts = projection(terms) * has[:, None], pool, places.reshape(picks.shape)
    return MemberInputs(*(torch.from_numpy(np.ascontiguousarray(part)) for part in parts))


def _screen(terms: Floats, kept: Integers, split: Split) -> Integers:
    """For each member, the terms that stand out by Cox's score test on its own training patients.

    Principal components miss a few telling genes among thousands of idle ones.
    """
    if not len(kept):
        return np.zeros((len(split.training), 0), dtype=np.int64)
    rows, training = split.training.unique(return_inverse=True)
    sets = split.timeline.ranks.sets(split.training, split.timeline.causes, torch.float32)
    equal = torch.ones_like(sets.event)
    expected = sets.expected(equal, sets.totals(equal))
    x = torch.from_numpy(tamed(terms[rows.numpy()].astype(np.float32)[:, kept]))
    x -= x.mean(0)

    def summed(values: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
        spread = values.new_zeros(*values.shape[:2], len(rows))
        return spread.scatter_(2, training[:, None].expand(values.shape), values) @ columns

    # The larger of the model-based and the robust variance, so that a rare mutation cannot pass on a few deaths.
    residual, squares = sets.event - expected, x * x
    variance = summed(expected, squares).maximum(summed(residual**2, squares))
    z = (summed(residual, x).abs() / (variance + 1e-6).sqrt()).amax(1)
    best = z.topk(min(MOST_PICKS, len(kept)))
    passes = (best.values > -NormalDist().inv_cdf(FALSE_PICKS / 2 / len(kept) / split.timeline.causes)).numpy()
    return np.where(passes, kept[best.indices.numpy()], -1)[:, passes.any(axis=0)]
