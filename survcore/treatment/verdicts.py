"""Choosing among the arms that the data support, and saying why."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from survcore.causes import free_of
from survcore.consult.row_notes import kinds_of
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.stats.influence import Score
from survcore.treatment.hazards import limits
from survcore.treatment.late_start import LateStart
from survcore.treatment.overlap import SUPPORTED
from survcore.words import capitalised, duration, listing

BETTER, NO_CLEAR_DIFFERENCE, CANNOT_SAY = "better", "no clear difference", "cannot say"


@dataclass(frozen=True, eq=False)
class Standing:
    """How the arms compare for each patient. Arrays are patients, or patients x arms."""

    obstacles: Integers
    free: Floats
    best: Integers  # -1 where fewer than two arms are supported
    rival: Integers  # the arm over which the best one's lead is least certain
    lead: Floats  # patients x (estimate, low, high), over the rival
    beaten: Flags  # arms that trail the best one even allowing for every pair having been compared

    @classmethod
    def of(cls, free: Floats, drawn: Iterable[Floats], obstacles: Integers) -> "Standing":
        """free: patients x arms. drawn: patients x arms x draws, for a few patients after another.

        Asking the winner to beat every other arm at the two-sided 95% level allows for its having been picked:
        a false win is likeliest when exactly two arms tie at the top, and then it is 5%.
        """
        rows, supported = np.arange(len(free)), obstacles == SUPPORTED
        # Rounded, so that the size of a batch cannot break a tie.
        best = np.where(supported, free.round(12), -1).argmax(1)
        is_other, pairs = np.arange(free.shape[1]) != best[:, None], free.shape[1] * (free.shape[1] - 1) // 2
        others, ends, start = supported & is_other, np.zeros((3, *free.shape)), 0
        for draws in drawn:
            own, start = slice(start, start + len(draws)), start + len(draws)
            patient, arm = is_other[own].nonzero()
            leads = draws[patient, best[own][patient]] - draws[patient, arm]
            low, high = limits(leads)
            ends[:, own][:, patient, arm] = low, high, limits(leads, 0.025 / pairs)[0] if pairs > 1 else low
        low, high, strict = ends
        rival, can_say = np.where(others, low, np.inf).argmin(1), others.any(1)
        lead = np.stack([free[rows, best] - free[rows, rival], low[rows, rival], high[rows, rival]], axis=1)
        beaten = others & (strict > 0)
        lead[~can_say] = np.nan
        return cls(obstacles, free, np.where(can_say, best, -1), rival, lead, beaten)

    @classmethod
    def among(cls, parts: Sequence["Standing"], rows: Integers) -> "Standing":
        """These patients of all the parts together."""
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts])[rows] for each in fields(cls)))

    def kinds(self, unlike: Flags, worthwhile: float) -> tuple[Integers, Integers]:
        """`kinds_of` patient by everything that a verdict's words depend on, so that each is worded once."""
        lead = np.nan_to_num(self.lead.T)
        flags = np.packbits(np.column_stack([self.beaten, unlike]), axis=1)
        sizes = *np.round(100 * lead), *np.sign(lead), *np.sign(lead - worthwhile)
        return kinds_of([self.best, self.rival, *self.obstacles.T, *flags.T, *(each.astype(int) for each in sizes)])


@dataclass(frozen=True)
class Verdict:
    """`kind` is BETTER, NO_CLEAR_DIFFERENCE or CANNOT_SAY. `lead` is the best arm's over `rival`, as a probability."""

    kind: str
    best: str | None
    rival: str | None
    lead: Score
    reason: str

    @property
    def clear(self) -> bool:
        return self.kind == BETTER


def spoken(arm: str, treatment: str) -> str:
    """An arm in a sentence. A label that means nothing alone, such as `yes` or `2`, takes its column's name."""
    if arm.casefold() in ("yes", "y", "true"):
        return treatment
    if arm.casefold() in ("no", "n", "false", "none"):
        return f"no {treatment}"
    return f"{treatment} {arm}" if len(arm) == 1 or arm.replace(".", "").isdigit() else arm


def outcome_at(causes: tuple[str, ...], horizon: float, unit: str | None) -> str:
    """`alive at 5 years`"""
    return f"{free_of(causes)} at {duration(horizon, unit)}"


def benefit_phrase(benefit: Score, outcome: str, arm: str, comparator: str, who: str = "patients like this") -> str:
    """`of 100 patients like this, about 9 more are alive at 5 years with A than with B (between 3 and 15)`"""
    people, low, high = (round(100 * each) for each in (benefit.estimate, benefit.low, benefit.high))
    if low == high == 0:
        span = "a difference of under 1"
    elif benefit.low > 0 or benefit.high < 0:
        near, far = sorted((abs(low), abs(high)))
        span = f"between {near or 'under 1'} and {far}" if near < far else "give or take under 1"
    else:
        ends = (f"{abs(size)} {way}" if size else "no difference" for size, way in ((low, "fewer"), (high, "more")))
        span = f"between {' and '.join(ends)}"
    if people or benefit.low > 0 or benefit.high < 0:
        size, way = f"about {abs(people)}" if people else "under 1", "more" if benefit.estimate > 0 else "fewer"
        amount = f"{size} {way} {'are' if abs(people) > 1 else 'is'}"
        return f"of 100 {who}, {amount} {outcome} with {arm} than with {comparator} ({span})"
    return f"of 100 {who}, about as many are {outcome} with {arm} as with {comparator} ({span})"


def sentence(text: str) -> str:
    return f"{capitalised(text)}."


def judged(
    standing: Standing, row: int, names: dict[str, str], outcome: str, worthwhile: float, doubted: bool, why: list[str]
) -> Verdict:
    """`why` says why arms were not compared. A `doubted` best arm may owe its lead to a late start."""
    if standing.best[row] < 0:
        return Verdict(CANNOT_SAY, None, None, Score(), f"These data cannot say, because {listing(why, most=3)}.")
    arms, lead = list(names), Score(*standing.lead[row].tolist())
    labels = arms[standing.best[row]], arms[standing.rival[row]]
    best, rival = (names[label] for label in labels)
    clear, figures = lead.low > worthwhile and not doubted, benefit_phrase(lead, outcome, best, rival)
    several = np.count_nonzero(standing.obstacles[row] == SUPPORTED) > 2
    if clear:
        parts = [f"The {'best' if several else 'better'} option is {best}: {figures}."]
    else:
        opening = "No clear difference" + " can be shown" * (doubted and lead.low > 0)
        parts = [f"{opening}{f' between {best} and {rival}' if several else ''}: {figures}."]
        worse = [names[arms[at]] for at in np.flatnonzero(standing.beaten[row]) if at != standing.rival[row]]
        if doubted and lead.low > 0:
            parts.append(LateStart.doubt(best))
        elif lead.low > 0:
            size = "is" if lead.high < worthwhile else "may be"
            parts.append(
                f"The lead is beyond chance, but {size} less than the {100 * worthwhile:.3g} in 100 that is worthwhile."
            )
        if worse and not doubted:
            parts.append(f"Patients clearly do worse with {listing(worse)} than with {best}.")
    if why:
        parts.append(f"Not every option could be compared, because {listing(why, most=3)}.")
    return Verdict(BETTER if clear else NO_CLEAR_DIFFERENCE, *labels, lead, " ".join(parts))
