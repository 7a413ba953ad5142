"""Deep embedded clustering: a stacked autoencoder refined together with twenty k-means clusterings of its code."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from survcore.nets.device import seeded
from survcore.nets.layers import Linear
from survcore.nets.loop import Schedule, fit
from survcore.nets.weights import arrays_of, restored, run
from survcore.stats.arrays import Floats, Integers
from survcore.stats.rounding import FEWEST_PATIENTS, rounded
from survcore.work.monitor import Monitor

LAYERS = (30, 20, 10)
RUNS, CLUSTERS = 20, 21
CLUSTERING_WEIGHT = 1.0
BATCH, STEPS = 96, 16  # the steps are for each layer's pretraining, and for each round of joint training
ROUNDS = 2
MOST_CLUSTERED = 640  # patients from whom the centres are found
LARGEST_INPUT = 4.0
CENTRE_STEP = 0.02
OUT_OF_REACH = 100.0  # a code lies between -1 and 1


@dataclass(frozen=True, eq=False)
class Clusters:
    weights: dict[str, np.ndarray]  # of the encoder
    centres: Floats  # runs x clusters x code

    @classmethod
    @torch.enable_grad()
    def learn(
        cls, rows: Floats, seed: int, device: torch.device, monitor: Monitor, fewest: int = FEWEST_PATIENTS
    ) -> "Clusters":
        """rows: patients x inputs, standardised and without gaps. A cluster of under `fewest` patients is dissolved."""
        generator = seeded(seed)
        x = torch.tensor(rows.clip(-LARGEST_INPUT, LARGEST_INPUT), dtype=torch.float32, device=device)[None]
        encoder = _encoder(rows.shape[1], generator).to(device)
        decoders = [
            Linear(1, code, inputs, generator).to(device) for inputs, code in pairwise((rows.shape[1], *LAYERS))
        ]

        def train(network: nn.Module, inputs: Tensor, loss: Callable[[Tensor], Tensor]) -> None:
            def losses() -> Iterator[Tensor]:
                for picks in torch.randint(len(rows), (STEPS, BATCH), generator=generator).to(device):
                    yield loss(inputs[:, picks])

            fit(network, losses, None, Schedule(rate=0.02, epochs=1), monitor)

        below = x
        for layer, decoder in zip(encoder, decoders, strict=True):
            pair = nn.Sequential(layer, decoder)
            train(pair, below, lambda batch, pair=pair: _squared(pair(batch) - batch))  # type: ignore[misc]
            below = layer(below).detach()

        decoder_stack = nn.Sequential(*reversed(decoders))
        sample = x[:, torch.randperm(len(rows), generator=generator)[:MOST_CLUSTERED].to(device)]
        code = encoder(sample)[0].detach()
        centres = _k_means(
            code, _spread_starts(code, max(1, min(CLUSTERS, len(rows) // max(2 * fewest, 1))), generator)
        )

        def joint_loss(batch: Tensor) -> Tensor:
            code = encoder(batch)
            nearest = centres[torch.arange(RUNS, device=device)[:, None], _nearest(code[0].detach(), centres)]
            return _squared(decoder_stack(code) - batch) + CLUSTERING_WEIGHT * _squared(code - nearest).mean()

        for _ in range(ROUNDS):
            train(nn.Sequential(encoder, decoder_stack), x, joint_loss)
            centres = _k_means(encoder(sample)[0].detach(), centres)
        return cls(arrays_of(encoder), centres.cpu().double().numpy())._without_small(rows, fewest)

    def labels(self, rows: Floats) -> Integers:
        """patients x runs: the cluster that each run puts each patient in."""
        code = torch.from_numpy(run(self._network, rows.clip(-LARGEST_INPUT, LARGEST_INPUT)[None])[0])
        return torch.cat([_nearest(block, torch.tensor(self.centres)).T for block in code.split(512)]).numpy()

    def _without_small(self, rows: Floats, fewest: int) -> "Clusters":
        """A small cluster's centre would describe its few patients, so it moves out of every patient's reach."""
        # Exact centres of two runs' clusters that differ by one patient would give that patient's code away.
        centres = rounded(self.centres, CENTRE_STEP) if fewest else self.centres
        placed = Clusters(self.weights, centres).labels(rows).T
        sizes = np.stack([np.bincount(labels, minlength=centres.shape[1]) for labels in placed])
        return Clusters(self.weights, np.where((sizes < fewest)[..., None], OUT_OF_REACH, centres))

    @cached_property
    def _network(self) -> nn.Module:
        return restored(_encoder(self.weights["0.0.weight"].shape[1], None), self.weights)


def proximity(labels: Integers, others: Integers) -> Floats:
    """patients x others: the share of runs that put the two in one cluster."""
    first, second = (one_hot(torch.from_numpy(each), CLUSTERS).flatten(1).float() for each in (labels, others))
    return (first @ second.T).double().numpy() / RUNS


def _encoder(inputs: int, generator: torch.Generator | None) -> nn.Sequential:
    sizes = pairwise((inputs, *LAYERS))
    return nn.Sequential(*(nn.Sequential(Linear(1, below, above, generator), nn.Tanh()) for below, above in sizes))


def _squared(difference: Tensor) -> Tensor:
    """The mean squared length of members x patients x values, for each member."""
    return difference.square().sum(-1).mean(-1)


def _nearest(code: Tensor, centres: Tensor) -> Tensor:
    """runs x patients, from patients x code and runs x clusters x code."""
    flat = centres.flatten(0, 1)
    distances = torch.addmm(flat.square().sum(1), code, flat.T, alpha=-2)  # squared, less the code's own square
    return distances.view(len(code), *centres.shape[:2]).min(-1).indices.T


def _spread_starts(code: Tensor, clusters: int, generator: torch.Generator) -> Tensor:
    """k-means++ for every run at once: each start is drawn by its squared distance from the earlier ones."""
    chances = torch.rand(clusters, RUNS, 1, generator=generator).to(code.device)
    starts, weight = [], code.new_ones(RUNS, len(code))
    distance = torch.full_like(weight, math.inf)
    for chance in chances:
        running = weight.cumsum(1)
        starts.append(code[(running < chance * running[:, -1:]).sum(1)])
        weight = distance = distance.minimum(torch.cdist(starts[-1], code).square())
    return torch.stack(starts, dim=1)


def _k_means(code: Tensor, centres: Tensor, steps: int = 4) -> Tensor:
    """Lloyd's steps for every run at once. An empty cluster keeps its centre."""
    for _ in range(steps):
        members = code.new_zeros(*centres.shape[:2], len(code)).scatter_(1, _nearest(code, centres)[:, None], 1.0)
        sizes = members.sum(-1, keepdim=True)
        centres = torch.where(sizes > 0, members @ code / sizes.clamp(min=1), centres)
    return centres
