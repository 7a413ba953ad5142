"""Selection probabilities over a cohort, summed up so that they can be drawn at any size."""

from dataclasses import dataclass

import numpy as np

from survcore.data.cohort import Cohort
from survcore.drivers.selection import Selection
from survcore.drivers.stability import Feature
from survcore.evaluate.panel import subgroup_rows
from survcore.stats.arrays import Floats, Integers

FEWEST_FEATURES, MOST_FEATURES = 12, 25
MOST_COLUMNS = 400
MOST_PATIENTS, MOST_CELLS = 20_000, 8_000_000  # read for a heatmap, or for a subgroup's mean


@dataclass(frozen=True, eq=False)
class Patterns:
    """The leading features' selection probabilities. A column is the mean over some patients."""

    labels: tuple[str, ...]
    chances: Floats  # features x columns
    sizes: Integers  # how many patients each column stands for
    groups: tuple[str, ...]  # the columns' names, where they are subgroups
    stable: int  # how many of the features, which come first


def patient_patterns(selection: Selection, cohort: Cohort) -> Patterns:
    """Patients with like selections lie side by side, and in a large cohort such neighbours share a column."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    chances = _leading(selection, cohort, np.arange(len(cohort)))
    groups = _split(chances, MOST_COLUMNS)
    means = np.stack([chances[rows].mean(0) for rows in groups])
    order = leaves_list(linkage(means, "ward", optimal_ordering=True))
    sizes = np.diff(np.cumsum([0, *(len(groups[each]) for each in order)]) * len(cohort) // len(chances))
    return _patterns(selection, means[order].T, sizes)


def subgroup_patterns(selection: Selection, cohort: Cohort, by: str) -> Patterns:
    groups = {str(name): rows for name, rows in subgroup_rows(cohort, by).items() if len(rows)}
    means = np.stack([_leading(selection, cohort, rows).mean(0) for rows in groups.values()], 1)
    return _patterns(selection, means, np.array([len(rows) for rows in groups.values()]), tuple(groups))


def _patterns(selection: Selection, chances: Floats, sizes: Integers, groups: tuple[str, ...] = ()) -> Patterns:
    labels = tuple(each.label for each in _shown(selection))
    return Patterns(labels, chances, sizes, groups, len(selection.stable))


def _shown(selection: Selection) -> tuple[Feature, ...]:
    """Rows for features that no gate ever opened would be blank."""
    used = sum(each.worth > 0 or each.linked for each in selection.features)
    return selection.features[: min(max(used, FEWEST_FEATURES), MOST_FEATURES)]


def _leading(selection: Selection, cohort: Cohort, rows: Integers) -> Floats:
    """patients x leading features, for these rows or a random sample of them."""
    most = min(MOST_PATIENTS, max(MOST_CELLS // len(selection.features), MOST_COLUMNS))
    rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False)) if len(rows) > most else rows
    names = [each.name for each in _shown(selection)]
    return selection.probabilities(cohort.features.iloc[rows])[names].to_numpy()


def _split(chances: Floats, parts: int) -> list[Integers]:
    """Groups of like patients, equal in size: the patients are halved again and again where they differ most."""
    rows, parts = np.arange(len(chances)), min(parts, len(chances))
    if parts == 1:
        return [rows]
    rows = np.argsort(chances[:, chances.var(0).argmax()], kind="stable")
    halves = np.split(rows, [len(rows) * (parts // 2) // parts])
    shares = zip(halves, (parts // 2, parts - parts // 2), strict=True)
    return [half[group] for half, share in shares for group in _split(chances[half], share)]
