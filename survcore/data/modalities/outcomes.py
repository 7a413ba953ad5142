"""Outcomes that were repeated in a modality's table, and must not pass for measurements."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.data.leaks import Outcome, by_name
from survcore.data.vocabulary import words
from survcore.stats.arrays import Flags, Floats

_BLOCK = 2_000
_SYMBOL = re.compile(r"(?!SURV|MORT)[A-Z]+\d[A-Z\d]*")
_GENES = re.compile(r"(?:efs|ttr|ttp)(?: (?:mut|cna|cnv|expr?|as\d|\d+))?")
_BARE_OUTCOME = re.compile(r"status|time|days|months|(?:time|status) (?:days|months|years)")


def outcome_columns(names: Sequence[str], values: Floats, cohort: Cohort) -> Flags:
    """Which columns of `values` (patients x names) tell the outcome, by their names or by their values."""
    if not (measured := ~np.isnan(values).all(axis=1)).any():
        return np.zeros(len(names), dtype=bool)
    outcome = Outcome(cohort.time[measured], cohort.event[measured], len(names))
    found = np.array([_named_so(name, values[:, place]) for place, name in enumerate(names)], dtype=bool)
    for start in range(0, len(names), _BLOCK):
        block = values[measured, start : start + _BLOCK].T
        for place in np.flatnonzero(outcome.suspects(block) | np.isnan(block).any(axis=1)):
            found[start + place] |= _valued_so(block[place], outcome)
    return found


def _named_so(name: str, values: Floats) -> bool:
    if _SYMBOL.fullmatch(name) or _GENES.fullmatch(words(name)):
        return False
    return bool(_BARE_OUTCOME.fullmatch(words(name)) or by_name(name, values))


def _valued_so(values: Floats, outcome: Outcome) -> bool:
    if outcome.by_gaps(~np.isnan(values)):
        return True
    if not outcome.suspects(values[None])[0]:
        return False
    codes, levels = pd.factorize(values)
    few = len(levels) <= 30
    return bool((few and (outcome.by_levels(codes) or outcome.by_bands(codes))) or outcome.by_numbers(values))
