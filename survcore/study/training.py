"""Training a study's models: test them on held-out patients, fit them on everyone, and save them."""

from dataclasses import asdict, dataclass, field
from itertools import count
from typing import Any

from survcore.consult.reference import Reference
from survcore.data.cohort import Cohort
from survcore.evaluate.cross_validation import out_of_fold
from survcore.evaluate.leaderboard import Leaderboard, leaderboard
from survcore.evaluate.predictions import Predictions
from survcore.models.model import Model
from survcore.models.training import train
from survcore.nets.monitor import Monitor, Progress
from survcore.store.model_file import AnyModel
from survcore.study.jobs import Job, find_job, start_job
from survcore.study.study import Study

PER_MODEL = ("model", "held-out", "reference")


@dataclass(frozen=True)
class Request:
    """What to train beside Cox's model, and how."""

    kind: str = "deepsurv"
    settings: dict[str, Any] = field(default_factory=dict)
    folds: int = 5
    seed: int = 0
    device: str = "auto"


@dataclass(frozen=True)
class Training:
    request: Request
    leaderboard: Leaderboard


@dataclass(frozen=True)
class Trained:
    """One of a study's models, with what was learnt of it from held-out patients."""

    study: Study
    name: str

    @classmethod
    def in_use(cls, study: Study) -> "Trained":
        return cls(study, study.choice("model"))

    @property
    def model(self) -> Model:
        return self.study.load(f"model.{self.name}", AnyModel)

    @property
    def held_out(self) -> Predictions:
        return self.study.load(f"held-out.{self.name}", Predictions)

    @property
    def reference(self) -> Reference:
        return self.study.load(f"reference.{self.name}", Reference)

    @property
    def performance(self) -> str:
        c = self.study.load("training", Training).leaderboard[self.name].harrell_c
        return (
            f"Tested on patients it had not seen, the model told which of two would have the event first "
            f"{c.estimate:.0%} of the time ({c.low:.0%} to {c.high:.0%}; guessing gives 50%)."
        )

    @property
    def is_informative(self) -> bool:
        return self.study.load("training", Training).leaderboard[self.name].harrell_c.low > 0.5


def start_training(study: Study, request: Request) -> Job:
    """The request is saved first, so that training cut short by a restart can be taken up again."""
    study = study.save(pending=asdict(request))

    def work(job: Job) -> None:
        try:
            run_training(study, request, job)
        except Exception:
            if not job.abandoned:
                study.save(basis=["cohort"], pending=None)
            raise

    return start_job(study.id, "training", work)


def run_training(study: Study, request: Request, job: Job) -> Study:
    cohort, fits = study.load("cohort", Cohort), count()

    def fit(patients: Cohort) -> dict[str, Model]:
        done = next(fits)
        last = done == request.folds
        job.step = (
            "Fitting on all patients" if last else f"Testing on held-out patients, round {done + 1} of {request.folds}"
        )

        def progress(step: Progress) -> None:
            job.fraction = max(job.fraction, 0.97 * (done + step.fraction) / (request.folds + 1))
            if step.training_loss is not None and step.held_out_loss is not None:
                earlier = job.losses.get("DeepSurv", []) if step.epoch != 1 else []
                job.losses = job.losses | {"DeepSurv": [*earlier, (step.training_loss, step.held_out_loss)]}

        shared: dict[str, Any] = {"seed": request.seed, "device": request.device, "cancel": job.cancel}
        model = train(patients, request.kind, progress=progress, **shared, **request.settings)
        return {"cox": train(patients, "cox", **shared), model.kind: model}

    held_out = out_of_fold(cohort, fit, folds=request.folds, seed=request.seed, monitor=Monitor(cancel=job.cancel))
    models = fit(cohort)
    job.step = "Comparing and saving"
    board = leaderboard(cohort, held_out, titles={name: model.title for name, model in models.items()})
    parts: dict[str, Any] = {part: None for part in study.manifest.parts if part.startswith(PER_MODEL)}
    for name, model in models.items():
        results = (model, held_out[name], Reference.of(model, cohort, held_out[name].percentile))
        parts |= {f"{part}.{name}": result for part, result in zip(PER_MODEL, results, strict=True)}
    Monitor(cancel=job.cancel).check()
    return study.save({"training": Training(request, board), **parts}, basis=["cohort"], model=board.best, pending=None)


def resume_training(study: Study) -> None:
    """Start again what a restart interrupted. The seed is the same, so the result is too."""
    if study.choice("pending") and find_job(study.id, "training") is None:
        start_training(study, Request(**study.choice("pending")))
