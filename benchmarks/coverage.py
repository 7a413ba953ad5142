"""Simulations with a known truth: how often 95% intervals hold it, and the Brier score where curves cross."""

from collections import defaultdict

import numpy as np
import pandas as pd

import survcore as sc
from benchmarks.scoring import forecast, header, row, scores
from survcore.stats.arrays import Floats

HORIZONS = np.array([2.0, 5.0])
REPEATS = {300: 30, 3000: 10}
# Each gives the log hazard ratio and the Weibull shape: survival is exp(-0.6 exp(ratio) (t / 5) ** shape).
TRUTHS = {
    "no signal": lambda x: (0 * x[0], 1 + 0 * x[0]),
    "linear": lambda x: (0.6 * x[0] + 0.4 * x[1], 1 + 0 * x[0]),
    "curved": lambda x: (0.6 * x[0] + 0.4 * x[1] + 0.3 * (x[2] ** 2 - 1), 1 + 0 * x[0]),
    "interacting": lambda x: (0.5 * x[0] + 0.4 * x[1] * x[2], 1 + 0 * x[0]),
    "crossing": lambda x: (0.4 * x[0], np.exp(0.8 * np.tanh(2 * x[1]))),
}


def simulate(truth: str, patients: int, seed: int) -> tuple[sc.Cohort, Floats]:
    """Eight normal features and censoring uniform from 2 to 12, with the true survival at the horizons."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(8, patients))
    log_ratio, shape = TRUTHS[truth](x)
    level = 0.6 * np.exp(log_ratio)
    death = 5 * (random.exponential(size=patients) / level) ** (1 / shape)
    time = np.minimum(death, random.uniform(2, 12, patients))
    cohort = sc.Cohort(pd.DataFrame(x.T, columns=list("abcdefgh")), time, (death <= time).astype(int))
    return cohort, np.exp(-level * (HORIZONS[:, None] / 5) ** shape).T


def main() -> None:
    crossing = {}
    header("Covered (mean width)", "Patients", "Cox", "Spline Cox", "DeepSurv", "Discrete time", "Blend")
    for truth in TRUTHS:
        for patients, repeats in REPEATS.items():
            found = defaultdict(list)
            for seed in range(repeats):
                training, (new, survival) = simulate(truth, patients, seed)[0], simulate(truth, 1000, 1000 + seed)
                blend = sc.train(training, "blend", seed=seed)
                for kind, model in {"cox": sc.train(training, "cox"), **blend.parts, "blend": blend}.items():
                    low, high = map(np.asarray, model.survival_interval(new, HORIZONS))
                    error = scores(new, *forecast(model, new))[1] if truth == "crossing" else 0
                    found[kind].append([((low <= survival) & (survival <= high)).mean(), (high - low).mean(), error])
            means = [np.mean(each, axis=0) for each in found.values()]
            row(truth, f"{patients:,}", *(f"{covered:.1%} ({width:.2f})" for covered, width, _ in means))
            if truth == "crossing":
                crossing[patients] = [f"{error:.4f}" for *_, error in means]
    header("Integrated Brier score, curves crossing", "Cox", "Spline Cox", "DeepSurv", "Discrete time", "Blend")
    for patients, errors in crossing.items():
        row(f"{patients:,} patients", *errors)


if __name__ == "__main__":
    main()
