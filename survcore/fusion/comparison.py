"""`compare_fusion`: every way of fusing on the same outer folds, and whether each table adds to the clinical data."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from threading import Event

import numpy as np
import pandas as pd
import torch

from survcore.data.cohort import Cohort, Notice
from survcore.errors import InputError
from survcore.evaluate.cross_validation import PROBED, out_of_fold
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
from survcore.nets.device import pick_device
from survcore.nets.monitor import Monitor, Progress
from survcore.stats.arrays import Floats
from survcore.words import count, duration

FEW_EVENTS = 25  # by the horizon, below which an AUC says little


def compare_fusion(
    cohort: Cohort,
    *,
    horizon: float | None = None,
    folds: int = 5,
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
    where, monitor, horizon = pick_device(device), Monitor(progress, cancel), fusion_horizon(cohort, horizon)
    seed, quiet = record_of(cohort, seed, where).seed, monitor.silent()
    # Numbered rows tell which patients a fold's training left out.
    numbered = replace(cohort, features=cohort.features.set_axis(pd.RangeIndex(len(cohort))), kept_out=None)
    probed = np.random.default_rng(seed).permutation(len(cohort))[:PROBED]
    risks: dict[Rival, Floats] = defaultdict(lambda: np.zeros(len(cohort)))
    probes: dict[Rival, Floats] = defaultdict(lambda: np.full((folds, len(probed)), 0.5))
    weights: list[pd.Series] = []
    answered: Counter[Rival] = Counter()

    def fit(training: Cohort) -> Fused:
        fold, record = len(weights), record_of(training, seed, where)
        part = monitor.part(fold / folds, (fold + 1) / folds)
        learnt = learn(training, int(members), record.seed, where, part.part(0, 0.5))
        model = weigh(training, learnt, record, "stacked", horizon)
        part.report(Progress(0.5, stage="other ways of fusing"))
        rows = np.setdiff1d(np.arange(len(cohort)), training.features.index)
        asked = numbered.take(np.append(rows, probed))
        for rival, risk in rival_risks(model, learnt, asked, where, quiet).items():
            risks[rival][rows], probes[rival][fold] = risk[: len(rows)], percentiles(risk[len(rows) :])
            answered[rival] += 1
        weights.append(model.weights)
        return model

    (held_out,) = out_of_fold(numbered, fit, folds=folds, seed=seed, horizons=[horizon], monitor=quiet).values()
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
        entries, additions, horizon, int(folds), int(members), held_out, fold_weights, _notices(cohort, horizon)
    )


def _notices(cohort: Cohort, horizon: float) -> tuple[Notice, ...]:
    events = int(np.count_nonzero((cohort.event == 1) & (cohort.time <= horizon)))
    text = (
        f"Only {count(events, 'event')} had happened by {duration(horizon, cohort.unit)}, so the AUCs can say little. "
        "Go by C, or choose a later horizon."
    )
    return (Notice(text, warning=True),) if events < FEW_EVENTS else ()
