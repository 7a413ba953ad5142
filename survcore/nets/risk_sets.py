"""Cox's partial likelihood with Efron's ties, as cumulative sums over patients sorted latest first."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad


@dataclass(frozen=True)
class Entries:
    """Delayed entry: a patient is at risk only at the positions before their `last`. Tensors are ... x patients."""

    last: Tensor
    order: Tensor  # the patients by rising `last`
    count: Tensor  # how many of them have yet to enter at each position

    @classmethod
    def of(cls, last: Tensor) -> "Entries":
        rising, order = last.sort(stable=True)
        position = torch.arange(last.shape[-1], device=last.device).expand(last.shape).contiguous()
        return cls(last, order, torch.searchsorted(rising, position, right=True))

    def each(self, change: Callable[[Tensor], Tensor]) -> "Entries":
        return Entries(change(self.last), change(self.order), change(self.count))

    def waiting(self, weight: Tensor) -> Tensor:
        """The summed weight of those who have yet to enter at each position."""
        return _running(weight.gather(-1, self.order)).gather(-1, self.count)


@dataclass(frozen=True)
class Ranks:
    """A cohort's outcomes as positions, latest first, from which the risk sets of any of its patients follow."""

    first: Tensor
    code: Tensor
    last: Tensor | None

    def to(self, device: torch.device) -> "Ranks":
        return Ranks(self.first.to(device), self.code.to(device), None if self.last is None else self.last.to(device))

    def sets(self, rows: Tensor, causes: int, dtype: torch.dtype) -> "RiskSets":
        """rows: ... x patients, rising."""
        first = self.first.take(rows)
        last = None if self.last is None else torch.searchsorted(first, self.last.take(rows))
        return RiskSets.of(first, self.code.take(rows), causes, dtype, last)


@dataclass(frozen=True)
class RiskSets:
    """Every tensor is ... x causes x patients. Those who share a patient's time are at positions `first:stop`."""

    first: Tensor
    stop: Tensor
    event: Tensor
    share: Tensor  # Efron: the j-th of d tied events, from 0, meets a risk set that lacks j / d of their weight
    entries: Entries | None = None

    @classmethod
    def of(cls, time: Tensor, code: Tensor, causes: int, dtype: torch.dtype, last: Tensor | None = None) -> "RiskSets":
        """time, code: ... x patients, latest first. Only the equality of times matters, so ranks will do."""
        patients = time.shape[-1]
        position = torch.arange(patients, device=time.device)
        edge = pad(time[..., 1:] != time[..., :-1], (1, 1), value=True)
        first = (position * edge[..., :-1]).cummax(-1).values
        stop = patients - (position * edge[..., 1:].flip(-1)).cummax(-1).values.flip(-1)
        happened = code.unsqueeze(-2) == torch.arange(1, causes + 1, device=time.device)[:, None]
        first, stop = first.unsqueeze(-2).expand(happened.shape), stop.unsqueeze(-2).expand(happened.shape)
        so_far = _running(happened)
        before = so_far.gather(-1, first)
        tied = (so_far.gather(-1, stop) - before).clamp(min=1)
        event = happened.to(dtype)
        entries = None if last is None else Entries.of(last).each(lambda part: part.unsqueeze(-2).expand(event.shape))
        return cls(first, stop, event, event * (so_far[..., :-1] - before) / tied, entries)

    def __getitem__(self, index: int) -> "RiskSets":
        entries = self.entries and self.entries.each(lambda part: part[index])
        return RiskSets(self.first[index], self.stop[index], self.event[index], self.share[index], entries)

    def to(self, device: torch.device) -> "RiskSets":
        entries = self.entries and self.entries.each(lambda part: part.to(device))
        return RiskSets(
            self.first.to(device), self.stop.to(device), self.event.to(device), self.share.to(device), entries
        )

    def totals(self, weight: Tensor) -> Tensor:
        """The summed weight of the risk set that each patient's event meets."""
        leaving = _running(weight * self.event)
        tied = leaving.gather(-1, self.stop) - leaving.gather(-1, self.first)
        at_risk = _running(weight).gather(-1, self.stop)
        if self.entries:
            # Rounding must not leave less than the weight of the patients who are leaving.
            tied = tied.maximum(weight * self.event)
            at_risk = (at_risk - self.entries.waiting(weight)).maximum(tied).maximum(weight)
        return torch.addcmul(at_risk, self.share, tied, value=-1)

    def expected(self, weight: Tensor, totals: Tensor) -> Tensor:
        """The number of events each patient was expected to have had."""
        jump = self.event / totals
        spared = _remaining(jump * self.share)
        tied = spared.gather(-1, self.first) - spared.gather(-1, self.stop)
        so_far = _remaining(jump)
        hazard = so_far.gather(-1, self.first)
        if self.entries:
            hazard = hazard - so_far.gather(-1, self.entries.last)
        return weight * torch.addcmul(hazard, self.event, tied, value=-1)

    def likelihood(self, score: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The log likelihood (... x causes) of log hazards, with the weights and totals that it was made from."""
        # The floor keeps the square of a total, and its reciprocal, within the range of the type.
        score = (score - score.amax(-1, keepdim=True)).clamp(min=math.log(torch.finfo(score.dtype).tiny) / 2.2)
        weight = score.exp()
        totals = self.totals(weight)
        return (self.event * (score - totals.log())).sum(-1), weight, totals


def cox_loss(score: Tensor, sets: RiskSets) -> Tensor:
    """Each member's negative log partial likelihood per event. score: members x causes x patients."""
    return _CoxLoss.apply(score, sets)


class _CoxLoss(torch.autograd.Function):
    """The gradient is expected minus observed events. Autograd's would add in an unrepeatable order on a GPU."""

    @staticmethod
    def forward(context: Any, score: Tensor, sets: RiskSets) -> Tensor:
        likelihood, weight, totals = sets.likelihood(score)
        events = sets.event.sum((-2, -1)).clamp(min=1)
        context.parts = sets, weight, totals, events
        return -likelihood.sum(-1) / events

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor, None]:
        sets, weight, totals, events = context.parts
        return (sets.expected(weight, totals) - sets.event) * (outer[0] / events)[..., None, None], None


def _running(values: Tensor) -> Tensor:
    """The sum before each position, and then the whole sum."""
    return pad(values.cumsum(-1), (1, 0))


def _remaining(values: Tensor) -> Tensor:
    """The sum from each position on, and then zero."""
    return _running(values.flip(-1)).flip(-1)
