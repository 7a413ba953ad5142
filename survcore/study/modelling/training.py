"""Training a study's models: test them on held-out patients, fit them on everyone, and save them."""

from dataclasses import asdict, replace
from functools import partial
from itertools import count
from typing import Any, cast

from survcore.data.cohort import Cohort
from survcore.errors import InputError
from survcore.evaluate.cross_validation import Fold, refitted, round_at, usual_folds
from survcore.evaluate.leaderboard import leaderboard
from survcore.evaluate.proportionality import Proportionality, proportionality
from survcore.models.blend import NETWORKS, Blend
from survcore.models.cox import Cox
from survcore.models.encoder import Encoder, with_encoder
from survcore.models.model import Model
from survcore.models.network_model import FEWEST_EVENTS
from survcore.models.reuse import reusing
from survcore.models.training import settings_for, train
from survcore.nets.device import pick_device
from survcore.study.jobs import Job, find_job, start_resumable
from survcore.study.modelling.trained import PER_MODEL, Request, Training, model_parts, titled
from survcore.study.preparing import start_preparing
from survcore.study.study import Study
from survcore.work.monitor import Monitor, Progress

# The papers' own recipes, which may join the leaderboard: their kind and title.
PUBLISHED = {
    "katzman": ("deepsurv", "DeepSurv, as published"),
    "cox-nnet": ("deepsurv", "Cox-nnet"),
    "dl-survival": ("discrete", "DL-Survival"),
    "nnet-survival": ("discrete", "Nnet-survival"),
}


def start_training(study: Study, request: Request) -> Job:
    """The request is saved first, so that training cut short by a restart can be taken up again."""
    settings_for("blend", request.settings)
    study = study.save(pending=asdict(request))
    withdraw = partial(study.save, basis=["cohort"], pending=None)
    job = start_resumable(study.id, "training", partial(run_training, study, request), withdraw)
    start_preparing(study)
    return job


def run_training(study: Study, request: Request, job: Job) -> Study:
    cohort, stop = study.load("cohort", Cohort), Monitor(cancel=job.cancel)
    request = replace(request, folds=(folds := request.folds or usual_folds(cohort)))
    whole, share = job.monitor, 1 / (folds + 1.2)
    with_networks = cohort.events * (folds - 1) // folds >= FEWEST_EVENTS

    def refit(fold: Fold, monitor: Monitor) -> tuple[dict[str, Model], None]:
        return _fit_all(_encoded(fold.training(), request, monitor), request, monitor, with_networks, pool=False), None

    def testing(progress: Progress) -> None:
        job.step = f"Testing on unseen patients, {round_at(progress.fraction, folds)}"
        whole.part(0, folds * share).report(progress)

    held_out = refitted(cohort, refit, folds=folds, seed=request.seed, monitor=Monitor(testing, job.cancel))[0]
    job.step, last = "Fitting on all patients", whole.part(folds * share, (folds + 1) * share)
    everyone = _encoded(cohort, request, last)
    models = _fit_all(everyone, request, last, with_networks, pool=True)
    job.step = "Comparing and saving"
    trends, note = _trends(cast(Cox, models["cox"]), everyone, request, stop)
    del everyone
    titles = {name: PUBLISHED[name][1] if name in PUBLISHED else model.title for name, model in models.items()}
    board = leaderboard(cohort, held_out, titles=titles)
    earlier = study.load("training", Training).leaderboard.entries if "training" in study else ()
    parts: dict[str, Any] = {part + entry.name: None for part in PER_MODEL for entry in earlier}
    with reusing():
        for name, model in models.items():
            stop.check()
            parts |= model_parts(name, model, cohort, held_out[name], board[name].harrell_c)
    parts["training"] = Training(request, board, trends, note)
    stop.check()
    return study.save(parts, basis=["cohort"], model=board.best, titles=titled(study, titles), pending=None)


def _encoded(cohort: Cohort, request: Request, monitor: Monitor) -> Cohort:
    """One imputer serves every model."""
    return with_encoder(cohort, request.seed, pick_device(request.device, len(cohort)), monitor.silent())


def _trends(cox: Cox, everyone: Cohort, request: Request, stop: Monitor) -> tuple[Proportionality | None, str]:
    filled = Encoder.learn(everyone, request.seed, pick_device("cpu", len(everyone)), stop)[1]
    try:
        trends = proportionality(cox, everyone, filled)
    except InputError as error:
        return None, str(error)
    return trends, trends.sentence


def _fit_all(cohort: Cohort, request: Request, monitor: Monitor, with_networks: bool, pool: bool) -> dict[str, Model]:
    """The blend's parts are the single networks."""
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
