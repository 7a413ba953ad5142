import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from survcore.stats.aalen_johansen import AalenJohansen
from survcore.stats.censoring import Censoring
from survcore.stats.kaplan_meier import KaplanMeier
from survcore.stats.pairs import count_below

outcomes = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 2)), min_size=1, max_size=30).map(
    lambda rows: (np.array([*rows, (7, 0)], dtype=float)[:, 0], np.array([*rows, (7, 0)])[:, 1])
)


def test_seven_patients_solved_on_paper():
    """At time 2 the event comes first, so 1 of 5 is lost; at time 4, 1 of 3."""
    time, event = np.array([1.0, 2, 2, 3, 4, 5, 6]), np.array([1, 2, 0, 1, 0, 1, 0])
    outcome = Censoring(time, event).at(5)
    assert outcome.weight == pytest.approx([1, 1, 0, 5 / 4, 0, 15 / 8, 15 / 8])
    assert AalenJohansen.estimate(time, event).at([0.5, 1, 3, 5])[0] == pytest.approx([0, 1 / 7, 9 / 28, 33 / 56])
    assert np.isnan(AalenJohansen.estimate(time, event).at(6.5)).all()


@given(outcomes, st.integers(0, 7))
def test_weighting_gives_aalen_johansen_and_its_error(data, horizon):
    outcome, curve = Censoring(*data).at(horizon), AalenJohansen.estimate(*data)
    found = outcome.mean(outcome.happened)
    assert outcome.weight.mean() == pytest.approx(1)
    assert found.value == pytest.approx(curve.at(horizon)[0], abs=1e-12)
    error = np.append(0, curve.error)[np.searchsorted(curve.free.times, horizon, side="right")]
    assert found.error == pytest.approx(error, abs=1e-7)


@given(outcomes)
def test_causes_and_freedom_add_up_and_one_cause_is_kaplan_meier(data):
    (time, event), times = data, np.arange(8)
    survival, low, high = KaplanMeier.estimate(time, event > 0).at(times)
    assert sum(AalenJohansen.estimate(time, event, cause).at(times)[0] for cause in (1, 2)) == pytest.approx(
        1 - survival
    )
    single = AalenJohansen.estimate(time, np.minimum(event, 1)).at(times)
    np.testing.assert_allclose(single, [1 - survival, 1 - high, 1 - low], atol=1e-7)


@given(st.lists(st.integers(0, 20), max_size=40), st.booleans())
def test_counting_below_matches_a_loop(ranks, weighted):
    random, ranks = np.random.default_rng(0), np.array(ranks, dtype=int)
    ends, levels, weights = random.integers(0, len(ranks) + 1, 25), np.arange(25), random.random(len(ranks))
    each = weights if weighted else np.ones(len(ranks))
    expected = [each[:end] @ (np.sign(level - ranks[:end]) + 1) / 2 for end, level in zip(ends, levels, strict=True)]
    assert count_below(ranks, ends, levels, weights if weighted else None) == pytest.approx(expected, abs=1e-12)
