"""`compare_fusion`: every way of fusing on the same outer folds, and whether each table adds to the clinical data."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from threading import Event

import numpy as np
import pandas as pd
import torch

from survcore.data.cohort import Cohort, Notice
from survcore.errors import InputError
from survcore.evaluate.cross_validation import PROBED, Fold, refitted
from survcore.evaluate.predictions import percentiles
from survcore.fusion.encoder import CLINICAL, who_has
from survcore.fusion.findings import addition
from survcore.fusion.fitting import check, fusion_horizon, weigh
from survcore.fusion.judging import TITLES, Judge
from survcore.fusion.learning import learn
from survcore.fusion.model import Fused
from survcore.fusion.results import Comparison
from survcore.fusion.rivals import Rival, rival_risks
from survcore.models.training import record_of
from survcore.nets.device import falls_back, pick_device
from survcore.stats.arrays import Floats, Integers
from survcore.words import count, duration
from survcore.work.monitor import Monitor, Progress

FEW_EVENTS = 25  # by the horizon, below which an AUC says little


@falls_back
def compare_fusion(
    cohort: Cohort,
    *,
    horizon: float | None = None,
    folds: int | None = None,
    members: int = 50,
    seed: int = 0,
    device: str | torch.device = "auto",
    progress: Callable[[Progress], None] | None = None,
    cancel: Event | None = None,
) -> Comparison:
    """Everything is learnt afresh in each fold, from the projections to the weights. The AUC is taken at `horizon`."""
    check(cohort, members)
    if not cohort.modalities:
        raise InputError("The cohort has only clinical columns. Add a table with `read_cohort(..., modalities=...)`.")
    where, monitor = pick_device(device, len(cohort), members), Monitor(progress, cancel)
    horizon, seed = fusion_horizon(cohort, horizon), record_of(cohort, seed, where).seed
    probed = np.random.default_rng(seed).permutation(len(cohort))[:PROBED]
    refit = partial(_refit, probed, horizon, int(members), seed, device)
    predictions, notes = refitted(cohort, refit, folds=folds, seed=seed, horizons=[horizon], monitor=monitor)
    held_out, weights, folds = predictions[Fused.kind], [each for each, _ in notes], len(notes)
    risks: dict[Rival, Floats] = defaultdict(lambda: np.zeros(len(cohort)))
    probes: dict[Rival, Floats] = defaultdict(lambda: np.full((folds, len(probed)), 0.5))
    answered: Counter[Rival] = Counter()
    for fold, (_, answers) in enumerate(notes):
        rows = np.flatnonzero(held_out.fold == fold)
        for rival, risk in answers.items():
            risks[rival][rows], probes[rival][fold] = risk[: len(rows)], percentiles(risk[len(rows) :])
            answered[rival] += 1
    everyone = Judge(cohort, np.arange(len(cohort)), held_out, horizon, risks, probes)
    judges = {CLINICAL: everyone} | {
        name: replace(everyone, rows=np.flatnonzero(who_has(cohort.features[list(columns)])))
        for name, columns in cohort.modalities.items()
    }
    rivals = [Rival("modality", name, whole) for name in judges for whole in (False, True)]
    rivals += [Rival(method, "", whole) for method in TITLES for whole in (False, True)]
    # A table that some fold could not learn from has no fair score.
    scored = {rival for rival, times in answered.items() if times == folds}
    entries = tuple(judges.get(rival.modality, everyone).entry(rival) for rival in rivals if rival in scored)
    additions = tuple(addition(name, judges[name], scored) for name in cohort.modalities)
    monitor.report(Progress(1.0))
    fold_weights = {name: tuple(float(each[name]) for each in weights) for name in judges}
    return Comparison(
        entries, additions, horizon, folds, int(members), held_out, fold_weights, _notices(cohort, horizon)
    )


def _refit(
    probed: Integers, horizon: float, members: int, seed: int, device: str | torch.device, fold: Fold, monitor: Monitor
) -> tuple[Fused, tuple[pd.Series, dict[Rival, Floats]]]:
    """With its weights, and each rival's risks for the held-out patients and then the probed ones."""
    training, where = fold.training(), pick_device(device, len(fold.cohort), members)
    record = record_of(training, seed, where)
    learnt = learn(training, members, record.seed, where, monitor.part(0, 0.5))
    model = weigh(training, learnt, record, "stacked", horizon)
    monitor.report(Progress(0.5, stage="other ways of fusing"))
    asked = fold.cohort.take(np.append(np.flatnonzero(fold.held), probed))
    return model, (model.weights, rival_risks(model, learnt, asked, where, monitor.silent()))


def _notices(cohort: Cohort, horizon: float) -> tuple[Notice, ...]:
    events = int(np.count_nonzero((cohort.event == 1) & (cohort.time <= horizon)))
    text = (
        f"Only {count(events, 'event')} had happened by {duration(horizon, cohort.unit)}, so the AUCs can say little. "
        "Go by C, or choose a later horizon."
    )
    return (Notice(text, warning=True),) if events < FEW_EVENTS else ()
