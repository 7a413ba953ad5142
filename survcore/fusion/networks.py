"""Training an ensemble of two-layer networks on Cox's loss, each member without its own fifth of the patients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from survcore.models.baseline import Timeline
from survcore.nets.batches import epoch_batches, member_split
from survcore.nets.device import seeded
from survcore.nets.layers import Linear, Perceptron
from survcore.nets.loop import Schedule, fit
from survcore.nets.risk_sets import RiskSets, cox_loss
from survcore.stats.arrays import Integers
from survcore.work.monitor import Monitor

HIDDEN = 16
BRANCH = 50  # units for each modality in intermediate fusion, as published
BATCH = 256  # patients; with up to twice as many, an epoch is two steps on them all
MOST_PATIENTS = 10_000  # that one ensemble is trained on
# Plain descent learns a table's widest directions first, so that stopping early shrinks as a ridge penalty would.
SCHEDULE = Schedule(optimiser="sgd", rate=0.2, momentum=0.5, clip=1.0, averaging=0.5, epochs=100, patience=5)


class Network(nn.Module):
    """A hidden layer and a linear path to each cause's log hazard, which starts at 0.

    With several `widths`, each run of inputs first has a hidden layer of its own: that is intermediate fusion.
    """

    def __init__(self, members: int, widths: Sequence[int], causes: int, generator: torch.Generator | None) -> None:
        super().__init__()
        self.branches = nn.ModuleList(Linear(members, width, BRANCH, generator) for width in widths if len(widths) > 1)
        self.head = Perceptron(members, (BRANCH * len(self.branches) or widths[0], HIDDEN, causes), generator)
        self.head.layers[-1] = Linear(members, HIDDEN, causes, None)
        self.skip = nn.Parameter(torch.zeros(members, sum(widths), causes))

    def forward(self, parts: Sequence[Tensor]) -> Tensor:
        """For each of the `widths`, members x inputs x patients -> members x causes x patients"""
        hidden, _, last = self.head.layers
        units = [silu(_through(branch, part)) for branch, part in zip(self.branches, parts, strict=False)]
        scores = _through(last, silu(_through(hidden, torch.cat(units, dim=1) if units else parts[0])))
        for part, skip in zip(parts, self.skip.split([part.shape[1] for part in parts], dim=1), strict=True):
            scores = torch.baddbmm(scores, skip.mT.contiguous(), part)
        return scores


def _through(layer: nn.Module, x: Tensor) -> Tensor:
    """With the patients last, a product that has few outputs is several times quicker."""
    linear = cast(Linear, layer)
    return torch.baddbmm(linear.bias.mT, linear.weight.mT.contiguous(), x)


@dataclass(frozen=True, eq=False)
class Split:
    """Each member's training and held-out patients, members x patients, as rising positions in the timeline."""

    timeline: Timeline
    training: Tensor
    held: Tensor
    seed: int
    offset: Tensor | None = None  # patients x causes: a part of the log hazard that is known, and so is not learnt
    schedule: Schedule = SCHEDULE

    @classmethod
    def of(cls, timeline: Timeline, rows: Integers, twins: Tensor | None, members: int, seed: int) -> "Split":
        """Among the patients at `rows`, or a sample of them that takes its share of each event code."""
        if len(rows) > MOST_PATIENTS:
            by_code = rows[np.argsort(timeline.code[rows], kind="stable")]
            rows = np.sort(by_code[np.linspace(0, len(rows) - 1, MOST_PATIENTS).astype(int)])
        chosen = torch.from_numpy(rows)
        copies = None if twins is None else twins[chosen].unique(return_inverse=True)[1]
        training, held = member_split(torch.from_numpy(timeline.code[rows]), members, seeded(seed), copies)
        return cls(timeline, chosen[training], chosen[held], seed)

    def unseen(self) -> Tensor:
        """members x all patients: whether the member was trained without them."""
        everyone = torch.ones(len(self.training), len(self.timeline.time), dtype=torch.bool)
        return everyone.scatter_(1, self.training, False)


@dataclass(frozen=True, eq=False)
class MemberInputs:
    """Inputs that all members share, and then a few for which each member has its own choice."""

    shared: Tensor  # patients x inputs
    pool: Tensor  # patients x candidates
    picks: Tensor  # members x own inputs, as places in the pool

    @property
    def width(self) -> int:
        return self.shared.shape[1] + self.picks.shape[1]

    def to(self, device: torch.device, dtype: torch.dtype = torch.float32) -> "MemberInputs":
        return MemberInputs(self.shared.to(device, dtype), self.pool.to(device, dtype), self.picks.to(device))

    def at(self, rows: Tensor) -> Tensor:
        """rows: members, or 1 for them all, x patients -> members x inputs x patients"""
        x = self.shared.index_select(0, rows.flatten()).view(*rows.shape, self.shared.shape[1])
        x = x.expand(len(self.picks), -1, -1)
        if self.picks.shape[1]:
            x = torch.cat([x, self.pool.take(rows[..., None] * self.pool.shape[1] + self.picks[:, None])], dim=-1)
        return x.mT


def train_ensemble(inputs: Sequence[MemberInputs], split: Split, device: torch.device, monitor: Monitor) -> Network:
    """The network comes back on the CPU. It has a branch for each of several `inputs`.

    All members stop at the epoch that is best for them all. Stopping each on its own held-out patients would flatter
    its predictions for them, and those decide the weights.
    """
    generator, causes = seeded(split.seed + 1), split.timeline.causes
    network = Network(len(split.held), [each.width for each in inputs], causes, generator).to(device)
    ranks, inputs = split.timeline.ranks.to(device), [each.to(device) for each in inputs]
    training, offset = split.training.to(device), None if split.offset is None else split.offset.float().to(device)

    def gather(rows: Tensor) -> tuple[list[Tensor], RiskSets, Tensor | None]:
        known = None if offset is None else offset[rows].mT
        return [each.at(rows) for each in inputs], ranks.sets(rows, causes, torch.float32), known

    def loss(x: list[Tensor], sets: RiskSets, known: Tensor | None) -> Tensor:
        return cox_loss(network(x) if known is None else network(x) + known, sets)

    held, whole = gather(split.held.to(device)), gather(training) if training.shape[1] <= 2 * BATCH else None

    def epoch_losses() -> Iterator[Tensor]:
        batches = [whole] * 2 if whole else map(gather, epoch_batches(training, BATCH, generator))
        return (loss(*batch) for batch in batches)

    with torch.enable_grad():
        fit(network, epoch_losses, lambda: loss(*held).mean().expand(len(training)), split.schedule, monitor)
    return network.cpu().requires_grad_(False)


def outputs(network: Network, inputs: Sequence[MemberInputs]) -> Tensor:
    """Every member's log hazards for every patient: members x patients x causes."""
    members, patients = len(network.skip), len(inputs[0].shared)
    scores = network.skip.new_empty(members, patients, network.skip.shape[-1])
    inputs = [each.to(scores.device, scores.dtype) for each in inputs]
    for start in range(0, patients, BATCH):
        rows = torch.arange(start, min(start + BATCH, patients))[None]
        scores[:, start : start + BATCH] = network([each.at(rows) for each in inputs]).mT
    return scores
