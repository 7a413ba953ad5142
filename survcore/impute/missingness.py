"""Where a cohort's gaps are: by column, and in which combinations."""

from dataclasses import dataclass

import numpy as np

from survcore.data.cohort import Cohort

MOST_COLUMNS, MOST_PATTERNS = 40, 15


@dataclass(frozen=True)
class ColumnGaps:
    name: str
    label: str
    missing: int
    share: float
    is_treatment: bool  # whose gaps are never filled


@dataclass(frozen=True)
class Pattern:
    missing: tuple[bool, ...]  # for each of `Missingness.columns`
    patients: int


@dataclass(frozen=True)
class Missingness:
    """`columns` are the gappiest ones and `patterns` the commonest among those, both in falling order."""

    patients: int
    complete_patients: int
    cells: int
    missing_cells: int
    columns_with_gaps: int
    columns: tuple[ColumnGaps, ...]
    patterns: tuple[Pattern, ...]
    other_patients: int  # with a rarer pattern


def missingness(cohort: Cohort) -> Missingness:
    gaps, names = cohort.features.isna().to_numpy(), cohort.features.columns
    counts = gaps.sum(axis=0)
    shown = np.argsort(-counts, kind="stable")[: min(MOST_COLUMNS, np.count_nonzero(counts))]
    columns = tuple(
        ColumnGaps(name, cohort.labels.get(name, name), missing, missing / len(gaps), name == cohort.treatment)
        for name, missing in zip(names[shown], counts[shown].tolist(), strict=True)
    )
    bits = 1 << np.arange(len(shown))
    codes, sizes = np.unique(np.einsum("ij,j->i", gaps[:, shown], bits), return_counts=True)
    commonest = np.argsort(-sizes, kind="stable")[:MOST_PATTERNS]
    patterns = tuple(Pattern(tuple((codes[each] & bits > 0).tolist()), int(sizes[each])) for each in commonest)
    return Missingness(
        patients=len(gaps),
        complete_patients=int(np.count_nonzero(~gaps.any(axis=1))),
        cells=gaps.size,
        missing_cells=int(counts.sum()),
        columns_with_gaps=int(np.count_nonzero(counts)),
        columns=columns,
        patterns=patterns,
        other_patients=len(gaps) - int(sizes[commonest].sum()),
    )
