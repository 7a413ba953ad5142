"""Whether a cohort is large enough for its predictors, by Riley and others (Statistics in Medicine, 2019)."""

import math
from dataclasses import dataclass

from survcore.data.cohort import Cohort
from survcore.data.schema import Schema
from survcore.errors import InputError
from survcore.words import count

SHRINKAGE = 0.9  # the least that coefficients should keep of their size in new patients
OPTIMISM = 0.05  # the most by which Nagelkerke's R-squared should flatter
EXPLAINED = 0.15  # the Nagelkerke R-squared to assume when nothing better is known


@dataclass(frozen=True)
class SampleSize:
    """`needed` patients would support the cohort's `terms`; its own `patients` support `supported` terms."""

    patients: int
    events: int
    terms: int
    needed: int
    supported: int

    @property
    def enough(self) -> bool:
        return self.patients >= self.needed

    @property
    def sentence(self) -> str:
        start = f"{count(self.patients, 'patient')} with {count(self.events, 'event')} are"
        rule = f"{count(self.terms, 'predictor term')}: Riley's criteria ask for about {self.needed:,} patients"
        if self.enough:
            return f"{start} enough for {rule}."
        # The criteria rest on a guess at how much the predictors explain, so falling a little short is no cliff.
        if 2 * self.patients >= self.needed:
            return f"{start} workable, though fewer than ideal for {rule}. Risks may come out a little too extreme."
        room = f"room for about {count(self.supported, 'term')}" if self.supported else "no room even for one term"
        return f"{start} too few for {rule}. There is {room}, so go by a model's test on patients it has not seen."


def patients_per_term(event_share: float, explained: float = EXPLAINED) -> float:
    """The stricter of the two criteria against overfitting. `event_share` is events per patient."""
    greatest = 1 - math.exp(2 * event_share * (math.log(event_share) - 1))
    cox_snell, shrinkage = explained * greatest, max(SHRINKAGE, explained / (explained + OPTIMISM))
    return 1 / ((shrinkage - 1) * math.log(1 - cox_snell / shrinkage))


def sample_size(cohort: Cohort) -> SampleSize:
    """A number is one term, and a category one fewer than its levels. Competing events are not events here."""
    if not cohort.events:
        raise InputError("The cohort has no events, so no model can be fitted.")
    # The first rows show that most numbers vary, which spares going through a large cohort.
    varying = [column.name for column in Schema.learn(cohort.features.iloc[:64]).columns if column.low < column.high]
    columns = Schema.learn(cohort.features.drop(columns=varying)).columns
    terms = len(varying) + sum(
        len(column.levels) - 1 if column.levels else column.low < column.high for column in columns
    )
    each = patients_per_term(cohort.events / len(cohort))
    return SampleSize(len(cohort), cohort.events, terms, math.ceil(terms * each), int(len(cohort) / each))
