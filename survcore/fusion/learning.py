"""The modalities' ensembles on one cohort, with the out-of-fold predictions that every weighting starts from."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from survcore.data.cohort import Cohort, Notice
from survcore.data.schema import Schema
from survcore.errors import InputError
from survcore.fusion.encoder import CLINICAL, JoinedEncoder, Table, who_has
from survcore.fusion.ensemble import Ensemble
from survcore.fusion.networks import Split
from survcore.fusion.projection import Projection
from survcore.models.baseline import Baseline, Timeline
from survcore.models.encoder import Encoder
from survcore.models.prepared import latest_first
from survcore.nets.device import pick_device
from survcore.stats.arrays import Flags, Floats
from survcore.stats.censoring import Outcome
from survcore.stats.truncation import weighting
from survcore.words import count
from survcore.work.monitor import Monitor
from survcore.work.workers import Workers

FEWEST_PATIENTS, FEWEST_EVENTS = 15, 8  # with a modality, for it to be learnt


@dataclass(frozen=True, eq=False)
class Learnt:
    """Patients are sorted latest first. Modalities are in the order of `ensembles`."""

    encoder: JoinedEncoder
    terms: Floats
    timeline: Timeline
    twins: Tensor | None
    ensembles: dict[str, Ensemble]
    has: Flags  # patients x modalities
    member_scores: list[Floats]  # for each modality: members x patients x causes
    unseen: list[Flags]  # for each modality: members x patients
    scores: Floats  # patients x modalities x causes: the mean of the members that were trained without the patient
    left_out: dict[str, Notice]

    def baseline(self, scores: Floats) -> Baseline:
        """scores: patients x causes. Members share it, since their log hazards are centred alike."""
        members = len(self.unseen[0])
        return self.timeline.baseline(torch.from_numpy(scores.T.copy()), lambda sums: np.ones((members, *sums.shape)))

    def outcome(self, horizon: float) -> Outcome:
        """Where each patient stood then, weighted for censoring."""
        timeline = self.timeline
        return weighting(timeline.time, timeline.code, timeline.entry, timeline.start).at(horizon)

    @cached_property
    def baselines(self) -> list[Baseline]:
        """For each ensemble as it is, without recalibration."""
        return [self.baseline(self.scores[:, place]) for place in range(len(self.ensembles))]


def learn(cohort: Cohort, members: int, seed: int, device: torch.device, monitor: Monitor) -> Learnt:
    encoder, terms, left_out = _encoded(cohort, seed, device, monitor)
    order, timeline, twins = latest_first(cohort, np.where(np.isnan(terms), 0.0, terms))
    terms = terms[order]
    if not terms[:, encoder.spans[CLINICAL]].any():
        left_out = {CLINICAL: Notice("No clinical column varies between patients, so they have no weight.")} | left_out
    names = [name for name in encoder.spans if name not in left_out]
    if not names:
        raise InputError(" ".join(["There is nothing to fuse.", *map(str, left_out.values())]))
    has = np.stack([encoder.has(name, terms) for name in names], axis=1)
    ensembles, member_scores, unseen, means = {}, [], [], []
    task = partial(_learn_modality, timeline, twins, members, seed, device)
    modalities = (
        (name, encoder.schemas[name], terms[:, encoder.spans[name]], has[:, place]) for place, name in enumerate(names)
    )
    learnt = list(Workers.chosen().each(task, modalities, len(names), monitor))
    for name, (ensemble, scores, held) in zip(names, learnt, strict=True):
        ensembles[name] = ensemble
        member_scores.append(scores)
        unseen.append(held)
        means.append(scores.sum(0, dtype=float, where=held[..., None]) / held.sum(0).clip(min=1)[:, None])
    return Learnt(
        encoder, terms, timeline, twins, ensembles, has, member_scores, unseen, np.stack(means, axis=1), left_out
    )


def _learn_modality(
    timeline: Timeline,
    twins: Tensor | None,
    members: int,
    seed: int,
    device: torch.device,
    modality: tuple[str, Schema, Floats, Flags],
    monitor: Monitor,
) -> tuple[Ensemble, Floats, Flags]:
    """Its ensemble, the members' scores, and whom each member has not seen."""
    name, schema, terms, has = modality
    split = Split.of(timeline, np.flatnonzero(has), twins, members, seed)
    projection = Projection.learn(terms if has.all() else terms[has], schema, name == CLINICAL)
    ensemble, scores = Ensemble.learn(projection, terms, has, split, pick_device(device), monitor.part(0, 1, name))
    return ensemble, scores, split.unseen().numpy()


def _encoded(
    cohort: Cohort, seed: int, device: torch.device, monitor: Monitor
) -> tuple[JoinedEncoder, Floats, dict[str, Notice]]:
    tables, left_out = [], {}
    for name, columns in cohort.modalities.items():
        monitor.check()
        features = cohort.features[list(columns)]
        has = who_has(features)
        patients, events = int(has.sum()), int(np.count_nonzero(cohort.event[has] == 1))
        if patients < FEWEST_PATIENTS or events < FEWEST_EVENTS:
            text = (
                f'"{name}" has no weight: it covers {count(patients, "patient")} with {count(events, "event")}, and '
                f"learning from a table takes at least {FEWEST_PATIENTS} and {FEWEST_EVENTS}."
            )
            left_out[name] = Notice(text, warning=True)
            continue
        table = Table.learn(name, features if has.all() else features[has], cohort, seed)
        if np.less(*table.scaling.ranges).any():
            tables.append(table)
        else:
            left_out[name] = Notice(
                f'"{name}" has no weight: none of its columns varies between patients.', warning=True
            )
    clinical = cohort.features.drop(columns=[column for columns in cohort.modalities.values() for column in columns])
    # The imputer's networks would take as long as all the ensembles, and leave the ranking as it is.
    own, filled = Encoder.learn(replace(cohort, features=clinical), seed, device, monitor.silent(), refine=False)
    encoder = JoinedEncoder(own, tuple(tables))
    terms = encoder.standardise(cohort.features)
    terms[:, encoder.spans[CLINICAL]] = filled
    return encoder, encoder.fill(terms), left_out
