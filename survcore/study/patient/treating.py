"""A consultation about treatment: the patient of the Patient page, under each arm."""

from functools import cached_property

from survcore.consult.patient import Value
from survcore.data.schema import Column
from survcore.figures.options import Options, arm_colours, usual_comparator
from survcore.study.patient.consulting import Desk
from survcore.study.study import Study
from survcore.treatment.comparison import compare
from survcore.treatment.recommender import Recommender
from survcore.words import listing, quoted


class TreatmentDesk(Desk):
    """It offers only the values that the recommender reads, so not the patient's own arm."""

    def __init__(self, study: Study, recommender: Recommender, drawn: tuple[str, ...]) -> None:
        super().__init__(study)
        self.recommender, self.colours = recommender, arm_colours(drawn, recommender.arms)

    @cached_property
    def columns(self) -> dict[str, Column]:
        read = {column.name for column in self.recommender.schema.columns}
        return {name: column for name, column in super().columns.items() if name in read}

    @cached_property
    def tables(self) -> dict[str, tuple[str, ...]]:
        return {}

    @property
    def horizons(self) -> list[float]:
        offered = [time for time in super().horizons if self.recommender.start < time <= self.recommender.end]
        return offered or [self.recommender.horizon]

    @property
    def horizon(self) -> float:
        """The shared one, or the nearest that the compared patients were followed to."""
        if self.recommender.start < self.state.horizon <= self.recommender.end:
            return self.state.horizon
        return min(self.horizons, key=lambda time: abs(time - self.state.horizon))

    @property
    def worthwhile(self) -> int:
        """In patients of 100."""
        return int(self.study.choice("worthwhile", 0))

    @property
    def supposed(self) -> dict[str, Value]:
        return {name: value for name, value in self.state.changes.items() if name in self.columns}

    @cached_property
    def pair(self) -> tuple[str, str]:
        """The arm and its comparator. At first these are the best for the patient's own values, and the control arm
        or else the worst. They stay put while a slider moves.
        """
        arms, chosen = self.recommender.arms, self.study.choice("pair") or []
        if chosen and set(chosen) <= set(arms):
            return chosen[0], chosen[1]
        options = compare(self.recommender, self.values, self.horizon).options
        ranked = [each.arm for each in sorted(options, key=lambda each: -each.chance.free)]
        comparator = usual_comparator(self.recommender, ranked)
        return next(each for each in (*ranked, *arms) if each != comparator), comparator

    @property
    def left_out(self) -> str:
        """The further tables that the model in use reads, and the comparison does not."""
        further = listing(quoted(self.cohort.modalities), joiner="or")
        return f"Treatments are compared on the clinical values alone, without {further}." if further else ""

    def handout(self, title: str) -> bytes:
        from survcore.report.handout import handout

        elsewhere = "These figures are for the model's own cohort. They are not recalibrated to the other hospital."
        notes = self.left_out, elsewhere * (self.model.kind == "recalibrated")
        return handout(self.options(), self.ranked, title, self.study.name, notes)

    def options(self) -> Options:
        (arm, comparator), values = self.pair, {name: self.values.get(name) for name in self.columns}
        found = compare(self.recommender, values | self.supposed, self.horizon, comparator, self.worthwhile / 100)
        return Options(self.recommender, found, arm, comparator, values, self.supposed, self.colours)

    def set_pair(self, arm: str, comparator: str) -> None:
        """Choosing the arm that is on the other side swaps the two."""
        self.pair = (arm, comparator) if arm != comparator else (self.pair[1], self.pair[0])
        self._save(pair=list(self.pair))

    def set_worthwhile(self, of_hundred: int) -> None:
        self._save(worthwhile=of_hundred)
