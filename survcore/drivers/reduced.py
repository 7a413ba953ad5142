"""A model on the stable features alone. It selects them itself, so cross-validating it repeats the selection."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Event
from typing import Any

import numpy as np
import torch

from survcore.data.cohort import Cohort, Notice
from survcore.drivers.sample import FEWEST_EVENTS
from survcore.drivers.select import select_features
from survcore.drivers.selection import Selection
from survcore.models.model import Model
from survcore.models.training import settings_for, train
from survcore.stats.influence import Score
from survcore.words import listing
from survcore.work.monitor import Monitor, Progress

# Every model on stable features carries this, in its file too, and a report knows such a model by it.
CHOSEN_HERE = Notice("Its features were chosen on these same patients, which its ranges do not allow for.")


@dataclass(frozen=True)
class Reduction:
    """Blends of the stable features and of all, by Harrell's C on the same folds. Each fold selected for itself."""

    stable: Score
    everything: Score
    difference: Score
    folds: tuple[tuple[str, ...], ...]  # the labels of the features that each fold's model read
    empty_folds: int  # in which nothing was stable


def train_on_stable(
    cohort: Cohort,
    kind: str = "blend",
    *,
    selection: Selection | None = None,
    seed: int = 0,
    device: str | torch.device = "auto",
    progress: Callable[[Progress], None] | None = None,
    cancel: Event | None = None,
    **settings: Any,
) -> Model:
    """Select features, unless this cohort's `selection` is given, and `train` on the stable ones.

    The chance of the event depends on the hazard of whatever competes with it, so the features that are stable for
    that are kept too. So is the treatment, without which arms cannot be compared. Where nothing is stable, the one
    feature that came closest is used: a fold of a cross-validation must predict, and is scored for what it would do.
    """
    settings_for(kind, settings)
    monitor = Monitor(progress, cancel)

    def select(outcomes: Cohort, share: Monitor) -> Selection:
        return select_features(outcomes, seed=seed, device=device, progress=share.report, cancel=cancel)

    selection = selection or select(cohort, monitor.part(0.0, 0.5))
    varying = (each.name for each in selection.features if cohort.features[each.name].nunique() > 1)
    kept = selection.stable or [next(varying)]
    notes = [f"It reads the stable features: {_named(cohort, kept)}."]
    if not selection.stable:
        notes = [f"No feature was stable, so it reads the one that came closest, {_named(cohort, kept)}."]
    competing = cohort.event > 1
    if np.count_nonzero(competing) >= 2 * FEWEST_EVENTS:
        rivals = select(replace(cohort, event=competing.astype(np.int64)), monitor.part(0.5, 0.8)).stable
        if rivals := [name for name in rivals if name not in kept]:
            kept += rivals
            notes.append(f"For {listing(cohort.causes[1:])}, which can come first, it reads {_named(cohort, rivals)}.")
    if cohort.treatment is not None and cohort.treatment not in kept:
        kept.append(cohort.treatment)
        notes.append("It also reads the treatment.")
    share = monitor.part(0.8, 1.0).report
    model = train(_only(cohort, kept), kind, seed=seed, device=device, progress=share, cancel=cancel, **settings)
    notices = Notice(" ".join(notes), warning=not selection.stable), CHOSEN_HERE
    return replace(model, notices=(*notices, *model.notices))


def _named(cohort: Cohort, names: list[str]) -> str:
    return listing((cohort.labels.get(name, name) for name in names), most=12)


def _only(cohort: Cohort, names: list[str]) -> Cohort:
    features = cohort.features.loc[:, cohort.features.columns.isin(names)]
    tables = {table: tuple(each for each in columns if each in names) for table, columns in cohort.modalities.items()}
    return replace(cohort, features=features, modalities={table: own for table, own in tables.items() if own})
