"""The discrete-time network: a hazard for each cause in each interval, so that patients' curves may cross."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from survcore.impute.completions import Terms
from survcore.models.baseline import Baseline, Timeline
from survcore.models.held_out import HeldOut
from survcore.models.incidence import Incidence, met
from survcore.models.intervals import SPACINGS, after_entry, passed, shares_passed, survived
from survcore.models.network import DECIMALS
from survcore.models.network_model import NetworkModel
from survcore.models.network_settings import NetworkSettings
from survcore.models.proportional import margin, spread_of
from survcore.models.reuse import reused
from survcore.nets.intervals import LEAST, MOST, IntervalOutcomes, hazards_from_probabilities, interval_loss, lived
from survcore.stats.arrays import Floats

BLOCK = 2048  # patients whose hazards in every interval are held at once
CELLS = 2**16  # of the members' hazards in every interval, which stay in the cache
FADING = 2.0


class Head:
    """From a network's outputs to log hazards, ... x causes x intervals, relative to the baseline."""

    def __init__(self, settings: NetworkSettings, intervals: int, causes: int) -> None:
        self.causes, self.gives_probabilities = causes, settings.head == "probability"
        self.curves = torch.eye(intervals)
        if settings.curves is not None:
            # Faster waves are fainter, so that the network leaves proportional hazards only where it pays.
            wave = torch.arange(min(settings.curves, intervals))[:, None]
            self.curves = torch.cos(torch.pi * wave * (torch.arange(intervals) + 0.5) / intervals) / (1 + FADING * wave)

    def __call__(self, output: Tensor, curves: Tensor | None = None) -> Tensor:
        """`curves` is a copy of the head's own, already on the output's device."""
        curves = self.curves.to(output) if curves is None else curves
        values = output.unflatten(-1, (self.causes, len(curves))) @ curves
        return hazards_from_probabilities(values) if self.gives_probabilities else values

    def mean(self, output: Tensor) -> Tensor:
        """The members' mean log hazards. A head that gives hazards is linear, so its inputs can be averaged."""
        return self(output).mean(0) if self.gives_probabilities else self(output.mean(0))


class IntervalLikelihood:
    def __init__(self, timeline: Timeline, settings: NetworkSettings, device: torch.device) -> None:
        code, self.entered = timeline.covered, None
        self.ends = SPACINGS[settings.spacing](timeline.time, code, settings.intervals)
        if timeline.entry is not None:
            self.ends = after_entry(self.ends, timeline.time, code, timeline.start)
            entry = np.maximum(timeline.entry, timeline.start)
            self.entered = torch.from_numpy(passed(self.ends, entry) * (entry > 0)).float()
        self.shape = timeline.causes, len(self.ends)
        self.head = Head(settings, len(self.ends), timeline.causes)
        self.outputs = timeline.causes * len(self.head.curves)
        self.place = torch.from_numpy(survived(self.ends, timeline.time, code)).float()
        self.code = torch.from_numpy(code)
        self._entered = None if self.entered is None else self.entered.to(device)
        self._place, self._code, self._curves = (part.to(device) for part in (self.place, self.code, self.head.curves))

        self.left_in = self.place.long().clamp(max=len(self.ends) - 1)
        slot = self.code * len(self.ends) + self.left_in
        leaving = slot.bincount(minlength=(timeline.causes + 1) * len(self.ends)).view(-1, len(self.ends))
        self.events = leaving[1:]
        # Hazards start from the life table. Probabilities start level, as published.
        exposed = leaving.sum(0).flip(0).cumsum(0).flip(0) - leaving.sum(0) / 2
        if self.entered is not None:
            waiting = torch.stack([(self.entered - each).clamp(0, 1).sum() for each in range(len(self.ends))])
            exposed = (exposed - waiting).maximum(self.events.sum(0))
        life_table = (self.events + 0.5) / (exposed + 0.5)
        self._offset = (life_table.log() * (not self.head.gives_probabilities)).to(device)

    def outcomes(self, rows: Tensor) -> IntervalOutcomes:
        entered = None if self._entered is None else self._entered.take(rows)
        return IntervalOutcomes.of(self._place.take(rows), self._code.take(rows), *self.shape[::-1], entered)

    def loss(self, output: Tensor, outcomes: IntervalOutcomes) -> Tensor:
        return interval_loss(self.head(output, self._curves) + self._offset, outcomes)

    def held_out(self, rows: Tensor, output: Tensor) -> HeldOut:
        return HeldOut(rows, self.head(output), self.left_in.numpy())

    def baseline(self, output: Tensor) -> Baseline:
        """The most likely level of each interval's hazards, for each member and for their mean, by EM."""
        exposure, at_event = torch.zeros(len(output) + 1, *self.shape, dtype=torch.float64), []
        for rows in (slice(first, first + BLOCK) for first in range(0, len(self.code), BLOCK)):
            code, entered = self.code[rows], None if self.entered is None else self.entered[rows]
            outcomes = IntervalOutcomes.of(self.place[rows], code, *self.shape[::-1], entered)
            members = self.head(output[:, rows])
            ratio = _ratio(torch.cat([members.mean(0, keepdim=True), members]))
            at_event.append(ratio.take_along_dim(outcomes.interval[None], -1)[:, code > 0, :, 0].double())
            if outcomes.watched is not None:
                at_event[-1] *= outcomes.watched[code > 0]
            exposure += ratio.mul_(outcomes.survived[:, None]).sum(1)
        ratio, interval = torch.cat(at_event, 1).transpose(1, 2), self.left_in[self.code > 0]
        level = torch.zeros_like(exposure)
        for _ in range(4):
            share = lived((ratio * level[..., interval]).sum(1, keepdim=True))
            level = self.events / exposure.index_add(-1, interval, ratio * share).clamp(min=1e-300)
        jumps, own = level[0].T.numpy(), level[1:].transpose(1, 2).numpy()
        variances = jumps**2 / np.maximum(self.events.T.numpy(), 1)
        return Baseline(self.ends, jumps, variances, np.arange(len(jumps)), own / np.where(jumps, jumps, 1))


@dataclass(frozen=True, eq=False, repr=False)
class Discrete(NetworkModel):
    """The estimate is the members' mean log hazard, which is constant within an interval.

    The baseline's times are the intervals' ends, and each jump is spread evenly over its interval.
    """

    kind: ClassVar[str] = "discrete"
    title: ClassVar[str] = "Discrete time"
    objective = IntervalLikelihood

    @property
    def event_times(self) -> Floats:
        return self.baseline.times[self.baseline.jumps.any(axis=1)]

    @property
    def members(self) -> int:
        return self.settings.members

    @cached_property
    def _head(self) -> Head:
        return Head(self.settings, *self.baseline.jumps.shape)

    @reused
    def _ratios(self, terms: Terms) -> Floats:
        """patients x intervals x causes, from the members' mean log hazard."""
        return _ratio(self._head.mean(self.network(terms)).round(decimals=DECIMALS)).transpose(-1, -2).numpy()

    def _accrued(self, by_interval: Floats, times: Floats) -> Floats:
        """... x intervals x causes -> ... x times x causes. Sums run in one order, so that equal patients tie."""
        gone = np.minimum(np.searchsorted(self.baseline.times, times), len(self.baseline.times) - 1)
        share = shares_passed(self.baseline.times, times)[np.arange(len(times)), gone, None]
        before = np.zeros_like(by_interval)
        np.cumsum(by_interval[..., :-1, :], axis=-2, out=before[..., 1:, :])
        return before[..., gone, :] + share * by_interval[..., gone, :]

    def _hazard(self, terms: Terms, times: Floats) -> Floats:
        return self._accrued(self._ratios(terms) * self.baseline.jumps, times)

    def _member_hazards(self, terms: Terms, times: Floats) -> Floats:
        # In one layout, so that a model rounds the same before and after it is saved.
        levels = torch.from_numpy(np.multiply(self.baseline.member_factors, self.baseline.jumps, order="C"))
        reached = 1 + np.searchsorted(self.baseline.times, times.max(initial=0), side="right")  # intervals
        shares = torch.from_numpy(shares_passed(self.baseline.times, times)[:, :reached])
        outputs = self.network(terms)
        members = 1 + CELLS // (1 + outputs.shape[1] * self.baseline.jumps.size)
        each = (
            _ratio(self._head(output)[..., :reached]).transpose(1, 2) @ (level.mT[:, :, None] * shares).mT
            for output, level in zip(outputs.split(members), levels[:, :reached].split(members), strict=True)
        )
        return torch.cat(list(each)).permute(0, 2, 3, 1).numpy()

    def _margin(self, terms: Terms, times: Floats, given: float) -> Floats:
        ends, ratio = self.baseline.times, self._ratios(terms)
        shares = met(lambda _, at: shares_passed(ends, at), terms, times, given).T
        hazard = (ratio * self.baseline.jumps).sum(-1) @ shares
        variance = (ratio**2 * self.baseline.variances).sum(-1) @ shares**2
        spread = spread_of(met(self._member_hazards, terms, times, given))
        return np.maximum(margin(spread, self.network.reach(), hazard, variance), self._least_margin)

    def _incidence_margin(self, terms: Terms, incidence: Incidence) -> Floats:
        def variance(terms: Terms, times: Floats) -> Floats:
            by_interval = self._ratios(terms) ** 2 * self.baseline.variances
            return shares_passed(self.baseline.times, times) ** 2 @ by_interval

        found = incidence.margin(terms, self._hazard, variance, self._member_hazards, self.network.reach())
        return np.maximum(found, self._least_margin)


def _ratio(log_ratio: Tensor) -> Tensor:
    return log_ratio.clamp(LEAST, MOST).exp_()
