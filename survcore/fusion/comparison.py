"""`compare_fusion`: every way of fusing on the same outer folds, and whether each table adds to the clinical data."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Event

import numpy as np
import pandas as pd
import torch

from survcore.data.cohort import Cohort, Notice
from survcore.errors import InputError
from survcore.evaluate.accuracy import auc
from survcore.evaluate.concordance import harrell_c
from survcore.evaluate.cross_validation import PROBED, out_of_fold
from survcore.evaluate.horizons import FEWEST_EVENTS
from survcore.evaluate.predictions import Predictions, percentiles, widening
from survcore.fusion.encoder import CLINICAL, who_has
from survcore.fusion.findings import addition
from survcore.fusion.fitting import check, fusion_horizon, weigh
from survcore.fusion.learning import learn
from survcore.fusion.model import Fused
from survcore.fusion.results import Comparison, Entry
from survcore.fusion.rivals import JOINED, Rival, rival_risks
from survcore.models.training import record_of
from survcore.nets.device import pick_device
from survcore.nets.monitor import Monitor, Progress
from survcore.stats.arrays import Floats
from survcore.stats.influence import Estimate, Score
from survcore.stats.truncation import weighting
from survcore.words import count, duration

TITLES = {
    "early": "Early fusion",
    "intermediate": "Intermediate fusion",
    "late": "Late fusion, logistic",
    "equal": "Equal weights",
    "published": "Published weights",
    "stacked": "Fused model",
}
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
    record_of(cohort, seed, where)
    numbered = replace(cohort, features=cohort.features.set_axis(pd.RangeIndex(len(cohort))), kept_out=None)
    probed = np.random.default_rng(seed).permutation(len(cohort))[:PROBED]
    risks: dict[Rival, Floats] = defaultdict(lambda: np.zeros(len(cohort)))
    probes: dict[Rival, Floats] = defaultdict(lambda: np.full((folds, len(probed)), 0.5))
    weights: list[pd.Series] = []

    def fit(training: Cohort) -> Fused:
        fold, record = len(weights), record_of(training, seed, where)
        part = monitor.part(fold / folds, (fold + 1) / folds)
        learnt = learn(training, int(members), record.seed, where, part.part(0, 0.5))
        model = weigh(training, learnt, record, "stacked", horizon)
        rows = np.setdiff1d(np.arange(len(cohort)), training.features.index)
        asked = numbered.take(np.append(rows, probed))
        for rival, risk in rival_risks(model, learnt, asked, where, monitor.silent()).items():
            risks[rival][rows], probes[rival][fold] = risk[: len(rows)], percentiles(risk[len(rows) :])
        weights.append(model.weights)
        return model

    held_out = out_of_fold(numbered, fit, folds=folds, seed=seed, horizons=(horizon,), monitor=monitor.silent())[
        Fused.kind
    ]
    everyone = Judge.of(cohort, np.ones(len(cohort), dtype=bool), held_out, horizon, risks, probes)
    judges = {CLINICAL: everyone} | {
        name: Judge.of(cohort, who_has(cohort.features[list(columns)]), held_out, horizon, risks, probes)
        for name, columns in cohort.modalities.items()
    }
    rivals = [Rival("modality", name, whole) for name in judges for whole in (False, True)]
    rivals += [Rival(method, "", whole) for method in TITLES for whole in (False, True)]
    entries = tuple(judges.get(rival.modality, everyone).entry(rival) for rival in rivals if rival in risks)
    additions = []
    for name in cohort.modalities:
        judge, alone = judges[name], Rival("modality", CLINICAL)
        joined = Rival(JOINED, name) if alone in risks else Rival("modality", name)
        scores = judge.scores(alone)[0], judge.scores(joined)[0], *judge.gains(joined, alone)
        learnt_always = all(name in each.index[each.notna()] for each in weights) and joined in risks
        additions.append(addition(name, len(judge.cohort), judge.cohort.events, *scores, learnt_always))
    monitor.report(Progress(1.0))
    fold_weights = {name: tuple(float(each[name]) for each in weights) for name in judges}
    return Comparison(
        entries, tuple(additions), horizon, int(folds), int(members), held_out, fold_weights, _notices(cohort, horizon)
    )


def _notices(cohort: Cohort, horizon: float) -> tuple[Notice, ...]:
    events = int(np.count_nonzero((cohort.event == 1) & (cohort.time <= horizon)))
    text = (
        f"Only {count(events, 'event')} had happened by {duration(horizon, cohort.unit)}, so the AUCs can say little. "
        "Go by C, or choose a later horizon."
    )
    return (Notice(text, warning=True),) if events < FEW_EVENTS else ()


@dataclass(frozen=True, eq=False)
class Judge:
    """Scores rivals on some of the patients, each against others of the same fold."""

    cohort: Cohort
    estimates: Callable[[Rival], tuple[Estimate | None, Estimate | None]]
    probes: dict[Rival, Floats]

    @classmethod
    def of(cls, cohort, chosen, held_out: Predictions, horizon: float, risks, probes) -> "Judge":
        from functools import cache

        rows = np.flatnonzero(chosen)
        some, fold = (
            replace(cohort, features=cohort.features.iloc[:, :0], kept_out=None).take(rows),
            held_out.fold[rows],
        )

        def attempt(score: Callable[[], Estimate]) -> Estimate | None:
            try:
                return score() if some.events >= FEWEST_EVENTS else None
            except InputError:  # no two of these patients can be compared
                return None

        @cache
        def estimates(rival: Rival) -> tuple[Estimate | None, Estimate | None]:
            risk = risks[rival][rows]
            return (
                attempt(lambda: harrell_c(some.time, some.event, risk, fold, some.entry)),
                attempt(
                    lambda: auc(weighting(some.time, some.event, some.entry, held_out.start).at(horizon), risk, fold)
                ),
            )

        return cls(some, estimates, probes)

    def scores(self, rival: Rival) -> list[Score]:
        """C and the AUC."""
        factor = widening(self.probes[rival])
        return [
            each.widened(factor).proportion(self.cohort.events) if each else Score() for each in self.estimates(rival)
        ]

    def gains(self, rival: Rival, other: Rival) -> list[Score]:
        factor, pairs = (
            widening(self.probes[rival] - self.probes[other]),
            zip(self.estimates(rival), self.estimates(other), strict=True),
        )
        return [(one - base).widened(factor).plain() if one and base else Score() for one, base in pairs]

    def entry(self, rival: Rival) -> Entry:
        title = TITLES.get(rival.method) or f"{rival.modality} alone"
        return Entry(*rival, title, len(self.cohort), *self.scores(rival), *self.gains(rival, Rival("stacked")))
