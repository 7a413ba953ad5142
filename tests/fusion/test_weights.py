import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from survcore.fusion.errors import error_matrix
from survcore.fusion.weights import closed_form, stacked
from survcore.models.baseline import Timeline


def test_the_published_weights_on_paper():
    wrong = np.array([[1.0, 0.5], [0.0, 1.0], [0.0, 0.5]] * 4)
    errors = error_matrix(wrong, np.ones(wrong.shape, dtype=bool))
    assert_allclose(errors, 4 * np.array([[1, 0.5], [0.5, 1.5]]))
    assert_allclose(closed_form(errors), [2 / 3, 1 / 3])
    assert_allclose(closed_form(np.array([[1.0, 1.5], [1.5, 3]])), [1.5, -0.5])


@pytest.mark.parametrize("errors", [np.ones((3, 3)), np.zeros((3, 3))])
def test_modalities_that_err_alike_share_the_published_weights(errors):
    assert_allclose(closed_form(errors), 1 / 3, rtol=1e-5)


def stack(scores, log_hazard, has, seed):
    random = np.random.default_rng(seed)
    death, lost = random.exponential(np.exp(-log_hazard)), random.exponential(2, len(scores))
    order = np.argsort(-np.minimum(death, lost))
    timeline = Timeline(np.minimum(death, lost)[order], (death < lost)[order].astype(int), 1)
    return stacked((scores * has)[order], has[order], timeline.sets[0], np.arange(scores.shape[1]) == 0)


def test_stacking_finds_the_true_slopes_through_censoring_and_missing_tables():
    random = np.random.default_rng(0)
    scores = random.multivariate_normal(np.zeros(3), [[0.4, 0.2, 0], [0.2, 0.4, 0], [0, 0, 0.4]], 20_000)
    has = random.random(scores.shape) < [1, 0.6, 1]
    mix = stack(scores, scores @ [0.8, 0.4, -0.1], has, 1)
    assert_allclose(mix.slopes, [0.8, 0.4, 0], atol=0.05)
    # Without the second, the first stands in for the half of it that they share.
    assert_allclose(mix.given(np.array([True, False, True])), [1, 0, 0], atol=0.05)


def test_faint_noise_seldom_gets_weight_on_few_events():
    def weight(seed):
        scores = np.random.default_rng([seed, 1]).normal(size=(100, 2)) * [0.5, 0.25]
        return stack(scores, scores[:, 0], np.ones(scores.shape, dtype=bool), seed).weights[1]

    assert np.mean([weight(seed) > 0.15 for seed in range(100)]) <= 0.1


def test_a_twin_does_not_hide_a_modest_table():
    scores = np.random.default_rng(5).normal(size=(300, 2)) * [0.5, 0.25]
    once, twice = (
        stack(scores[:, each], scores.sum(1), np.ones((300, len(each)), bool), 0) for each in ([0, 1], [0, 1, 1])
    )
    assert twice.weights[1:].sum() == pytest.approx(once.weights[1], abs=0.05)
    assert once.weights[1] > 0.2


@given(st.integers(0, 1000), st.integers(1, 5), st.booleans())
def test_stacked_weights_are_shares_for_any_patient(seed, modalities, twin):
    random = np.random.default_rng(seed)
    scores = random.normal(size=(60, modalities)) * 10.0 ** random.integers(-4, 1, modalities)
    scores[:, -1] = scores[:, 0 if twin else -1]
    mix = stack(scores, scores @ random.normal(size=modalities), random.random(scores.shape) < 0.7, seed)
    has = random.random(modalities) < 0.5
    assert mix.weights.sum() == pytest.approx(1)
    assert (mix.given(has) >= 0).all()
    assert not mix.given(has)[~has].any()
