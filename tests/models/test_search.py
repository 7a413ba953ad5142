"""The search's clock is replaced by one that ticks each time it is read, so these tests repeat on any machine."""

import subprocess
import sys
from itertools import count
from threading import Event

import numpy as np
import pytest

import survcore as sc
from tests.models.truths import normal, weibull

FEATURES = normal(400, 3, 0)
COHORT = weibull(FEATURES, 5 * np.exp(-FEATURES["x0"] * FEATURES["x1"]))


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    ticks = count()
    monkeypatch.setattr("survcore.models.search.monotonic", lambda: next(ticks))
    return ticks


def test_poor_settings_are_replaced_within_the_budget_and_in_silence(clock, capfd):
    model = sc.train(COHORT, "deepsurv", hidden=(), epochs=30, search=300)
    assert model.settings.hidden
    assert f"hidden={model.settings.hidden}" in str(model.notices[0])
    assert next(clock) <= 303
    assert capfd.readouterr() == ("", "")
    assert sc.train(COHORT, "deepsurv", **vars(model.settings)).risk(COHORT).equals(model.risk(COHORT))


def test_luck_does_not_replace_settings_that_match_the_truth():
    linear = weibull(FEATURES, 5 * np.exp(-0.7 * FEATURES["x0"]))
    model = sc.train(linear, "deepsurv", hidden=(), search=200)
    assert "none was clearly better" in str(model.notices[0])
    assert model.risk(linear).equals(sc.train(linear, "deepsurv", hidden=()).risk(linear))


def test_a_blend_searches_for_each_network_and_says_when_time_was_short():
    seen = []
    model = sc.train(COHORT, search=4, epochs=5, progress=lambda step: seen.append(step.fraction))
    assert [str(notice).split(":")[0] for notice in model.notices] == ["DeepSurv", "Discrete time"]
    assert all("too little time" in str(notice) for notice in model.notices)
    assert seen == sorted(seen)


def test_a_search_can_be_cancelled():
    cancel = Event()
    with pytest.raises(sc.Cancelled):
        sc.train(
            COHORT, "deepsurv", search=1000, cancel=cancel, progress=lambda step: step.fraction > 0.01 and cancel.set()
        )


def test_plain_training_loads_no_slow_library():
    script = (
        "import sys, survcore as sc; from tests.models.truths import *; sc.train(weibull(normal(100, 2, 0), 3.0));"
        "print({'optuna', 'sklearn', 'scipy.stats', 'torch._dynamo'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
