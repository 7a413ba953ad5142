"""The likelihood of censored outcomes when follow-up is cut into intervals, each with a hazard for every cause."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

# Hazards in an interval stay between these logarithms, far past certainty either way and safe in single precision.
LEAST, MOST = -30.0, 15.0


@dataclass(frozen=True)
class IntervalOutcomes:
    survived: Tensor  # ... x patients x intervals: the share of each lived through; none of the one with the event
    interval: Tensor  # ... x patients x causes x 1: in which the patient left
    event: Tensor  # ... x patients x causes: 1 for the cause that they left by
    watched: Tensor | None = None  # ... x patients x 1: the share of that interval that came after a delayed entry

    @classmethod
    def of(
        cls, place: Tensor, code: Tensor, intervals: int, causes: int, entered: Tensor | None = None
    ) -> "IntervalOutcomes":
        """place, code, entered: ... x patients. The place counts the intervals survived, so it is whole for an event.

        `entered` counts those gone by at a delayed entry.
        """
        survived = (place[..., None] - torch.arange(intervals, device=place.device)).clamp_(0, 1)
        event = (code[..., None] == torch.arange(1, causes + 1, device=place.device)).to(place.dtype)
        interval = place.long().clamp(max=intervals - 1)[..., None, None].expand(*event.shape, 1)
        if entered is None:
            return cls(survived, interval, event)
        survived.sub_((entered[..., None] - torch.arange(intervals, device=place.device)).clamp_(0, 1)).clamp_(min=0)
        return cls(survived, interval, event, (place.floor() + 1 - entered).clamp(1e-4, 1)[..., None])

    def __getitem__(self, index: int) -> "IntervalOutcomes":
        watched = None if self.watched is None else self.watched[index]
        return IntervalOutcomes(self.survived[index], self.interval[index], self.event[index], watched)


def interval_loss(log_hazard: Tensor, outcomes: IntervalOutcomes) -> Tensor:
    """Each member's negative log likelihood per event. log_hazard: members x patients x causes x intervals.

    With hazards h_k that add to H, an interval is survived with chance exp(-H), and ends in cause k with chance
    (1 - exp(-H)) h_k / H.
    """
    return _IntervalLoss.apply(log_hazard, outcomes)


class _IntervalLoss(torch.autograd.Function):
    """The gradient is expected minus observed events, which takes a third of the passes that autograd would make."""

    @staticmethod
    def forward(context: Any, log_hazard: Tensor, outcomes: IntervalOutcomes) -> Tensor:
        hazard = log_hazard.clamp(LEAST, MOST).exp_()
        last = hazard.gather(-1, outcomes.interval)[..., 0]
        last = last if outcomes.watched is None else last * outcomes.watched
        total, happened = last.sum(-1, keepdim=True), outcomes.event
        leaving = (happened * (-torch.expm1(-total) / total * last).log()).sum((1, 2))
        expected = hazard.mul_(outcomes.survived[:, :, None])
        events = happened.sum((1, 2)).clamp(min=1)
        loss = (expected.sum((1, 2, 3)) - leaving) / events
        in_last = last * (happened.sum(-1, keepdim=True) * lived(total)) - happened
        context.parts = expected.scatter_add_(-1, outcomes.interval, in_last[..., None]), events
        return loss

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor, None]:
        residual, events = context.parts
        return residual * (outer[0] / events)[:, None, None, None], None


def lived(hazard: Tensor) -> Tensor:
    """The share of an interval with this hazard that those who had an event in it lived through, on average."""
    return torch.where(hazard < 0.01, 0.5 - hazard / 12, 1 / hazard - 1 / torch.expm1(hazard))


def hazards_from_probabilities(logits: Tensor) -> Tensor:
    """Log hazards from logits of the chance of each cause in each interval, both ... x causes x intervals.

    Outliving the last interval has the logit 0, so that the chances need not add to 1.
    """
    logits = logits.clamp(-MOST, MOST)
    any_cause = logits.exp().sum(-2, keepdim=True)
    later = pad(any_cause[..., 1:], (0, 1), value=1.0).flip(-1).cumsum(-1).flip(-1)
    return logits + ((any_cause / later).log1p() / any_cause).log()
