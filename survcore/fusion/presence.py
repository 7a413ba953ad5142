"""Whether being in a table goes with the outcome, as when only those who lived long enough were scanned.

That is a fact about how the cohort was collected, and would not hold for a new patient, so nothing may predict from it.
"""

from dataclasses import dataclass

import numpy as np
import torch

from survcore.data.cohort import Notice
from survcore.fusion.learning import Learnt
from survcore.models.newton import Likelihood, maximise
from survcore.stats.arrays import Floats
from survcore.work.monitor import Monitor

PRIOR_DEVIATION = 3.0  # of a log hazard ratio, which keeps it finite where only survivors are in a table
CLEAR_Z, NOTABLE_RATIO = 3.3, 1.5


@dataclass(frozen=True, eq=False)
class Presence:
    """The log hazard ratio of having each modality, at the same predicted risk: modalities x causes."""

    effects: Floats
    errors: Floats

    @classmethod
    def of(cls, learnt: Learnt) -> "Presence":
        size, causes = learnt.scores.shape[1:]
        effects, errors = np.zeros((size, causes)), np.ones((size, causes))
        for cause in range(causes):
            if learnt.has.all() or not (sets := learnt.timeline.sets[cause]).event.any():
                continue
            x = torch.from_numpy(np.hstack([learnt.has - learnt.has.mean(0), learnt.scores[..., cause]]))
            likelihood, zeros = Likelihood(x, sets), x.new_zeros(2 * size)
            found = maximise(likelihood, likelihood.at(zeros), zeros + PRIOR_DEVIATION**-2, Monitor(), within=1e-3)
            effects[:, cause] = found.coefficients[:size]
            errors[:, cause] = found.covariance.diagonal()[:size].sqrt()
        return cls(effects, errors)


def presence_cautions(learnt: Learnt) -> list[Notice]:
    presence = Presence.of(learnt)
    return [
        Notice(
            f'Patients in "{name}" had the event at {np.exp(effect):.2g} times the rate of similar patients who are '
            "not in it. Being in a table is never used to predict, so the model's risks are those of the whole cohort, "
            f"and too {'low' if effect > 0 else 'high'} for these patients. Check how they came to be chosen, and that "
            "the table was measured before follow-up began.",
            warning=True,
        )
        for name, effect, error in zip(learnt.ensembles, presence.effects[:, 0], presence.errors[:, 0], strict=True)
        if abs(effect) > max(CLEAR_Z * error, np.log(NOTABLE_RATIO))
    ]
