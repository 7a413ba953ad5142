"""What DeepSurv and the discrete-time model share: training an ensemble on a cohort, and keeping the result."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from survcore.errors import InputError
from survcore.impute.completions import ROWS, Completions, Terms
from survcore.models.baseline import Baseline, Timeline
from survcore.models.held_out import HeldOut, judges
from survcore.models.inputs import Inputs
from survcore.models.network_settings import NetworkSettings
from survcore.models.prepared import Prepared
from survcore.models.reuse import reused
from survcore.nets.batches import FOLDS, epoch_batches
from survcore.nets.device import seeded
from survcore.nets.layers import Perceptron
from survcore.nets.loop import fit
from survcore.nets.weights import arrays_of, restored
from survcore.stats.arrays import Floats
from survcore.stats.kaplan_meier import Z95
from survcore.work.monitor import Monitor

# Members share most of their patients, so they agree more than repeated studies would. benchmarks/coverage.py
# measures what this factor achieves.
SPREAD = 1.3
DECIMALS = 11  # of an estimated log hazard. Matrix products can round identical patients apart, and break their tie
GATHERED = 2**22  # values of several steps' batches, which are quicker to gather at once


class Objective(Protocol):
    """What a kind of network is trained for. Its tensors are on the training device."""

    outputs: int

    def __init__(self, timeline: Timeline, settings: NetworkSettings, device: torch.device) -> None: ...

    def outcomes(self, rows: Tensor) -> Any:
        """Those of the patients at `rows`, ... x members x patients. It can be indexed along the first axis."""

    def loss(self, output: Tensor, outcomes: Any) -> Tensor:
        """Each member's loss per event. output: members x patients x outputs."""

    def held_out(self, rows: Tensor, output: Tensor) -> HeldOut:
        """The members' outputs for their held-out rows, on the CPU, as log hazards."""

    def baseline(self, output: Tensor) -> Baseline:
        """From the members' outputs for the whole cohort, on the CPU."""


@dataclass(frozen=True, eq=False)
class Network:
    settings: NetworkSettings
    inputs: Inputs
    outputs: int
    weights: dict[str, np.ndarray]

    @cached_property
    def _module(self) -> Perceptron:
        return restored(_build(self.settings, self.inputs.network_width, self.outputs), self.weights)

    @cached_property
    def _entrance(self) -> Tensor:
        return self._module.entrance()

    @reused
    def __call__(self, terms: Terms) -> Tensor:
        """members x rows x outputs"""
        if isinstance(x := _network_inputs(self.inputs, terms), Completions):
            products = map(torch.from_numpy, x.products(self._entrance.numpy()))
        else:
            products = map(self._entrance.__rmatmul__, torch.from_numpy(x).split(ROWS))
        return torch.cat([self._module.after_entrance(each) for each in products], dim=1)

    @torch.enable_grad()
    def slopes(self, patient: Floats) -> Floats:
        """(members x outputs) x inputs: those of each output, at one patient's terms."""
        x = torch.from_numpy(self.inputs.for_network(patient[None]))
        x = x.repeat(self.settings.members, self.outputs, 1).requires_grad_()
        return torch.autograd.grad(self._module(x).diagonal(0, 1, 2).sum(), x)[0].flatten(0, 1).numpy()

    def least_margin(self, events: int) -> float:
        """What a linear model of the same inputs would admit to, from a prior variance of 1 for the log hazard.

        Members that stop before they have learnt anything agree closely, and that is no sign of knowing.
        """
        return Z95 / math.sqrt(1 + events / max(len(self.inputs.kept), 1))

    def reach(self) -> float:
        """How many of the members' standard deviations make a 95% margin."""
        from scipy.special import stdtrit

        if self.settings.members < 2:
            raise InputError("A single network cannot say how uncertain it is. Train with members=5 or more.")
        return SPREAD * float(stdtrit(self.settings.members - 1, 0.975))


@dataclass(frozen=True, eq=False)
class Trained:
    """An ensemble that is still on its training device."""

    module: Perceptron
    objective: Objective
    settings: NetworkSettings
    held_rows: Tensor  # members x patients, on the CPU
    held_output: Tensor  # members x patients x outputs

    @torch.no_grad()
    def outputs(self, x: Tensor) -> Tensor:
        """members x patients x outputs, on the CPU."""
        return torch.cat([self.module(block) for block in x.split(512 if x.is_cpu else 65536)], dim=1).cpu()

    def held_out(self, timeline: Timeline) -> HeldOut:
        members = judges(self.held_rows, timeline)
        return self.objective.held_out(self.held_rows[:members], self.held_output[:members].cpu())

    def network(self, inputs: Inputs) -> Network:
        return Network(self.settings, inputs, self.objective.outputs, arrays_of(self.module))


def train_network(
    prepared: Prepared, objective: Objective, settings: NetworkSettings, seed: int, monitor: Monitor
) -> Trained:
    x, device, generator = prepared.x, prepared.device, seeded(seed + 1)
    noise = seeded(seed, device) if settings.dropout else None
    module = _build(settings, x.shape[1], objective.outputs, generator, noise).to(device)
    split = prepared.split(settings.members, seed)
    training, held = (rows.to(device) for rows in split)

    def gather(rows: Tensor, room: Tensor) -> tuple[Tensor, Any]:
        torch.index_select(x, 0, rows.flatten(), out=room.resize_(rows.numel(), x.shape[1]))
        return room.view(*rows.shape, x.shape[1]), objective.outcomes(rows)

    batch_room = x.new_empty(0)  # one for all steps: getting fresh memory takes far longer than filling it

    def epoch_losses() -> Iterator[Tensor]:
        batches = epoch_batches(training, settings.batch_for(len(x)), generator)
        for rows in batches.split(max(1, GATHERED // (batches[0].numel() * (x.shape[1] + settings.intervals)))):
            inputs, outcomes = gather(rows, batch_room)
            for step in range(len(rows)):
                yield objective.loss(module(inputs[step]), outcomes[step])

    # A member stops on its own held-out patients, which flatters its score on them. So its outputs for them are
    # also kept from the epoch that the other folds would have chosen.
    held_inputs, held_outcomes = gather(held, x.new_empty(0))
    fold = torch.arange(settings.members, device=device) % FOLDS
    others = (fold[:, None] != fold).to(x.dtype) if settings.members > 1 else x.new_ones(1, 1)
    unbiased, others_best = x.new_zeros(*held.shape, objective.outputs), x.new_full((settings.members,), math.inf)

    def held_out_loss() -> Tensor:
        nonlocal unbiased, others_best
        output = module(held_inputs)
        loss = objective.loss(output, held_outcomes)
        improved = (others_loss := others @ loss) < others_best
        unbiased = torch.where(improved[:, None, None], output, unbiased)
        others_best = torch.where(improved, others_loss, others_best)
        return loss

    fit(module, epoch_losses, held_out_loss, settings, monitor)
    return Trained(module, objective, settings, split[1], unbiased)


def _build(
    settings: NetworkSettings,
    inputs: int,
    outputs: int,
    generator: torch.Generator | None = None,
    noise: torch.Generator | None = None,
) -> Perceptron:
    return Perceptron(
        settings.members,
        (inputs, *settings.hidden, outputs),
        generator,
        activation=settings.activation,
        skip=settings.skip,
        batch_norm=settings.batch_norm,
        dropout=settings.dropout,
        noise=noise,
    )


@reused
def _network_inputs(inputs: Inputs, terms: Terms) -> Terms:
    """A blend's networks share them."""
    return inputs.drawn_for_network(terms) if isinstance(terms, Completions) else inputs.for_network(terms)
