"""What the whole cohort says about the arms, judged on patients whom the fit had not seen."""

from dataclasses import dataclass, field, replace
from itertools import combinations, permutations

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.data.schema import Schema
from survcore.errors import InputError
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.stats.entry import entries_of
from survcore.stats.influence import Score
from survcore.stats.kaplan_meier import KaplanMeier
from survcore.treatment import robust
from survcore.treatment.averages import Contrast, robust_mean, within
from survcore.treatment.balance import Balance, Chances
from survcore.treatment.followed import CROSS_FITTED, Followed
from survcore.treatment.held_out import CrossFit
from survcore.treatment.late_start import LateStart
from survcore.treatment.overlap import SUPPORTED, Overlap
from survcore.treatment.sample import FEWEST_IN_ARM
from survcore.treatment.verdicts import benefit_phrase, outcome_at, sentence
from survcore.words import listing

BLOCK = 2048


@dataclass(frozen=True, eq=False)
class Evidence:
    """At the fitted horizon. Adjusted figures are for the `patients` who could have had any of the arms in `free`.

    Where they cannot be given they are empty, and `left_out` says why.
    """

    outcome: str  # as in "alive at 5 years"
    names: dict[str, str]  # each arm as it is said in a sentence
    crude: dict[str, Score]  # Kaplan-Meier's freedom from any event, in everyone who had the arm
    chances: Chances
    left_out: str | None = None
    patients: int = 0
    balance: Balance | None = None
    free: dict[str, Score] = field(default_factory=dict)
    incidence: dict[str, Score] = field(default_factory=dict)  # of the event itself
    contrasts: tuple[Contrast, ...] = ()  # every pair, both ways round
    personalising: Score = field(default_factory=Score)  # the gain over giving everyone the best single arm
    followed: Followed | None = None
    randomised: bool = False
    flattered: tuple[str, ...] = ()  # arms whose figures may hold immortal time

    @property
    def ranked(self) -> list[str]:
        """The compared arms, the best on average first."""
        return sorted(self.free, key=lambda arm: -self.free[arm].estimate)

    def contrast(self, arm: str, comparator: str) -> Contrast:
        for each in self.contrasts:
            if (each.arm, each.comparator) == (arm, comparator):
                return each
        raise InputError(self.left_out or f"Choose two different arms from {listing(self.free)}.")

    @property
    def table(self) -> pd.DataFrame:
        rows = {arm: {"crude": self.crude[arm].estimate, **vars(self.free.get(arm, Score()))} for arm in self.crude}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("arm")

    @property
    def headline(self) -> str:
        if not self.free:
            return str(self.left_out)
        best, *others = self.ranked
        benefit = self.contrast(best, others[0]).benefit
        said = self.names[best], self.names[others[0]]
        figures = benefit_phrase(benefit, self.outcome, *said, "patients who could have had either")
        if all(self.contrast(best, other).benefit.low > 0 for other in others):
            if best in self.flattered:
                return f"On average {said[0]} only seems to do best: {figures}. {LateStart.doubt(said[0])}"
            fair = "" if self.randomised else ", as far as recorded differences can be allowed for"
            return f"On average {said[0]} does best{fair}: {figures}."
        return f"On average no option is clearly the best: {figures}."

    @property
    def personalising_sentence(self) -> str:
        gain = self.personalising
        if not self.free:
            return str(self.left_out)
        if gain.low == gain.high == 0:
            return "The same option comes first for everybody, so choosing patient by patient adds nothing."
        verdict = "beats" if gain.low > 0 and not self.flattered else "does not clearly beat"
        figures = benefit_phrase(gain, self.outcome, "a personal choice", "the best single option", "patients")
        return f"Choosing patient by patient {verdict} one option for all. {sentence(figures)}"


def weigh(
    cohort: Cohort,
    schema: Schema,
    known: Floats,
    x: Floats,
    arm: Integers,
    fit: CrossFit,
    overlap: Overlap,
    arms: tuple[str, ...],
    obstacles: Integers,
    horizon: float,
    randomised: bool,
) -> Evidence:
    """obstacles: patients x arms."""
    names, crude = dict(zip(arms, overlap.names, strict=True)), {}
    for each, name in enumerate(arms):
        rows = arm == each
        curve = KaplanMeier.estimate(cohort.time[rows], cohort.event[rows] > 0, entries_of(cohort.entry, rows))
        crude[name] = Score(*map(float, curve.given(float(fit.hazards.edges[0])).at(horizon)))
    outcome = outcome_at(cohort.causes, horizon, cohort.unit)
    found = Evidence(outcome, names, crude, Chances.of(fit.chance, arms, arm, obstacles))
    compared, shared = _common_ground(obstacles == SUPPORTED, arm)
    if len(compared) < 2:
        reason = "Too few patients could have had more than one option, and were followed long enough, to compare them."
        return replace(found, left_out=reason)
    weight = shared * np.isin(arm, compared) / np.maximum(fit.chance[np.arange(len(arm)), arm], overlap.floor[arm] / 2)
    found = replace(found, patients=int(shared.sum()), balance=Balance.of(schema, known, arms, arm, weight))
    if cohort.entry is not None and (cohort.entry > fit.hazards.edges[0]).any():
        reason = (
            "Weighted averages are left out, because patients entered late: those who lived to enter are not a fair "
            "sample of any arm, so no weights can be learnt from them. The hazard ratios do allow for late entry."
        )
        return replace(found, left_out=reason)

    predicted, surprise = _held_out(cohort, x, arm, fit, horizon)
    free, incidence = (
        robust.scores(predicted[each, shared], surprise[each, shared], arm[shared], weight[shared]) for each in (0, 1)
    )
    promised, fold, rows = predicted[0, shared], fit.fold[shared], np.arange(found.patients)
    choice = compared[promised[:, compared].argmax(1)]
    single = np.zeros_like(choice)
    for each in np.unique(fold):
        single[fold == each] = compared[promised[fold == each][:, compared].mean(0).argmax()]
    contrasts = [
        Contrast.of(arms[one], arms[other], free[:, [one, other]], promised[:, [one, other]], fold)
        for one, other in permutations(compared.tolist(), 2)
    ]
    absent = [names[name] for each, name in enumerate(arms) if each not in compared]
    return replace(
        found,
        left_out=f"Too few comparable patients had {listing(absent, joiner='or')} to average over." if absent else None,
        free={arms[each]: within(robust_mean(free[:, each]).plain(), 0) for each in compared},
        incidence={arms[each]: within(robust_mean(incidence[:, each]).plain(), 0) for each in compared},
        contrasts=tuple(contrasts),
        personalising=robust_mean(free[rows, choice] - free[rows, single]).widened(CROSS_FITTED).plain(),
        followed=_followed(cohort, shared, choice == arm[shared], weight, not randomised),
    )


def _common_ground(supported: Flags, arm: Integers) -> tuple[Integers, Flags]:
    """The arms to compare, and the patients who could have had any of them.

    It starts from the pair that most could have had, and adds each arm that keeps a quarter of those patients.
    """

    def shared(arms: tuple[int, ...]) -> Flags:
        return np.logical_and.reduce(supported[:, list(arms)], axis=1)

    def size(arms: tuple[int, ...]) -> int:
        sizes = np.bincount(arm[shared(arms)], minlength=supported.shape[1])
        return int(sizes.sum()) if sizes[list(arms)].min() >= FEWEST_IN_ARM else 0

    every, compared, least = range(supported.shape[1]), tuple[int, ...](), 1.0
    choices: list[tuple[int, ...]] = list(combinations(every, 2))
    while choices and size(best := max(choices, key=size)) >= least:
        compared, least = best, max(least, size(best) / 4)
        choices = [(*best, each) for each in every if each not in best]
    return np.array(sorted(compared), dtype=np.int64), shared(compared)


def _held_out(cohort: Cohort, x: Floats, arm: Integers, fit: CrossFit, horizon: float) -> tuple[Floats, Floats]:
    """For freedom from any event, then the event: each patient's prediction under each arm, and their surprise."""
    times = robust.steps_to(horizon, fit.hazards.edges)
    followed = robust.still_followed(cohort.time, cohort.event, arm, times)
    predicted, surprise = np.zeros((2, len(x), len(followed))), np.zeros((2, len(x)))
    for fold, hazards in enumerate(fit.others):
        for rows in np.array_split(np.flatnonzero(fit.fold == fold), 1 + len(x) // BLOCK):
            for each in range(len(followed)):
                chances, had = robust.outlooks(hazards, x[rows], each, times), arm[rows] == each
                predicted[:, rows, each], own = chances[..., 0], rows[had]
                outcome = cohort.time[own], cohort.event[own]
                surprise[:, own] = robust.surprises(chances[:, had], times, *outcome, followed[each])
    return predicted, surprise


def _followed(cohort: Cohort, shared: Flags, agrees: Flags, weight: Floats, weighted: bool) -> Followed | None:
    counted = weight[shared] > 0
    rows, agrees = np.flatnonzero(shared)[counted], agrees[counted]
    if agrees.all() or not agrees.any():
        return None
    return Followed.of(cohort.time[rows], cohort.event[rows] > 0, agrees, weight[rows], weighted)
