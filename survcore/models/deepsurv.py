"""DeepSurv (Katzman et al., 2018): an ensemble of networks that give each cause's log hazard."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from survcore.data.cohort import Cohort
from survcore.errors import InputError
from survcore.models.baseline import Timeline
from survcore.models.encoder import Encoder
from survcore.models.model import Record
from survcore.models.network_inputs import NetworkInputs
from survcore.models.network_settings import NetworkSettings
from survcore.models.proportional import Proportional
from survcore.nets.batches import epoch_batches, member_split
from survcore.nets.device import seeded
from survcore.nets.layers import Perceptron
from survcore.nets.loop import fit
from survcore.nets.monitor import Monitor
from survcore.nets.risk_sets import RiskSets, cox_loss
from survcore.stats.arrays import Floats
from survcore.words import count

FEWEST_EVENTS = 8
# Members share most of their patients, so they agree more than repeated studies would. benchmarks/coverage.py
# measures what this factor achieves.
SPREAD = 1.5


@dataclass(frozen=True, eq=False, repr=False)
class DeepSurv(Proportional):
    """The estimate is the members' mean log hazard. It has its own baseline hazard, as each member has."""

    kind: ClassVar[str] = "deepsurv"
    title: ClassVar[str] = "DeepSurv"

    settings: NetworkSettings
    inputs: NetworkInputs
    weights: dict[str, np.ndarray]

    @classmethod
    def fit(
        cls, cohort: Cohort, record: Record, settings: NetworkSettings, device: torch.device, monitor: Monitor
    ) -> "DeepSurv":
        if cohort.events < FEWEST_EVENTS:
            raise InputError(
                f"DeepSurv needs at least {FEWEST_EVENTS} events, so that each member can hold some out, and this "
                f"cohort has {count(cohort.events, 'event')}. Use the Cox model."
            )
        encoder, terms = Encoder.learn(cohort, record.seed, device, monitor)
        # Patients who share an outcome are ordered by their features, so the file's row order cannot matter.
        signature = (terms * np.sqrt(np.arange(2, terms.shape[1] + 2))).sum(1).round(9)
        order = np.lexsort((signature, cohort.event, -cohort.time))
        terms, timeline = terms[order], Timeline(cohort.time[order], cohort.event[order], len(cohort.causes))
        inputs = NetworkInputs.learn(terms, encoder.schema)
        x = torch.from_numpy(inputs(terms)).float().to(device)
        del terms

        network = train_network(x, timeline, settings, record.seed, monitor)
        scores = _forward(network, x).cpu().double().transpose(1, 2)
        member_totals = np.stack([timeline.by_block(timeline.jumps(score)[0]) for score in scores])
        baseline = timeline.baseline(scores.mean(0), lambda totals: member_totals / totals)
        weights = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
        return cls(record, encoder, (), baseline, settings, inputs, weights)

    @cached_property
    def _network(self) -> Perceptron:
        network = _build(self.settings, self.inputs.width, len(self.record.causes))
        network.load_state_dict({name: torch.tensor(array) for name, array in self.weights.items()})
        return network.double().eval()

    def _scores(self, terms: Floats) -> Floats:
        return self._member_scores(terms).mean(0)

    def _member_scores(self, terms: Floats) -> Floats:
        return _forward(self._network, torch.from_numpy(self.inputs(terms))).numpy()

    def _reach(self) -> float:
        from scipy.special import stdtrit

        if self.members < 2:
            raise InputError("A single network cannot say how uncertain it is. Train with members=5 or more.")
        return SPREAD * float(stdtrit(self.members - 1, 0.975))


def train_network(x: Tensor, timeline: Timeline, settings: NetworkSettings, seed: int, monitor: Monitor) -> Perceptron:
    """x: patients x inputs, latest first, on the device where everything then stays."""
    device, generator = x.device, seeded(seed)
    network = _build(settings, x.shape[1], timeline.causes, generator, seeded(seed, device)).to(device)
    code = torch.from_numpy(timeline.code)
    training, held = (rows.to(device) for rows in member_split(code, settings.members, generator))
    rank, code = timeline.sets.first[0].to(device), code.to(device)

    def gather(rows: Tensor) -> tuple[Tensor, RiskSets]:
        inputs = x.index_select(0, rows.flatten()).view(*rows.shape, x.shape[1])
        return inputs, RiskSets.of(rank.take(rows), code.take(rows), timeline.causes, x.dtype)

    def loss(inputs: Tensor, sets: RiskSets) -> Tensor:
        return cox_loss(network(inputs).transpose(1, 2), sets)

    def epoch_losses() -> Iterator[Tensor]:
        batches = epoch_batches(training, settings.batch_for(len(x)), generator)
        # Several steps are gathered at once, which is quicker, as far as memory allows.
        for rows in batches.split(max(1, 2**22 // (batches[0].numel() * max(x.shape[1], 1)))):
            inputs, sets = gather(rows)
            for step in range(len(rows)):
                yield loss(inputs[step], sets[step])

    held_out = gather(held)
    fit(network, epoch_losses, lambda: loss(*held_out), settings, monitor)
    return network


def _build(
    settings: NetworkSettings,
    inputs: int,
    causes: int,
    generator: torch.Generator | None = None,
    noise: torch.Generator | None = None,
) -> Perceptron:
    return Perceptron(
        settings.members,
        (inputs, *settings.hidden, causes),
        generator,
        activation=settings.activation,
        skip=settings.skip,
        batch_norm=settings.batch_norm,
        dropout=settings.dropout,
        noise=noise,
    )


@torch.no_grad()
def _forward(network: Perceptron, x: Tensor) -> Tensor:
    """members x patients x causes, a block of patients at a time."""
    return torch.cat([network(block) for block in x.split(1024 if x.is_cpu else 65536)], dim=1)
