"""Patients with no arm die far sooner. The answer is that of a fit with `unknown` as a third arm."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from survcore.evaluate.proportionality import proportionality

RANDOM = np.random.default_rng(0)
ARM, AGE = RANDOM.choice(["drug", "placebo", "unknown"], 900), RANDOM.normal(size=900)
DEATH = RANDOM.exponential(np.exp(-0.5 * AGE + 0.7 * (ARM == "drug") - 2 * (ARM == "unknown")))
THREE = sc.Cohort(
    pd.DataFrame({"age": AGE, "arm": pd.Categorical(ARM)}), np.minimum(DEATH, 3), (DEATH < 3) * 1, treatment="arm"
)
GAPPY = replace(THREE, features=THREE.features.assign(arm=THREE.features["arm"].cat.remove_categories("unknown")))


def test_spline_cox_keeps_them_out_of_the_known_arms_curves():
    patients = pd.DataFrame({"age": 0.0, "arm": ["drug", "placebo"]})
    found = sc.train(GAPPY, "spline").survival(patients, 0.5).to_numpy().ravel()
    assert found == pytest.approx(np.exp(-0.5 * np.exp([-0.7, 0])), abs=0.04)


def test_they_are_not_taken_for_a_drifting_hazard_ratio():
    found, reference = (proportionality(sc.train(each, "cox"), each) for each in (GAPPY, THREE))
    assert found.columns[0].statistic == pytest.approx(reference.columns[0].statistic, rel=1e-3)
    assert not found.drifting
