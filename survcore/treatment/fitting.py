"""Fitting a recommender to a cohort."""

from collections.abc import Callable
from dataclasses import replace
from threading import Event

import numpy as np

from survcore.data.cohort import Cohort, Notice
from survcore.errors import InputError, check_seed
from survcore.evaluate.horizons import check_horizon, supported
from survcore.stats.arrays import Floats
from survcore.stats.entry import entries_of
from survcore.treatment.covariates import Covariates
from survcore.treatment.effects import TIME
from survcore.treatment.evidence import weigh
from survcore.treatment.giveaways import giveaways
from survcore.treatment.held_out import cross_fit
from survcore.treatment.late_start import CAUTION, flattered, late_starts
from survcore.treatment.likelihood import Exposure
from survcore.treatment.overlap import Overlap, reach_of
from survcore.treatment.propensity import Propensity
from survcore.treatment.recommender import Recommender
from survcore.treatment.sample import Sample
from survcore.treatment.trial import Trial
from survcore.work.monitor import Monitor, Progress

TELLING = 0.25  # the sway on the arm from which a column's gaps could confound


def fit_recommender(
    cohort: Cohort,
    horizon: float | None = None,
    randomised: bool = False,
    *,
    trial: Trial | None = None,
    untreated: str | None = None,
    seed: int = 0,
    progress: Callable[[Progress], None] | None = None,
    cancel: Event | None = None,
) -> Recommender:
    """Learn how patients do on each arm of `cohort.treatment`, and for whom the cohort cannot say.

    With a `trial`, the effect is the published one, and the cohort gives only the hazard without it: that of the
    arm named `untreated`, or of everyone where there is no treatment column.
    """
    _check(cohort, randomised, trial, untreated, seed)
    monitor = Monitor(progress, cancel)
    monitor.report(Progress(0.0))
    sample = Sample.of(cohort, bool(randomised), 1 if trial else 2, seed)
    horizon = check_horizon(sample.cohort, horizon)
    covariates, known, x, propensity = _described(sample, seed, monitor)
    swaying = covariates.groups.unrecorded[propensity.sway(x, covariates.groups) > TELLING]
    if len((sample := sample.recording([covariates.schema.columns[each] for each in swaying], horizon)).arm) < len(x):
        covariates, known, x, propensity = _described(sample, seed, monitor)

    cohort, arm, basis = sample.cohort, sample.arm, sample.basis
    arms, names = tuple(basis.patients), {each: basis.names[each] for each in basis.patients}
    end = max(supported(cohort.time, cohort.event, cohort.entry)[1], horizon)
    exposure, edges = Exposure.of(cohort, x, arm, end)
    fitting = monitor.part(0.2, 0.9)
    fit = cross_fit(cohort, exposure, edges, covariates.groups, propensity, basis.randomised, seed, fitting)
    members = [arm == each for each in range(len(arms))]
    reach = [reach_of(cohort.time[rows], cohort.event[rows], entries_of(cohort.entry, rows)) for rows in members]
    overlap, evidence = Overlap.of(propensity, tuple(names.values()), arm, reach), None
    late = () if randomised else late_starts(fit.early, edges, names, cohort.unit)
    if not trial:
        obstacles = overlap.obstacles(covariates, x[:, None], np.zeros((len(x), 1), dtype=bool), horizon)
        evidence = weigh(cohort, covariates.schema, known, x, arm, fit, overlap, arms, obstacles, horizon, randomised)
        evidence = replace(evidence, randomised=basis.randomised, flattered=flattered(late, arms))

    notices = (*sample.notices, *giveaways(covariates, known, x, arm, basis.randomised))
    notices += tuple(Notice(each.sentence, warning=True) for each in late)
    notices += (Notice(CAUTION),) * (len(arms) > 1 and not randomised and not late)
    modifiers = tuple("time" if each == TIME else covariates.schema.columns[each].label for each in fit.modifiers)
    found = Recommender(arms, horizon, basis, covariates, fit.hazards, overlap, modifiers, late, notices, evidence)
    monitor.report(Progress(1.0))
    return found.with_trial(trial, untreated) if trial else found


def _described(sample: Sample, seed: int, monitor: Monitor) -> tuple[Covariates, Floats, Floats, Propensity]:
    """The covariates, the patients' terms with their gaps, their design, and their chance of each arm."""
    covariates, known, x = Covariates.learn(sample.cohort, sample.arm, sample.basis.randomised, seed, monitor)
    return covariates, known, x, Propensity.fit(x, sample.arm, covariates.groups, sample.basis.randomised, monitor)


def _check(cohort: Cohort, randomised: bool, trial: Trial | None, untreated: str | None, seed: int) -> None:
    if not isinstance(cohort, Cohort):
        raise InputError("Fit a recommender to a cohort: make one from your table with `read_cohort`.")
    if not isinstance(randomised, bool | np.bool_):
        raise InputError("`randomised` must be True or False.")
    check_seed(seed)
    if not isinstance(trial, Trial | None) or (trial is None and untreated is not None):
        raise InputError("Give a published effect as `trial=Trial(ratio, low, high, source)`, with `untreated`.")
    if trial is None and cohort.treatment is None:
        raise InputError("The cohort has no treatment column. Name one, or enter a published hazard ratio.")
    if untreated is not None and cohort.treatment is None:
        raise InputError("The cohort has no treatment column in which to find the untreated. Name that column.")
