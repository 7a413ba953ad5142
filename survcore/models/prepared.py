"""A cohort made ready once, for all the models and trials that are then fitted to it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from survcore.data.cohort import Cohort
from survcore.models.baseline import Timeline
from survcore.models.cox import unknown_arm
from survcore.models.encoder import Encoder
from survcore.models.inputs import Inputs
from survcore.models.model import Record
from survcore.models.ordering import in_order
from survcore.nets.batches import member_split
from survcore.nets.device import seeded
from survcore.stats.arrays import Floats, Integers
from survcore.work.monitor import Monitor

FEWEST_DISTINCT = 50


@dataclass(frozen=True, eq=False)
class Prepared:
    """Patients are sorted latest first."""

    record: Record
    encoder: Encoder
    inputs: Inputs
    terms: Floats
    no_arm: Floats  # patients x 0 or 1 extra terms
    timeline: Timeline
    twins: Tensor | None  # the same number for rows that are copies of one patient
    device: torch.device

    @classmethod
    def of(cls, cohort: Cohort, record: Record, device: torch.device, monitor: Monitor) -> "Prepared":
        encoder, terms = Encoder.learn(cohort, record.seed, device, monitor)
        order, timeline, twins = latest_first(cohort, terms)
        terms = in_order(terms, order)
        inputs = Inputs.learn(terms, encoder.schema)
        return cls(record, encoder, inputs, terms, unknown_arm(encoder, cohort)[order], timeline, twins, device)

    @cached_property
    def x(self) -> Tensor:
        """What a network sees: patients x inputs, on the device."""
        return torch.from_numpy(self.inputs.for_network(self.terms, np.float32)).to(self.device)

    def split(self, members: int, seed: int) -> tuple[Tensor, Tensor]:
        """Each member's training and held-out rows. With one seed, every kind of model holds out the same patients."""
        return member_split(torch.from_numpy(self.timeline.code), members, seeded(seed), self.twins)


def latest_first(cohort: Cohort, terms: Floats) -> tuple[Integers, Timeline, Tensor | None]:
    """The patients' order, their outcomes in that order, and the same number for rows that are copies of one."""
    # Patients who share an outcome are ordered by their features, so the file's row order cannot matter.
    signature = (terms @ np.sqrt(np.arange(2, terms.shape[1] + 2))).round(9)
    entries = () if cohort.entry is None else (cohort.entry,)
    order = np.lexsort((*entries, signature, cohort.event, -cohort.time))
    timeline = Timeline.of(cohort, order)
    return order, timeline, _twins(signature[order], timeline)


def _twins(signature: Floats, timeline: Timeline) -> Tensor | None:
    """A copy of a training patient among the held-out ones would reward a network for learning patients by heart.

    Where patients with the same features often differ in outcome, equal rows are coincidence, and are left alone.
    """
    differs = (np.diff(signature) != 0) | (np.diff(timeline.time) != 0) | (np.diff(timeline.code) != 0)
    distinct = 1 + int(differs.sum())
    if not FEWEST_DISTINCT <= distinct < len(signature) or len(np.unique(signature)) < 0.9 * distinct:
        return None
    return torch.from_numpy(np.append(0, differs.cumsum()))
