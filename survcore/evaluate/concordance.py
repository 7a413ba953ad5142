"""Harrell's and Uno's C. A patient who had a competing event can never have the event, so they outlast every case."""

import numpy as np
from numpy.typing import ArrayLike

from survcore.errors import InputError
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.stats.censoring import Outcome
from survcore.stats.entry import first_steps
from survcore.stats.folds import fold_rows
from survcore.stats.influence import Estimate
from survcore.stats.pairs import count_below

_NO_PAIRS = "No two patients can be compared: C needs an event that came while someone else was still followed."


def concordance(time: ArrayLike, event: ArrayLike, risk: ArrayLike, entry: ArrayLike | None = None) -> float:
    """Of the pairs where one patient is known to have had the event first, the share where their risk is higher.

    Tied risks count a half. Events at one time are not compared; a patient censored at that time outlived them.
    Competing events (code 2 and up) give Wolbers' C. For the cause-specific C, pass `event == 1`.
    With delayed `entry`, an event is compared only with the patients who had entered before it.
    """
    times, codes, risks = _checked(time, event, risk)
    if entry is not None:
        entries = _checked(time, event, entry, "entry")[2]
        if ((entries > 0) & (entries >= times)).any():
            raise InputError("Each entry must come before that patient's time. Leave out those for whom it does not.")
        return harrell_c(times, codes, risks, entry=entries).value
    order = np.argsort(place := _harrell_places(times, codes))
    place, cases, rank = place[order], codes[order] == 1, np.unique(risks[order], return_inverse=True)[1]
    return _share(*_against_later(place[cases], rank[cases], place, rank))


def harrell_c(
    time: Floats, event: Integers, risk: Floats, fold: Integers | None = None, entry: Floats | None = None
) -> Estimate:
    """`concordance` over the pairs within each fold, with the influence that R's `concordance` gives."""
    as_case, as_other = _pairs(_harrell_places(time, event), risk, fold, event == 1)
    agreeing, pairs = as_case + as_other
    if entry is not None:
        agreeing, pairs = as_case + as_other - sum(_unmet_pairs(time, entry, risk, fold, event == 1))
    value = _share(agreeing, pairs)
    return Estimate(value, (agreeing - value * pairs) / (pairs.sum() / 2))


def uno_c(outcome: Outcome, risk: Floats, fold: Integers | None = None) -> Estimate:
    """C for the events up to a horizon, with each pair weighted by the inverse of its chance of being seen."""
    censoring, cases, weight = outcome.censoring, outcome.happened, outcome.weight
    place = 2 * censoring.step + (censoring.event != 1)
    as_case, as_other = _pairs(place, risk, fold, cases, case_weight=weight**2)
    if censoring.entry is not None:
        unmet = _unmet_pairs(censoring.time, censoring.entry, risk, fold, cases, weight**2)
        as_case, as_other = as_case - unmet[0], as_other - unmet[1]
    own, weighted = as_case + as_other, 2 * as_case
    if (competing := outcome.event > 1).any():
        # With time reversed, the cases meet those whose competing event came before theirs.
        earlier = sum(_pairs(-place, risk, fold, cases, weight, competing, weight))
        own, weighted = own + earlier, weighted + earlier
    value = _share(*own)
    through_weights = censoring.influence(outcome.steps, weighted[0] - value * weighted[1])
    return Estimate(value, (own[0] - value * own[1] + through_weights) / (own[1].sum() / 2))


def _harrell_places(time: Floats, event: Integers) -> Integers:
    return 2 * np.unique(np.where(event > 1, np.inf, time), return_inverse=True)[1] + (event != 1)


def _share(agreeing: Floats, pairs: Floats) -> float:
    if not pairs.any():
        raise InputError(_NO_PAIRS)
    return float(agreeing.sum() / pairs.sum())


def _pairs(
    place: Integers,
    risk: Floats,
    fold: Integers | None,
    cases: Flags,
    case_weight: Floats | None = None,
    others: Flags | None = None,
    other_weight: Floats | None = None,
) -> tuple[Floats, Floats]:
    """The pairs of a case with another patient of the same fold in a later place, weighted by the product of the two.

    Returns each patient's part as the case and as the other, each as (agreeing pairs, all pairs) x patients.
    """
    as_case, as_other = np.zeros((2, 2, len(place)))
    for rows in fold_rows(fold, len(place)):
        rows = rows[np.argsort(place[rows])]
        places, rank = place[rows], np.unique(risk[rows], return_inverse=True)[1]
        first = np.flatnonzero(cases[rows])
        second = np.arange(len(rows)) if others is None else np.flatnonzero(others[rows])
        theirs = None if other_weight is None else other_weight[rows[second]]
        case_counts = _against_later(places[first], rank[first], places[second], rank[second], theirs)
        as_case[:, rows[first]] = case_counts if case_weight is None else case_counts * case_weight[rows[first]]

        # The same pairs from the other side: time runs backwards, and agreement is a higher rank.
        first = first[::-1]
        mine = None if case_weight is None else case_weight[rows[first]]
        counts = _against_later(-places[second], rank[second], -places[first], rank[first], mine)
        counts[0] = counts[1] - counts[0]
        as_other[:, rows[second]] = counts if theirs is None else counts * theirs
    return as_case, as_other


def _unmet_pairs(
    time: Floats, entry: Floats, risk: Floats, fold: Integers | None, cases: Flags, case_weight: Floats | None = None
) -> tuple[Floats, Floats]:
    """Those of `_pairs` in which the other patient had yet to enter. Each stands in twice: leaving and entering."""
    times, step = np.unique(time, return_inverse=True)
    place, no_one = np.append(2 * step, 2 * first_steps(entry, times) - 1), np.zeros(len(time), dtype=bool)
    folds = None if fold is None else np.tile(fold, 2)
    weights = None if case_weight is None else np.tile(case_weight, 2)
    as_case, as_other = _pairs(
        place, np.tile(risk, 2), folds, np.append(cases, no_one), weights, np.append(no_one, entry > 0)
    )
    return as_case[:, : len(time)], as_other[:, len(time) :]


def _against_later(
    place: Integers, rank: Integers, other_place: Integers, other_rank: Integers, weight: Floats | None = None
) -> Floats:
    """For each patient, the others in a later place: those of lower rank, and all of them. `other_place` rises."""
    later = len(other_place) - np.searchsorted(other_place, place, side="right")
    if weight is None:
        return np.stack([count_below(other_rank[::-1], later, rank), later])
    weight = weight[::-1]
    return np.stack([count_below(other_rank[::-1], later, rank, weight), np.append(0.0, weight.cumsum())[later]])


def _checked(
    time: ArrayLike, event: ArrayLike, risk: ArrayLike, called: str = "risk"
) -> tuple[Floats, Integers, Floats]:
    try:
        times, codes, risks = (np.asarray(values, dtype=float) for values in (time, event, risk))
    except (TypeError, ValueError):
        raise InputError(f"Time, event and {called} must be numbers.") from None
    if times.ndim != 1 or not times.shape == codes.shape == risks.shape:
        raise InputError(f"Time, event and {called} must be flat lists of the same length.")
    for name, values in (("time", times), ("event", codes), (called, risks)):
        if np.isnan(values).any():
            raise InputError(f"The {name} is missing for some patients. Leave them out.")
    if (codes < 0).any() or (codes != np.floor(codes)).any():
        raise InputError("The event must be a code: 0 for censored, 1 for the event, 2 and up for competing events.")
    if codes.min(initial=2) == 1 and codes.max() == 2:
        raise InputError("The event holds only 1 and 2. Recode it as 0 for censored and 1 for the event.")
    return times, codes.astype(np.int64), risks
