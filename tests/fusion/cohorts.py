"""Simulated cohorts with several modalities, whose true hazards are known."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tests.models.truths import weibull

SCALE = 8.0  # a patient's survival is exp(-t exp(log_hazard) / SCALE)


def with_table(cohort, name, values):
    table = pd.DataFrame(np.asarray(values, dtype=float), cohort.features.index).add_prefix(f"{name}:c")
    features = pd.concat([cohort.features, table], axis=1)
    return replace(cohort, features=features, modalities={**cohort.modalities, name: tuple(table.columns)})


def without(cohort, name, rows=slice(None)):
    """The same cohort, with the patients at `rows` missing from one table."""
    features = cohort.features.copy()
    features.iloc[rows, features.columns.get_indexer(cohort.modalities[name])] = np.nan
    return replace(cohort, features=features)


def multimodal(patients=300, seed=0, clinical=0.6, pathway=0.6, single=0.0, scan=0.4, curved=0.0, genes=200):
    """The cohort and its true log hazards. Each amount is a deviation of the log hazard.

    `pathway` is that of a hidden factor behind many genes, `single` that of three genes on their own, and `curved`
    that of the square of a clinical value. Every seed draws from one population.
    """
    random, loadings = np.random.default_rng([seed, 7]), np.random.default_rng(0).normal(0, 0.35, (6, genes))
    loadings[:, :3] = 0
    own, factors, shape = (random.normal(size=(patients, size)) for size in (5, 6, 4))
    expression = factors @ loadings + random.normal(size=(patients, genes))
    log_hazard = (
        clinical * (0.8 * own[:, 0] + 0.6 * own[:, 1])
        + curved * (own[:, 2] ** 2 - 1) / np.sqrt(2)
        + pathway * factors[:, 0]
        + single * expression[:, :3].sum(1) / np.sqrt(3)
        + scan * shape[:, 0]
    )
    cohort = weibull(pd.DataFrame(own).add_prefix("x"), SCALE * np.exp(-log_hazard), seed=seed)
    radiomics = shape.repeat(3, axis=1) + random.normal(0, 0.3, (patients, 12))
    return with_table(with_table(replace(cohort, unit="years"), "genes", expression), "scan", radiomics), log_hazard
