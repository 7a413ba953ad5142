"""The validation scores: their speed beside the fastest peers, and how often their intervals hold the truth."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import survcore as sc
from benchmarks.cohorts import linear_cohort
from survcore.evaluate.accuracy import auc, integrated_brier
from survcore.evaluate.concordance import harrell_c, uno_c
from survcore.evaluate.cross_validation import out_of_fold
from survcore.evaluate.panel import LABELS, panel
from survcore.evaluate.predictions import predict
from survcore.stats.censoring import Censoring

REPEATS = 200
IN_R = """
suppressMessages(library(survival)); d <- read.csv(commandArgs(TRUE)[1]); y <- Surv(d$time, d$event)
seconds <- function(f, runs = 3) min(replicate(runs, sum(system.time(f())[1:2])))
cat(seconds(function() concordancefit(y, d$risk, reverse = TRUE)),
    seconds(function() concordancefit(y, d$risk, reverse = TRUE, timewt = "n/G2", ymax = quantile(d$time, .9))),
    seconds(function() replicate(1000, {
      i <- sample(2000, replace = TRUE); concordancefit(y[i], d$risk[i], reverse = TRUE, std.err = FALSE)
    }), 1))
"""


def seconds(work: Callable[[], object]) -> float:
    """The least CPU time of three runs."""
    taken = []
    for _ in range(3):
        start = time.process_time()
        work()
        taken.append(time.process_time() - start)
    return min(taken)


def speed(patients: int = 200_000) -> None:
    from sksurv.metrics import cumulative_dynamic_auc, integrated_brier_score
    from sksurv.util import Surv

    cohort = linear_cohort(patients, 20)
    model, follow_up, event = sc.train(cohort, "cox"), cohort.time, cohort.event
    risk, outcomes = model.risk(cohort).to_numpy(), Surv.from_arrays(event > 0, follow_up)
    horizons, times = np.quantile(follow_up, [0.25, 0.5, 0.75]), np.linspace(*np.quantile(follow_up, [0.05, 0.9]), 100)
    survival = model.survival(cohort, times).to_numpy()
    incidence = np.ascontiguousarray(1 - survival.T)
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame({"time": follow_up, "event": event, "risk": risk}).to_csv(path := Path(folder) / "risk.csv")
        (script := Path(folder) / "time.R").write_text(IN_R)
        harrell, uno, bootstrap = map(float, subprocess.check_output(["Rscript", script, path]).split())

    def three_aucs() -> object:
        censoring = Censoring(follow_up, event)
        return [auc(censoring.at(horizon), risk).error for horizon in horizons]

    rows = {
        "Harrell's C": (lambda: harrell_c(follow_up, event, risk).error, "R", harrell),
        "Uno's C": (lambda: uno_c(Censoring(follow_up, event).at(times[-1]), risk).error, "R", uno),
        "AUC at 3 horizons": (
            three_aucs,
            "scikit-survival, no interval",
            seconds(lambda: cumulative_dynamic_auc(outcomes, outcomes, risk, horizons)),
        ),
        "Integrated Brier score, 100 times": (
            lambda: integrated_brier(Censoring(follow_up, event), times, incidence).error,
            "scikit-survival, no interval",
            seconds(lambda: integrated_brier_score(outcomes, outcomes, survival, times)),
        ),
        "Harrell's C, 2,000 patients": (
            lambda: harrell_c(follow_up[:2000], event[:2000], risk[:2000]).error,
            "R, 1,000 resamples",
            bootstrap,
        ),
    }
    print(f"| With its interval, {patients:,} patients | CPU s | Peer | CPU s | Times faster |\n|---|---|---|---|---|")
    for name, (work, peer, theirs) in rows.items():
        ours = seconds(work)
        print(f"| {name} | {ours:.4f} | {peer} | {theirs:.3f} | {theirs / ours:.1f} |")


def simulated(patients: int, seed: int, competing: bool, strength: float = 1.0) -> sc.Cohort:
    """Three normal features, a hazard of 0.12 exp(strength (0.6 a + 0.4 b)), and censoring uniform from 0 to 15."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.normal(size=(patients, 3)), columns=list("abc"))
    ends = [random.uniform(0, 15, patients), random.exponential(np.exp(-strength * (0.6 * x.a + 0.4 * x.b)) / 0.12)]
    if competing:
        ends.append(random.exponential(np.exp(-0.5 * strength * x.c) / 0.1))
    causes = ("relapse", "death")[: len(ends) - 1]
    return sc.Cohort(x, np.ceil(np.min(ends, axis=0) * 50) / 50, np.argmin(ends, axis=0), "years", causes)


def external_coverage(patients: int, competing: bool) -> pd.Series:
    """A fixed model that is too extreme here. The truth is its score on 400,000 patients."""
    model = sc.train(simulated(500, 0, competing, strength=1.3), "cox")

    def scores(size: int, seed: int) -> pd.DataFrame:
        cohort = simulated(size, seed, competing)
        return panel(cohort, predict(model, cohort, [5]), 5).scores

    truth = scores(400_000, 1).estimate
    found = (scores(patients, seed) for seed in range(2, REPEATS + 2))
    return sum((each.low <= truth) & (truth <= each.high) for each in found) / REPEATS


def cross_validated_coverage(patients: int, strength: float) -> pd.Series:
    """The truth is the mean score of the folds' models on 20,000 new patients."""
    new, held = simulated(20_000, 1, False, strength), []
    outcome = Censoring(new.time, new.event).at(5)
    for seed in range(2, REPEATS + 2):
        cohort, true = simulated(patients, seed, False, strength), []

        def fit(part: sc.Cohort, true: list[tuple[float, float]] = true) -> sc.Model:
            model = sc.train(part, "cox")
            chance = model.incidence(new, 5).to_numpy()[:, 0]
            true.append((auc(outcome, chance).value, outcome.mean((outcome.happened - chance) ** 2).value))
            return model

        found = panel(cohort, out_of_fold(cohort, fit, horizons=[5])["cox"], 5).scores.loc[["auc", "brier"]]
        held.append((found.low <= np.mean(true, axis=0)) & (np.mean(true, axis=0) <= found.high))
    return sum(held) / REPEATS


def coverage() -> None:
    columns = {
        "300 patients": external_coverage(300, competing=False),
        "3,000": external_coverage(3000, competing=False),
        "300, competing": external_coverage(300, competing=True),
        "300, cross-validated": cross_validated_coverage(300, strength=1),
        "300, cross-validated noise": cross_validated_coverage(300, strength=0),
    }
    print(f"| Coverage of 95% intervals | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for name, label in LABELS.items():
        print(f"| {label} | {' | '.join(f'{each[name]:.0%}' if name in each else '' for each in columns.values())} |")


def noise(repeats: int = 20) -> None:
    scores = []
    for seed in range(repeats):
        outcomes = simulated(200, seed, competing=False, strength=0)
        features = pd.DataFrame(np.random.default_rng([1, seed]).normal(size=(200, 2000))).add_prefix("x")
        scores.append(sc.cross_validate(sc.Cohort(features, outcomes.time, outcomes.event), "cox", 5).scores.estimate)
    print("| Pure noise, 200 x 2,000 | Mean cross-validated score of Cox |\n|---|---|")
    for name in ("harrell_c", "uno_c", "auc"):
        print(f"| {LABELS[name]} | {np.mean([each[name] for each in scores]):.3f} |")


if __name__ == "__main__":
    for table in (speed, coverage, noise):
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            table()
            print()
