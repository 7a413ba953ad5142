"""The baseline, the predictor and the gate, trained in turn. Refits and penalties are members of one ensemble.

The baseline learns the outcome from every feature. The predictor learns the baseline's scores from features hidden at
random, and is then frozen, so that the gate cannot pass it the answer through the mask. The gate is rewarded for masks
that keep the predictor close to the baseline, and pays a penalty for each feature.
"""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from survcore.drivers.links import joint_links
from survcore.drivers.outcomes import Outcome
from survcore.drivers.switches import Switches
from survcore.nets.batches import FOLDS, epoch_batches
from survcore.nets.loop import Schedule, fit
from survcore.work.monitor import Monitor

HIDDEN, GATE_HIDDEN = (24, 24), (8,)
BASELINE = Schedule(rate=0.02, weight_decay=0.03, averaging=0.99, epochs=50, patience=7, tolerance=3e-4)
PREDICTOR = Schedule(rate=0.02, rate_drop=0.83, drop_every=1, averaging=0.9, epochs=12)
GATE = Schedule(rate=0.03, weight_decay=0.1, averaging=0.95, epochs=12)
BATCH, GATE_BATCH = 256, 64
FEWEST_STEPS, MOST_STEPS = 16, 36  # in the gate's epoch: one for every 100 patients. The predictor's has the most

RESTRAINTS = ((0.5, 0.0), (0.8, 10.0))  # the baseline's lasso in standard errors, and its hidden layers' ridge
AMPLE = 10_000  # training patients, from whom only the first is needed
PAIRS = 6  # of the first hidden units can start on a pair of inputs
KNEE = 0.5  # weights longer than this are shrunk less and less

# A penalty is the greater of a share of the variance of the baseline's scores, and a chi-squared over the cohort.
PENALTIES = ((0.001, 0.6), (0.005, 1.0), (0.01, 1.6), (0.02, 2.5), (0.04, 4.0))
MOST_VARIANCE = 2.0
MASKS = 4  # drawn for each patient, and each compared with the mean of the others
FAR = 20.0  # penalties: a greater distance counts less and less, so that a few patients cannot steer the gate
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
        return masked(x, mask, self.spread)

    def steps(self, size: int, count: int, generator: torch.Generator) -> Tensor:
        """Training rows drawn with replacement, steps x refits x patients."""
        picks = torch.randint(self.training.shape[1], (count, size), generator=generator)
        return self.training[:, picks].transpose(0, 1)


def masked(x: Tensor, mask: Tensor, spread: Tensor) -> Tensor:
    """A predictor's inputs: the features that the mask (refits x patients x slots) shows, and which are hidden.

    The mask may run through the patients several times. The result lies with the patients last, as `Switches` reads it.
    """
    refits, slots, inputs = spread.shape
    slot, refit = torch.arange(slots, device=x.device), torch.arange(refits, device=x.device)[:, None]
    read = torch.cat([(slot.to(spread.dtype) @ spread).long(), slot.expand(refits, -1)], 1)
    seen = mask.mT.flatten(0, 1).index_select(0, (read + slots * refit).flatten())
    shown, hidden = seen.view(refits, inputs + slots, -1, x.shape[1]).split([inputs, slots], 1)
    shown.mul_(x.mT.contiguous()[:, :, None])
    hidden.neg_().add_(1)
    return seen.view(refits, inputs + slots, -1).mT


@dataclass(frozen=True, eq=False)
class Networks:
    """Gates are ordered by refit, and then by rising penalty."""

    baseline: nn.Module
    predictor: nn.Module
    gate: nn.Module
    penalties: Tensor


def blank_networks(members: int, slots: int, inputs: int, outputs: int) -> tuple[nn.Module, nn.Module]:
    """A gate and a predictor, to load weights into."""
    sizes = (inputs, *GATE_HIDDEN, slots), (inputs + slots, *HIDDEN, outputs)
    return Switches(members, sizes[0], None), Switches(members, sizes[1], None)


def train_networks(refits: Refits, generator: torch.Generator, monitor: Monitor) -> Networks:
    baseline = _train_baseline(refits, generator, monitor.part(0.0, 0.4, "Baseline"))
    with torch.no_grad():
        slots = refits.known.shape[-1]
        scores = torch.cat([baseline(pad(x, (0, slots))) for x in refits.x.split(2048, 1)], 1)
        scores = refits.outcome.tempered(scores)
        variance = refits.outcome.distance(scores - scores.mean(1, keepdim=True)).mean()
    predictor = _train_predictor(refits, baseline, scores, generator, monitor.part(0.4, 0.6, "Predictor"))
    shares, squares = torch.tensor(PENALTIES).to(scores.device).T
    prices = torch.maximum(shares * variance.clamp(max=MOST_VARIANCE), squares / refits.training.shape[1])
    gate = _train_gate(refits, predictor, scores, prices, generator, monitor.part(0.6, 1.0, "Gate"))
    return Networks(baseline, predictor, gate, prices)


def _train_baseline(refits: Refits, generator: torch.Generator, monitor: Monitor) -> Switches:
    """It ends with the predictor's inputs, none hidden. A group lasso keeps it from leaning on idle features.

    A free network finds interactions, and one held near a sparse line does better on weak signal. Both are tried.
    """
    (members, slots, inputs), outcome, device = refits.spread.shape, refits.outcome, refits.x.device
    patients, sizes = refits.training.shape[1], (inputs + slots, *HIDDEN, outcome.outputs)
    tried = RESTRAINTS[: 1 if patients > AMPLE else None]
    network = Switches(len(tried) * members, sizes, generator).resized(inputs).to(device)
    _start_on_pairs(network, refits)
    lasso, ridge = torch.tensor(tried).repeat_interleave(members, 0).to(device).T
    lasso, ridge = lasso * (float(outcome.residuals.var(0).sum()) / patients) ** 0.5, ridge / patients
    spread, inner = refits.spread.repeat(len(tried), 1, 1), network.inner

    def seen(rows: Tensor) -> Tensor:
        return refits.at(refits.x, rows).tile(len(tried), 1, 1)

    def epoch_losses() -> Iterator[Tensor]:
        batches = epoch_batches(refits.training, min(BATCH, max(patients // 4, 32)), generator).to(device)
        outcomes = outcome.of(batches.tile(len(tried), 1))
        for step, rows in enumerate(batches):
            bends = torch.cat([weights.flatten(1) for weights in inner], 1).square().sum(1)
            yield outcome.loss(network(seen(rows)), outcomes[step]) + lasso * _reliance(network, spread) + ridge * bends

    # A refit stops when the other folds' losses do, so that its own held-out patients stay a fair test.
    fold = torch.arange(members, device=device) % FOLDS
    others = (fold[:, None] != fold).float() if members > 1 else torch.ones(1, 1, device=device)
    others /= others.sum(0)
    held, held_outcomes = seen(refits.held), outcome.of(refits.held.tile(len(tried), 1).to(device))

    def held_out_loss() -> Tensor:
        return (outcome.loss(network(held), held_outcomes).view(len(tried), members) @ others).flatten()

    fit(network, epoch_losses, held_out_loss, BASELINE, monitor)
    kept = held_out_loss().view(len(tried), members).argmin(0) * members + torch.arange(members, device=device)
    return network.resized(inputs + slots, kept)


def _start_on_pairs(network: Switches, refits: Refits) -> None:
    """Two features that act only together have no slope to follow, and the lasso would remove them before one grew.

    So where a refit's training rows show such a pair, a unit starts as one of them switched by the other.
    """
    residuals = torch.from_numpy(refits.outcome.residuals).float().to(refits.x.device)
    for refit, rows in enumerate(refits.training.to(refits.x.device)):
        links, partner = joint_links(refits.x[refit, rows], residuals[rows])
        found, first = links.topk(min(PAIRS, len(links)))
        for weights, inputs in zip(network.entrances, (first, partner[first]), strict=False):
            units = weights.data[refit :: len(refits.x), :, : len(first)]
            start = torch.arange(units.shape[1], device=units.device)[:, None] == inputs
            units.copy_(torch.where(found > 0, 1.5 * start, units))


def _train_predictor(
    refits: Refits, baseline: Switches, scores: Tensor, generator: torch.Generator, monitor: Monitor
) -> Switches:
    network, slots = deepcopy(baseline), refits.known.shape[-1]

    def shown() -> Tensor:
        share = torch.rand(BATCH, 1, generator=generator).sqrt()
        return torch.rand(BATCH, slots, generator=generator) < share

    def epoch_losses() -> Iterator[Tensor]:
        batches = refits.steps(BATCH, MOST_STEPS, generator).to(scores.device)
        masks = torch.stack([shown() for _ in batches]).to(scores.device)
        for rows, drawn in zip(batches, masks, strict=True):
            mask = drawn * refits.at(refits.known, rows)
            predicted = network(refits.masked(refits.at(refits.x, rows), mask))
            yield refits.outcome.distance(predicted - refits.at(scores, rows)).mean(1)

    fit(network, epoch_losses, None, PREDICTOR, monitor)
    return network


def _train_gate(
    refits: Refits,
    predictor: Switches,
    scores: Tensor,
    penalties: Tensor,
    generator: torch.Generator,
    monitor: Monitor,
) -> Switches:
    (members, slots, inputs), tried, device = refits.spread.shape, len(penalties), scores.device
    gate = Switches(members * tried, (inputs, *GATE_HIDDEN, slots), generator).to(device)
    gate.get_parameter("exits.0.bias").data.fill_(OPEN)
    fading = iter(torch.linspace(1, -0.5, GATE.epochs).clamp(min=0).tolist())  # a bonus for staying undecided
    steps = min(max(refits.training.shape[1] // 100, FEWEST_STEPS), MOST_STEPS)
    price = penalties[:, None, None]

    def epoch_losses() -> Iterator[Tensor]:
        bonus = next(fading)
        batches = refits.steps(GATE_BATCH, steps, generator).to(device)
        chances = torch.rand(steps, MASKS, GATE_BATCH, slots, generator=generator).to(device)
        for rows, draws in zip(batches, chances.permute(0, 3, 1, 2), strict=True):
            x, known, wanted = (refits.at(values, rows) for values in (refits.x, refits.known, scores))
            # From here on: refits x slots x penalties x masks x patients, with 1 for an axis that is not needed.
            logits = gate(x.repeat_interleave(tried, 0)).view(members, tried, 1, GATE_BATCH, slots).movedim(-1, 1)
            with torch.no_grad():
                chance = logits.contiguous().sigmoid() * known.mT.contiguous()[:, :, None, None]
                masks = (chance - draws.contiguous()[:, None]).ceil_()
                seen = refits.masked(x, masks.flatten(2).mT)
                predicted = predictor(seen).unflatten(1, (1, tried, MASKS, -1))
                cost = refits.outcome.distance(predicted - wanted[:, None, None, None]) / price
                cost = FAR * (cost / FAR).log1p()
                excess = (cost - cost.mean(3, keepdim=True)) / (MASKS - 1)
                # A feature costs more in a long selection. One price would strip simple patients to spare the rest.
                length = chance.sum(1, keepdim=True) + 1e-3
                crowding = (length / length.mean(4, keepdim=True)) ** 2
                # The slope in the log odds: REINFORCE's for the distance, and exact for the penalty and the entropy.
                slope = masks.mul_(excess).sum(3, keepdim=True) + chance * (1 - chance) * (crowding + bonus * logits)
            yield (slope * logits).sum(1).mean(-1).flatten()

    fit(gate, epoch_losses, None, GATE, monitor)
    return gate


def _reliance(network: Switches, spread: Tensor) -> Tensor:
    """Each member's group lasso, in which a group is all the weights that read one feature."""
    squares = torch.cat(network.entrances, -1).square().sum(-1, keepdim=True)
    return KNEE * ((spread @ squares + 1e-8).sqrt() / KNEE).log1p().sum((1, 2))
