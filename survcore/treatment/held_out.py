"""Fitting the hazards in folds, which decides whether the effect varies and predicts each patient unseen."""

from dataclasses import dataclass

import numpy as np

from survcore.data.cohort import Cohort
from survcore.evaluate.overlap import distinct_patients
from survcore.stats.arrays import Floats, Integers
from survcore.stats.folds import assign_folds
from survcore.stats.influence import mean
from survcore.treatment.effects import Effects
from survcore.treatment.hazards import NEVER, SAMPLES, Hazards
from survcore.treatment.likelihood import Exposure
from survcore.treatment.penalised import Groups
from survcore.treatment.propensity import Propensity
from survcore.work.monitor import Monitor, Progress

FOLDS, FEW_FOLDS, MANY_PATIENTS = 5, 2, 20_000


@dataclass(frozen=True, eq=False)
class CrossFit:
    """The fit to everyone, and for each fold the fit to the other folds."""

    hazards: Hazards
    modifiers: tuple[int, ...]  # the columns with which the relative effect varies, and perhaps TIME
    early: Floats  # `Effects.early_events` under one relative effect, over all causes
    fold: Integers
    chance: Floats  # patients x arms: the propensity, from the other folds
    others: tuple[Hazards, ...]  # without draws


def cross_fit(
    cohort: Cohort,
    exposure: Exposure,
    edges: Floats,
    groups: Groups,
    propensity: Propensity,
    randomised: bool,
    seed: int,
    monitor: Monitor,
) -> CrossFit:
    x, arm, causes, quiet = exposure.x, exposure.arm, len(cohort.causes), monitor.silent()
    folds, arms = FOLDS if len(x) <= MANY_PATIENTS else FEW_FOLDS, int(arm.max()) + 1
    first, patient = distinct_patients(cohort)  # copies of a row share a fold
    fold = assign_folds((arm * (causes + 1) + exposure.event)[first], folds, seed)[patient]
    shape = (causes, arms, len(edges) - 1 + x.shape[1])
    never = np.broadcast_to(np.where(np.arange(shape[2]) < len(edges) - 1, NEVER, 0.0), shape)
    # Of each fold: causes x (one relative effect, a varying one) x arms x effects
    fitted, gain = np.array([np.stack([never, never], axis=1)] * folds), np.zeros((causes, len(x)))
    chance, fading = np.ones((len(x), arms)), np.zeros((folds + 1, causes, x.shape[1], len(edges) - 1))
    for each in range(folds if arms > 1 else 0):
        held, training = np.flatnonzero(fold == each), exposure.take(np.flatnonzero(fold != each))
        theirs = Propensity.fit(training.x, training.arm, groups, randomised, quiet)
        chance[held] = theirs(x[held])
        for cause in np.unique(training.event[training.event > 0]).tolist():
            constant = Effects.constant(training, cause, groups, theirs, quiet)
            fitted[each, cause - 1] = both = constant.estimate, constant.varying(quiet).estimate
            fading[each, cause - 1], unseen = constant.fading, exposure.take(held).faded(constant.fading)
            gain[cause - 1, held] = unseen.log_likelihoods(both[1], cause) - unseen.log_likelihoods(both[0], cause)
        monitor.report(Progress((each + 1) / (folds + 1)))

    varies = np.array([(found := mean(each)).value > found.error for each in gain])
    random = np.random.default_rng(seed)
    estimate, errors = never.copy(), np.zeros((SAMPLES, *shape), dtype=np.float32)
    early, modifiers = np.zeros((3, arms, len(edges) - 1)), list[int]()
    for cause in np.unique(exposure.event[exposure.event > 0]).tolist():
        constant = Effects.constant(exposure, cause, groups, propensity, quiet)
        effects = constant.varying(quiet) if varies[cause - 1] else constant
        estimate[cause - 1], errors[:, cause - 1] = effects.estimate, effects.draws(SAMPLES, random)
        fading[-1, cause - 1] = effects.fading
        early += constant.early_events()
        modifiers += effects.modifiers
    chosen = fitted[:, np.arange(causes), varies.astype(int)]
    others = tuple(Hazards(edges, chosen[each], errors[:0], fading[each]) for each in range(folds))
    for values in (estimate, errors):
        _as_recorded(values, len(edges) - 1, x[:, x.shape[1] - len(groups.unrecorded) :].min(0), arm)
    hazards = Hazards(edges, estimate, errors, fading[-1])
    return CrossFit(hazards, tuple(dict.fromkeys(modifiers)), early, fold, chance, others)


def _as_recorded(effects: np.ndarray, intervals: int, recorded: Floats, arm: Integers) -> None:
    """Make the arms differ, in place, as they do in patients whose last terms are `recorded`."""
    weights = effects[..., effects.shape[-1] - len(recorded) :]
    shift = weights @ recorded
    effects[..., :intervals] += (shift - shift @ (np.bincount(arm) / len(arm))[:, None])[..., None]
