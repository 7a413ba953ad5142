"""Simulated tables whose gaps have a known truth."""

import numpy as np
import pandas as pd

import survcore as sc


def clinic(patients, seed=0):
    """Related columns of every kind, without gaps."""
    random = np.random.default_rng(seed)
    illness, size = random.normal(size=(2, patients))

    def noisy(values, noise=0.4):
        return values + random.normal(0, noise, patients)

    return pd.DataFrame(
        {
            "age": 60 + 10 * noisy(illness),
            "weight": 80 + 12 * noisy(size),
            "height": 170 + 9 * noisy(size),
            "marker": np.exp(0.7 * noisy(illness)),
            "nodes": random.poisson(np.exp(1 + 0.6 * illness)).astype(float),
            "stage": pd.cut(noisy(illness, 0.2), [-9, -0.5, 0.5, 9], labels=["I", "II", "III"]),
            "arm": pd.Categorical(np.where(noisy(size) > 0, "drug", "placebo")),
        },
        index=[f"p{number}" for number in range(patients)],
    )


def with_gaps(table, share=0.1, seed=1):
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


def cohort_of(truth, shown, seed=2):
    """The true log hazard ratios are 0.6 for ten years of age, and -0.5 for the drug."""
    random = np.random.default_rng(seed)
    death = random.exponential(np.exp(-0.06 * (truth["age"] - 60) + 0.5 * (truth["arm"] == "drug")))
    time = np.minimum(death, random.uniform(0.5, 4, len(truth)))
    return sc.Cohort(shown, time, (death <= time).astype(int), treatment="arm")
