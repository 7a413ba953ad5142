import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import survcore as sc
from survcore.stats.kaplan_meier import KaplanMeier
from tests.reference.frozen_cox import ANSWERS, complete_cohort


def estimate(time, event):
    return KaplanMeier.estimate(np.array(time, dtype=float), np.array(event, dtype=bool))


@pytest.mark.parametrize("name", ANSWERS)
def test_agrees_with_r(name):
    times, r = ANSWERS[name]["times"], ANSWERS[name]["kaplan_meier"]
    ours = sc.kaplan_meier(complete_cohort(ANSWERS[name]))
    assert_allclose(ours.at(times), [r["survival"], r["low"], r["high"]], atol=1e-9)
    assert ours.at_risk_at(times).tolist() == r["at_risk"]
    assert ours.median == (None if r["median"] == "NA" else r["median"])


def test_a_small_cohort_solved_on_paper():
    ours = estimate([1, 2, 2, 3, 4], [1, 1, 0, 1, 0])
    assert_allclose(ours.at([0, 1, 2, 3, 4, 5])[0], [1, 4 / 5, 3 / 5, 3 / 10, 3 / 10, np.nan])
    assert ours.median == 3


def test_a_plateau_at_one_half_gives_its_midpoint():
    assert estimate([1, 2, 6, 7], [1, 1, 1, 1]).median == 4


@given(st.lists(st.tuples(st.integers(0, 8), st.booleans()), min_size=1, max_size=30), st.integers(1, 6))
def test_the_conditional_estimate_is_that_of_the_survivors(patients, lived):
    later = [patient for patient in patients if patient[0] > lived]
    conditional = estimate(*zip(*patients, strict=True)).given(lived)
    assert conditional.patients == len(later)
    if later:
        assert_allclose(conditional.at(range(9)), estimate(*zip(*later, strict=True)).at(range(9)))
