"""What held-out patients say of the gates: which penalty to use, what each feature is worth, and whether any is."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from survcore.drivers.gate import Networks, Refits
from survcore.errors import InputError
from survcore.nets.batches import FOLDS
from survcore.stats.arrays import Flags, Floats
from survcore.stats.influence import Estimate, Score, mean

SLACK = (0.005, 0.03)  # of what the best gate gains over knowing nothing: a loss that never matters, and one that does
CLEAR = 3.5  # standard errors
# Each fold is scored by networks that learnt from the others, which doubles the variance where there is no signal.
WIDER = math.sqrt(2)
# Features are weighed under fixed penalties, since the chosen one changes with the seed. A low one keeps weak features.
# A high one keeps just one of several that say the same, each of which is worth little beside the others.
WEIGHED_AT = (0, 3)
MOST_WEIGHED = 1000  # of each refit's held-out patients, on whom the features are weighed


@dataclass(frozen=True)
class Performance:
    """On patients whom the networks had not seen. `measure` is Harrell's cause-specific "C", or "AUROC"."""

    measure: str
    selected: Score  # the predictor's, from each patient's selected features
    everything: Score  # the baseline's
    difference: Score


@dataclass(frozen=True)
class Trial:
    """One penalty's gates. `excess` is their held-out loss per patient over the baseline's."""

    penalty: float
    features: float  # real ones selected for a patient, on average
    excess: Score


@dataclass(frozen=True, eq=False)
class Evidence:
    trials: tuple[Trial, ...]
    chosen: int
    performance: Performance
    predicts: bool  # whether the baseline clearly ranks held-out patients better than chance
    worth: Floats  # refits x slots: the chi-squared that is lost when the predictor is denied a selected feature

    @classmethod
    @torch.no_grad()
    def of(cls, networks: Networks, refits: Refits, real: Flags) -> "Evidence":
        """real: refits x slots. The first five refits hold out each patient once, so they alone are scored."""
        outcome, tried = refits.outcome, len(networks.penalties)
        x, known = refits.at(refits.x, refits.held), refits.at(refits.known, refits.held)
        outcomes, rows = outcome.of(refits.held.to(x.device)), refits.held[:FOLDS].numpy()
        opened = networks.gate(x.repeat_interleave(tried, 0)) > 0
        masks = (opened.unflatten(0, (-1, tried)) * known[:, None]).unbind(1)
        whole = networks.baseline(refits.masked(x, torch.ones_like(known)))
        gated = [networks.predictor(refits.masked(x, mask)) for mask in masks]

        def loss(scores: Tensor) -> Estimate:
            return mean(_pooled(outcome.losses(scores, outcomes)))

        def ranking(scores: Tensor) -> Estimate:
            return outcome.ranking(rows.flatten(), _pooled(scores), np.arange(rows.size) // rows.shape[1])

        baseline, losses = loss(whole), [loss(scores) for scores in gated]
        chosen = _sparsest(losses, loss(torch.zeros_like(whole)))
        trials = tuple(
            Trial(penalty, float((mask.mean(1).cpu().numpy() * real).sum(1).mean()), (each - baseline).plain())
            for penalty, mask, each in zip(networks.penalties.tolist(), masks, losses, strict=True)
        )
        try:
            selected, everything = ranking(gated[chosen]), ranking(whole)
        except InputError:  # no held-out event can be compared with anyone
            performance, predicts = Performance(outcome.measure, Score(), Score(), Score()), False
        else:
            # Where few events make the measured error small by luck, that of a shuffle still holds.
            cases = rows.size * float(outcome.residuals.var(0).max())
            predicts = everything.value - 0.5 > CLEAR * WIDER * max(everything.error, (12 * cases) ** -0.5)
            wider = 1.0 if predicts else WIDER
            few, full = (each.widened(wider).proportion(rows.size) for each in (selected, everything))
            performance = Performance(outcome.measure, few, full, (selected - everything).widened(WIDER).plain())
        every = slice(None, None, 1 + x.shape[1] // MOST_WEIGHED)
        worths = [_worth(networks, refits, x[:, every], masks[min(place, tried - 1)][:, every]) for place in WEIGHED_AT]
        return cls(trials, chosen, performance, predicts, np.max(worths, 0) * refits.training.shape[1])


def _sparsest(losses: list[Estimate], ignorant: Estimate) -> int:
    """The highest penalty within a standard error of the best. A gate often beats its baseline, so the best it is."""
    best = min(losses, key=lambda each: each.value)
    least, most = (share * max(ignorant.value - best.value, 0.0) for share in SLACK)
    excess = [each - best for each in losses]
    return max(place for place, each in enumerate(excess) if each.value <= min(max(each.error, least), most))


def _worth(networks: Networks, refits: Refits, x: Tensor, mask: Tensor) -> Floats:
    """How far the predictor moves, per patient, when each slot in turn is hidden: refits x slots."""
    x, mask = (each.mT.contiguous().mT for each in (x, mask))  # once, as `masked` wants them
    scores = networks.predictor(refits.masked(x, mask))
    denied = (refits.masked(x, mask * kept) for kept in 1 - torch.eye(mask.shape[-1], device=mask.device))
    moves = [refits.outcome.distance(networks.predictor(each) - scores).mean(1) for each in denied]
    return torch.stack(moves, 1).cpu().double().numpy()


def _pooled(values: Tensor) -> Floats:
    return values[:FOLDS].flatten(0, 1).cpu().double().numpy()
