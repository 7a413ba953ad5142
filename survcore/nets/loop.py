"""The one training loop. All members step together, and each keeps the weights of its own best epoch."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from survcore.errors import InputError
from survcore.work.monitor import Monitor, Progress


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How to descend. The rate falls as `rate_in` says."""

    optimiser: str = "adam"  # or "sgd", with Nesterov momentum
    rate: float = 0.01
    rate_decay: float = 0.0
    rate_drop: float = 1.0  # multiplies the rate every `drop_every` epochs
    drop_every: int = 100
    momentum: float = 0.9
    weight_decay: float = 0.0  # shrinks the weights directly, as in AdamW
    l2: float = 0.0  # adds l2 / 2 times the squared weights to the loss
    clip: float | None = None  # the longest gradient a member may take
    averaging: float = 0.0  # above 0, the weights judged and kept are a running mean with this memory per step
    epochs: int = 200
    patience: int = 5  # epochs without a gain of `tolerance` in the members' mean best held-out loss
    tolerance: float = 1e-4

    def rate_in(self, epoch: int) -> float:
        """Epochs count from 1."""
        return self.rate * self.rate_drop ** ((epoch - 1) // self.drop_every) / (1 + self.rate_decay * (epoch - 1))


def fit(
    network: nn.Module,
    epoch_losses: Callable[[], Iterable[Tensor]],
    held_out_loss: Callable[[], Tensor] | None,
    schedule: Schedule,
    monitor: Monitor,
) -> None:
    """Train `network` in place, and leave it in evaluation mode.

    `epoch_losses` yields each batch's loss and `held_out_loss` gives the loss to stop on, both of shape members.
    Without a held-out loss every epoch is run. The host waits for the device once an epoch, never in a step.
    """
    parameters = list(network.parameters())
    state = _share_storage([*parameters, *network.buffers()])
    step = _Optimiser(state[:, : sum(parameter[0].numel() for parameter in parameters)], schedule)
    judged, best = state.clone(), state.clone()
    best_loss = state.new_full((len(state),), math.inf)
    record, record_epoch, fraction, steps = math.inf, 0, 0.0, 0

    for epoch in range(1, schedule.epochs + 1):
        network.train()
        losses = []
        for loss in epoch_losses():
            monitor.check()
            step(torch.autograd.grad(loss.sum(), parameters), schedule.rate_in(epoch))
            steps += 1
            judged.lerp_(state, (1 - schedule.averaging) / (1 - schedule.averaging**steps))
            losses.append(loss.detach())
        network.eval()
        training = torch.stack(losses).mean(0)
        if held_out_loss is None:
            held_out, improved = training, training.isfinite()
        else:
            current = state.clone()
            state.copy_(judged)
            with torch.no_grad():
                held_out = held_out_loss()
            state.copy_(current)
            improved = held_out < best_loss
        best = torch.where(improved[:, None], judged, best)
        best_loss = torch.where(improved, held_out, best_loss)

        mean_training, mean_held_out, mean_best = torch.stack([training, held_out, best_loss]).mean(1).tolist()
        if not math.isfinite(mean_best):
            raise InputError("Training diverged in its first epoch. Lower the learning rate.")
        if held_out_loss is None or mean_best < record - schedule.tolerance:
            record, record_epoch = mean_best, epoch
        last = schedule.epochs if held_out_loss is None else min(schedule.epochs, record_epoch + schedule.patience)
        fraction = max(fraction, epoch / last)
        monitor.report(Progress(fraction, epoch, mean_training, None if held_out_loss is None else mean_held_out))
        if epoch == last:
            break

    state.copy_(best)
    for tensor in (*parameters, *network.buffers()):
        tensor.data = tensor.data.clone(memory_format=torch.contiguous_format)


def _share_storage(tensors: list[Tensor]) -> Tensor:
    """Make the tensors views of one members x values matrix, so that a step or a snapshot is one operation."""
    state = torch.cat([tensor.detach().flatten(1) for tensor in tensors], dim=1)
    for tensor, part in zip(tensors, state.split([tensor[0].numel() for tensor in tensors], dim=1), strict=True):
        tensor.data = part.view(tensor.shape)
    return state


class _Optimiser:
    """torch's functional optimisers on one matrix. Its optimiser classes take over a second to load."""

    def __init__(self, weights: Tensor, schedule: Schedule) -> None:
        self.weights, self.schedule = weights, schedule
        self.first, self.second = weights.new_zeros(weights.shape), weights.new_zeros(weights.shape)
        self.fused = weights.is_contiguous() and weights.device.type in ("cpu", "cuda")
        # The fused kernel counts steps on the device; the plain one reads the count on the host.
        self.steps = torch.zeros((), device=weights.device if self.fused else "cpu")

    def __call__(self, gradients: tuple[Tensor, ...], rate: float) -> None:
        schedule, weights = self.schedule, self.weights
        gradient = torch.cat([part.flatten(1) for part in gradients], dim=1)
        if schedule.l2:
            gradient.add_(weights, alpha=schedule.l2)
        if schedule.clip is not None:
            gradient.mul_((schedule.clip / gradient.norm(dim=1, keepdim=True)).clamp(max=1))
        if schedule.optimiser == "sgd":
            weights.mul_(1 - rate * schedule.weight_decay)
            sgd(
                [weights], [gradient], [self.first], foreach=False, lr=rate, momentum=schedule.momentum,
                nesterov=schedule.momentum > 0, dampening=0.0, weight_decay=0.0, maximize=False,
            )  # fmt: skip
        else:
            adamw(
                [weights], [gradient], [self.first], [self.second], [], [self.steps], foreach=False, fused=self.fused,
                lr=rate, beta1=schedule.momentum, beta2=0.999, eps=1e-8, weight_decay=schedule.weight_decay,
                amsgrad=False, maximize=False,
            )  # fmt: skip
