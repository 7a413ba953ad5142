"""Every way of fusing that is compared, trained on one fold's patients and asked about others."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from survcore.data.cohort import Cohort
from survcore.fusion.encoder import CLINICAL
from survcore.fusion.ensemble import Ensemble
from survcore.fusion.errors import chance_by
from survcore.fusion.fitting import mixes_by, stacked_mixes
from survcore.fusion.learning import Learnt
from survcore.fusion.model import Fused, combined, slopes_of
from survcore.fusion.networks import BATCH, SCHEDULE, MemberInputs, Split, outputs, train_ensemble
from survcore.fusion.presence import Presence
from survcore.fusion.projection import Projection
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.work.monitor import Monitor

BLOCK = 4096
JOINED = "joined"  # the method that stacks one modality with the clinical data
# An epoch of many steps can average their noise away, and then ranks as well in half the epochs. That also brings the
# members closer together, so it is only for rivals: the fused model's intervals would be too narrow.
MANY_STEPS, BRISK = 12, replace(SCHEDULE, momentum=0.8, averaging=0.95, patience=2, tolerance=3e-4)


class Rival(NamedTuple):
    method: str
    modality: str = ""
    ensemble: bool = True


def rival_risks(
    model: Fused, learnt: Learnt, patients: Cohort, device: torch.device, monitor: Monitor
) -> dict[Rival, Floats]:
    """Each one's risks for the patients. A single network is the first member of its ensemble."""
    terms, names, seed = model.encoder.encode(patients.features), list(learnt.ensembles), model.record.seed
    has = model.has_of(terms)
    mean, first = _ends(len(has), lambda rows: model.by_modality(terms[rows], has[rows]))
    scores = {}
    for place, name in enumerate(names):
        scores[Rival("modality", name, False)], scores[Rival("modality", name)] = first[:, place], mean[:, place]
        # The clinical data alone are stacked too, or a table would get the credit for recalibrating competing causes.
        places = sorted({place, *([0] if CLINICAL in names else [])})
        # A table on trial is given its full weight. Shrunk to nothing, it would seem proven to add nothing.
        mixes = stacked_mixes(learnt, places, wary=False)
        scores[Rival(JOINED, name)] = combined(mixes, mean[:, places], has[:, places])

    # These two can see who lacks a table. With its effect as an offset, they gain nothing by learning that.
    split = Split.of(learnt.timeline, np.arange(len(learnt.has)), learnt.twins, model.members, seed)
    schedule = BRISK if split.training.shape[1] > MANY_STEPS * BATCH else SCHEDULE
    split = replace(split, offset=torch.from_numpy(learnt.has @ Presence.of(learnt).effects), schedule=schedule)
    # Early fusion treats all the columns as one table, in which a modality that a patient lacks is at its mean.
    table, everyone = np.nan_to_num(learnt.terms), np.ones(len(learnt.has), dtype=bool)
    projection = Projection.learn(table, learnt.encoder.schema, clinical=False)
    early = Ensemble.learn(projection, table, everyone, split, device, monitor)[0]
    branched = train_ensemble(_inputs(learnt, learnt.terms, learnt.has), split, device, monitor)
    scores[Rival("early")], scores[Rival("early", "", False)] = _ends(
        len(has), lambda rows: early(np.nan_to_num(terms[rows]), np.ones(len(rows), dtype=bool))
    )
    scores[Rival("intermediate")], scores[Rival("intermediate", "", False)] = _ends(
        len(has), lambda rows: outputs(branched, _inputs(learnt, terms[rows], has[rows])).double().numpy()
    )
    scores[Rival("stacked")] = combined(model.mixes, mean, has)
    # With one cause the log hazard ranks as the chance does, and cannot round to 1.
    risks = {
        rival: each[:, 0] if each.shape[1] == 1 else chance_by(model.horizon, model.baseline, each)
        for rival, each in scores.items()
    }

    chances = np.stack([chance_by(model.horizon, each, mean[:, at]) for at, each in enumerate(learnt.baselines)], 1)
    for method in ("equal", "published"):
        weights = slopes_of(mixes_by(method, learnt, model.horizon, seed)[0], has | ~has.any(1, keepdims=True))
        risks[Rival(method)] = (chances * weights[..., 0]).sum(1)

    outcome = learnt.outcome(model.horizon)
    held_by_first = np.stack([unseen[0] for unseen in learnt.unseen], axis=1)
    firsts = np.stack([each[0, :, 0] for each in learnt.member_scores], axis=1) * held_by_first
    judged = (held_by_first & learnt.has).any(axis=1)
    risks[Rival("late")] = mean[..., 0] @ _logistic(learnt.scores[..., 0], outcome.happened, outcome.weight)
    risks[Rival("late", "", False)] = first[..., 0] @ _logistic(firsts, outcome.happened, outcome.weight * judged)
    return {rival: risk.round(11) for rival, risk in risks.items()}


def _ends(patients: int, member_scores: Callable[[Integers], Floats]) -> Floats:
    """The members' mean and the first member, of members x patients x ..., a block of patients at a time."""
    blocks = map(member_scores, np.array_split(np.arange(patients), 1 + patients // BLOCK))
    return np.concatenate([np.stack([block.mean(0), block[0]]) for block in blocks], axis=1)


def _inputs(learnt: Learnt, terms: Floats, has: Flags) -> list[MemberInputs]:
    return [
        ensemble.inputs(terms[:, learnt.encoder.spans[name]], theirs)
        for (name, ensemble), theirs in zip(learnt.ensembles.items(), has.T, strict=True)
    ]


def _logistic(scores: Floats, happened: Flags, weight: Floats) -> Floats:
    """The slopes of a logistic regression on patients x modalities, with scikit-learn's default ridge."""
    from sklearn.linear_model import LogisticRegression

    if len(np.unique(happened[weight > 0])) < 2:
        return np.ones(scores.shape[1])
    return LogisticRegression().fit(scores, happened, sample_weight=weight).coef_[0]
