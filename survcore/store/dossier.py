"""What travels with a model in its file: its recommender, its cohort's curves, its tests and its recipe."""

from dataclasses import dataclass

from survcore.consult.reference import Reference
from survcore.data.recipe import Recipe
from survcore.evaluate.leaderboard import Leaderboard
from survcore.evaluate.panel import Panel
from survcore.treatment.recommender import Recommender


@dataclass(frozen=True, eq=False)
class Tested:
    """One test of the model, with a panel for each horizon that could be scored, earliest first."""

    method: str  # how it was made, in a sentence
    panels: tuple[Panel, ...]

    def nearest(self, horizon: float) -> Panel:
        return min(self.panels, key=lambda panel: abs(panel.horizon - horizon))


@dataclass(frozen=True, eq=False)
class Dossier:
    """A recalibrated model's `held_out` test is of the model that it was made from, and its `reference` is local."""

    title: str  # the model's
    reference: Reference
    held_out: Tested | None = None
    external: Tested | None = None  # at another hospital
    leaderboard: Leaderboard | None = None
    recommender: Recommender | None = None  # from the cohort's own arms
    published: Recommender | None = None  # with a published trial's effect, which then takes its place
    no_recommender: str = ""  # why the cohort gave none
    drawn: tuple[str, ...] = ()  # the arms, in the order that gives them their colours
    recipe: Recipe | None = None
    discreet: bool = False  # whether it has been through `disclosure`, as one from a file has

    @property
    def recommenders(self) -> tuple[Recommender, ...]:
        return tuple(each for each in (self.recommender, self.published) if each)

    @property
    def adviser(self) -> Recommender | None:
        """The recommender to go by."""
        return self.published or self.recommender
