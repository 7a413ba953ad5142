import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from survcore.data.cohort import Cohort
from survcore.data.describe import median_follow_up
from survcore.stats.log_rank import log_rank

R = json.loads((Path(__file__).parents[1] / "reference" / "log_rank.json").read_text())


@pytest.mark.parametrize("name", R)
def test_agrees_with_r(name):
    case = R[name]
    time, event = np.array(case["time"], dtype=float), np.array(case["event"])
    test = log_rank(time, event == 1, np.array(case["group"]))
    for field in ("statistic", "p", "observed", "expected"):
        assert getattr(test, field) == pytest.approx(case[field], rel=1e-9)
    assert median_follow_up(Cohort(pd.DataFrame(), time, event)) == pytest.approx(case["median_follow_up"])


def test_on_paper():
    # Group 0 expects 2/4 + 1/3 of its 2 events, with variance 1/4 + 2/9.
    test = log_rank(np.array([1.0, 2, 3, 4]), np.array([True, True, True, False]), np.array([0, 0, 1, 1]))
    assert (test.statistic, test.degrees) == (pytest.approx((7 / 6) ** 2 / (17 / 36)), 1)


@pytest.mark.parametrize(("happened", "group"), [([0, 0, 0], [0, 1, 1]), ([1, 1, 0], [0, 0, 0]), ([], [])])
def test_nothing_to_compare(happened, group):
    test = log_rank(np.arange(len(group), dtype=float), np.array(happened, dtype=bool), np.array(group, dtype=int))
    assert (test.statistic, test.degrees, test.p) == (0, 0, 1)


@given(st.integers(0, 10_000))
def test_only_the_order_of_times_matters(seed):
    random = np.random.default_rng(seed)
    time, happened, group = random.integers(0, 9, 40).astype(float), random.random(40) < 0.7, np.arange(40) % 3
    test = log_rank(time, happened, group)
    assert log_rank(np.exp(time), happened, 2 - group).statistic == pytest.approx(test.statistic)
    assert test.expected.sum() == pytest.approx(happened.sum())
