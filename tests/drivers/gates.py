"""Cohorts for the gate's tests, and a way to cut its training short where only the plumbing is tested."""

from dataclasses import replace

import numpy as np
import pandas as pd

import survcore as sc
from survcore.drivers import gate, published


def hurry(monkeypatch):
    for name, epochs in (("BASELINE", 10), ("PREDICTOR", 1), ("GATE", 3)):
        monkeypatch.setattr(gate, name, replace(getattr(gate, name), epochs=epochs))
    monkeypatch.setattr(gate, "MOST_STEPS", 10)
    monkeypatch.setattr(published, "SCHEDULE", replace(published.SCHEDULE, epochs=2))


def clinic(patients=900, seed=0):
    """Relapse follows a marker, recorded twice over, and one site. Death follows age. Frail patients enter late."""
    random = np.random.default_rng(seed)
    marker, age, weight, frail = random.normal(size=(4, patients))
    site = random.choice(["lung", "liver", "bone", "skin"], patients)
    relapse = random.exponential(np.exp(-0.8 * marker - 1.2 * (site == "liver")))
    death, leaving = random.exponential(2 * np.exp(-age)), random.uniform(1, 4, patients)
    time, entry = np.minimum.reduce([relapse, death, leaving]), 0.25 * (frail > 0)
    features = pd.DataFrame(
        {
            "marker": marker,
            "retest": marker + 0.1 * random.normal(size=patients),
            "site": pd.Categorical(np.where(np.arange(patients) % 10 == 0, None, site)),
            "age": age,
            "weight": np.exp(weight),
            "frail": (frail > 0) * 1.0,
            "empty": np.nan,
            "constant": 1.0,
        }
    )
    event = np.select([time == relapse, time == death], [1, 2])
    cohort = sc.Cohort(features, time, event, causes=("relapse", "death"), entry=entry)
    return cohort.take(np.flatnonzero(time > entry))


def unrelated(patients, width, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(patients, width))
    x[:, 1::3], x[:, 2::3] = np.exp(x[:, 1::3]), x[:, 2::3] > 1.5
    time, event = random.exponential(size=patients), (random.random(patients) < 0.4).astype(np.int64)
    return sc.Cohort(pd.DataFrame(x).add_prefix("x"), time, event)
