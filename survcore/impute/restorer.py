"""Networks trained to restore cells hidden at random. They add what covariances cannot: curves and interactions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss

from survcore.impute.scaling import Scaling
from survcore.impute.tails import asinh
from survcore.nets.batches import FOLDS, epoch_batches, member_split
from survcore.nets.device import seeded
from survcore.nets.layers import Perceptron
from survcore.nets.loop import Schedule, fit
from survcore.nets.weights import arrays_of, restored, run
from survcore.stats.arrays import Floats
from survcore.work.monitor import Monitor

Expect = Callable[[Floats], tuple[Floats, Floats]]  # terms with NaN gaps -> the Gaussian's fills and their deviations

MOST_COPIES, MOST_CELLS = 10, 2_400_000  # of the table, each copy with other cells hidden
MOST_HELD_OUT = 3072
LARGEST_ERROR = 4.0  # beyond this the loss is linear, so that one wild value cannot take it over


@dataclass(frozen=True)
class Plan:
    members: int
    units: int
    batch: int
    exercises: int  # the most rows to train on, counting each copy of a patient
    rehearsals: int  # likewise, to weigh the parts on
    schedule: Schedule


# A small cohort needs five members, so that every patient is held out by one. In a large one a fifth is plenty.
LARGE_COHORT = 2000
QUICK = Schedule(rate=0.02, weight_decay=0.1, averaging=0.9, epochs=8, patience=2, tolerance=5e-3)
THOROUGH = Schedule(rate=0.01, rate_decay=0.05, weight_decay=0.1, averaging=0.98, epochs=40, tolerance=5e-4)
SMALL = Plan(members=FOLDS, units=32, batch=192, exercises=4_000, rehearsals=3_500, schedule=QUICK)
LARGE = Plan(members=1, units=128, batch=384, exercises=100_000, rehearsals=16_000, schedule=THOROUGH)


def plan_for(patients: int) -> Plan:
    return LARGE if patients >= LARGE_COHORT else SMALL


def split_for(patients: int, seed: int) -> tuple[Tensor, Tensor]:
    """Training and held-out row numbers, each members x patients."""
    return member_split(torch.zeros(patients, dtype=torch.int64), plan_for(patients).members, seeded(seed))


@dataclass(frozen=True, eq=False)
class Restorer:
    """It reads a row as the Gaussian filled it, and says how many deviations each fill should move."""

    middle: Floats  # with `width`, where the bulk of each term lies
    width: Floats
    weights: dict[str, np.ndarray]

    @classmethod
    @torch.enable_grad()
    def learn(
        cls, terms: Floats, expect: Expect, scaling: Scaling, seed: int, device: torch.device, monitor: Monitor
    ) -> "Restorer":
        """terms: patients x terms with NaN gaps. Members train and stop on the rows that `split_for` gives them."""
        (patients, width), plan = terms.shape, plan_for(len(terms))
        generator, random = seeded(seed), np.random.default_rng([seed, 1])
        low, middle, high = np.percentile(np.nan_to_num(terms), [5, 50, 95], axis=0).round(2)
        untrained = cls(middle, np.clip((high - low) / 3, 0.1, 1.0), {})
        copies = int(np.clip(min(MOST_CELLS // terms.size, plan.exercises // patients), 1, MOST_COPIES))
        exercise = partial(untrained._exercise, terms, expect, scaling, random, monitor)
        table = torch.cat([exercise() for _ in range(copies)]).to(device)
        offsets = patients * torch.arange(copies)[:, None]
        training, held = ((rows[:, None] + offsets).flatten(1).to(device) for rows in split_for(patients, seed))
        network = _build(plan.members, width, plan.units, generator).to(device)
        usual = huber_loss(table[:, -width:], table.new_zeros(len(table), width), delta=LARGEST_ERROR).clamp(min=1e-9)

        def loss(rows: Tensor) -> Tensor:
            """As a share of the Gaussian's own."""
            inputs, reach, errors = table[rows].split([3 * width, width, width], dim=-1)
            losses = huber_loss(network(inputs) * reach, errors, reduction="none", delta=LARGEST_ERROR)
            return losses.mean((1, 2)) / usual

        def epoch_losses() -> Iterator[Tensor]:
            return map(loss, epoch_batches(training, plan.batch, generator))

        fit(network, epoch_losses, lambda: loss(held[:, : MOST_HELD_OUT // plan.members]), plan.schedule, monitor)
        return cls(untrained.middle, untrained.width, arrays_of(network))

    def changes(self, linear: Floats, deviation: Floats) -> Floats:
        """members x patients x terms: what to add to the Gaussian's fills, given them and their deviations.

        Both are patients x terms, or have each member's own patients.
        """
        return run(self._network, self._inputs(linear, deviation)) * deviation

    def _exercise(
        self, terms: Floats, expect: Expect, scaling: Scaling, random: np.random.Generator, monitor: Monitor
    ) -> Tensor:
        """The rows with cells hidden, side by side: inputs, each output's reach, and the errors to be explained."""
        monitor.check()
        # Most patients lose a few cells, and some lose many.
        rate = 0.2 + 0.6 * random.random((len(terms), 1)) ** 8
        hidden = (random.random((len(terms), len(scaling.schema.columns))) < rate)[:, scaling.schema.owner]
        linear, deviation = expect(np.where(hidden, np.nan, terms))
        # Without the division, terms that are already well predicted would be left as they are.
        weights = (hidden & ~np.isnan(terms)) * np.sqrt(scaling.importance / (deviation + 0.05))
        parts = [self._inputs(linear, deviation), weights * deviation, weights * np.nan_to_num(terms - linear)]
        return torch.from_numpy(np.concatenate(parts, axis=1, dtype=np.float32))

    def _inputs(self, linear: Floats, deviation: Floats) -> Floats:
        """Values grow only as a logarithm outside their bulk. Too high and too low often mean the same, hence `abs`."""
        values = asinh((linear - self.middle) / self.width)
        return np.concatenate([values, np.abs(values), deviation], axis=-1)

    @cached_property
    def _network(self) -> nn.Module:
        members, _, units = self.weights["layers.0.weight"].shape
        return restored(_build(members, len(self.middle), units, None), self.weights)


def _build(members: int, terms: int, units: int, generator: torch.Generator | None) -> Perceptron:
    return Perceptron(members, (3 * terms, units, units, terms), generator)
