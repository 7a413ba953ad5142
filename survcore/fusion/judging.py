"""Scoring the ways of fusing on held-out patients, with intervals that are paired and allow for the folds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from survcore.data.cohort import Cohort
from survcore.errors import InputError
from survcore.evaluate.accuracy import auc
from survcore.evaluate.concordance import harrell_c
from survcore.evaluate.horizons import FEWEST_EVENTS
from survcore.evaluate.predictions import Predictions, widening
from survcore.fusion.results import Entry
from survcore.fusion.rivals import Rival
from survcore.stats.arrays import Floats, Integers
from survcore.stats.censoring import Outcome
from survcore.stats.influence import Estimate, Score
from survcore.stats.truncation import weighting

TITLES = {
    "early": "Early fusion",
    "intermediate": "Intermediate fusion",
    "late": "Late fusion, logistic",
    "equal": "Equal weights",
    "published": "Published weights",
    "stacked": "Fused model",
}


@dataclass(frozen=True, eq=False)
class Judge:
    """Scores the patients at `rows`, each against others of the same fold. Lists hold C and then the AUC."""

    cohort: Cohort
    rows: Integers
    held_out: Predictions
    horizon: float
    risks: Mapping[Rival, Floats]
    probes: Mapping[Rival, Floats]  # as in `Predictions`
    _known: dict[Rival, list[Estimate | None]] = field(default_factory=dict, init=False)

    @cached_property
    def patients(self) -> Cohort:
        """Their outcomes alone."""
        return replace(self.cohort, features=self.cohort.features.iloc[:, :0], kept_out=None).take(self.rows)

    def entry(self, rival: Rival) -> Entry:
        title = TITLES.get(rival.method) or f"{rival.modality} alone"
        (c, area), (c_gain, area_gain) = self.scores(rival), self.gains(rival, Rival("stacked"))
        return Entry(*rival, title, len(self.rows), c, area, c_gain, area_gain)

    def scores(self, rival: Rival) -> list[Score]:
        factor, events = widening(self.probes[rival]), self.patients.events
        return [each.widened(factor).proportion(events) if each else Score() for each in self._estimates(rival)]

    def gains(self, rival: Rival, other: Rival) -> list[Score]:
        factor = widening(self.probes[rival] - self.probes[other])
        pairs = zip(self._estimates(rival), self._estimates(other), strict=True)
        return [(one - base).widened(factor).plain() if one and base else Score() for one, base in pairs]

    def _estimates(self, rival: Rival) -> list[Estimate | None]:
        if rival not in self._known:
            some, risk, fold = self.patients, self.risks[rival][self.rows], self.held_out.fold[self.rows]
            self._known[rival] = [
                self._attempt(lambda: harrell_c(some.time, some.event, risk, fold, some.entry)),
                self._attempt(lambda: auc(self._outcome, risk, fold)),
            ]
        return self._known[rival]

    def _attempt(self, score: Callable[[], Estimate]) -> Estimate | None:
        try:
            return score() if self.patients.events >= FEWEST_EVENTS else None
        except InputError:  # no two of these patients can be compared
            return None

    @cached_property
    def _outcome(self) -> Outcome:
        some = self.patients
        return weighting(some.time, some.event, some.entry, self.held_out.start).at(self.horizon)
