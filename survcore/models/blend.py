"""The default model: spline Cox, DeepSurv and the discrete-time network, weighted by their held-out likelihood."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch

from survcore.data.cohort import Cohort, Notice
from survcore.impute.completions import Terms
from survcore.models.baseline import Baseline
from survcore.models.deepsurv import DeepSurv
from survcore.models.discrete import Discrete
from survcore.models.incidence import Incidence, met
from survcore.models.model import Model, Record
from survcore.models.network import Network
from survcore.models.network_model import NetworkModel
from survcore.models.network_settings import NetworkSettings
from survcore.models.prepared import Prepared
from survcore.models.spline_cox import Effects, SplineCox
from survcore.stats.arrays import Floats
from survcore.stats.kaplan_meier import Z95
from survcore.words import count
from survcore.work.monitor import Monitor

NETWORKS: dict[str, type[NetworkModel]] = {DeepSurv.kind: DeepSurv, Discrete.kind: Discrete}
FEWEST_EVENTS = 40  # for the networks to take part
# Imagined events that only spline Cox, only DeepSurv and only the discrete network foresaw. They keep chance from
# deciding the weights, and make a small cohort lean on Cox.
PRIOR_EVENTS = (2.0, 0.5, 0.5)
DECISIVE_EVENTS = 100  # at which an interval goes half by the weights, and half by the most cautious part


@dataclass(frozen=True, eq=False, repr=False)
class Blend(Model):
    """Its hazard is the weighted mean of its parts' hazards, and so is each member's.

    The parts are kept in pieces, so that a model file holds their one encoder once.
    """

    kind: ClassVar[str] = "blend"
    title: ClassVar[str] = "Blend"

    weights: dict[str, float]
    baselines: dict[str, Baseline]
    effects: Effects
    networks: dict[str, Network]

    @classmethod
    def fit(
        cls, cohort: Cohort, record: Record, settings: NetworkSettings, device: torch.device, monitor: Monitor
    ) -> "Blend":
        prepared, enough = Prepared.of(cohort, record, device, monitor), cohort.events >= FEWEST_EVENTS
        spline, spline_held_out = SplineCox.learn(prepared, settings.members * enough, monitor)
        baselines, networks = {spline.kind: spline.baseline}, {}
        notices: list[Notice] = []
        if spline_held_out is None:
            text = (
                f"{count(cohort.events, 'event')} are too few for the networks, which join the blend from "
                f"{FEWEST_EVENTS}. This blend is its spline Cox model alone."
            )
            return cls(record, prepared.encoder, (Notice(text),), {spline.kind: 1.0}, baselines, spline.effects, {})
        held_out = [spline_held_out]
        settings = replace(settings, search=settings.search / len(NETWORKS))
        for (name, kind), span in zip(NETWORKS.items(), ((0.1, 0.5), (0.5, 1.0)), strict=True):
            model, predictions = kind.learn(prepared, settings, monitor.part(*span))
            baselines[name], networks[name] = model.baseline, model.network
            held_out.append(predictions)
            notices += model.notices
        shares = mixture_weights(np.stack([each.odds(prepared.timeline) for each in held_out]))
        weights = dict(zip(baselines, shares.tolist(), strict=True))
        return cls(record, prepared.encoder, tuple(notices), weights, baselines, spline.effects, networks)

    @cached_property
    def parts(self) -> dict[str, Model]:
        """Whole models by kind, the same as training each alone. A small cohort's blend has only `"spline"`."""
        shared = self.record, self.encoder, ()
        # A file holds a copy of the inputs for each part. With one for all, they are worked out once.
        networks = {
            name: NETWORKS[name](*shared, self.baselines[name], replace(each, inputs=self.effects.inputs))
            for name, each in self.networks.items()
        }
        return {SplineCox.kind: SplineCox(*shared, self.baselines[SplineCox.kind], self.effects), **networks}

    @property
    def event_times(self) -> Floats:
        return self.parts[SplineCox.kind].event_times

    @property
    def members(self) -> int:
        return list(self.parts.values())[-1].members

    def _hazard(self, terms: Terms, times: Floats) -> Floats:
        return np.sum([self.weights[name] * part._hazard(terms, times) for name, part in self.parts.items()], axis=0)

    def _member_hazards(self, terms: Terms, times: Floats) -> Floats:
        members = np.arange(self.members)
        each = [
            self.weights[name] * part._member_hazards(terms, times)[members % part.members]
            for name, part in self.parts.items()
        ]
        return np.sum(each, axis=0)

    def _margin(self, terms: Terms, times: Floats, given: float) -> Floats:
        hazards = [met(part._hazard, terms, times, given).sum(-1) for part in self.parts.values()]
        return self._averaged(hazards, [part._margin(terms, times, given) for part in self.parts.values()])

    def _incidence_margin(self, terms: Terms, incidence: Incidence) -> Floats:
        hazards = [incidence(part._hazard, terms) for part in self.parts.values()]
        return self._averaged(hazards, [part._incidence_margin(terms, incidence) for part in self.parts.values()])

    def _averaged(self, estimates: list[Floats], margins: list[Floats]) -> Floats:
        """Buckland's rule for model averaging: each part's margin, widened by its distance from the blend, averaged.

        The parts learnt from the same patients and err together, so averaging them earns no narrower interval. Few
        events cannot tell which part is right, so the fewer there are, the nearer it comes to the widest part's.
        """
        hazards = np.stack(estimates) + 1e-200
        weighted = hazards * np.array([self.weights[name] for name in self.parts])[:, None, None]
        each = np.hypot(margins, Z95 * np.log(hazards / weighted.sum(0)))
        average = np.average(each, axis=0, weights=weighted)
        # A part with no hazard yet, before a cause's first event, has no margin to lean towards.
        widest = np.maximum(average, each.max(axis=0, where=hazards > 1e-100, initial=0))
        return average + (widest - average) * DECISIVE_EVENTS / (DECISIVE_EVENTS + self.record.events)


def mixture_weights(odds: Floats) -> Floats:
    """The weights that make the held-out events most likely, by EM. odds: parts x events."""
    weights = np.full(len(odds), 1 / len(odds))
    for _ in range(1000):
        credit = weights * (odds @ (1 / (weights @ odds))) + PRIOR_EVENTS
        before, weights = weights, credit / credit.sum()
        if np.abs(weights - before).max() < 1e-5:
            break
    return weights
