"""The baseline, the predictor and the gate, trained in turn. Refits and penalties are members of one ensemble.

The baseline learns the outcome from every feature. The predictor learns the baseline's scores from features hidden at
random, and is then frozen, so that the gate cannot pass it the answer through the mask. The gate is rewarded for masks
that keep the predictor close to the baseline, and pays a penalty for each feature.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from survcore.drivers.outcomes import Outcome
from survcore.drivers.switches import Switches
from survcore.nets.batches import FOLDS, epoch_batches
from survcore.nets.loop import Schedule, fit
from survcore.nets.monitor import Monitor

HIDDEN, GATE_HIDDEN = (24, 24), (8,)
BASELINE = Schedule(rate=0.02, weight_decay=0.03, averaging=0.99, epochs=50, patience=7, tolerance=3e-4)
PREDICTOR = Schedule(rate=0.01, rate_drop=0.85, drop_every=1, averaging=0.9, epochs=12)
GATE = Schedule(rate=0.03, weight_decay=0.1, averaging=0.95, epochs=12)
BATCH, GATE_BATCH = 256, 64
LASSO, GATE_LASSO = 0.5, 0.0  # on each feature's weights: in standard errors, and in penalties
KNEE = 0.5  # weights longer than this are shrunk less and less
MASKS = 4  # drawn for each patient, and each compared with the mean of the others
CHANCE = 4.0  # the chi-squared that a feature must be worth to count
CHEAPEST = 0.005  # the least penalty, as a share of the variance of the baseline's scores, unless chance sets more
PENALTIES = (1.0, 2.0, 4.0, 8.0)  # times the least
FAR = 20.0  # penalties: a greater distance counts less and less, so that a few patients cannot steer the gate
CROWD = 2
ENTROPY = 1.0  # the bonus for keeping the gate undecided, in penalties, which fades to nothing
OPEN = 1.0  # the gate's log odds at the start


@dataclass(frozen=True, eq=False)
class Refits:
    """The patients as each refit sees them. Only the row numbers are on the CPU."""

    x: Tensor  # refits x patients x inputs
    known: Tensor  # refits x patients x slots
    spread: Tensor  # refits x slots x inputs
    training: Tensor  # refits x patients
    held: Tensor
    outcome: Outcome

    def at(self, values: Tensor, rows: Tensor) -> Tensor:
        """Each refit's own values (refits x patients x any) at its own rows (... x refits x patients)."""
        flat = rows.to(values.device) + values.shape[1] * torch.arange(len(values), device=values.device)[:, None]
        return values.flatten(0, 1).index_select(0, flat.flatten()).view(*rows.shape, -1)

    def masked(self, x: Tensor, mask: Tensor) -> Tensor:
        """A predictor's inputs: the features that the mask shows, and which are hidden."""
        return torch.cat([x * (mask @ self.spread), 1 - mask], -1)

    def steps(self, size: int, count: int, generator: torch.Generator) -> Tensor:
        """Training rows drawn with replacement, steps x refits x patients."""
        picks = torch.randint(self.training.shape[1], (count, size), generator=generator)
        return self.training[:, picks].transpose(0, 1)


@dataclass(frozen=True, eq=False)
class Networks:
    """Gates are ordered by refit, and then by rising penalty."""

    baseline: nn.Module
    predictor: nn.Module
    gate: nn.Module
    penalties: Tensor


def train_networks(refits: Refits, penalties: Sequence[float], generator: torch.Generator, monitor: Monitor) -> Networks:
    baseline = _train_baseline(refits, generator, monitor.part(0.0, 0.4, "Baseline"))
    with torch.no_grad():
        slots = refits.known.shape[-1]
        scores = torch.cat([baseline(pad(x, (0, slots))) for x in refits.x.split(2048, 1)], 1)
        variance = refits.outcome.distance(scores - scores.mean(1, keepdim=True)).mean()
    # More patients support finer patterns, which take more steps to learn.
    steps = min(max(refits.training.shape[1] // 100, 12), 40)
    predictor = _train_predictor(refits, baseline, scores, steps, generator, monitor.part(0.4, 0.6, "Predictor"))
    least = (CHEAPEST * variance).clamp(min=CHANCE / refits.training.shape[1])
    prices = least * torch.tensor(penalties).to(scores.device)
    gate = _train_gate(refits, predictor, scores, prices, steps, generator, monitor.part(0.6, 1.0, "Gate"))
    return Networks(baseline, predictor, gate, prices)


def _train_baseline(refits: Refits, generator: torch.Generator, monitor: Monitor) -> Switches:
    """It has the predictor's inputs, with nothing hidden. A group lasso keeps it from leaning on idle features."""
    (members, slots, inputs), outcome, device = refits.spread.shape, refits.outcome, refits.x.device
    network = Switches(members, (inputs + slots, *HIDDEN, outcome.outputs), generator).to(device)
    for weights in network.entrances:
        weights.data[:, inputs:] = 0
    patients = refits.training.shape[1]
    lasso = LASSO * (float(outcome.residuals.var(0).sum()) / patients) ** 0.5

    def epoch_losses() -> Iterator[Tensor]:
        rows = epoch_batches(refits.training, min(BATCH, max(patients // 4, 32)), generator)
        x, outcomes = pad(refits.at(refits.x, rows), (0, slots)), outcome.of(rows.to(device))
        for step in range(len(rows)):
            yield outcome.loss(network(x[step]), outcomes[step]) + lasso * _reliance(network, refits.spread)

    # A refit stops when the other folds' losses do, so that its own held-out patients stay a fair test.
    fold = torch.arange(members, device=device) % FOLDS
    others = (fold[:, None] != fold).float() if members > 1 else torch.ones(1, 1, device=device)
    others /= others.sum(1, keepdim=True)
    held, held_outcomes = pad(refits.at(refits.x, refits.held), (0, slots)), outcome.of(refits.held.to(device))
    fit(network, epoch_losses, lambda: others @ outcome.loss(network(held), held_outcomes), BASELINE, monitor)
    return network


def _train_predictor(
    refits: Refits, baseline: Switches, scores: Tensor, steps: int, generator: torch.Generator, monitor: Monitor
) -> Switches:
    network, slots = deepcopy(baseline), refits.known.shape[-1]

    def epoch_losses() -> Iterator[Tensor]:
        for rows in refits.steps(BATCH, steps, generator):
            shown = torch.rand(BATCH, 1, generator=generator).sqrt()
            mask = (torch.rand(BATCH, slots, generator=generator) < shown).to(scores.device) * refits.at(refits.known, rows)
            predicted = network(refits.masked(refits.at(refits.x, rows), mask))
            yield refits.outcome.distance(predicted - refits.at(scores, rows)).mean(1)

    fit(network, epoch_losses, None, PREDICTOR, monitor)
    return network


def _train_gate(
    refits: Refits,
    predictor: Switches,
    scores: Tensor,
    penalties: Tensor,
    steps: int,
    generator: torch.Generator,
    monitor: Monitor,
) -> Switches:
    (members, slots, inputs), tried, device = refits.spread.shape, len(penalties), scores.device
    gate = Switches(members * tried, (inputs, *GATE_HIDDEN, slots), generator).to(device)
    gate.get_parameter("exits.0.bias").data.fill_(OPEN)
    fading = iter(torch.linspace(ENTROPY, -ENTROPY / 2, GATE.epochs).clamp(min=0).tolist())
    price, spread = penalties[:, None, None], refits.spread.repeat_interleave(tried, 0)

    def epoch_losses() -> Iterator[Tensor]:
        bonus = next(fading)
        for rows in refits.steps(GATE_BATCH, steps, generator):
            x, known, wanted = (refits.at(values, rows) for values in (refits.x, refits.known, scores))
            logits = gate(x.repeat_interleave(tried, 0)).view(members, tried, GATE_BATCH, slots)
            with torch.no_grad():
                chance = logits.sigmoid() * known[:, None]
                draws = torch.rand(MASKS, GATE_BATCH, slots, generator=generator).to(device)
                masks = (chance[:, :, None] - draws).ceil_()  # refits x penalties x masks x patients x slots
                seen = refits.masked(x.repeat(1, tried * MASKS, 1), masks.flatten(1, 3))
                predicted = predictor(seen).view(*masks.shape[:-1], -1)
                cost = refits.outcome.distance(predicted - wanted[:, None, None]) / price
                cost = FAR * (cost / FAR).log1p()
                excess = (cost - cost.mean(2, keepdim=True)) / (MASKS - 1)
                length = chance.sum(-1, keepdim=True) + 1e-3
                crowding = (length / length.mean(2, keepdim=True)) ** CROWD
                # The slope in the log odds: REINFORCE's for the distance, and exact for the penalty and the entropy.
                slope = (excess[..., None] * masks).sum(2) + chance * (1 - chance) * (crowding + bonus * logits)
            yield (slope * logits).sum(3).mean(2).flatten() + GATE_LASSO * _reliance(gate, spread)

    fit(gate, epoch_losses, None, GATE, monitor)
    return gate


def _reliance(network: Switches, spread: Tensor) -> Tensor:
    """Each member's group lasso, in which a group is all the weights that read one feature."""
    squares = torch.cat(network.entrances, -1)[:, : spread.shape[-1]].square().sum(-1, keepdim=True)
    return KNEE * ((spread @ squares + 1e-8).sqrt() / KNEE).log1p().sum((1, 2))
