"""Seconds of processor time to train, beside the peers, and on cohorts of awkward shapes."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter

import survcore as sc
from benchmarks import peers
from benchmarks.cohorts import deepsurv_split, linear_cohort
from benchmarks.scoring import header, row
from survcore.stats.folds import assign_folds
from survcore.study.jobs import Job
from survcore.study.modelling.trained import Request
from survcore.study.modelling.training import run_training
from survcore.study.study import create_study

COX_IN_R = """
library(survival); given <- commandArgs(TRUE); d <- read.csv(given[1])
cat(median(replicate(as.integer(given[2]), sum(system.time(coxph(Surv(time, event) ~ ., d))[1:2]))))
"""


def seconds(work: Callable[..., object], *arguments: object, runs: int = 3) -> float:
    """The mean of `work(*arguments, seed=...)` over the seeds from 0."""
    start = time.process_time()
    for seed in range(runs):
        work(*arguments, seed=seed)
    return (time.process_time() - start) / runs


def median_seconds(runs: int, work: Callable[..., object], *arguments: object) -> float:
    """As R is timed."""
    return statistics.median(seconds(work, *arguments, runs=1) for _ in range(runs))


def networks() -> None:
    header("Ten networks", "Survcore", "pycox", "Times faster")
    for name in ("metabric", "support"):
        training = deepsurv_split(name)[0]
        for kind, peer in (("deepsurv", peers.pycox_cox), ("discrete", peers.logistic_hazard)):
            peer(training, 0)  # its first run loads more of torch
            ours, theirs = seconds(sc.train, training, kind, runs=5), 10 * seconds(peer, training, runs=10)
            row(f"{kind}, {name}", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}")


def cox() -> None:
    def lifelines(table: pd.DataFrame, seed: int) -> None:
        CoxPHFitter().fit(table, "time", "event")

    header("Cox, 20 features", "Survcore", "lifelines", "R", "Times faster than lifelines", "than R")
    for patients, runs in ((2_000, 51), (20_000, 15), (200_000, 9)):
        cohort = linear_cohort(patients, 20)
        table = cohort.features.assign(time=cohort.time, event=cohort.event)
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(data := Path(folder) / "cohort.csv", index=False)
            (script := Path(folder) / "cox.R").write_text(COX_IN_R)
            in_r = ["Rscript", script, data, str(runs)]
            theirs = median_seconds(runs, lifelines, table), float(subprocess.check_output(in_r))
        ours = median_seconds(runs, sc.train, cohort, "cox")
        row(f"{patients:,}", *(f"{each:.4f}" for each in (ours, *theirs)), *(f"{each / ours:.1f}" for each in theirs))


def leaderboard() -> None:
    """The Train page's whole job, with its scores and saving, against the forest's five fits."""
    cohort = deepsurv_split("metabric")[0]
    fold = assign_folds(cohort.event, 5, 0)
    folds = [cohort.take(np.flatnonzero(fold != each)) for each in range(5)]
    with tempfile.TemporaryDirectory() as os.environ["SURVCORE_HOME"]:
        study = create_study("METABRIC", {"cohort": cohort})
        ours = seconds(lambda seed: run_training(study, Request(seed=seed), Job()), runs=1)
    theirs = sum(seconds(peers.forest, each, runs=1) for each in folds)
    header("Leaderboard", "Survcore", "Forest", "Share")
    row("metabric", f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.0%}")


def shapes() -> None:
    def consult(model: sc.Model, patient: pd.DataFrame, seed: int) -> None:
        times = np.linspace(0, model.record.follow_up, 130)
        model.survival(patient, times), model.survival_interval(patient, times)

    header("Blend", "Training", "One patient's curve and interval, ms")
    for patients, features in ((30, 5), (2_000, 10), (200, 2_000), (500, 20_000), (200_000, 20)):
        cohort, start = linear_cohort(patients, features), time.process_time()
        model = sc.train(cohort, "blend")
        training = time.process_time() - start
        consult(model, patient := cohort.features[:1], 0)
        row(
            f"{patients:,} x {features:,}", f"{training:.2f}", f"{1000 * seconds(consult, model, patient, runs=10):.1f}"
        )


if __name__ == "__main__":
    sc.train(linear_cohort(200, 3), "blend")  # imports are not what is timed
    for table in (networks, cox, leaderboard, shapes):
        table()
