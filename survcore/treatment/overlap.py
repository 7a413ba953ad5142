"""The overlap rule: whether the cohort can say how a patient would do on an arm."""

from dataclasses import dataclass, replace

import numpy as np

from survcore.stats.arrays import Flags, Floats, Integers
from survcore.stats.censoring import Censoring
from survcore.stats.entry import delays, window
from survcore.treatment.covariates import Covariates
from survcore.treatment.propensity import Propensity
from survcore.words import count, duration

RARE = 0.05  # a chance of an arm below this, and below a fifth of the arm's share, is "almost never"
MOST_DOUBT = 0.2  # the share of a patient's plausible fillings that may lack an arm
FEWEST_FOLLOWED = 5

# Why an arm is unsupported. From SUBGROUP up, the code counts through the subgroups.
SUPPORTED, UNLIKE, SHORT, PERHAPS, SELDOM, SUBGROUP = range(6)


@dataclass(frozen=True, eq=False)
class Overlap:
    """`names`, `floor` and `reach` are for the cohort's arms. `basis` gives the one that each compared arm rests on."""

    propensity: Propensity
    names: tuple[str, ...]
    floor: Floats
    reach: Floats  # the last time to which enough patients were followed
    basis: Integers

    @classmethod
    def of(cls, propensity: Propensity, names: tuple[str, ...], arm: Integers, reach: list[float]) -> "Overlap":
        floor = np.minimum(RARE, np.bincount(arm) / len(arm) / 5)
        return cls(propensity, names, floor, np.array(reach), np.arange(len(names)))

    def resting_on(self, arm: int) -> "Overlap":
        """For two arms that both take their hazard from this one."""
        return replace(self, basis=self.basis[[arm, arm]])

    def obstacles(self, covariates: Covariates, x: Floats, unlike: Flags, horizon: float) -> Integers:
        """x: patients x fillings x design terms. unlike: patients x columns. Gives patients x arms, as codes."""
        codes = np.where(self.propensity(x) < self.floor, SELDOM, SUPPORTED)
        inside = covariates.inside(x)
        for place in reversed(range(inside.shape[-1])):
            codes[inside[..., place], covariates.subgroups[place].arm] = SUBGROUP + place
        lacking, same = (codes > 0).mean(1), (codes == codes[:, :1]).all(1)
        unsure = np.select([lacking > 1 - MOST_DOUBT, lacking > MOST_DOUBT], [SELDOM, PERHAPS], SUPPORTED)
        found = np.where(same, codes[:, 0], unsure)
        found[:, self.reach < horizon] = SHORT
        found[unlike.any(1)] = UNLIKE
        return found[:, self.basis]

    def why(self, covariates: Covariates, arm: int, code: int, unit: str | None) -> str:
        """The end of a sentence that begins "These data cannot say, because". UNLIKE is worded by the caller."""
        name = self.names[self.basis[arm]]
        if code == SHORT:
            return f"too few patients given {name} were followed beyond {duration(self.reach[self.basis[arm]], unit)}"
        if code == PERHAPS:
            return f"this patient may be of a kind that almost never had {name}, depending on values that are unknown"
        if code == SELDOM:
            return f"similar patients almost never had {name}"
        group = covariates.subgroups[code - SUBGROUP]
        had = f"only {group.treated:,}" if group.treated else "none"
        never = "almost never" if group.treated else "never"
        return (
            f"similar patients {never} had {name} ({had} of the {count(group.patients, 'patient')} with {group.text})"
        )


def reach_of(time: Floats, event: Integers, entry: Floats | None) -> float:
    """How long an arm was followed. One that ran out of patients through events, not censoring, has no limit."""
    if len(delays(entry)):
        return window(time, event > 0, entry).thins
    censoring = Censoring(time, event)
    enough = censoring.followed * len(time) >= FEWEST_FOLLOWED - 1e-9
    return float(np.append(censoring.times, np.inf)[enough][-1])
