"""Looking for better network settings with Optuna, on the training patients alone and within a time budget."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any

import numpy as np

from survcore.errors import InputError
from survcore.models.network import Objective, train_network
from survcore.models.network_settings import NetworkSettings
from survcore.models.prepared import Prepared
from survcore.nets.batches import FOLDS
from survcore.stats.arrays import Floats
from survcore.words import count, listing
from survcore.work.monitor import Monitor, Progress
from survcore.work.workers import Workers

if TYPE_CHECKING:
    from optuna import Trial

SURE = 2.0  # standard errors by which a challenger must win
RETEST = 0.25  # the share of the budget kept for the challenger's second test


class _OutOfTime(Exception):
    pass


def search(
    prepared: Prepared, objective: type[Objective], given: NetworkSettings, monitor: Monitor
) -> tuple[NetworkSettings, str]:
    """The settings to train with, and a sentence on how they were found.

    The given settings are the first trial. The best of many trials is partly lucky, so it replaces them only if it
    also beats them clearly when the patients are split afresh.
    """
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    started, budget, given = monotonic(), given.search, replace(given, search=0.0)

    workers, spent = Workers.chosen(), 0.0
    task = partial(_gains, replace(prepared) if workers.elsewhere else prepared, objective)  # a copy is on no GPU

    def gains(tried: list[NetworkSettings], split: int, until: float) -> Sequence[Floats | None]:
        """None where time ran out. A trial that is shared out reports nothing, so it is told how long it has."""

        def watch(_: Progress) -> None:
            nonlocal spent
            spent = (monotonic() - started) / budget
            monitor.report(Progress(min(spent, 1.0)))
            if spent > until and workers.in_turn:
                raise _OutOfTime

        turns = ((settings, split, None if workers.in_turn else (until - spent) * budget) for settings in tried)
        try:
            return list(workers.each(task, turns, len(tried), Monitor(watch, monitor.cancel)))
        except _OutOfTime:
            return [None] * len(tried)

    sampler = optuna.samplers.TPESampler(seed=prepared.record.seed % 2**32, n_startup_trials=8)
    study, trials, best, challenger = optuna.create_study(direction="maximize", sampler=sampler), 0, -math.inf, given
    asked: list[tuple[Trial | None, NetworkSettings]] = [(None, given)]
    while spent <= 1 - RETEST:
        while len(asked) < workers.at_once:
            asked.append((proposal := study.ask(), replace(given, **_propose(proposal, given))))
        for (trial, settings), found in zip(asked, gains([each for _, each in asked], 1, 1 - RETEST), strict=True):
            if found is None:
                continue
            trials, score = trials + 1, float(found.mean())
            if score > best:
                best, challenger = score, settings
            if trial is not None:
                study.tell(trial, score)
        asked = []

    tried = f"the search tried {count(trials, 'set')} of settings"
    if challenger is not given:
        new, old = gains([challenger, given], 2, 1)
        if new is None or old is None or np.isneginf(new).all() or np.isneginf(old).all():
            return given, f"{tried} but could not confirm the best in time, so it kept the starting ones."
        lead = new - old
        if lead.mean() > SURE * lead.std() / math.sqrt(len(lead)):
            changes = [f"{name}={value}" for name, value in vars(challenger).items() if value != getattr(given, name)]
            return challenger, f"{tried} and chose {listing(changes, most=10)}."
    if trials < 2:
        return given, "the search had too little time to try other settings, so it kept the starting ones."
    return given, f"{tried} and kept the starting ones, as none was clearly better."


def _gains(
    prepared: Prepared, objective: type[Objective], turn: tuple[NetworkSettings, int, float | None], monitor: Monitor
) -> Floats | None:
    """Each held-out event's gain in log likelihood, from one member for each fold; None if time runs out.

    turn: the settings, which split of the patients, and the seconds allowed.
    """
    (settings, split, seconds), timeline = turn, prepared.timeline
    deadline = None if seconds is None else monotonic() + seconds

    def watch(progress: Progress) -> None:
        monitor.report(progress)
        if deadline is not None and monotonic() > deadline:
            raise _OutOfTime

    settings, seed = replace(settings, members=FOLDS), prepared.record.seed + 2 * split
    try:
        aim = objective(timeline, settings, prepared.device)
        trained = train_network(prepared, aim, settings, seed, Monitor(watch, monitor.cancel))
        return np.log(trained.held_out(timeline).odds(timeline))
    except _OutOfTime:
        return None
    except InputError:  # these settings diverge
        return np.array([-math.inf])


def _propose(trial: "Trial", given: NetworkSettings) -> dict[str, Any]:
    """Depth, width, penalty and momentum, as in the papers, and the rate, dropout and activation."""
    width, depth = 2 ** trial.suggest_int("width", 3, 7), trial.suggest_int("depth", 1, 3)
    # A recipe is searched on the penalty that it uses.
    penalty = ("l2", 1e-5, 0.1) if given.l2 else ("weight_decay", 0.01, 5.0)
    amounts = {
        "rate": given.rate * trial.suggest_float("rate", 0.15, 3, log=True),
        penalty[0]: trial.suggest_float(*penalty, log=True),
        "momentum": trial.suggest_float("momentum", 0.7, 0.95),
    }
    return {
        "hidden": (width,) * depth,
        "activation": trial.suggest_categorical("activation", sorted({given.activation, "silu", "relu", "tanh"})),
        "dropout": trial.suggest_categorical("dropout", [0.0, 0.1, 0.3]),
        **{name: float(f"{value:.2g}") for name, value in amounts.items()},
    }
