import numpy as np
import pytest

from survcore.impute.inference import Chain, Outcome
from survcore.work.monitor import Monitor


def no_outcome(table, causes):
    nothing = np.zeros((len(table), causes))
    return Outcome(np.random.default_rng(1).normal(size=(table.shape[1], causes)), nothing, nothing)


@pytest.mark.parametrize("causes", [1, 2])
def test_draws_keep_the_known_values_and_restore_the_covariance(causes):
    random, truth = np.random.default_rng(0), 0.6 + 0.4 * np.eye(5)
    whole = random.multivariate_normal(np.zeros(5), truth, 20_000)
    gaps = random.random(whole.shape) < [0, 0.5, 0.3, 0.3, 0.01]
    chain = Chain(np.where(gaps, np.nan, whole), 0, Monitor())
    assert chain.table[gaps].std() < 0.8  # it starts from the expected values
    before = chain.table.copy()
    for _ in range(3):
        chain.step(no_outcome(whole, causes))
    assert np.array_equal(chain.table != before, gaps)
    assert np.array_equal(chain.table[~gaps], whole[~gaps])
    assert np.cov(chain.table.T) == pytest.approx(np.cov(whole.T), abs=0.03)


def test_a_table_without_gaps_is_left_alone():
    whole = np.random.default_rng(0).normal(size=(30, 3))
    chain = Chain(whole.copy(), 0, Monitor())
    chain.step(no_outcome(whole, 1))
    assert np.array_equal(chain.table, whole)
