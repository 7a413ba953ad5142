"""The gate as published: an actor and two critics, all trained together on the outcome."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from survcore.drivers.gate import Networks, Refits
from survcore.nets.layers import Perceptron
from survcore.nets.loop import Schedule, fit
from survcore.work.monitor import Monitor

SCHEDULE = Schedule(rate=0.0001, epochs=100)
CRITIC, ACTOR = (200, 200, 200), (100, 100, 100)
BATCH = 100
DRAWN = 256  # steps whose masks are sent to the device at once
PENALTY = 0.1  # on the share of features selected


class _Blind(nn.Module):
    """The published critics see the masked features, and not the mask."""

    def __init__(self, network: Perceptron, inputs: int) -> None:
        super().__init__()
        self.network, self.inputs = network, inputs

    def forward(self, x: Tensor) -> Tensor:
        return self.network(x[..., : self.inputs])


def train_published(refits: Refits, generator: torch.Generator, monitor: Monitor) -> Networks:
    (members, slots, inputs), outcome, device = refits.spread.shape, refits.outcome, refits.x.device
    gate, predictor = published_networks(members, slots, inputs, outcome.outputs, generator)
    baseline = published_networks(members, slots, inputs, outcome.outputs, generator)[1]
    patients = refits.training.shape[1]
    size = min(BATCH, patients)

    def epoch_losses() -> Iterator[Tensor]:
        picks = torch.randperm(patients, generator=generator)[: patients - patients % size].view(-1, size)
        rows = refits.training[:, picks.sort().values].transpose(0, 1)
        every, known, outcomes = refits.at(refits.x, rows), refits.at(refits.known, rows), outcome.of(rows.to(device))
        for step, x in enumerate(every):
            logits, happened = gate(x), outcomes[step]
            if step % DRAWN == 0:
                draws = torch.rand(min(DRAWN, len(every) - step), *logits.shape, generator=generator).to(device)
            mask = (draws[step % DRAWN] < logits.sigmoid()).float()
            whole, part = baseline(x), predictor(refits.masked(x, mask * known[step]))
            reward = outcome.losses(whole.detach(), happened) - outcome.losses(part.detach(), happened)
            surprise = binary_cross_entropy_with_logits(logits, mask, reduction="none").sum(-1)
            actor = (reward * surprise + PENALTY * logits.sigmoid().mean(-1)).mean(1)
            yield actor + outcome.loss(whole, happened) + outcome.loss(part, happened)

    fit(nn.ModuleList([baseline, predictor, gate]).to(device), epoch_losses, None, SCHEDULE, monitor)
    return Networks(baseline, predictor, gate, torch.tensor([PENALTY / slots]))


def published_networks(
    members: int, slots: int, inputs: int, outputs: int, generator: torch.Generator | None = None
) -> tuple[nn.Module, nn.Module]:
    """A gate and a critic."""
    critic = Perceptron(members, (inputs, *CRITIC, outputs), generator, activation="relu")
    return Perceptron(members, (inputs, *ACTOR, slots), generator, activation="relu"), _Blind(critic, inputs)
