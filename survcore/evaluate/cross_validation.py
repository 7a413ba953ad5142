"""Predicting every patient from a model, preprocessing included, that was fitted without them."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral

import numpy as np

from survcore.data.cohort import Cohort
from survcore.errors import InputError
from survcore.evaluate.horizons import FEWEST_EVENTS
from survcore.evaluate.overlap import distinct_patients
from survcore.evaluate.predictions import Predictions, blank, fill, percentiles, time_grid
from survcore.models.model import Model
from survcore.nets.monitor import Monitor, Progress
from survcore.stats.entry import entries_of, window
from survcore.stats.folds import assign_folds
from survcore.words import count

Fit = Callable[[Cohort], Model | Mapping[str, Model]]

FEWEST_PATIENTS = 20
PROBED = 200  # patients whom every fold's model ranks


def out_of_fold(
    cohort: Cohort,
    fit: Fit,
    *,
    folds: int = 5,
    seed: int = 0,
    horizons: Iterable[float] = (),
    monitor: Monitor | None = None,
) -> dict[str, Predictions]:
    """Predictions by name. `fit` returns named models, or one model, which then goes by its kind.

    The same cohort, folds and seed give the same folds. Predictions are exact at the cohort's round horizons and at
    `horizons`, which are checked before anything is fitted.
    """
    _check(cohort, folds, seed)
    monitor = monitor or Monitor()
    # A copy of a held-out patient among the training ones would reward a model for learning patients by heart.
    first, patient = distinct_patients(cohort)
    _check_size(len(first), int(np.count_nonzero(cohort.event[first] == 1)), folds, len(first) < len(cohort))
    fold = assign_folds(cohort.event[first], folds, seed)[patient]
    # No model predicts outside the follow-up of its own training patients.
    parts = (fold != each for each in range(folds))
    spans = [window(cohort.time[rows], cohort.event[rows] > 0, entries_of(cohort.entry, rows)) for rows in parts]
    start = max(span.start for span in (cohort.window, *spans))
    times = time_grid(cohort, horizons, min(span.end for span in spans), start)
    probed = cohort.take(np.random.default_rng(seed).choice(len(cohort), min(PROBED, len(cohort)), replace=False))
    results: dict[str, Predictions] = {}
    for each in range(folds):
        monitor.report(Progress(each / folds))
        try:
            fitted = fit(cohort.take(np.flatnonzero(fold != each)))
        except InputError as error:
            raise InputError(f"With fold {each + 1} of {folds} held out, no model could be fitted. {error}") from error
        models = {fitted.kind: fitted} if isinstance(fitted, Model) else fitted
        if not (isinstance(models, Mapping) and models and all(isinstance(one, Model) for one in models.values())):
            raise InputError("The function must return a model, or a mapping from names to models.")
        if not results:
            results = {
                name: blank(cohort, times, len(cohort.causes), fold, (folds, len(probed)), start) for name in models
            }
        if isinstance(fitted, Model) and len(results) == 1:
            models = dict.fromkeys(results, fitted)
        if set(models) != set(results):
            raise InputError("The function must return models with the same names in every fold.")
        rows = np.flatnonzero(fold == each)
        held_out = cohort.take(rows)
        for name, model in models.items():
            monitor.check()
            fill(results[name], model, held_out, rows)
            results[name].probe[each] = percentiles(model.risk(probed).to_numpy())
    monitor.report(Progress(1.0))
    return results


def _check(cohort: Cohort, folds: int, seed: int) -> None:
    if not isinstance(cohort, Cohort):
        raise InputError("Cross-validate on a cohort: make one from your table with `read_cohort`.")
    if not isinstance(folds, Integral) or folds < 2:
        raise InputError("The number of folds must be a whole number, 2 or more.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError("The seed must be a whole number that is not negative.")


def _check_size(size: int, happened: int, folds: int, copied: bool) -> None:
    patients, events = max(FEWEST_PATIENTS, 2 * folds), max(FEWEST_EVENTS, folds)
    if size < patients or happened < events:
        who = count(size, "distinct patient" if copied else "patient")
        raise InputError(
            f"{who} with {count(happened, 'event')} are too few to test a model on "
            f"patients it has not seen. Cross-validation in {folds} folds takes at least {patients} patients and "
            f"{events} events. Add patients{', or use fewer folds' if folds > FEWEST_EVENTS else ''}."
        )
