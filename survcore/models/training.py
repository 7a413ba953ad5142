"""Training any kind of model by name."""

from collections.abc import Callable
from dataclasses import fields, replace
from datetime import date
from threading import Event
from typing import Any

import numpy as np
import torch

import survcore
from survcore.data.cautions import entry_cautions
from survcore.data.cohort import Cohort
from survcore.errors import InputError, check_seed
from survcore.models.blend import Blend
from survcore.models.cox import Cox, CoxSettings
from survcore.models.deepsurv import DeepSurv
from survcore.models.discrete import Discrete
from survcore.models.model import Model, Record
from survcore.models.network_settings import DISCRETE_ONLY, NetworkSettings
from survcore.models.presets import preset_settings
from survcore.models.spline_cox import SplineCox
from survcore.nets.device import falls_back, pick_device
from survcore.words import count, listing
from survcore.work.monitor import Monitor, Progress

KINDS: dict[str, tuple[Any, Any]] = {
    Cox.kind: (Cox, CoxSettings),
    SplineCox.kind: (SplineCox, CoxSettings),
    DeepSurv.kind: (DeepSurv, NetworkSettings),
    Discrete.kind: (Discrete, NetworkSettings),
    Blend.kind: (Blend, NetworkSettings),
}


@falls_back
def train(
    cohort: Cohort,
    kind: str = "blend",
    *,
    seed: int = 0,
    device: str | torch.device = "auto",
    progress: Callable[[Progress], None] | None = None,
    cancel: Event | None = None,
    **settings: Any,
) -> Model:
    """Fit a `"blend"`, `"cox"`, `"spline"`, `"deepsurv"` or `"discrete"` model, preprocessing included.

    The same cohort, seed and device give the same model. `progress` is called as the fit advances, and setting
    `cancel` ends it with `Cancelled`. Other keywords are the fields of `NetworkSettings`, and `preset`, the name
    of a published recipe to start from. `search` is a number of seconds, so what it finds depends on the machine.
    """
    if not isinstance(cohort, Cohort):
        raise InputError("Train on a cohort: make one from your table with `read_cohort`.")
    chosen = settings_for(kind, settings)
    where, monitor = pick_device(device, len(cohort), getattr(chosen, "members", 1)), Monitor(progress, cancel)
    record = record_of(cohort, seed, where)
    monitor.report(Progress(0.0))
    with torch.enable_grad():
        model = KINDS[kind][0].fit(cohort, record, chosen, where, monitor)
    monitor.report(Progress(1.0))
    return replace(model, notices=(*cautions, *model.notices)) if (cautions := entry_cautions(cohort)) else model


def record_of(cohort: Cohort, seed: int, device: torch.device) -> Record:
    """The record of a fit about to start. A cohort or a seed that no model could use is refused."""
    check_seed(seed)
    _check(cohort)
    covered = cohort.time[cohort.event == 1].clip(cohort.window.start, cohort.window.end)
    return Record(
        patients=len(cohort),
        events=cohort.events,
        follow_up=cohort.window.end,
        start=cohort.window.start,
        event_quantiles=tuple(np.quantile(covered, np.linspace(0, 1, 17)).tolist()),
        unit=cohort.unit,
        causes=cohort.causes,
        treatment=cohort.treatment,
        seed=int(seed),
        device=device.type,
        date=date.today().isoformat(),
        version=survcore.__version__,
    )


def settings_for(kind: str, settings: dict[str, Any]) -> Any:
    """The checked settings of this kind of model."""
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"There is no model {kind!r}. Choose {listing(map(repr, KINDS), joiner='or')}.")
    model, settings_type = KINDS[kind]
    known = [field.name for field in fields(settings_type)]
    settings = dict(settings)
    if (preset := settings.pop("preset", None)) is not None:
        settings = preset_settings(kind, preset) | settings
    if unknown := [name for name in settings if name not in known]:
        choices = f"Its settings are {listing(sorted(known), most=30)}." if known else "It has none."
        raise InputError(f"The {model.title} model has no setting {listing(unknown, joiner='or')}. {choices}")
    chosen = settings_type(**settings)
    if model is DeepSurv and (idle := [n for n in DISCRETE_ONLY if getattr(chosen, n) != getattr(NetworkSettings, n)]):
        raise InputError(f'DeepSurv has no setting {listing(idle, joiner="or")}. Use the "discrete" model.')
    return chosen


def _check(cohort: Cohort) -> None:
    if cohort.events < 2:
        raise InputError(f"The cohort has {count(cohort.events, 'event')}, which is too few to fit a model.")
    if not np.any(cohort.time > 0):
        raise InputError("Every follow-up time is 0. Check which column holds the time.")
    if cohort.entry is not None:
        if not np.all((cohort.entry == 0) | ((cohort.entry > 0) & (cohort.entry < cohort.time))):
            raise InputError("Each entry must be 0, or come before that patient's time. `read_cohort` sees to that.")
        if np.count_nonzero(cohort.event[cohort.time > (cohort.window.start or -1)] == 1) < 2:
            raise InputError("Fewer than 2 events came once enough patients had entered. Check the entry column.")
    if not any(values.iloc[:64].nunique() > 1 or values.nunique() > 1 for _, values in cohort.features.items()):
        raise InputError("The cohort has no feature that varies between patients, so there is nothing to predict from.")
