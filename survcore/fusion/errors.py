"""How the modalities err at a horizon on patients they were not trained on: the paper's matrix, and ours."""

import numpy as np

from survcore.fusion.learning import Learnt
from survcore.models.baseline import Baseline
from survcore.models.incidence import leaving
from survcore.stats.arrays import Flags, Floats

FEWEST_SHARED = 10  # patients, for two modalities' errors to be compared


def chance_by(horizon: float, baseline: Baseline, scores: Floats) -> Floats:
    """The chance of the event by the horizon, in one step. scores: ... x causes"""
    hazard = np.exp(scores.clip(-30, 30)) * baseline.hazard(np.array([horizon]))[0]
    return leaving(0 * hazard, hazard)[..., 0]


def wrong_shares(learnt: Learnt, horizon: float) -> tuple[Floats, Flags]:
    """The paper's e, patients x modalities: the share of held-out members that are wrong about the event by the
    horizon, and where that is known. Like the paper, it knows nothing of those censored before then."""
    time, code = learnt.timeline.time, learnt.timeline.code
    happened, known = (code == 1) & (time <= horizon), (code > 0) | (time >= horizon)
    wrong = np.zeros(learnt.has.shape)
    for place, (baseline, unseen) in enumerate(zip(learnt.baselines, learnt.unseen, strict=True)):
        for scores, theirs in zip(learnt.member_scores[place], unseen, strict=True):
            wrong[theirs, place] += (chance_by(horizon, baseline, scores[theirs]) > 0.5) != happened[theirs]
        wrong[:, place] /= unseen.sum(0).clip(min=1)
    return wrong, learnt.has & known[:, None]


def error_matrix(wrong: Floats, known: Flags, weight: Floats | float = 1.0) -> Floats:
    """The paper's M = e'e, over the patients who have every modality. With too few, errors count as unrelated."""
    complete = known.all(axis=1)
    if complete.sum() < FEWEST_SHARED:
        return np.diag((weight * (wrong**2 * known).T).sum(1) / known.sum(0).clip(min=1))
    return (weight * complete * wrong.T) @ wrong


def error_correlation(learnt: Learnt, chances: Floats, horizon: float) -> Floats:
    """Of the outcome less each modality's chance of it (patients x modalities), weighted for censoring."""
    outcome = learnt.outcome(horizon)
    known = (learnt.has & (outcome.weight > 0)[:, None]).astype(float)
    errors = (outcome.happened[:, None] - chances) * known
    squares = (outcome.weight * errors.T**2) @ known  # [k, l]: of modality k, among those who also have l
    correlation = (outcome.weight * errors.T) @ errors / np.sqrt(squares * squares.T + 1e-300)
    return np.where(known.T @ known >= FEWEST_SHARED, correlation.clip(-1, 1), np.nan)
