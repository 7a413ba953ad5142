"""Ridge spline Cox: smooth additive effects, shrunk as far as the evidence asks. It fits any cohort, however small."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from survcore.data.cohort import Cohort
from survcore.impute.completions import Completions, Terms
from survcore.models.cox import CoxSettings
from survcore.models.cox_estimate import normal_draws
from survcore.models.held_out import HeldOut, judges
from survcore.models.inputs import Inputs
from survcore.models.lone_patients import lone_terms, roughly, unlinked
from survcore.models.model import Record
from survcore.models.prepared import Prepared
from survcore.models.proportional import Proportional, member_scores_of, scores_of
from survcore.models.reuse import reused
from survcore.models.ridge import LARGE_COHORT, Ridge, fit_ridge, refit, without
from survcore.nets.device import seeded, with_float64
from survcore.stats.arrays import Floats
from survcore.stats.kaplan_meier import Z95
from survcore.work.monitor import Monitor

MEMBERS = 64
MOST_AXES = 600  # that are solved for; a wider design is cut to its leading principal axes


@dataclass(frozen=True, eq=False)
class Effects:
    inputs: Inputs
    coefficients: Floats  # spline terms x causes
    draws: Floats  # members x spline terms x causes: departures from the coefficients


@dataclass(frozen=True, eq=False, repr=False)
class SplineCox(Proportional):
    """Its members are seeded draws of the coefficients, which give the intervals."""

    kind: ClassVar[str] = "spline"
    title: ClassVar[str] = "Spline Cox"

    effects: Effects

    @classmethod
    def fit(
        cls, cohort: Cohort, record: Record, settings: CoxSettings, device: torch.device, monitor: Monitor
    ) -> "SplineCox":
        return cls.learn(Prepared.of(cohort, record, device, monitor), 0, monitor)[0]

    @classmethod
    def learn(cls, prepared: Prepared, members: int, monitor: Monitor) -> tuple["SplineCox", HeldOut | None]:
        """With `members`, it is also refitted without the patients whom so many networks hold out."""
        timeline, generator = prepared.timeline, seeded(prepared.record.seed)
        inputs = prepared.inputs
        own, extra = len(inputs.spline_groups), prepared.no_arm.shape[1]
        design = torch.from_numpy(np.empty((len(prepared.terms), own + extra)))
        inputs.for_spline(prepared.terms, design.numpy()[:, :own])
        design[:, own:] = torch.from_numpy(prepared.no_arm)
        x, groups = design.to(with_float64(prepared.device)), pad(torch.from_numpy(inputs.spline_groups), (0, extra))
        axes = _leading_axes(x[:, :own], generator) if own > min(MOST_AXES, max(len(x), 400)) else None
        if axes is not None:
            axes = torch.block_diag(axes, axes.new_ones(1, 1)) if extra else axes
            x, groups = x @ axes, groups.new_zeros(axes.shape[1])

        coefficients = design.new_zeros(timeline.causes, design.shape[1])
        draws, ridges = design.new_zeros(MEMBERS, *coefficients.shape), {}
        for cause in range(timeline.causes):
            if (timeline.code == cause + 1).any():
                ridges[cause] = fit_ridge(x, timeline.sets[cause], groups.to(x.device), monitor)
                coefficients[cause], draws[:, cause] = _on_terms(ridges[cause], axes, generator)
        if axes is None and len(lone := lone_terms(design.numpy())[0]):
            for own_draws in draws.numpy().swapaxes(0, 1):
                own_draws[:, lone] = unlinked(own_draws[:, lone], generator)
        member_scores = (score for some in (coefficients + draws).split(8) for score in some @ design.T)
        baseline = timeline.ensemble_baseline(coefficients @ design.T, member_scores)
        effects = Effects(inputs, coefficients.T[:own].numpy(), draws.transpose(1, 2)[:, :own].numpy())
        model = cls(prepared.record, prepared.encoder, (), baseline, effects)
        return model, _held_out(prepared, x, ridges, members, monitor) if members else None

    @reused
    def _design(self, terms: Terms) -> Terms:
        inputs = self.effects.inputs
        return inputs.drawn_for_spline(terms) if isinstance(terms, Completions) else inputs.for_spline(terms)

    @reused
    def _scores(self, terms: Terms) -> Floats:
        return scores_of(self._design(terms), self.effects.coefficients)

    def _member_scores(self, terms: Terms) -> Floats:
        return member_scores_of(self._design(terms), self.effects.coefficients + self.effects.draws)

    def _reach(self) -> float:
        return Z95


def _leading_axes(x: Tensor, generator: torch.Generator) -> Tensor:
    """terms x axes, orthonormal. With no more patients than axes they span the patients, and the ridge fit is exact."""
    if len(x) <= MOST_AXES:
        return torch.linalg.qr(x.T).Q
    axes = torch.randn(x.shape[1], MOST_AXES, generator=generator, dtype=x.dtype).to(x.device)
    for _ in range(2):
        axes = torch.linalg.qr(x.T @ (x @ axes)).Q
    return axes


def _on_terms(ridge: Ridge, axes: Tensor | None, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """The coefficients and the members' draws. Off the axes that were solved for, the prior is all there is."""
    covariance, penalty = (
        (ridge.width.covariance, ridge.width.cautious) if ridge.width else (ridge.covariance, ridge.penalty)
    )
    draws = normal_draws(covariance, MEMBERS, generator)
    if axes is None:
        return ridge.coefficients, draws
    prior = torch.randn(MEMBERS, len(axes), generator=generator, dtype=axes.dtype).to(axes.device)
    prior /= penalty[0].sqrt()
    return axes @ ridge.coefficients, roughly(prior + (draws - prior @ axes) @ axes.T)


def _held_out(prepared: Prepared, x: Tensor, ridges: dict[int, Ridge], members: int, monitor: Monitor) -> HeldOut:
    timeline = prepared.timeline
    training, held = prepared.split(members, prepared.record.seed)
    held, large = held[: judges(held, timeline)], len(x) > LARGE_COHORT
    own = x.shape[1] - prepared.no_arm.shape[1]  # as in any prediction, having no arm counts for nothing
    scores = torch.zeros(*held.shape, timeline.causes, 1, dtype=x.dtype)
    for member, rows in enumerate(training[: len(held)]):
        rows = held[member] if large else rows
        sets, seen = timeline.ranks.sets(rows, timeline.causes, x.dtype), x[rows]
        for cause, ridge in ridges.items():
            if large:
                coefficients = without(ridge, seen, sets[cause], len(rows) / len(x))
            else:
                coefficients = refit(ridge, seen, sets[cause], monitor)
            scores[member, :, cause, 0] = x[held[member], :own] @ coefficients[:own]
    return HeldOut(held, scores)
