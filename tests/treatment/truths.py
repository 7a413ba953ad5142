"""Simulated trials and registries whose truth is known. The benchmark uses them too."""

import numpy as np
import pandas as pd

import survcore as sc

HORIZON = 5.0
EFFECTS = {
    "none": lambda x: 0 * x["x3"],
    "constant": lambda x: 0 * x["x3"] - 0.4,
    "crossing": lambda x: -0.6 * np.tanh(1.5 * x["x3"]),
}


def patients(size, seed, columns=8):
    values = np.random.default_rng([seed, 1]).normal(size=(size, columns))
    return pd.DataFrame(values, columns=[f"x{each}" for each in range(columns)])


def prognosis(x):
    return (0.6 * x["x0"] + 0.4 * x["x1"] + 0.3 * (x["x2"] ** 2 - 1)).to_numpy()


def survival(x, effect, treated, time=HORIZON):
    return np.exp(-0.12 * time * np.exp(prognosis(x) + treated * EFFECTS[effect](x).to_numpy()))


def observed(x, arm, log_hazard, seed):
    """The cohort with these arms and log hazards, censored uniformly from 2 to 12."""
    random = np.random.default_rng([seed, 2])
    death, last_seen = random.exponential(np.exp(-np.asarray(log_hazard)) / 0.12), random.uniform(2, 12, len(x))
    features, time = x.assign(arm=pd.Categorical(arm)), np.minimum(death, last_seen)
    return sc.Cohort(features, time, (death <= last_seen).astype(int), "years", ("death",), "arm")


def simulate(effect, design, seed, size=2000, columns=8):
    x = patients(size, seed, columns)
    chance = 0.5 if design == "trial" else 1 / (1 + np.exp(-1.2 * prognosis(x)))
    treated = np.random.default_rng([seed, 3]).random(size) < chance
    return observed(x, np.where(treated, "drug", "control"), prognosis(x) + treated * EFFECTS[effect](x), seed)
