"""The networks against simulations whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import survcore as sc
from survcore.models.intervals import SPACINGS, passed, survived, widening
from survcore.models.presets import PRESETS
from tests.models.truths import curves, error, followed, normal, weibull

NEW, TIMES = normal(400, 4, 99), [1.5, 8]


def test_the_published_intervals_widen_by_their_formula():
    ends = widening(np.array([3.0, 100.0]), np.array([1, 0]), 36)
    assert_allclose(ends, -27 * np.log(1 - np.arange(1, 37) / 36 * (1 - np.exp(-100 / 27))))
    assert (np.diff(ends, 2) > 0).all()


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 2)), max_size=60), st.sampled_from(list(SPACINGS)))
def test_every_event_falls_in_an_interval_that_has_begun(patients, spacing):
    time, code = np.array([*patients, (4, 1)]).T
    ends = SPACINGS[spacing](time.astype(float), code, 6)
    lived, gone = survived(ends, time, code)[code > 0], passed(ends, time)[code > 0]
    assert (np.diff(ends) > 0).all()
    assert ((lived < gone) & (gone <= lived + 1)).all()


def test_a_day_with_many_events_is_not_smeared_backwards():
    time = np.concatenate([np.linspace(1, 200, 200), np.full(200, 90.5)])
    cohort = sc.Cohort(normal(400, 2, 0), time, np.ones(400, dtype=int))
    assert_allclose(sc.train(cohort, "discrete").survival(cohort, [90, 90.5]).mean(), [0.775, 0.275], atol=0.01)


def test_crossing_curves_need_the_discrete_model():
    features, shape = normal(2000, 4, 0), lambda rows: np.exp(0.8 * np.tanh(2 * rows["x0"]))
    blend = sc.train(weibull(features, 5.0, shape(features)), "blend")
    truth = curves(5.0, shape(NEW), TIMES)
    errors = {name: error(model.survival(NEW, TIMES), truth) for name, model in (blend.parts | {"": blend}).items()}
    assert max(errors["discrete"], errors[""]) < 0.5 * min(errors["spline"], errors["deepsurv"])
    assert blend.weights["discrete"] > 0.8


@pytest.mark.parametrize("kind", ["spline", "deepsurv", "discrete", "blend"])
def test_each_cause_has_its_own_effects(kind):
    def rates(rows):
        return 0.1 * np.exp(0.7 * rows[["x0", "x1"]].to_numpy() * [1, -1])

    features = normal(1500, 4, 1)
    latent = np.random.default_rng(0).exponential(1 / rates(features))
    model = sc.train(followed(features, latent.min(1), 0, 1 + latent.argmin(1), ("relapse", "death")), kind)
    total = rates(NEW).sum(1)
    for cause, rate in enumerate(rates(NEW).T, 1):
        truth = rate / total * (1 - np.exp(-5 * total))
        assert error(model.incidence(NEW, [5], cause=cause)[5], truth) < 0.3 * truth.std()


@pytest.mark.parametrize(("kind", "preset"), [(kind, preset) for kind in PRESETS for preset in PRESETS[kind]])
def test_a_published_recipe_learns(kind, preset):
    features = normal(300, 4, 2)
    cohort = weibull(features, 5 * np.exp(-features["x0"]))
    model = sc.train(cohort, kind, preset=preset, members=2, epochs=40, batch=24)
    assert np.corrcoef(model.risk(NEW), NEW["x0"])[0, 1] > 0.85
    assert (model.settings.activation, model.members) == (PRESETS[kind][preset]["activation"], 2)


@pytest.mark.parametrize("kind", ["deepsurv", "discrete"])
def test_a_network_that_learnt_little_does_not_look_sure(kind):
    features, new = normal(400, 100, 3), normal(400, 100, 4)
    model = sc.train(weibull(features, 8 * np.exp(-0.6 * features["x0"])), kind)
    low, high = model.survival_interval(new, TIMES)
    truth = curves(8 * np.exp(-0.6 * new["x0"]), 1.0, TIMES)
    assert ((low <= truth) & (truth <= high)).mean(axis=None) > 0.88


def test_copied_patients_are_not_learnt_by_heart():
    noise = weibull(normal(150, 8, 5), 5.0)
    model = sc.train(noise.take(np.tile(np.arange(150), 4)), "deepsurv")
    assert model.survival(normal(400, 8, 6), [4]).std().item() < 0.12


def test_patients_who_are_merely_alike_are_split_as_usual():
    group = np.arange(600) % 2
    time = np.minimum(np.random.default_rng(0).geometric(np.where(group, 0.5, 0.15)), 4).astype(float)
    cohort = sc.Cohort(pd.DataFrame({"group": 1.0 * group}), time, (time < 4).astype(int))
    expected = [(time[group == each] > 2).mean() for each in (0, 1)]
    assert_allclose(sc.train(cohort, "discrete").survival(cohort.features[:2], [2])[2], expected, atol=0.04)


def test_what_a_network_cannot_do_is_refused():
    cohort = weibull(normal(60, 2, 0), 5.0)
    with pytest.raises(sc.InputError, match="at least 8 events"):
        sc.train(replace(cohort, event=(np.arange(60) < 5).astype(int)), "discrete")
    with pytest.raises(sc.InputError, match="no setting intervals"):
        sc.train(cohort, "deepsurv", intervals=10)
    with pytest.raises(sc.InputError, match="single network"):
        sc.train(cohort, "deepsurv", members=1).survival_interval(cohort, [1])
