"""The short cuts that large cohorts take give what the long ways give."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from survcore.data.files import text
from survcore.data.table import read_table
from survcore.evaluate import predictions
from survcore.impute import gaussian
from survcore.impute.tails import asinh
from survcore.models import newton, reuse, ridge, spline_cox
from survcore.models.incidence import met
from survcore.models.network_settings import LARGE_COHORT, NetworkSettings
from survcore.models.proportional import spread_of
from survcore.nets.layers import Perceptron
from survcore.report import spreadsheet

TIMES = np.array([0.0, 1e-9, 0.3, 1.0])


@pytest.fixture(scope="module")
def cohort():
    random = np.random.default_rng(0)
    x = random.normal(size=(1500, 3))
    death, lost = random.exponential(np.exp(-x[:, 0] - 0.3 * x[:, 1] ** 2)), random.uniform(1, 3, len(x))
    time = np.minimum(death, lost).round(2) + 0.01
    return sc.Cohort(pd.DataFrame(x, columns=["a", "b", "c"]), time, (death <= lost).astype(int))


@pytest.fixture(scope="module")
def blend(cohort):
    return sc.train(cohort, "blend", members=5, epochs=2)


def test_cox_does_not_depend_on_its_blocks(cohort, monkeypatch):
    whole = sc.train(cohort, "cox").hazard_ratios
    monkeypatch.setattr(newton, "BLOCK", 64)
    pd.testing.assert_frame_equal(sc.train(cohort, "cox").hazard_ratios, whole, rtol=1e-9)


def test_a_large_spline_fit_is_judged_as_a_refit_would_judge_it(cohort, blend, monkeypatch):
    for module in (ridge, spline_cox):
        monkeypatch.setattr(module, "LARGE_COHORT", 0)
    quick = sc.train(cohort, "blend", members=5, epochs=2)
    assert quick.weights == pytest.approx(blend.weights, abs=0.02)
    assert quick.effects.coefficients == pytest.approx(blend.effects.coefficients, abs=0.005)


@pytest.mark.parametrize("given", [0.0, 0.3])
def test_the_members_spread_is_that_of_their_curves(cohort, blend, given):
    model, terms = blend.parts["deepsurv"], blend.encoder.encode(cohort.features[:20])
    expected = spread_of(met(model._member_hazards, terms, TIMES, given))
    assert model._spread(terms, TIMES, given) == pytest.approx(expected, abs=1e-9)


def test_an_interval_runs_each_network_once_and_keeps_nothing(cohort, blend, monkeypatch):
    runs, run = [], Perceptron.after_entrance
    monkeypatch.setattr(Perceptron, "after_entrance", lambda module, x: runs.append(len(x)) or run(module, x))
    patients = cohort.features[:5].copy()
    before = blend.survival_interval(patients, [1.0])[0]
    assert runs == [5, 5]
    patients["a"] += 1
    assert (blend.survival_interval(patients, [1.0])[0] < before).all(axis=None)


def test_predictions_in_lots_are_the_models_own(cohort, blend, monkeypatch):
    monkeypatch.setattr(reuse, "MOST_PATIENTS", 400)
    found = predictions.predict(blend, cohort)
    assert found.risk == pytest.approx(blend.risk(cohort).to_numpy(), abs=1e-12)
    np.testing.assert_allclose(found.incidence[0].T, blend.incidence(cohort, found.times), atol=1e-12)


def test_a_large_cohorts_defaults_give_way_to_the_users():
    usual, chosen = NetworkSettings(members=20), NetworkSettings(weight_decay=1.0)
    assert usual.suited_to(LARGE_COHORT) == usual
    assert (usual.suited_to(10**6).batch, usual.suited_to(10**6).members) == (512, 20)
    assert chosen.suited_to(10**6) == chosen


def test_rows_with_the_same_gaps_are_filled_as_each_alone(monkeypatch):
    random = np.random.default_rng(0)
    normal = gaussian.Gaussian.of_rows(random.normal(size=(200, 6)) @ random.normal(size=(6, 6)))
    departures, gaps, scatters = random.normal(size=(90, 6)), random.random((90, 6)) < 0.4, np.zeros((2, 6, 6))
    alone = normal.condition(departures, gaps, scatters[0])
    monkeypatch.setattr(gaussian, "MANY_GAPS", 2)
    together = normal.condition(departures, gaps, scatters[1])
    for found, expected in zip((*together, scatters[1]), (*alone, scatters[0]), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("learn", [gaussian.Gaussian.of_rows, gaussian.Gaussian.of_factors])
def test_what_is_unexplained_is_the_residual_of_a_regression_on_the_known_terms(learn, monkeypatch):
    monkeypatch.setattr(gaussian, "MANY_GAPS", 4)
    random = np.random.default_rng(0)
    normal = learn(random.normal(size=(200, 6)) @ random.normal(size=(6, 6)) / 3)
    sample, gaps, covariance = normal.sample(5, random).T, random.random((60, 6)) < 0.5, normal.covariance
    expected = [
        sample[gap] - covariance[gap][:, ~gap] @ np.linalg.solve(covariance[~gap][:, ~gap], sample[~gap])
        for gap in gaps
    ]
    np.testing.assert_allclose(normal.unexplained(sample.T, gaps), np.vstack(expected), atol=1e-9)


def test_the_quick_asinh_is_numpys():
    values = np.array([-1e100, -3.0, -1e-9, 0.0, 0.5, 1e8, np.nan])
    np.testing.assert_allclose(asinh(values), np.arcsinh(values), rtol=1e-15, atol=1e-15)


def test_a_long_csv_holds_the_same_cells(monkeypatch):
    columns = {
        "=id": ["001", "=1+1", None],
        "note": pd.Categorical(['a, "b"\n李', None, "-x"]),
        "empty": pd.Categorical([None] * 3),
        "chance": [1.0, np.nan, 1e-6],
        "group": pd.array([1, None, 3], "Int8"),
        "filled": [True, False, True],
    }

    def cells():
        content = spreadsheet.to_csv(pd.DataFrame(columns))
        return content[:3], pd.read_csv(BytesIO(content), encoding="utf-8-sig")

    mark, expected = cells()
    monkeypatch.setattr(spreadsheet, "MANY_ROWS", 0)
    assert cells()[0] == mark
    pd.testing.assert_frame_equal(cells()[1], expected)


def test_a_wide_csv_keeps_what_only_looks_like_a_measurement(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MANY_COLUMNS", 0)
    values = np.random.default_rng(0).normal(size=(12, 310)).round(3)
    table = pd.DataFrame(values).add_prefix("gene")
    table["gene5"], table["gene205"] = ["01", "02", "03"] * 4, ["low", "high"] * 6
    table.to_csv(tmp_path / "wide.csv", index=False)
    columns = read_table(tmp_path / "wide.csv").columns
    assert [columns[name].cells.text_at(0) for name in ("gene5", "gene205")] == ["01", "low"]
    for place in (0, 6, 206, 309):
        assert np.array_equal(columns[f"gene{place}"].numbers, values[:, place])
