"""Predicting every patient from a model, preprocessing included, that was fitted without them."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, fields, replace
from functools import partial
from numbers import Integral
from typing import TypeVar

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.errors import InputError, check_seed
from survcore.evaluate.horizons import FEWEST_EVENTS
from survcore.evaluate.overlap import distinct_patients
from survcore.evaluate.predictions import Predictions, blank, fill, in_turn, percentiles, time_grid
from survcore.models.model import Model
from survcore.models.reuse import reusing
from survcore.stats.arrays import Flags, Integers
from survcore.stats.entry import entries_of, window
from survcore.stats.folds import assign_folds
from survcore.words import count
from survcore.work.monitor import Monitor, Progress
from survcore.work.workers import Workers

Fitted = Model | Mapping[str, Model]
Fit = Callable[[Cohort], Fitted]
Note = TypeVar("Note")

FEWEST_PATIENTS = 20
PROBED = 200  # patients whom every fold's model ranks
MANY_PATIENTS, MANY_EVENTS = 200_000, 20_000  # half of whom teach a model nearly all that the whole can


@dataclass(frozen=True, eq=False)
class Fold:
    cohort: Cohort
    held: Flags  # the patients who are left out of training

    def training(self) -> Cohort:
        return self.cohort.take(np.flatnonzero(~self.held))


def usual_folds(cohort: Cohort) -> int:
    """Every patient is scored once, however many folds there are. More of them only leave more patients to train on."""
    return 2 if len(cohort) >= MANY_PATIENTS and cohort.events >= MANY_EVENTS else 5


def out_of_fold(
    cohort: Cohort,
    fit: Fit,
    *,
    folds: int | None = None,
    seed: int = 0,
    horizons: Iterable[float] = (),
    monitor: Monitor | None = None,
) -> dict[str, Predictions]:
    """Predictions by name. `fit` returns named models, or one model, which then goes by its kind.

    The same cohort, folds and seed give the same folds. Predictions are exact at the cohort's round horizons and at
    `horizons`, which are checked before anything is fitted.
    """

    def refit(fold: Fold, _: Monitor) -> tuple[Fitted, None]:
        return fit(fold.training()), None

    return refitted(cohort, refit, folds=folds, seed=seed, horizons=horizons, monitor=monitor)[0]


def refitted(
    cohort: Cohort,
    refit: Callable[[Fold, Monitor], tuple[Fitted, Note]],
    *,
    folds: int | None = None,
    seed: int = 0,
    horizons: Iterable[float] = (),
    monitor: Monitor | None = None,
) -> tuple[dict[str, Predictions], list[Note]]:
    """As `out_of_fold`, where a fit has its own monitor and returns a note beside its models.

    Folds may run on other machines, so a fit tells its caller nothing except by these two ways.
    """
    folds, monitor = _checked(cohort, folds, seed), monitor or Monitor()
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
    workers, notes = Workers.chosen(), []
    task = partial(_fit_fold, refit, _anonymous(cohort) if workers.elsewhere else cohort, fold, folds)
    with closing(workers.each(task, range(folds), folds, monitor)) as fits:
        for each, (fitted, note) in enumerate(fits):
            models = _named(fitted, results)
            results = results or {
                name: blank(cohort, times, len(cohort.causes), fold, (folds, len(probed)), start) for name in models
            }
            with reusing():
                for rows, held_out in in_turn(cohort, np.flatnonzero(fold == each)):
                    for name, model in models.items():
                        monitor.check()
                        fill(results[name], model, held_out, rows)
                for name, model in models.items():
                    results[name].probe[each] = percentiles(model.risk(probed).to_numpy())
            notes.append(note)
    monitor.report(Progress(1.0))
    return results, notes


def round_at(fraction: float, folds: int) -> str:
    """Which fold is in hand, for a job's step."""
    return f"round {min(int(fraction * folds + 1e-9) + 1, folds)} of {folds}"


def _fit_fold(
    refit: Callable[[Fold, Monitor], tuple[Fitted, Note]],
    cohort: Cohort,
    fold: Integers,
    folds: int,
    each: int,
    monitor: Monitor,
) -> tuple[Fitted, Note]:
    try:
        return refit(Fold(cohort, fold == each), monitor)
    except InputError as error:
        raise InputError(f"With fold {each + 1} of {folds} held out, no model could be fitted. {error}") from error


def _anonymous(cohort: Cohort) -> Cohort:
    """Without IDs, kept-out columns, or the notices that may quote them."""
    features = cohort.features.set_axis(pd.RangeIndex(len(cohort)), copy=False)
    plain = Cohort(**{field.name: getattr(cohort, field.name) for field in fields(Cohort)})  # a subclass holds more
    return replace(plain, features=features, kept_out=None, notices=())


def _named(fitted: Fitted, earlier: Mapping[str, Predictions]) -> Mapping[str, Model]:
    if isinstance(fitted, Model):
        fitted = dict.fromkeys(earlier if len(earlier) == 1 else [fitted.kind], fitted)
    if not (isinstance(fitted, Mapping) and fitted and all(isinstance(one, Model) for one in fitted.values())):
        raise InputError("The function must return a model, or a mapping from names to models.")
    if earlier and set(fitted) != set(earlier):
        raise InputError("The function must return models with the same names in every fold.")
    return fitted


def _checked(cohort: Cohort, folds: int | None, seed: int) -> int:
    """The number of folds."""
    if not isinstance(cohort, Cohort):
        raise InputError("Cross-validate on a cohort: make one from your table with `read_cohort`.")
    if folds is not None and (not isinstance(folds, Integral) or folds < 2):
        raise InputError("The number of folds must be a whole number, 2 or more.")
    check_seed(seed)
    return folds or usual_folds(cohort)


def _check_size(size: int, happened: int, folds: int, copied: bool) -> None:
    patients, events = max(FEWEST_PATIENTS, 2 * folds), max(FEWEST_EVENTS, folds)
    if size < patients or happened < events:
        who = count(size, "distinct patient" if copied else "patient")
        raise InputError(
            f"{who} with {count(happened, 'event')} are too few to test a model on "
            f"patients it has not seen. Cross-validation in {folds} folds takes at least {patients} patients and "
            f"{events} events. Add patients{', or use fewer folds' if folds > FEWEST_EVENTS else ''}."
        )
