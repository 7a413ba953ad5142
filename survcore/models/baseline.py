"""The baseline hazard of a proportional-hazards model, with its members' departures from it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from survcore.data.cohort import Cohort
from survcore.nets.risk_sets import Ranks, RiskSets
from survcore.stats.arrays import Floats, Integers
from survcore.stats.entry import entries_of

MOST_BLOCKS = 64
FEWEST_IN_BLOCK = 10
FEWEST_FOR_TREND = 5  # distinct times in a block, so that its total and trend cannot be solved for single jumps
EXACT_GRID = 2e-6  # of the log cumulative hazard, which is then right to 1e-6, and any patient's survival to 4e-7


@dataclass(frozen=True, eq=False)
class Baseline:
    """The hazard at a log hazard of 0, which jumps at each event time.

    A member's hazard is this times a factor for each block of event times. Blocks hold at least ten events, because
    finer detail would trace the features of single patients.
    """

    times: Floats
    jumps: Floats  # times x causes
    variances: Floats  # times x causes: of the jumps, for fixed log hazards
    block_starts: Integers
    member_factors: Floats  # members x blocks x causes
    pooled_steps: bool = False

    @cached_property
    def _sums(self) -> Floats:
        return np.pad(np.stack([self.jumps, self.variances]).cumsum(1), ((0, 0), (1, 0), (0, 0)))

    def hazard(self, times: Floats) -> Floats:
        """times x causes"""
        return self._sums[0, np.searchsorted(self.times, times, side="right")]

    def variance(self, times: Floats) -> Floats:
        """times x causes"""
        return self._sums[1, np.searchsorted(self.times, times, side="right")]

    def member_hazards(self, times: Floats) -> Floats:
        """members x times x causes"""
        edges = self._sums[0, np.append(self.block_starts, len(self.times))]
        in_block = np.clip(self.hazard(times)[:, None] - edges[:-1], 0, np.diff(edges, axis=0))
        return (self.member_factors.transpose(2, 0, 1) @ in_block.transpose(2, 1, 0)).transpose(1, 2, 0)


class Timeline:
    """Training outcomes, sorted latest first, and the sums over them that make a baseline.

    With delayed entry, events up to `start` met too few patients to tell the baseline, and inform only the ratios.
    """

    def __init__(
        self, time: Floats, code: Integers, causes: int, entry: Floats | None = None, start: float = 0.0
    ) -> None:
        self.time, self.code, self.causes, self.entry, self.start = time, code, causes, entry, start
        last = (
            None if entry is None else torch.from_numpy(np.where(entry > 0, np.searchsorted(-time, -entry), len(time)))
        )
        self.sets = RiskSets.of(torch.from_numpy(time), torch.from_numpy(code), causes, torch.float64, last)
        self.ranks = Ranks(self.sets.first[0], torch.from_numpy(code), last)
        self.covered = code * (time > start) if start else code
        self._rising = np.flatnonzero(self.covered)[::-1].copy()
        self._time_starts = np.flatnonzero(np.diff(time[self._rising], prepend=-np.inf))
        self.times = time[self._rising[self._time_starts]]
        size, starts = max(FEWEST_IN_BLOCK, len(self._rising) // MOST_BLOCKS), [0]
        while True:
            start = int(self._time_starts.searchsorted(self._time_starts[starts[-1]] + size))
            if start == len(self.times) or len(self._rising) - self._time_starts[start] < FEWEST_IN_BLOCK:
                break
            starts.append(start)
        self.block_starts = np.array(starts)

    @classmethod
    def of(cls, cohort: Cohort, order: Integers) -> "Timeline":
        entry = entries_of(cohort.entry, order)
        return cls(cohort.time[order], cohort.event[order], len(cohort.causes), entry, cohort.window.start)

    def block_of(self, times: Floats) -> Integers:
        return np.searchsorted(self.times[self.block_starts], times, side="right") - 1

    @torch.inference_mode()
    def jumps(self, score: Tensor) -> tuple[Floats, Floats]:
        """Efron's baseline jumps and their variances, each times x causes, for log hazards of causes x patients."""
        totals = self.sets.likelihood(score)[2]
        each = (self.sets.event / totals * (-score.amax(-1, keepdim=True)).exp()).numpy().T[self._rising]
        return np.add.reduceat(each, self._time_starts), np.add.reduceat(each**2, self._time_starts)

    def by_block(self, jumps: Floats) -> Floats:
        return np.add.reduceat(jumps, self.block_starts)

    @cached_property
    def _unadjusted(self) -> tuple[Floats, Floats]:
        return self.jumps(torch.zeros(self.causes, len(self.time), dtype=torch.float64))

    def _pooled(self, jumps: Floats) -> tuple[Floats, Floats]:
        """Each block's total, shared among its events by the numbers at risk and one trend, and their variances.

        The sickest leave first, so the baseline rises against the unadjusted hazard. Without the trend, hazard would
        come too early in a block, and in the thin end of follow-up far too early.
        """
        (plain, variances), block = self._unadjusted, self.block_of(self.times)
        has = (jumps > 0) & (plain > 0)
        steps, passed = self.by_block(has.astype(float)), plain.cumsum(0)
        passed -= (self.by_block(passed * has) / steps.clip(min=1))[block]
        rise = np.log(np.divide(jumps, plain, out=np.ones_like(plain), where=has))
        slope = self.by_block(passed * rise) / self.by_block(passed**2 * has).clip(min=1e-300)
        trend = np.exp(np.where(has & (steps >= FEWEST_FOR_TREND)[block], slope[block] * passed, 0))
        totals = self.by_block(plain * trend)
        ratio = trend * (self.by_block(jumps) / np.where(totals, totals, 1))[block]
        return plain * ratio, variances * ratio**2

    def _blunted(self, jumps: Floats) -> tuple[Floats, Floats]:
        """No finer than agreement with R needs. The variances are made from them, so that they tell nothing more."""
        plain, variances = self._unadjusted
        with np.errstate(divide="ignore"):
            hazard = np.exp(np.rint(np.log(jumps.cumsum(0)) / EXACT_GRID) * EXACT_GRID)
        jumps = np.diff(hazard, axis=0, prepend=0)
        return jumps, variances * (jumps / np.where(plain, plain, 1)) ** 2

    def baseline(self, score: Tensor, member_factors: Callable[[Floats], Floats], exact: bool = False) -> Baseline:
        """`member_factors` is given the baseline's own total in each block (blocks x causes, with 1 in place of 0).

        Two `exact` jumps in a row give the log hazard of whoever left between them, so by default they are pooled.
        """
        jumps = self.jumps(score)[0]
        totals = self.by_block(jumps)
        jumps, variances = self._blunted(jumps) if exact else self._pooled(jumps)
        factors = member_factors(np.where(totals, totals, 1))
        return Baseline(self.times, jumps, variances, self.block_starts, factors, pooled_steps=not exact)

    def ensemble_baseline(self, score: Tensor, member_scores: Iterable[Tensor]) -> Baseline:
        """Each member gets the baseline that its own log hazards, causes x patients, imply."""
        member_totals = np.stack([self.by_block(self.jumps(each)[0]) for each in member_scores])
        return self.baseline(score, lambda totals: member_totals / totals)
