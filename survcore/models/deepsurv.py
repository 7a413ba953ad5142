"""DeepSurv (Katzman et al., 2018): an ensemble of networks that give each cause's log hazard."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from survcore.impute.completions import Terms
from survcore.models.baseline import Baseline, Timeline
from survcore.models.held_out import HeldOut
from survcore.models.incidence import Incidence
from survcore.models.network import DECIMALS
from survcore.models.network_model import NetworkModel
from survcore.models.network_settings import NetworkSettings
from survcore.models.proportional import Proportional
from survcore.nets.risk_sets import RiskSets, cox_loss
from survcore.stats.arrays import Floats


class PartialLikelihood:
    """Cox's loss, with the risk sets of each batch."""

    def __init__(self, timeline: Timeline, settings: NetworkSettings, device: torch.device) -> None:
        self.timeline, self.outputs, self.ranks = timeline, timeline.causes, timeline.ranks.to(device)

    def outcomes(self, rows: Tensor) -> RiskSets:
        return self.ranks.sets(rows, self.outputs, torch.float32)

    def loss(self, output: Tensor, outcomes: RiskSets) -> Tensor:
        return cox_loss(output.transpose(1, 2), outcomes)

    def held_out(self, rows: Tensor, output: Tensor) -> HeldOut:
        return HeldOut(rows, output[..., None])

    def baseline(self, output: Tensor) -> Baseline:
        scores = output.double().transpose(1, 2)
        return self.timeline.ensemble_baseline(scores.mean(0), scores)


@dataclass(frozen=True, eq=False, repr=False)
class DeepSurv(NetworkModel, Proportional):
    """The estimate is the members' mean log hazard. It has its own baseline hazard, as each member has."""

    kind: ClassVar[str] = "deepsurv"
    title: ClassVar[str] = "DeepSurv"
    objective = PartialLikelihood

    def _scores(self, terms: Terms) -> Floats:
        return self._member_scores(terms).mean(0).round(DECIMALS)

    def _member_scores(self, terms: Terms) -> Floats:
        return self.network(terms).numpy()

    def _reach(self) -> float:
        return self.network.reach()

    def _margin(self, terms: Terms, times: Floats, given: float) -> Floats:
        return np.maximum(super()._margin(terms, times, given), self._least_margin)

    def _incidence_margin(self, terms: Terms, incidence: Incidence) -> Floats:
        return np.maximum(super()._incidence_margin(terms, incidence), self._least_margin)
