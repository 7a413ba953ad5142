"""The design, and the search for the subgroups that are part of it."""

from functools import cache

import numpy as np
from numpy.testing import assert_allclose

import survcore as sc
from survcore.treatment import subgroups
from survcore.treatment.covariates import Covariates
from survcore.work.monitor import Monitor
from tests.treatment.truths import patients


@cache
def prescribed():
    """The drug follows a product of two values, and is withheld from two subgroups."""
    x = patients(1500, 1, 5).assign(x4=lambda x: np.exp(x["x4"]))
    treated = np.random.default_rng(0).random(len(x)) < 1 / (1 + np.exp(-x["x0"] * x["x1"]))
    arm = (treated & (x["x2"] < 1) & (x["x3"] > -1.2)).to_numpy(int)
    cohort = sc.Cohort(x, np.ones(len(x)), np.ones(len(x), dtype=int))
    return arm, *Covariates.learn(cohort, arm, False, 0, Monitor())


def test_each_filling_has_the_design_of_a_patient_with_those_values():
    _, covariates, known, _ = prescribed()
    gappy = np.where(np.random.default_rng(0).random((30, 5)) < 0.3, np.nan, known[:30])
    drawn = covariates.encoder.imputer.draws(gappy)
    assert len(covariates.products) > 0
    assert len(covariates.subgroups) > 0
    assert_allclose(covariates.design(gappy).ravel(), covariates.design(np.vstack(drawn)).ravel(), atol=1e-9)


def test_the_same_subgroups_are_found_when_terms_are_searched_one_by_one(monkeypatch):
    arm, covariates, known, _ = prescribed()
    monkeypatch.setattr(subgroups, "BLOCK", 1)
    found = subgroups.without_an_arm(known, arm, covariates.encoder.imputer.scaling, False, Monitor())
    assert found == covariates.subgroups
    single = {(each.conditions[0].term, each.conditions[0].above) for each in found if len(each.conditions) == 1}
    assert single == {(2, True), (3, False)}
