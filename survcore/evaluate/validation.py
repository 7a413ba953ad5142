"""`validate` and `cross_validate`: a model's whole panel in one call."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event
from typing import Any

import pandas as pd

from survcore.data.cohort import Cohort, Notice
from survcore.errors import InputError
from survcore.evaluate.case_mix import case_mix
from survcore.evaluate.cross_validation import Fold, refitted
from survcore.evaluate.overlap import distinct_patients, shares_event_times
from survcore.evaluate.panel import Panel, panel, subgroup_table, subgroups
from survcore.evaluate.predictions import Predictions, predict
from survcore.models.model import Model
from survcore.models.training import settings_for, train
from survcore.words import count
from survcore.work.monitor import Monitor, Progress


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Panel):
    """A panel, with the patients and predictions behind it."""

    cohort: Cohort
    predictions: Predictions

    @property
    def table(self) -> pd.DataFrame:
        """Each patient's outcome and predictions."""
        return self.predictions.table(self.cohort, self.horizon)

    def by(self, column: str) -> pd.DataFrame:
        """The scores in each subgroup of a column."""
        return subgroup_table(subgroups(self.cohort, self.predictions, column, self.horizon))


def validate(model: Model, cohort: Cohort, horizon: float | None = None) -> Validation:
    """Score a model on other patients. `horizon` is in this cohort's unit of time, which may differ from the model's.

    `notices` tells of unseen levels, suspicious units and anything else that could make the scores misleading.
    """
    if not isinstance(model, Model) or not isinstance(cohort, Cohort):
        raise InputError("Give a model from `train` or `load_model`, and then a cohort from `read_cohort`.")
    predictions = predict(model, cohort, () if horizon is None else (horizon,))
    mix = case_mix(model, cohort)
    if not mix.seen and shares_event_times(model, cohort):
        text = (
            "More of these patients' event times are the model's own than chance explains, so some of them were in "
            "its training cohort and the scores flatter it. Leave those out, or cross-validate."
        )
        return _validation(cohort, predictions, horizon, (Notice(text, warning=True), *mix.notices), seen=True)
    return _validation(cohort, predictions, horizon, mix.notices, mix.seen)


def cross_validate(
    cohort: Cohort,
    kind: str | Callable[[Cohort], Model] = "blend",
    horizon: float | None = None,
    *,
    folds: int | None = None,
    seed: int = 0,
    progress: Callable[[Progress], None] | None = None,
    cancel: Event | None = None,
    **settings: Any,
) -> Validation:
    """Score a kind of model, or any function from a cohort to a model, on patients held out from its training.

    The whole pipeline is refitted in each of five folds, or two in a very large cohort. Other keywords go to `train`.
    """
    if not callable(kind):
        checked = settings_for(kind, {name: value for name, value in settings.items() if name != "device"})
        # Rubin's pooling serves only the hazard ratios, which no fold shows.
        settings = {"pool": False} | settings if hasattr(checked, "pool") else settings
    elif settings:
        raise InputError("Settings apply only to a kind of model given by name. Put them inside your function.")

    def refit(fold: Fold, share: Monitor) -> tuple[Model, None]:
        training = fold.training()
        model = kind(training) if callable(kind) else train(training, kind, seed=seed, cancel=share.cancel, **settings)
        if not isinstance(model, Model):
            raise InputError("The function must return one model.")
        return model, None

    horizons = () if horizon is None else (horizon,)
    results = refitted(cohort, refit, folds=folds, seed=seed, horizons=horizons, monitor=Monitor(progress, cancel))[0]
    notices: tuple[Notice, ...] = ()
    if copies := len(cohort) - len(distinct_patients(cohort)[0]):
        text = (
            f"Another patient's values and outcome are repeated exactly in {count(copies, 'row')}. Copies were held "
            "out together, but each counts as a patient. If they are the same people, the intervals are too narrow."
        )
        notices = (Notice(text, warning=copies > 0.05 * len(cohort)),)
    return _validation(cohort, results.popitem()[1], horizon, notices, seen=False)


def _validation(
    cohort: Cohort, predictions: Predictions, horizon: float | None, notices: tuple[Notice, ...], seen: bool
) -> Validation:
    scored = panel(cohort, predictions, horizon, notices=notices, seen=seen)
    return Validation(**vars(scored), cohort=cohort, predictions=predictions)
