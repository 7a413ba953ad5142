"""Simulated cohorts whose true curves are known."""

import numpy as np
import pandas as pd

import survcore as sc


def normal(patients, features, seed):
    values = np.random.default_rng([seed, 1]).normal(size=(patients, features))
    return pd.DataFrame(values, columns=[f"x{number}" for number in range(features)])


def followed(features, death, seed, cause=1, causes=("death",)):
    """Censoring is uniform from 2 to 12."""
    time = np.minimum(death, np.random.default_rng([seed, 2]).uniform(2, 12, len(features)))
    return sc.Cohort(features, np.asarray(time), np.asarray((death <= time) * cause), causes=causes)


def weibull(features, scale, shape=1.0, seed=0):
    """A cohort whose survival is exp(-(t / scale) ** shape)."""
    return followed(
        features, scale * np.random.default_rng([seed, 3]).exponential(size=len(features)) ** (1 / shape), seed
    )


def curves(scale, shape, times):
    return np.exp(-((np.asarray(times)[:, None] / np.asarray(scale)) ** np.asarray(shape))).T


def error(predicted, truth):
    return float(np.sqrt(np.mean((np.asarray(predicted) - truth) ** 2)))
