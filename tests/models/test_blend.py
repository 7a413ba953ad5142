from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import survcore as sc
from survcore.models.baseline import Timeline
from survcore.models.blend import mixture_weights
from survcore.models.held_out import HeldOut
from survcore.store.container import pack
from tests.models.truths import curves, error, normal, weibull

NEW, TIMES = normal(500, 4, 99), [2, 5]
SCALES = {
    "bent": lambda rows: 6 * np.exp(-0.5 * rows["x0"] - 0.8 * np.abs(rows["x1"])),
    "interacting": lambda rows: 6 * np.exp(-0.8 * rows["x0"] * rows["x1"]),
}


@cache
def cohort(truth):
    features = normal(1000, 4, 0)
    return weibull(features, SCALES[truth](features))


@cache
def blend(truth):
    return sc.train(cohort(truth))


def test_held_out_odds_by_hand():
    """Two members hold out the same three patients. The last to die is alone at risk; the first has two beside them."""
    timeline = Timeline(np.array([9.0, 5, 2]), np.array([1, 0, 1]), 1)
    hazards = torch.tensor([[1.0, 2, 3], [5, 5, 5]])[..., None, None]
    assert_allclose(HeldOut(torch.arange(3).expand(2, -1), hazards.log()).odds(timeline), [1, (3 / 2 + 1) / 2])


def test_weights_recover_a_known_mixture():
    random = np.random.default_rng(0)
    values = random.normal(random.choice([-2, 0, 2], 5000, p=[0.1, 0.6, 0.3]))
    assert_allclose(mixture_weights(np.exp(-((values - [[-2], [0], [2]]) ** 2) / 2)), [0.1, 0.6, 0.3], atol=0.03)


@pytest.mark.parametrize(("truth", "least", "most"), [("bent", 0.5, 1), ("interacting", 0, 0.15)])
def test_it_leans_on_the_part_that_suits_the_truth(truth, least, most):
    model, expected = blend(truth), curves(SCALES[truth](NEW), 1.0, TIMES)
    assert least < model.weights["spline"] < most
    best = min(error(part.survival(NEW, TIMES), expected) for part in model.parts.values())
    assert error(model.survival(NEW, TIMES), expected) < min(
        1.15 * best, 0.6 * error(sc.train(cohort(truth), "cox").survival(NEW, TIMES), expected)
    )
    low, high = model.survival_interval(NEW, TIMES)
    assert ((low <= expected) & (expected <= high)).mean(axis=None) > 0.88


def test_few_events_lean_its_interval_towards_the_most_cautious_part():
    model = sc.train(cohort("interacting").take(np.arange(150)))
    settled = replace(model, record=replace(model.record, events=10**9))
    expected = curves(SCALES["interacting"](NEW), 1.0, TIMES)
    settled.__dict__["parts"] = model.parts
    (low, high), (inner_low, inner_high) = (each.survival_interval(NEW, TIMES) for each in (model, settled))
    assert ((low <= inner_low) & (inner_high <= high)).all(axis=None)
    assert 1.05 < (high - low).mean(axis=None) / (inner_high - inner_low).mean(axis=None) < 1.4
    assert ((low <= expected) & (expected <= high)).mean(axis=None) > 0.85


def test_its_parts_are_the_models_trained_alone():
    for kind, part in blend("bent").parts.items():
        assert pack(part) == pack(sc.train(cohort("bent"), kind))


def test_it_and_each_member_average_the_parts_hazards():
    model = blend("bent")
    assert sum(model.weights.values()) == pytest.approx(1)
    for predict in (lambda one: one.survival(NEW, TIMES), lambda one: one.member_survival(NEW, TIMES)[:10]):
        powers = [predict(part) ** model.weights[kind] for kind, part in model.parts.items()]
        assert_allclose(predict(model), np.prod(powers, axis=0))


def test_its_file_holds_one_encoder():
    assert pack(blend("bent")).count(b'"encoder"') == 1


def test_a_small_cohort_gets_spline_cox_and_is_told():
    small = cohort("bent").take(np.arange(30))
    model = sc.train(small)
    assert model.weights == {"spline": 1.0}
    assert "too few for the networks" in str(model.notices[0])
    assert_allclose(model.survival_interval(NEW, TIMES), sc.train(small, "spline").survival_interval(NEW, TIMES))


def test_spline_cox_does_not_bend_a_line():
    features = normal(1000, 4, 1)
    straight = weibull(features, 6 * np.exp(-0.7 * features["x0"]))
    assert (
        error(sc.train(straight, "spline").survival(NEW, TIMES), sc.train(straight, "cox").survival(NEW, TIMES)) < 0.01
    )


@pytest.mark.parametrize(("patients", "features"), [(200, 2000), (400, 100)])
def test_noise_gives_everyone_much_the_same_curve(patients, features):
    model, new = sc.train(weibull(normal(patients, features, 2), 6.0)), normal(200, features, 3)
    assert model.survival(new, [4]).std().item() < 0.07


def test_a_signal_spread_over_more_features_than_patients_is_found():
    def scale(rows):
        return 6 * np.exp(-0.8 * rows["x0"])

    seen, new = (normal(200, 700, seed) for seed in (4, 5))
    model = sc.train(weibull(seen.add(0.3 * seen["x0"], axis=0), scale(seen)))
    assert error(model.survival(new.add(0.3 * new["x0"], axis=0), TIMES), curves(scale(new), 1.0, TIMES)) < 0.1


def test_risk_weighs_follow_up_by_its_events():
    model, events = blend("interacting"), cohort("interacting").time[cohort("interacting").event == 1]
    assert_allclose(model.risk(NEW), model.incidence(NEW, events).mean(axis=1), atol=0.01)
