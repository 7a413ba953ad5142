"""Everything that a model report tells. Whatever a study lacks is None, and its section is left out."""

from dataclasses import dataclass, field

from survcore.consult.reference import Reference
from survcore.data.account import Account
from survcore.data.cohort import Cohort
from survcore.drivers.explanations import CohortExplanation
from survcore.drivers.patterns import Patterns
from survcore.drivers.reduced import CHOSEN_HERE, Reduction
from survcore.drivers.selection import Selection
from survcore.evaluate.case_mix import CaseMix
from survcore.evaluate.leaderboard import Leaderboard
from survcore.evaluate.panel import Panel, Subgroup
from survcore.evaluate.predictions import Predictions
from survcore.evaluate.proportionality import Proportionality
from survcore.figures.outlook import model_warnings
from survcore.fusion.model import Fused
from survcore.fusion.results import Comparison as FusionComparison
from survcore.impute.comparison import Comparison as FillCheck
from survcore.models.cox import Cox
from survcore.models.model import Model
from survcore.models.recalibrated import Recalibrated
from survcore.treatment.recommender import Recommender


@dataclass(frozen=True, eq=False)
class Scored:
    """One test of a model. `method` says how it was made, and `subgroups` are by the label of their column."""

    panel: Panel
    method: str
    subgroups: dict[str, tuple[Subgroup, ...]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings:
    """`own` and `external` test the model as it was trained; `retested` tests its recalibration.

    A model that came in a file has no `cohort`. `absent` says, by its page, what the study could add to the report.
    """

    study: str
    title: str
    model: Model
    reference: Reference
    absent: dict[str, str] = field(default_factory=dict)

    cohort: Cohort | None = None
    account: Account | None = None
    fill_check: FillCheck | None = None

    leaderboard: Leaderboard | None = None
    cox: Cox | None = None
    proportionality: Proportionality | None = None
    held_out: Predictions | None = None

    own: Scored | None = None
    external: Scored | None = None
    external_as_received: bool = False  # that test is of a model that came already recalibrated
    retested: Scored | None = None
    mix: CaseMix | None = None
    hospital: Account | None = None
    unscored: tuple[str, ...] = ()  # why a test is missing, or not shown in full

    recommender: Recommender | None = None
    allocation_unsaid: bool = False  # nobody has said whether the treatment was randomised
    drawn: tuple[str, ...] = ()
    published: Recommender | None = None

    selection: Selection | None = None
    patterns: Patterns | None = None
    reduction: Reduction | None = None
    explanation: CohortExplanation | None = None

    fused: Fused | None = None
    fusion: FusionComparison | None = None

    @property
    def base(self) -> Model:
        """The model as it was trained on the study's own cohort."""
        model = self.model
        while isinstance(model, Recalibrated):
            model = model.base
        return model

    @property
    def base_title(self) -> str:
        return self.title.partition(", recalibrated")[0]

    @property
    def on_stable(self) -> bool:
        """Whether the gate chose its predictors."""
        return CHOSEN_HERE in self.base.notices

    @property
    def unit(self) -> str | None:
        return self.model.record.unit

    @property
    def causes(self) -> tuple[str, ...]:
        return self.model.record.causes

    @property
    def tests(self) -> list[Scored]:
        return [each for each in (self.own, self.external, self.retested) if each]

    @property
    def doubts(self) -> list[str]:
        """Whether it failed to beat guessing. A model that came with no record has not been asked to."""
        return model_warnings(self.reference) if self.own or self.retested else []

    @property
    def was_compared(self) -> bool:
        """Whether the model is one of the leaderboard's."""
        return any(each.title == self.base_title for each in (self.leaderboard.entries if self.leaderboard else ()))
