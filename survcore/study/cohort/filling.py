"""A study's gaps and their fills. None of it needs a model."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.impute.comparison import Comparison, compare
from survcore.impute.fills import completed_table
from survcore.impute.missingness import Missingness, missingness
from survcore.impute.review import Review, review
from survcore.report.spreadsheet import fits_xlsx, to_csv, to_xlsx
from survcore.stats.arrays import Integers
from survcore.study.kept import Kept
from survcore.study.patient.consulting import Consultation
from survcore.study.study import Stored, Study


@dataclass(frozen=True, eq=False)
class Gaps:
    overview: Missingness
    fills: Integers  # for each patient
    unknown_arms: int

    @classmethod
    def of(cls, cohort: Cohort) -> "Gaps":
        gaps, is_arm = cohort.features.isna().to_numpy(), cohort.features.columns == cohort.treatment
        fills = np.count_nonzero(gaps & ~is_arm & ~gaps.all(axis=0), axis=1)
        return cls(missingness(cohort), fills, int(gaps[:, is_arm].sum()))


class Filling:
    def __init__(self, study: Study) -> None:
        self.study, self.cohort = study, study.load("cohort", Cohort)
        self.gaps = Kept(study, "gaps", Gaps, ("cohort",), partial(Gaps.of, self.cohort), "Counting the gaps")
        self.review = self._kept("fills", Review, review, "Filling the gaps")
        self.comparison = self._kept("fill-check", Comparison, compare, "Hiding known values and filling them again")

    @cached_property
    def _gaps(self) -> Gaps:
        return self.gaps.result()

    @property
    def overview(self) -> Missingness:
        return self._gaps.overview

    @property
    def unknown_arms(self) -> int:
        return self._gaps.unknown_arms

    @property
    def fills(self) -> pd.Series:
        """How many values were filled, for each patient by ID or row number."""
        return pd.Series(self._gaps.fills, self.cohort.features.index)

    def choose(self, patient: str) -> bool:
        """Make them the shared patient, if there is such a patient."""
        if found := self.cohort.position(patient) is not None:
            # With no horizon yet, the Patient page takes its model's own.
            state = Consultation((self.study.choice("consult") or {}).get("horizon", 0.0), patient)
            self.study.save(basis=["cohort"], consult=asdict(state))
        return found

    @property
    def fits_xlsx(self) -> bool:
        return fits_xlsx(len(self.cohort), self.cohort.features.shape[1] + 4)

    def csv(self, reviewed: Review) -> bytes:
        return to_csv(self._with_outcome(completed_table(reviewed, self.cohort).marked))

    def xlsx(self, reviewed: Review) -> bytes:
        completed = completed_table(reviewed, self.cohort)
        table = self._with_outcome(completed.table)
        marks = np.pad(completed.filled, ((0, 0), (table.shape[1] - completed.table.shape[1], 0)))
        return to_xlsx(table, marks)

    def _with_outcome(self, table: pd.DataFrame) -> pd.DataFrame:
        """The ID and the outcome come first, under names that no other column has."""
        cohort, unit = self.cohort, f" ({self.cohort.unit})" if self.cohort.unit else ""
        leading = {
            cohort.identifier: table.index.to_numpy(),
            f"entry{unit}": cohort.entry,
            f"follow-up{unit}": cohort.time,
            "outcome": np.array(["censored", *cohort.causes], dtype=object)[cohort.event],
        }
        named = {}
        for name, values in leading.items():
            while name in table.columns:
                name += "_"
            if values is not None:
                named[name] = values
        return pd.concat([pd.DataFrame(named, table.index), table], axis=1)

    def _kept(self, kind: str, hint: type[Stored], work: Callable[..., Stored], step: str) -> Kept[Stored]:
        return Kept(self.study, kind, hint, ("cohort",), partial(work, self.cohort), step, monitored=True)
