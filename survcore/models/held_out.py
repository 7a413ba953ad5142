"""One held-out score for every kind of model: the chance it gave each event of befalling the patient it did."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from survcore.models.baseline import Timeline
from survcore.stats.arrays import Floats, Integers

ENOUGH_EVENTS = 4000  # held out, to compare models by; further members would add time and little else
MOST_MEMBERS = 10


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Predictions for patients that a member was neither trained nor stopped on."""

    rows: Tensor  # members x patients, latest first
    log_hazard: Tensor  # members x patients x causes x periods, up to a constant in each member, cause and period
    period: Integers | None = None  # in which each of the cohort's patients left; None where there is only one

    def odds(self, timeline: Timeline) -> Floats:
        """For each held-out event, the patient's hazard over the mean of those at risk, averaged over members.

        Its logarithm is the event's gain in partial likelihood over a model that knows nothing.
        """
        rows, log_hazard = self.rows, self.log_hazard.double()
        code = torch.from_numpy(timeline.code)[rows]
        sets = timeline.ranks.sets(rows, 1, torch.float64)
        hazard = (log_hazard - log_hazard.amax(1, keepdim=True)).clamp(min=-300).exp()
        member, patient = code.nonzero(as_tuple=True)
        row, cause, size = rows[member, patient].numpy(), code[member, patient] - 1, sets.stop[member, 0, patient]
        period = np.zeros_like(row) if self.period is None else self.period[row]
        own, total = hazard[member, patient, cause, period], hazard.cumsum(1)[member, size - 1, cause, period]
        if sets.entries:
            waiting = sets.entries.count[member, 0, patient]
            by_entry = hazard.take_along_dim(sets.entries.order[:, 0, :, None, None], 1).cumsum(1)
            total = (total - pad(by_entry, (0, 0, 0, 0, 1, 0))[member, waiting, cause, period]).maximum(own)
            size = size - waiting
        odds = own * size / total
        repeats = np.bincount(row)
        return np.bincount(row, odds.numpy())[repeats > 0] / repeats[repeats > 0]


def judges(held: Tensor, timeline: Timeline) -> int:
    """How many of the members, whose held-out rows these are, it takes to judge a model."""
    events = np.count_nonzero(timeline.code[held[0].numpy()])
    return min(len(held), MOST_MEMBERS, 1 + ENOUGH_EVENTS // max(int(events), 1))
