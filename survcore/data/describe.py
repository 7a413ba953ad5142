"""What a paper says about its cohort: Table 1, the length of follow-up, and curves by group."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.errors import InputError
from survcore.stats.aalen_johansen import AalenJohansen
from survcore.stats.arrays import Flags
from survcore.stats.entry import entries_of
from survcore.stats.kaplan_meier import KaplanMeier
from survcore.stats.log_rank import LogRank, log_rank
from survcore.words import number, p_value, share

MOST_GROUPS = 8
MOST_VALUES = 5
MOST_LEVELS = 12
MOST_CHARACTERISTICS = 100
TABLE_ONE_NOTE = "Measurements are medians, with their quartiles. Shares are of the patients who have a value."
MAIN_GROUP = 0.1  # the share of patients from which the other curves wait for a group to have entered


@dataclass(frozen=True, eq=False)
class Comparison:
    """The `observed_curves` of one column's groups. `missing` patients have no value and are in no group.

    With competing events, `cause` names the event, and the test is of its cause-specific hazard.
    """

    column: str
    curves: Mapping[str, KaplanMeier | AalenJohansen]
    test: LogRank
    missing: int
    cause: str | None = None
    undrawn: tuple[str, ...] = ()  # groups with too few patients under observation when the curves start

    @property
    def sentence(self) -> str:
        if not self.test.degrees:
            return "There are not two groups with enough follow-up to compare."
        p, differ = p_value(self.test.p), self.test.p < 0.05
        if self.cause is None:
            return f"The curves {'differ' if differ else 'do not clearly differ'} (log-rank test, {p})."
        return (
            f"Among patients still free of any event, the rate of {self.cause} "
            f"{'differs' if differ else 'does not clearly differ'} (cause-specific log-rank test, {p}). "
            "The curves also depend on how many have a competing event first."
        )


def median_follow_up(cohort: Cohort) -> float | None:
    """By reverse Kaplan-Meier, in which censoring is the event. None when too few were censored to reach it.

    With delayed entry it counts from each patient's entry.
    """
    observed = cohort.time if cohort.entry is None else cohort.time - cohort.entry
    return KaplanMeier.estimate(observed, cohort.event == 0).median


def incidence_curves(cohort: Cohort, members: Mapping[str, Flags]) -> dict[str, AalenJohansen]:
    """Each group's incidence of the event. With delayed entry they share a start, so that they can be compared.

    A small group that entered later than that is left out.
    """
    curves = {
        name: AalenJohansen.estimate(cohort.time[rows], cohort.event[rows], entry=entries_of(cohort.entry, rows))
        for name, rows in members.items()
        if rows.any()
    }
    if cohort.entry is None:
        return curves
    main = (curve.start for name, curve in curves.items() if members[name].mean() >= MAIN_GROUP)
    start = max([cohort.window.start, *main])
    return {name: curve.given(start) for name, curve in curves.items() if curve.start <= start < curve.times[-1]}


def observed_curves(cohort: Cohort, members: Mapping[str, Flags]) -> dict[str, KaplanMeier | AalenJohansen]:
    """Kaplan-Meier for each group, or with competing events Aalen-Johansen's incidence of the event."""
    curves = incidence_curves(cohort, members)
    return {name: curve if len(cohort.causes) > 1 else curve.free for name, curve in curves.items()}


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
    """Curves by any column, a predictor or not, with the log-rank test."""
    grouped = groups(cohort, by, parts)
    known = grouped.codes >= 0
    time, happened, group = cohort.time[known], cohort.event[known] == 1, grouped.codes[known].astype(np.int64)
    curves = observed_curves(cohort, {name: grouped.codes == code for code, name in enumerate(grouped.categories)})
    return Comparison(
        by,
        curves,
        log_rank(time, happened, group, entries_of(cohort.entry, known)),
        int(np.count_nonzero(~known)),
        cohort.causes[0] if len(cohort.causes) > 1 else None,
        tuple(name for name in grouped.categories if name not in curves),
    )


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


def without_repeats(table: pd.DataFrame) -> dict[str, list[str]]:
    """Table 1 as it is read, with each characteristic named on its first line only."""
    names = table["Characteristic"]
    return table.assign(Characteristic=names.mask(names == names.shift(), "")).to_dict("list")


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
    if not len(flags):
        return ""
    return f"{flags.sum():,} ({share(flags.mean())})"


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
