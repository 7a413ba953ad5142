"""A comparison of treatments as it is shown: which two arms are set against each other, their names and colours."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from survcore.causes import free_of, had
from survcore.consult.patient import Value
from survcore.figures import style
from survcore.treatment.comparison import Benefit, Comparison
from survcore.treatment.recommender import Recommender
from survcore.treatment.verdicts import outcome_at
from survcore.words import capitalised, duration, listing

_CONTROL = re.compile(
    r"(no|n|none|false|0|obs|observation|placebo|control|untreated|standard|usual care)\b|对照|安慰剂|无$"
)


@dataclass(frozen=True, eq=False)
class Options:
    """A comparison as it is shown: with `arm` set against `comparator`, for `values` with the what-if `changes`."""

    recommender: Recommender
    comparison: Comparison
    arm: str
    comparator: str
    values: dict[str, Value]
    changes: dict[str, Value]
    colours: dict[str, str]

    @property
    def benefit(self) -> Benefit | None:
        return next((each for each in self.comparison.benefits if each.arm == self.arm), None)

    @property
    def when(self) -> str:
        return duration(self.comparison.horizon, self.recommender.basis.unit)

    @property
    def outcome(self) -> str:
        """`alive at 5 years`"""
        return outcome_at(self.recommender.basis.causes, self.comparison.horizon, self.recommender.basis.unit)

    @property
    def state(self) -> str:
        """Being free of every event, in a word."""
        return "alive" if free_of(self.recommender.basis.causes) == "alive" else "event-free"

    @property
    def otherwise(self) -> str:
        """What befell those who are not free of every event."""
        causes = self.recommender.basis.causes
        return listing(map(had, causes), joiner="or") if len(causes) < 4 else "had an event"

    def name(self, arm: str) -> str:
        return self.recommender.basis.names.get(arm, arm)

    def title(self, arm: str) -> str:
        return arm_title(self.recommender, arm)


def arm_title(recommender: Recommender, arm: str) -> str:
    """An arm's name on its own. The user's spelling is kept, since `mFOLFOX` is not `MFOLFOX`."""
    name = recommender.basis.names.get(arm, arm)
    return capitalised(name) if name.split(" ")[0].islower() else name


def arm_colours(drawn: Sequence[str], arms: Sequence[str]) -> dict[str, str]:
    """The arms that the Data page draws keep their colours, and any others take the next ones."""
    return {arm: style.group_colour(place) for place, arm in enumerate(dict.fromkeys([*drawn, *arms]))}


def usual_comparator(recommender: Recommender, ranked: Sequence[str]) -> str:
    """The control arm, or else the worst of the `ranked` ones, which are those that the data can speak for."""
    arms = recommender.arms
    controls = [arms[0]] if recommender.trial else [each for each in arms if _CONTROL.match(each.casefold())]
    return next((each for each in controls if each in ranked or len(ranked) < 2), (ranked or arms)[-1])
