"""What the gate's networks predict: the hazard of the event, or a class label. Their outputs are called scores."""

from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from survcore.evaluate.concordance import harrell_c
from survcore.models.baseline import Timeline
from survcore.nets.risk_sets import RiskSets, cox_loss
from survcore.stats.arrays import Floats, Integers
from survcore.stats.influence import Estimate

CERTAIN = 8.0  # log odds


class Outcome(Protocol):
    """Tensors are on the training device. Scores are members x patients x outputs."""

    measure: str  # the name of what `ranking` gives
    code: Integers  # each patient's stratum
    outputs: int
    residuals: Floats  # patients x outputs: observed less expected, knowing nothing of the patient
    exposure: Floats  # for each patient, in proportion to the variance of their residuals

    def of(self, rows: Tensor) -> Any:
        """The outcomes at `rows`, ... x members x patients, rising. They can be indexed along the first axis."""

    def loss(self, scores: Tensor, outcomes: Any) -> Tensor:
        """Each member's negative log likelihood per patient."""

    def losses(self, scores: Tensor, outcomes: Any) -> Tensor:
        """Each patient's part in it, members x patients."""

    def tempered(self, scores: Tensor) -> Tensor:
        """Without differences among patients whose outcome is certain anyway, which no gate need explain."""

    def distance(self, difference: Tensor) -> Tensor:
        """The squared size of a difference in scores, ... x outputs. Summed over patients, it is a chi-squared."""

    def ranking(self, rows: Integers, scores: Floats, fold: Integers) -> Estimate:
        """How well the scores (patients x outputs) tell the patients at `rows` apart, within each fold."""


class Hazard:
    """The cause-specific hazard: a competing event ends a patient's time at risk. Patients come latest first."""

    measure, outputs = "C", 1

    def __init__(self, time: Floats, code: Integers, entry: Floats | None, device: torch.device) -> None:
        self.time, self.code, self.entry, self.share = time, code, entry, float(code.mean())
        timeline = Timeline(time, code, 1, entry)
        self.ranks, sets, flat = timeline.ranks.to(device), timeline.sets, torch.ones(1, len(time), dtype=torch.float64)
        self.exposure = sets.expected(flat, sets.totals(flat))[0].numpy()
        self.residuals = (code - self.exposure)[:, None]

    def of(self, rows: Tensor) -> RiskSets:
        return self.ranks.sets(rows, 1, torch.float32)

    def loss(self, scores: Tensor, outcomes: RiskSets) -> Tensor:
        return cox_loss(scores.mT, outcomes) * self.share

    def losses(self, scores: Tensor, outcomes: RiskSets) -> Tensor:
        """In Poisson's form, in which a censored patient answers for the events expected of them."""
        _, weight, totals = outcomes.likelihood(scores.mT)
        return (outcomes.expected(weight, totals) - outcomes.event * (weight / totals).log())[:, 0]

    def tempered(self, scores: Tensor) -> Tensor:
        return scores

    def distance(self, difference: Tensor) -> Tensor:
        return self.share * difference[..., 0].square()

    def ranking(self, rows: Integers, scores: Floats, fold: Integers) -> Estimate:
        entry = None if self.entry is None else self.entry[rows]
        return harrell_c(self.time[rows], self.code[rows], scores[:, 0], fold, entry)


class Classes:
    """Scores are log odds, measured from those of the classes' shares."""

    measure = "AUROC"

    def __init__(self, code: Integers, device: torch.device) -> None:
        shares = np.bincount(code) / len(code)
        self.code, self.outputs, self.residuals = code, len(shares), np.eye(len(shares))[code] - shares
        self.labels, self.shares = torch.tensor(code, device=device), torch.tensor(shares).float().to(device)
        self.prior, self.exposure = np.log(shares), np.ones(len(code))

    def of(self, rows: Tensor) -> Tensor:
        return (self.labels[rows][..., None, :] == torch.arange(self.outputs, device=rows.device)[:, None]).float()

    def loss(self, scores: Tensor, outcomes: Tensor) -> Tensor:
        return self.losses(scores, outcomes).mean(1)

    def losses(self, scores: Tensor, outcomes: Tensor) -> Tensor:
        # A softmax over a short last axis is slow, so the patients go last.
        return -((scores + self.shares.log()).mT.log_softmax(1) * outcomes).sum(1)

    def tempered(self, scores: Tensor) -> Tensor:
        behind = (scores - scores.amax(-1, keepdim=True)).clamp(min=-CERTAIN)
        return behind - behind.mean(-1, keepdim=True)

    def distance(self, difference: Tensor) -> Tensor:
        return difference.square() @ self.shares - (difference @ self.shares).square()

    def ranking(self, rows: Integers, scores: Floats, fold: Integers) -> Estimate:
        """The mean over classes of each against the rest. AUROC is C where a class's members all come first."""
        chances = torch.from_numpy(scores + self.prior).log_softmax(1).numpy()
        members = [(self.code[rows] == each).astype(np.int64) for each in range(self.outputs)]
        parts = [harrell_c(1.0 - own, own, chances[:, each], fold) for each, own in enumerate(members) if own.any()]
        return Estimate(float(np.mean([part.value for part in parts])), np.mean([part.influence for part in parts], 0))
