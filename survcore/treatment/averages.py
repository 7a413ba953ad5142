"""Each arm's average effect, and the worth of choosing patient by patient, from doubly robust scores."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from survcore.stats.arrays import Floats, Integers
from survcore.stats.influence import Estimate, Score, mean
from survcore.stats.kaplan_meier import Z95

SMALLEST_GROUP, MOST_GROUPS = 150, 5


@dataclass(frozen=True)
class BenefitGroup:
    patients: int
    predicted: float
    observed: Score


@dataclass(frozen=True)
class Contrast:
    """`benefit` is the gain in freedom from any event with `arm`, and `risk_ratio` compares the risks of any event."""

    arm: str
    comparator: str
    benefit: Score
    risk_ratio: Score
    groups: tuple[BenefitGroup, ...]  # by predicted benefit, the least first

    @classmethod
    def of(cls, arm: str, comparator: str, scores: Floats, predicted: Floats, fold: Integers) -> "Contrast":
        """scores and predicted: patients x (the arm, the comparator)."""
        risks, gain, promised = [mean(1 - each) for each in scores.T], -np.diff(scores)[:, 0], -np.diff(predicted)[:, 0]
        ratio = _cautious(risks[0] / risks[1]).positive() if min(each.value for each in risks) > 0 else Score()
        # Ranked within folds: a fold in which the arm did well is predicted by folds in which it did less well.
        size, group = int(np.clip(len(gain) // SMALLEST_GROUP, 1, MOST_GROUPS)), np.zeros(len(gain), dtype=int)
        for each in np.unique(fold):
            own = promised[fold == each]
            group[fold == each] = np.searchsorted(np.sort(own), own) * size // len(own)
        members = [group == each for each in np.unique(group)]
        groups = [
            BenefitGroup(int(at.sum()), float(promised[at].mean()), robust_mean(gain[at]).plain()) for at in members
        ]
        return cls(arm, comparator, within(robust_mean(gain).plain(), -1), ratio, tuple(groups))

    @property
    def e_value(self) -> float:
        """The risk ratio that an unmeasured confounder would need, with both arm and outcome, to explain the effect."""
        return _e_value(self.risk_ratio.estimate)

    @property
    def e_value_of_limit(self) -> float:
        """The same, to bring the interval to no effect."""
        ratio = self.risk_ratio
        return 1.0 if ratio.low <= 1 <= ratio.high else _e_value(ratio.low if ratio.low > 1 else ratio.high)

    @property
    def confounding(self) -> str:
        if math.isnan(self.e_value):
            return "There are too few events to say how much an unrecorded difference between the arms could explain."
        text = (
            f"Something unrecorded could explain this difference if it were {self.e_value:.1f} times as common in one "
            f"arm and raised the risk {self.e_value:.1f} times (the E-value)."
        )
        if self.e_value_of_limit == 1:
            return f"{text} Chance alone could also explain it."
        return f"{text} At {self.e_value_of_limit:.2f} times, the difference would no longer be clear."


def robust_mean(scores: Floats) -> Estimate:
    return _cautious(mean(scores))


def _cautious(estimate: Estimate) -> Estimate:
    """Where a few heavy weights carry the variance it is itself uncertain, so use t with Satterthwaite's freedom."""
    squares = estimate.influence**2
    if not squares @ squares > 0:
        return estimate
    return estimate.widened(float(stdtrit(max(squares.sum() ** 2 / (squares @ squares), 3), 0.975)) / Z95)


def within(score: Score, least: float) -> Score:
    """A doubly robust mean can stray past what a chance, or a difference of chances, can be."""
    return Score(*np.clip([score.estimate, score.low, score.high], least, 1).tolist())


def _e_value(ratio: float) -> float:
    """VanderWeele and Ding (2017)."""
    ratio = max(ratio, 1 / ratio)
    return ratio + math.sqrt(ratio * (ratio - 1))
