"""What a paper says about its cohort: Table 1, the length of follow-up, and curves by group."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.errors import InputError
from survcore.stats.kaplan_meier import KaplanMeier
from survcore.stats.log_rank import LogRank, log_rank
from survcore.words import number

MOST_GROUPS = 8
MOST_VALUES = 5
MOST_LEVELS = 12
MOST_CHARACTERISTICS = 100


@dataclass(frozen=True, eq=False)
class Comparison:
    """Freedom from any event in each group of one column. `missing` patients have no value and are in no group."""

    column: str
    curves: Mapping[str, KaplanMeier]
    test: LogRank
    missing: int

    @property
    def sentence(self) -> str:
        if not self.test.degrees:
            return "There are not two groups with enough follow-up to compare."
        p = "p < 0.001" if self.test.p < 0.001 else f"p = {number(self.test.p, 2)}"
        return f"The curves {'differ' if self.test.p < 0.05 else 'do not clearly differ'} (log-rank test, {p})."


def median_follow_up(cohort: Cohort) -> float | None:
    """By reverse Kaplan-Meier, in which censoring is the event. None when too few were censored to reach it."""
    return KaplanMeier.estimate(cohort.time, cohort.event == 0).median


def groups(cohort: Cohort, by: str, parts: int = 3) -> pd.Categorical:
    """Each patient's group. A measurement is cut at its quantiles; the rarest of many levels are pooled."""
    column = _column(cohort, by)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _pooled(column.array, MOST_GROUPS)
    values = column.to_numpy()
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    if len(distinct) <= MOST_VALUES:
        cuts, names = distinct[:-1], _distinct_names(distinct)
    else:
        cuts = np.unique(np.quantile(known, np.arange(1, max(parts, 2)) / max(parts, 2), method="inverted_cdf"))
        cuts = np.unique(np.minimum(cuts, distinct[-2]))
        edges = _distinct_names(cuts)
        names = [f"{edges[0]} or less", *(f"over {a} to {b}" for a, b in pairwise(edges)), f"over {edges[-1]}"]
    return pd.Categorical.from_codes(np.where(np.isnan(values), -1, np.searchsorted(cuts, values)), names)


def compare(cohort: Cohort, by: str, parts: int = 3) -> Comparison:
    """Kaplan-Meier by any column, a predictor or not, with the log-rank test."""
    grouped = groups(cohort, by, parts)
    known = grouped.codes >= 0
    time, happened, group = cohort.time[known], cohort.event[known] > 0, grouped.codes[known].astype(np.int64)
    curves = {
        name: KaplanMeier.estimate(time[group == code], happened[group == code])
        for code, name in enumerate(grouped.categories)
    }
    return Comparison(by, curves, log_rank(time, happened, group), int(np.count_nonzero(~known)))


def table_one(cohort: Cohort, by: str | None = None, columns: Iterable[str] | None = None) -> pd.DataFrame:
    """Text cells: median (quartiles) for a measurement, and count (share of those with a value) for a level.

    The columns are `Characteristic`, `Level`, `All` and one for each group. The default is 100 predictors.
    """
    members = {"All": np.ones(len(cohort), dtype=bool)}
    if by is not None:
        grouped = groups(cohort, by)
        members |= {
            f"{_label(cohort, by)}: {name}": grouped.codes == code for code, name in enumerate(grouped.categories)
        }
        if (grouped.codes < 0).any():
            members[f"{_label(cohort, by)} missing"] = grouped.codes < 0
    masks = list(members.values())
    lines = [["Patients", "", *(f"{rows.sum():,}" for rows in masks)]]
    for code, cause in enumerate(cohort.causes, start=1):
        lines.append(
            [
                "Events" if code == 1 else "Competing events",
                cause,
                *(_share(cohort.event[rows] == code) for rows in masks),
            ]
        )
    for name in cohort.features.columns[:MOST_CHARACTERISTICS] if columns is None else columns:
        if name != by:
            lines += [[_label(cohort, name), *line] for line in _lines(cohort, name, masks)]
    return pd.DataFrame(lines, columns=["Characteristic", "Level", *members])


def _lines(cohort: Cohort, name: str, masks: list[np.ndarray]) -> list[list[str]]:
    column = _column(cohort, name)
    known = column.notna().to_numpy()
    if isinstance(column.dtype, pd.CategoricalDtype) or column.nunique() <= MOST_VALUES:
        is_category = isinstance(column.dtype, pd.CategoricalDtype)
        levels = _pooled(column.array, MOST_LEVELS) if is_category else groups(cohort, name)
        lines = [
            [level, *(_share(levels.codes[rows & known] == code) for rows in masks)]
            for code, level in enumerate(levels.categories)
        ]
    else:
        lines = [["median (quartiles)", *(_quartiles(column.to_numpy()[rows & known]) for rows in masks)]]
    return lines if known.all() else [*lines, ["missing", *(f"{(rows & ~known).sum():,}" for rows in masks)]]


def _share(flags: np.ndarray) -> str:
    return f"{flags.sum():,} ({flags.mean():.0%})" if len(flags) else ""


def _quartiles(values: np.ndarray) -> str:
    if not len(values):
        return ""
    low, middle, high = (number(value, 3) for value in np.quantile(values, [0.25, 0.5, 0.75]))
    return f"{middle} ({low} to {high})"


def _column(cohort: Cohort, name: str) -> pd.Series:
    for frame in (cohort.features, cohort.kept_out):
        if frame is not None and name in frame:
            return frame[name]
    raise InputError(f'The cohort has no column "{name}" to describe or to group by.')


def _label(cohort: Cohort, name: str) -> str:
    return cohort.labels.get(name, name)


def _pooled(levels: pd.Categorical, most: int) -> pd.Categorical:
    levels = levels.remove_unused_categories()
    if len(levels.categories) <= most:
        return levels
    sizes = np.bincount(levels.codes + 1)[1:]
    common = np.sort(np.argsort(-sizes, kind="stable")[: most - 1])
    recoded = np.append(np.full(len(sizes), most - 1), -1)
    recoded[common] = np.arange(most - 1)
    names = [*levels.categories[common], f"({len(sizes) - most + 1:,} other values)"]
    return pd.Categorical.from_codes(recoded[levels.codes], names)


def _distinct_names(values: np.ndarray) -> list[str]:
    """As few digits as keep the values apart."""
    spelt = ([number(value, digits) for value in values] for digits in (4, 8, 17))
    return next((names for names in spelt if len(set(names)) == len(names)), [repr(value) for value in values])
