"""Training a study's models: test them on held-out patients, fit them on everyone, and save them."""

from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import count
from typing import Any, cast

from survcore.consult.reference import Reference
from survcore.data.cohort import Cohort
from survcore.errors import InputError
from survcore.evaluate.cross_validation import Fold, refitted, round_at
from survcore.evaluate.leaderboard import Leaderboard, leaderboard
from survcore.evaluate.predictions import Predictions
from survcore.evaluate.proportionality import Proportionality, proportionality
from survcore.models.blend import NETWORKS, Blend
from survcore.models.cox import Cox
from survcore.models.encoder import with_encoder
from survcore.models.model import Model
from survcore.models.network_model import FEWEST_EVENTS
from survcore.models.reuse import reusing
from survcore.models.training import settings_for, train
from survcore.nets.device import pick_device
from survcore.nets.monitor import Monitor, Progress
from survcore.stats.influence import Score
from survcore.store.model_file import AnyModel
from survcore.study.jobs import Job, find_job, start_resumable
from survcore.study.study import Study, open_study

PER_MODEL = ("model.", "held-out.", "reference.")
JOINED = "joined"  # the part that holds the cohort with its modalities
RECALIBRATED = "recalibrated-"  # and then the name of the model that it was made from
# The papers' own recipes, which may join the leaderboard: their kind and title.
PUBLISHED = {
    "katzman": ("deepsurv", "DeepSurv, as published"),
    "cox-nnet": ("deepsurv", "Cox-nnet"),
    "dl-survival": ("discrete", "DL-Survival"),
    "nnet-survival": ("discrete", "Nnet-survival"),
}


@dataclass(frozen=True)
class Request:
    """Cox's model and the blend are always trained. `settings` are those of the blend's networks."""

    settings: dict[str, Any] = field(default_factory=dict)
    published: list[str] = field(default_factory=list)
    folds: int = 5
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


def titled(study: Study, titles: dict[str, str]) -> dict[str, str]:
    """The choice `titles` with these added. Another job may have added its own since `study` was opened."""
    return open_study(study.id).choice("titles", {}) | titles


def start_training(study: Study, request: Request) -> Job:
    """The request is saved first, so that training cut short by a restart can be taken up again."""
    settings_for("blend", request.settings)
    study = study.save(pending=asdict(request))
    withdraw = partial(study.save, basis=["cohort"], pending=None)
    return start_resumable(study.id, "training", partial(run_training, study, request), withdraw)


def run_training(study: Study, request: Request, job: Job) -> Study:
    cohort, stop = study.load("cohort", Cohort), Monitor(cancel=job.cancel)
    whole, share = job.monitor, 1 / (request.folds + 1.2)
    with_networks = cohort.events * (request.folds - 1) // request.folds >= FEWEST_EVENTS

    def refit(fold: Fold, monitor: Monitor) -> tuple[dict[str, Model], None]:
        return _fit_all(fold.training(), request, monitor, with_networks, pool=False), None

    def testing(progress: Progress) -> None:
        job.step = f"Testing on unseen patients, {round_at(progress.fraction, request.folds)}"
        whole.part(0, request.folds * share).report(progress)

    held_out = refitted(cohort, refit, folds=request.folds, seed=request.seed, monitor=Monitor(testing, job.cancel))[0]
    job.step, last = "Fitting on all patients", whole.part(request.folds * share, (request.folds + 1) * share)
    models = _fit_all(cohort, request, last, with_networks, pool=True)
    job.step = "Comparing and saving"
    titles = {name: PUBLISHED[name][1] if name in PUBLISHED else model.title for name, model in models.items()}
    board = leaderboard(cohort, held_out, titles=titles)
    earlier = study.load("training", Training).leaderboard.entries if "training" in study else ()
    parts: dict[str, Any] = {part + entry.name: None for part in PER_MODEL for entry in earlier}
    with reusing():
        for name, model in models.items():
            stop.check()
            parts |= model_parts(name, model, cohort, held_out[name], board[name].harrell_c)
        try:
            trends = proportionality(cast(Cox, models["cox"]), cohort)
            parts["training"] = Training(request, board, trends, trends.sentence)
        except InputError as error:
            parts["training"] = Training(request, board, None, str(error))
    stop.check()
    return study.save(parts, basis=["cohort"], model=board.best, titles=titled(study, titles), pending=None)


def _fit_all(cohort: Cohort, request: Request, monitor: Monitor, with_networks: bool, pool: bool) -> dict[str, Model]:
    """One imputer serves them all, and the blend's parts are the single networks."""
    cohort = with_encoder(cohort, request.seed, pick_device(request.device, len(cohort)), monitor.silent())
    turns = count()

    def trained(kind: str, **settings: Any) -> Model:
        turn, every = next(turns), 1 + len(request.published)
        share = monitor.part(turn / every, (turn + 1) / every) if turn < every else monitor.silent()
        options: dict[str, Any] = {"seed": request.seed, "device": request.device, "progress": share.report}
        return train(cohort, kind, cancel=monitor.cancel, **options | settings)

    blend = cast(Blend, trained("blend", **request.settings))
    published = {name: trained(PUBLISHED[name][0], preset=name) for name in request.published if with_networks}
    # A small cohort's blend leaves the networks out, but they can still be tested alone.
    networks = {kind: blend.parts.get(kind) or trained(kind, **request.settings) for kind in NETWORKS if with_networks}
    cox = trained("cox", pool=pool, exact=False)  # so that its file can be handed on, and predict the same
    return {"cox": cox, "spline": blend.parts["spline"], **networks, "blend": blend, **published}


def resume_training(study: Study) -> None:
    """Start again what a restart interrupted. The seed is the same, so the result is too."""
    if study.choice("pending") and find_job(study.id, "training") is None:
        start_training(study, Request(**study.choice("pending")))
