from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from survcore.impute.clusters import RUNS, Clusters, proximity
from survcore.impute.donors import Donors, cluster_sums
from survcore.impute.gaussian import Gaussian, expectation_maximisation
from survcore.impute.published import PublishedRule
from survcore.work.monitor import Monitor

CPU = torch.device("cpu")


@given(st.integers(0, 1000), st.sampled_from([2, 6]), st.sampled_from([1, 32]))
def test_conditioning_is_the_textbook_formula(seed, factors, many):
    random = np.random.default_rng(seed)
    gaussian = Gaussian(random.normal(size=6), random.normal(size=(6, factors)), random.uniform(0.1, 1, 6))
    covariance = gaussian.loadings @ gaussian.loadings.T + np.diag(gaussian.noise)
    rows = np.where(random.random((5, 6)) < 0.5, np.nan, random.normal(size=(5, 6)))
    with patch("survcore.impute.gaussian.MANY_GAPS", many):
        found = gaussian.expect(rows)
    for row, mean, deviation in zip(rows, *found, strict=True):
        gap = np.isnan(row)
        slope = np.linalg.solve(covariance[~gap][:, ~gap], covariance[~gap][:, gap])
        assert mean[gap] == pytest.approx(gaussian.mean[gap] + (row - gaussian.mean)[~gap] @ slope)
        assert deviation[gap] ** 2 == pytest.approx(np.diag(covariance[gap][:, gap] - covariance[gap][:, ~gap] @ slope))


def test_em_is_unbiased_when_gaps_depend_on_another_column():
    random = np.random.default_rng(0)
    rows = random.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 5000)
    rows[(rows[:, 0] > 0) & (random.random(5000) < 0.7), 1] = np.nan
    found = expectation_maximisation(rows, Monitor()).gaussian()
    assert np.nanmean(rows[:, 1]) < -0.25
    assert found.mean[1] == pytest.approx(0, abs=0.05)
    assert np.linalg.inv(found.precision)[1] == pytest.approx([0.7, 1], abs=0.06)


def test_proximity_follows_real_groups_and_no_cluster_is_small():
    random = np.random.default_rng(0)
    group = np.repeat(np.arange(4), [200, 200, 197, 3])
    rows = 1.5 * random.normal(size=(4, 12))[group] + 0.3 * random.normal(size=(600, 12))
    labels = Clusters.learn(rows, 0, CPU, Monitor()).labels(rows)
    near = proximity(labels, labels)[:597, :597]
    alike = group[:597, None] == group[:597]
    assert near[alike].mean() > 0.1
    assert near[~alike].max() == 0
    assert min(np.unique(run, return_counts=True)[1].min() for run in labels.T) >= 10


def test_cluster_totals_give_the_proximity_weighted_mean():
    random = np.random.default_rng(0)
    labels = (np.arange(900)[:, None] // 300 + (random.random((900, RUNS)) < 0.1)) % 3
    residuals = np.where(random.random((900, 2)) < 0.3, np.nan, np.arange(900)[:, None] / 400)
    near = proximity(labels, labels)
    direct = near @ np.nan_to_num(residuals) / (near @ ~np.isnan(residuals))
    assert Donors.of(cluster_sums(labels, residuals)).residuals(labels) == pytest.approx(direct, abs=0.03)


def test_under_ten_donors_contribute_nothing():
    residuals = np.ones((10, 2))
    residuals[0, 1] = np.nan
    labels = np.zeros((10, RUNS), dtype=int)
    donors = Donors.of(cluster_sums(labels, residuals))
    assert donors.residuals(labels[:1]).tolist() == [[1, 0]]
    assert not donors.totals[:, 1::2].any()


def test_the_published_rule_is_the_mean_of_close_donors():
    random = np.random.default_rng(0)
    terms = np.where(random.random((200, 4)) < 0.1, np.nan, random.normal(size=(200, 4)))
    rule = PublishedRule.learn(terms, 0, CPU, Monitor())
    filled, labels = rule.fill(terms.copy()), rule.clusters.labels(np.nan_to_num(terms))
    for row, term in np.argwhere(np.isnan(terms)):
        values = terms[((labels == labels[row]).sum(1) >= 18) & ~np.isnan(terms[:, term]), term]
        assert filled[row, term] == pytest.approx(values.mean() if len(values) else 0, abs=1e-8)
