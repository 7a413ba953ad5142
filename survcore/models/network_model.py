"""A model that is an ensemble of networks on a baseline hazard. Kinds differ only in their objective."""

from dataclasses import dataclass
from typing import ClassVar, Self

import torch

from survcore.data.cohort import Cohort, Notice
from survcore.errors import InputError
from survcore.models.baseline import Baseline
from survcore.models.held_out import HeldOut
from survcore.models.model import Model, Record
from survcore.models.network import Network, Objective, train_network
from survcore.models.network_settings import NetworkSettings
from survcore.models.prepared import Prepared
from survcore.models.search import search
from survcore.words import count
from survcore.work.monitor import Monitor

FEWEST_EVENTS = 8


@dataclass(frozen=True, eq=False, repr=False)
class NetworkModel(Model):
    objective: ClassVar[type[Objective]]

    baseline: Baseline
    network: Network

    @classmethod
    def fit(
        cls, cohort: Cohort, record: Record, settings: NetworkSettings, device: torch.device, monitor: Monitor
    ) -> Self:
        if cohort.events < FEWEST_EVENTS:
            raise InputError(
                f"The {cls.title} model needs at least {FEWEST_EVENTS} events, so that each member can hold some out, "
                f"and this cohort has {count(cohort.events, 'event')}. Use the Cox model."
            )
        return cls.learn(Prepared.of(cohort, record, device, monitor), settings, monitor)[0]

    @classmethod
    def learn(cls, prepared: Prepared, settings: NetworkSettings, monitor: Monitor) -> tuple[Self, HeldOut]:
        notices: tuple[Notice, ...] = ()
        settings = settings.suited_to(prepared.record.patients)
        if settings.search:
            settings, outcome = search(prepared, cls.objective, settings, monitor.part(0, 0.9, f"{cls.title} search"))
            notices, monitor = (Notice(f"{cls.title}: {outcome}"),), monitor.part(0.9, 1)
        objective = cls.objective(prepared.timeline, settings, prepared.device)
        trained = train_network(prepared, objective, settings, prepared.record.seed, monitor.part(0, 1, cls.title))
        baseline = objective.baseline(trained.outputs(prepared.x))
        model = cls(prepared.record, prepared.encoder, notices, baseline, trained.network(prepared.inputs))
        return model, trained.held_out(prepared.timeline)

    @property
    def settings(self) -> NetworkSettings:
        """Those it was trained with: after a search, the ones that won."""
        return self.network.settings

    @property
    def _least_margin(self) -> float:
        return self.network.least_margin(self.record.events)
