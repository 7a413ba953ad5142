"""What the Data page says of a cohort, confirmed or not: its curves, and Table 1."""

from collections.abc import Callable
from dataclasses import dataclass

from survcore.data.cohort import Cohort, aalen_johansen, kaplan_meier
from survcore.data.describe import compare, median_follow_up, table_one, without_repeats
from survcore.stats.aalen_johansen import AalenJohansen
from survcore.stats.kaplan_meier import KaplanMeier
from survcore.study.kept import Kept
from survcore.study.study import Stored, Study
from survcore.words import count, listing


@dataclass(frozen=True, eq=False)
class Overview:
    whole: KaplanMeier
    causes: tuple[AalenJohansen, ...]  # empty unless events compete
    median_follow_up: float | None


@dataclass(frozen=True, eq=False)
class Groups:
    """Their curves are `incidence` where events compete, and otherwise `survival`."""

    survival: dict[str, KaplanMeier]
    incidence: dict[str, AalenJohansen]
    sentence: str


@dataclass(frozen=True)
class TableOne:
    columns: dict[str, tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class Description:
    """Of the cohort that `recipe`, as JSON, makes of the study's file. So confirming a draft keeps its results."""

    study: Study
    cohort: Cohort
    recipe: str

    @classmethod
    def confirmed(cls, study: Study) -> "Description":
        return cls(study, study.load("cohort", Cohort), study.choice("recipe"))

    @property
    def overview(self) -> Kept[Overview]:
        def make(cohort: Cohort = self.cohort) -> Overview:
            causes = range(1, len(cohort.causes) + 1) if len(cohort.causes) > 1 else ()
            curves = tuple(aalen_johansen(cohort, cause) for cause in causes)
            return Overview(kaplan_meier(cohort), curves, median_follow_up(cohort))

        return self._kept("overview", Overview, make)

    def groups(self, by: str) -> Kept[Groups]:
        def make() -> Groups:
            found = compare(self.cohort, by)
            unknown = f" Not shown: {count(found.missing, 'patient')} without a value." * bool(found.missing)
            late = f" Entered too late to draw: {listing(found.undrawn)}." * bool(found.undrawn)
            return Groups(
                {name: curve for name, curve in found.curves.items() if isinstance(curve, KaplanMeier)},
                {name: curve for name, curve in found.curves.items() if isinstance(curve, AalenJohansen)},
                found.sentence + unknown + late,
            )

        return self._kept("group-curves", Groups, make, by)

    def table_one(self, by: str | None) -> Kept[TableOne]:
        def make() -> TableOne:
            return TableOne({name: tuple(cells) for name, cells in without_repeats(table_one(self.cohort, by)).items()})

        return self._kept("table-one", TableOne, make, by)

    def _kept(self, kind: str, hint: type[Stored], make: Callable[[], Stored], by: str | None = None) -> Kept[Stored]:
        # The cohort's counts are asked too, since a later release may read the same file better.
        asked = self.recipe, repr(self.cohort), repr(by)
        return Kept(self.study, kind, hint, ("source",), make, "Describing the cohort", asked)
