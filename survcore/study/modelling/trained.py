"""What a study keeps of each model and of the training, and which model is in use."""

from dataclasses import dataclass, field
from typing import Any

from survcore.consult.reference import Reference
from survcore.data.cohort import Cohort
from survcore.errors import InputError
from survcore.evaluate.leaderboard import Leaderboard
from survcore.evaluate.predictions import Predictions
from survcore.evaluate.proportionality import Proportionality
from survcore.models.model import Model
from survcore.stats.influence import Score
from survcore.store.model_file import AnyModel
from survcore.study.study import Study, open_study

PER_MODEL = ("model.", "held-out.", "reference.")
JOINED = "joined"  # the part that holds the cohort with its modalities
RECALIBRATED = "recalibrated-"  # and then the name of the model that it was made from


@dataclass(frozen=True)
class Request:
    """Cox's model and the blend are always trained. `settings` are those of the blend's networks."""

    settings: dict[str, Any] = field(default_factory=dict)
    published: list[str] = field(default_factory=list)
    folds: int | None = None  # the usual number for the cohort; `Training` keeps the number that was used
    seed: int = 0
    device: str = "auto"


@dataclass(frozen=True)
class Training:
    request: Request
    leaderboard: Leaderboard
    proportionality: Proportionality | None
    proportionality_note: str  # its verdict, or why it could not be checked


@dataclass(frozen=True, eq=False, kw_only=True)
class HospitalReference(Reference):
    """A recalibrated model's. Its curves and its C are of the other hospital's patients, and not the study's own."""

    file_name: str

    @property
    def origin(self) -> str:
        """To be said wherever these curves are shown."""
        return (
            f'This model is recalibrated to another hospital. The observed curves and "the cohort" are that '
            f'hospital\'s {self.whole.patients:,} patients, from "{self.file_name}".'
        )


@dataclass(frozen=True)
class Trained:
    """One of a study's models, with what was learnt of it from held-out patients."""

    study: Study
    name: str

    @classmethod
    def in_use(cls, study: Study) -> "Trained":
        """A model goes when a file that it was made from does. Its base, or else the best, then takes its place."""
        chosen = cls(study, study.choice("model"))
        for each in (chosen, chosen.base):
            if f"model.{each.name}" in study:
                return each
        best = study.load("training", Training).leaderboard.best if "training" in study else None
        return cls(study, best or next(iter(models_of(study))))

    @property
    def is_recalibrated(self) -> bool:
        return self.name.startswith(RECALIBRATED)

    @property
    def base(self) -> "Trained":
        """The model as it was trained on the study's own cohort: itself, unless it is recalibrated."""
        return Trained(self.study, self.name.removeprefix(RECALIBRATED))

    @property
    def recalibrated(self) -> "Trained | None":
        name = RECALIBRATED + self.name
        return Trained(self.study, name) if f"model.{name}" in self.study else None

    @property
    def title(self) -> str:
        return str(self.study.choice("titles")[self.base.name]) + ", recalibrated" * self.is_recalibrated

    @property
    def model(self) -> Model:
        return self.study.load(f"model.{self.name}", AnyModel)

    @property
    def cohort_part(self) -> str:
        return JOINED if JOINED in self.study.manifest.parts[f"model.{self.base.name}"].basis else "cohort"

    @property
    def cohort(self) -> Cohort:
        """The study's own patients, with their modalities if the model reads them."""
        return self.study.load(self.cohort_part, Cohort)

    @property
    def held_out(self) -> Predictions:
        """For the study's own cohort. A recalibrated model has none, so ask its `base`."""
        if self.is_recalibrated:
            raise InputError("A recalibrated model is not tested on this cohort. Use the model it was made from.")
        return self.study.load(f"held-out.{self.name}", Predictions)

    @property
    def reference(self) -> Reference:
        return self.study.load(f"reference.{self.name}", HospitalReference if self.is_recalibrated else Reference)


def models_of(study: Study) -> dict[str, str]:
    """The titles of the study's models, by name."""
    names = [prefix + name for prefix in ("", RECALIBRATED) for name in study.choice("titles", {})]
    return {name: Trained(study, name).title for name in names if f"model.{name}" in study}


def model_parts(name: str, model: Model, cohort: Cohort, held_out: Predictions, c: Score) -> dict[str, Any]:
    """What a study stores of a model. `c` is Harrell's, on held-out patients."""
    reference = Reference.of(model, cohort, held_out.percentile, c)
    return {part + name: each for part, each in zip(PER_MODEL, (model, held_out, reference), strict=True)}


def name_in_use(study: Study, otherwise: str) -> str:
    """The model in use now, which may have changed since `study` was opened, or `otherwise` if there is none."""
    now = open_study(study.id)
    return Trained.in_use(now).name if models_of(now) else otherwise


def titled(study: Study, titles: dict[str, str]) -> dict[str, str]:
    """The choice `titles` with these added. Another job may have added its own since `study` was opened."""
    return open_study(study.id).choice("titles", {}) | titles
