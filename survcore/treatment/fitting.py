"""Fitting a recommender to a cohort."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from threading import Event

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort, Notice
from survcore.errors import InputError
from survcore.evaluate.horizons import check_horizon, spelt, supported
from survcore.nets.monitor import Monitor, Progress
from survcore.stats.arrays import Integers
from survcore.stats.entry import entries_of, window
from survcore.treatment.covariates import Covariates, screened
from survcore.treatment.effects import TIME
from survcore.treatment.evidence import FEWEST_IN_ARM, weigh
from survcore.treatment.held_out import cross_fit
from survcore.treatment.late_start import CAUTION, late_starts
from survcore.treatment.likelihood import Exposure
from survcore.treatment.overlap import Overlap, reach_of
from survcore.treatment.recommender import Basis, Recommender
from survcore.treatment.trial import Trial
from survcore.words import count, listing, percent

UNTREATED = "no treatment"  # the one arm of a cohort without a treatment column
MOST_PATIENTS = 200_000  # that are fitted; beyond that, chance is the least of the errors
MOST_ARMS = 20
MANY_GAPS = 0.1  # the share of patients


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
    monitor, columns = Monitor(progress, cancel), cohort.features.shape[1]
    monitor.report(Progress(0.0))
    cohort, arm, basis, notices = _comparable(cohort, bool(randomised), 1 if trial else 2, seed)
    horizon, arms = check_horizon(cohort, horizon), tuple(basis.patients)
    if (cohort := screened(cohort, arm)).features.shape[1] < columns - 1:
        text = (
            f"Only {cohort.features.shape[1]} columns are adjusted for: those that clearly go with the treatment or the "
            "outcome, and the first in the file. Leave out columns on the Data page to choose them yourself."
        )
        notices.append(Notice(text, warning=not randomised))
    # Patients are put in an order of their own, so that the order of the file cannot change the folds.
    content = pd.util.hash_pandas_object(cohort.features.assign(**{"": 0}), index=False).to_numpy()
    entry = cohort.time * 0 if cohort.entry is None else cohort.entry
    order = np.lexsort((content, entry, cohort.time, cohort.event, arm))
    cohort, arm = cohort.take(order), arm[order]

    covariates, known, x = Covariates.learn(cohort, arm, basis.randomised, seed, monitor)
    end = max(supported(cohort.time, cohort.event, cohort.entry)[1], horizon)
    exposure, edges = Exposure.of(cohort, x, arm, end)
    fit = cross_fit(
        exposure, edges, len(cohort.causes), covariates.groups, basis.randomised, seed, monitor.part(0.2, 0.9)
    )
    members = [arm == each for each in range(len(arms))]
    reach = [reach_of(cohort.time[rows], cohort.event[rows], entries_of(cohort.entry, rows)) for rows in members]
    overlap, evidence = Overlap.of(fit.propensity, arms, arm, reach), None
    if not trial:
        obstacles = overlap.obstacles(covariates, x[:, None], np.zeros(len(x), dtype=bool), horizon)
        evidence = weigh(cohort, covariates.schema, known, x, arm, fit, overlap, obstacles, horizon, basis.randomised)

    late = () if randomised else late_starts(fit.early, edges, arms, cohort.unit)
    notices += [Notice(each.sentence, warning=True) for each in late]
    if not randomised and len(arms) > 1:
        notices += [] if late else [Notice(CAUTION)]
        if (gappy := float(np.isnan(known).any(1).mean())) > MANY_GAPS:
            text = (
                f"{percent(gappy)} of the patients have unrecorded values. If whoever chose their treatment knew "
                "those values, the comparison cannot fully allow for them."
            )
            notices.append(Notice(text, warning=True))
    labels = ["time" if each == TIME else covariates.schema.columns[each].label for each in fit.modifiers]
    found = Recommender(
        arms, horizon, basis, covariates, fit.hazards, overlap, tuple(labels), late, tuple(notices), evidence
    )
    monitor.report(Progress(1.0))
    return found.with_trial(trial, untreated) if trial else found


def _check(cohort: Cohort, randomised: bool, trial: Trial | None, untreated: str | None, seed: int) -> None:
    if not isinstance(cohort, Cohort):
        raise InputError("Fit a recommender to a cohort: make one from your table with `read_cohort`.")
    if not isinstance(randomised, bool | np.bool_):
        raise InputError("`randomised` must be True or False.")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError("The seed must be a whole number that is not negative.")
    if not isinstance(trial, Trial | None) or (trial is None and untreated is not None):
        raise InputError("Give a published effect as `trial=Trial(ratio, low, high, source)`, with `untreated`.")
    if trial is None and cohort.treatment is None:
        raise InputError("The cohort has no treatment column. Name one, or enter a published hazard ratio.")
    if untreated is not None and cohort.treatment is None:
        raise InputError("The cohort has no treatment column in which to find the untreated. Name that column.")


def _comparable(
    cohort: Cohort, randomised: bool, fewest_arms: int, seed: int
) -> tuple[Cohort, Integers, Basis, list[Notice]]:
    """The patients whose arm is known and large enough, without the treatment column, and their arms' numbers."""
    treatment, notices = cohort.treatment, []
    given = pd.Categorical(cohort.features[treatment] if treatment else [UNTREATED] * len(cohort))
    names, code = [f"{each:g}" if isinstance(each, float) else str(each) for each in given.categories], given.codes
    rows = np.flatnonzero(code >= 0)
    if unknown := len(cohort) - len(rows):
        notices.append(Notice(f"Left out: {count(unknown, 'patient')} whose treatment is unknown.", warning=True))
    if not treatment:
        notices.append(
            Notice("The cohort has no treatment column, so all its patients are taken to be untreated.", True)
        )
    if len(rows) > MOST_PATIENTS:
        rows = np.random.default_rng(seed).choice(rows, MOST_PATIENTS, replace=False)
        notices.append(Notice(f"A random sample of {count(MOST_PATIENTS, 'patient')} is used."))
    if cohort.entry is not None and (
        start := window(cohort.time[rows], cohort.event[rows] > 0, cohort.entry[rows]).start
    ):
        rows, cohort = rows[cohort.time[rows] > start], replace(cohort, entry=np.maximum(cohort.entry, start))
        text = (
            f"Few had entered before {spelt(start, cohort.unit)}, so results are for patients free of any event then."
        )
        notices.append(Notice(text, warning=True))

    sizes = np.bincount(code[rows], minlength=len(names))
    large = sizes >= FEWEST_IN_ARM
    patients, too_small = (
        {names[at]: int(sizes[at]) for at in np.flatnonzero(among)} for among in (large, ~large & (sizes > 0))
    )
    if len(patients) < fewest_arms:
        held = listing(f"{name} has {size:,}" for name, size in (patients | too_small).items()) or "none is recorded"
        need = "Comparing treatments takes two arms" if fewest_arms > 1 else "An outlook takes an arm"
        remedy = ", merge arms, or enter a published hazard ratio" * (fewest_arms > 1)
        raise InputError(f"{need} of at least {FEWEST_IN_ARM} patients, but {held}. Add patients{remedy}.")
    if len(patients) > MOST_ARMS:
        raise InputError(
            f'"{treatment}" has {len(patients):,} arms, and at most {MOST_ARMS} can be compared. Merge some.'
        )
    if too_small:
        small = listing(f"{name} ({count(size, 'patient')})" for name, size in too_small.items())
        notices.append(Notice(f"Left out, as too small to judge: {small}.", warning=True))
    rows = rows[large[code[rows]]]
    kept = replace(cohort, features=cohort.features.drop(columns=treatment or []), treatment=None, kept_out=None)
    basis = Basis(treatment, randomised, patients, too_small, unknown, cohort.unit, tuple(cohort.causes))
    return kept.take(rows), (large.cumsum() - 1)[code[rows]], basis, notices
