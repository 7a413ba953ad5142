import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcore as sc
from survcore.figures.training import hazard_ratio_figure
from tests.reference.frozen_cox import ANSWERS, complete_cohort


def cohort_of(time, event, **columns):
    return sc.Cohort(pd.DataFrame(columns), np.array(time, dtype=float), np.array(event))


def simulated(patients=200, seed=0):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, patients))
    return random.exponential(np.exp(-0.8 * a)), (random.random(patients) < 0.8).astype(int), a, b


@pytest.mark.parametrize("name", ANSWERS)
def test_agrees_with_r(name):
    r, cohort = ANSWERS[name], complete_cohort(ANSWERS[name])
    model = sc.train(cohort, "cox")
    table, patients = model.hazard_ratios, cohort.features.head(5)
    assert table.index.tolist() == r["terms"]
    assert_allclose(table["coefficient"], r["coefficients"], rtol=1e-6, atol=1e-9)
    assert_allclose(table["standard_error"], r["errors"], rtol=1e-6)
    assert_allclose(table["p"], r["p"], atol=1e-6)
    assert_allclose(table[["low", "high"]], r["limits"], rtol=1e-6)
    assert_allclose(model.survival(patients, r["times"]), r["survival"], atol=5e-7)
    assert sc.concordance(cohort.time, cohort.event, model.risk(cohort)) == pytest.approx(r["concordance"], abs=1e-9)
    # The intervals come from draws, and so agree less closely.
    for ours, theirs in zip(model.survival_interval(patients, r["times"]), (r["low"], r["high"]), strict=True):
        assert_allclose(ours, theirs, atol=0.01)


def test_a_tie_solved_on_paper():
    """x = 1, 0 die together and x = 0 outlives them. With r = exp(b), Efron's likelihood is
    r / ((r + 2) (r + 3) / 2), whose maximum is at r^2 = 6. Breslow's, r / (r + 2)^2, would give r = 2."""
    model = sc.train(cohort_of([1, 1, 2], [1, 1, 0], x=[1.0, 0.0, 0.0]), "cox")
    r = math.sqrt(6)
    assert model.hazard_ratios.loc["x", "ratio"] == pytest.approx(r)
    hazard = 1 / (r + 2) + 2 / (r + 3)
    expected = np.exp(-np.outer([1, r], [0, hazard]))
    assert_allclose(model.survival(pd.DataFrame({"x": [0, 1]}), [0.5, 1]), expected, atol=5e-7)


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e9), (1e200, 0)])
def test_the_scale_of_a_column_changes_only_its_ratio(scale, offset):
    time, event, a, b = simulated()
    plain, scaled = cohort_of(time, event, a=a, b=b), cohort_of(time, event, a=a * scale + offset, b=b)
    first, second = sc.train(plain, "cox"), sc.train(scaled, "cox")
    assert_allclose(second.survival(scaled, [1]), first.survival(plain, [1]), atol=1e-6)
    assert_allclose(second.hazard_ratios["coefficient"] * [scale, 1], first.hazard_ratios["coefficient"], rtol=1e-5)
    assert not second.notices


def test_a_column_that_repeats_others_is_dropped_without_a_penalty():
    time, event, a, b = simulated()
    model = sc.train(cohort_of(time, event, a=a, b=b, total=a + b), "cox")
    plain = sc.train(cohort_of(time, event, a=a, b=b), "cox")
    assert_allclose(model.hazard_ratios.iloc[:2], plain.hazard_ratios, rtol=1e-6)
    assert model.hazard_ratios.loc["total"].isna().all()
    assert '"total"' in str(model.notices[0])


@pytest.mark.parametrize("side", ["dies first", "never dies"])
def test_only_a_separating_term_is_penalised(side):
    time, event, a, _ = simulated()
    marked = time < np.quantile(time, 0.1) if side == "dies first" else (event == 0) & (np.arange(200) < 60)
    model = sc.train(cohort_of(time, event, a=a, marker=marked.astype(float)), "cox")
    marker = model.hazard_ratios.loc["marker"]
    assert 1e-4 < marker["low"] < marker["high"] < 1e5
    assert (marker["ratio"] > 1) == (side == "dies first")
    assert model.hazard_ratios.loc["a", "coefficient"] == pytest.approx(0.8, abs=0.25)
    assert [notice.text for notice in model.notices if '"marker"' in notice.text and '"a"' not in notice.text]


@pytest.mark.parametrize(("size", "dies", "gaps"), [(1, 0, 30), (1, 1, 0), (6, 1, 0), (25, 0, 30)])
def test_a_first_level_that_is_too_thin_gives_way_to_the_commonest(size, dies, gaps):
    time, event, a, _ = simulated(300)
    group = np.array(["A"] * size + ["B"] * 60 + ["C"] * (240 - size - gaps) + [None] * gaps)
    event[:size] = dies
    model = sc.train(cohort_of(time, event, a=a, group=pd.Categorical(group)), "cox")
    assert model.references == {"group": "C"}
    assert model.hazard_ratios.index.tolist() == ["a", "group=A", "group=B"]
    assert 0.5 < model.hazard_ratios.loc["group=B", "low"] < model.hazard_ratios.loc["group=B", "high"] < 2
    assert model.hazard_ratios.loc["group=A", "ratio"] > 0.01  # the slivers of it in the gaps do not decide it
    layout = hazard_ratio_figure(model).to_dict()["layout"]
    assert list(layout["yaxis"]["ticktext"][1:]) == ["group: A vs C", "group: B vs C"]
    assert (layout["yaxis2"]["ticktext"][1] == "cannot be estimated") == (not dies)


@pytest.mark.parametrize("noise", [56, 300])
def test_too_many_columns_get_a_ridge_and_a_notice(noise):
    time, event, a, _ = simulated(260)
    random = np.random.default_rng(1)
    columns = {f"gene{j}": random.normal(size=260) + a * (j < 20) for j in range(noise)}
    cohort = cohort_of(time, event, **columns)
    model, test = sc.train(cohort.take(np.arange(60)), "cox"), cohort.take(np.arange(60, 260))
    assert "ridge" in str(model.notices[0])
    assert "60 patients" in str(model.notices[0])
    assert sc.concordance(test.time, test.event, model.risk(test)) > 0.58  # three errors above chance


def test_survival_before_the_first_event_is_not_called_certain():
    time, event, a, _ = simulated(40)
    model = sc.train(cohort_of(time + 1, event, a=a), "cox")
    low, high = model.survival_interval(pd.DataFrame({"a": [0]}), [0, 0.5])
    assert low.iloc[0, 0] == high.iloc[0, 0] == high.iloc[0, 1] == 1
    assert 0.7 < low.iloc[0, 1] < 0.99


def test_one_value_that_decides_a_slope_is_named():
    random = np.random.default_rng(0)
    features = pd.DataFrame({"marker": random.normal(size=200), "rare": np.arange(200.0) // 199})
    cohort = sc.Cohort(features, random.exponential(np.exp(-features["marker"])), np.ones(200, dtype=int))
    assert not any("extreme value" in str(notice) for notice in sc.train(cohort, "cox").notices)
    features.loc[3, "marker"] = 1e6
    assert any('others in "marker", so' in str(notice) for notice in sc.train(cohort, "cox").notices)


def test_a_pooled_baseline_follows_the_exact_one_between_the_ends_of_its_blocks():
    random, departures = np.random.default_rng(0), []
    for _ in range(8):
        x = random.normal(size=100)
        death, censored = random.exponential(np.exp(-1.5 * x)), random.exponential(3, 100)
        cohort = cohort_of(np.minimum(death, censored), (death < censored).astype(int), x=x)
        times = np.sort(death[death < censored])[-10:]
        exact, pooled = (sc.train(cohort, "cox", exact=each).incidence(cohort, times) for each in (True, False))
        departures.append((pooled - exact).mean())
    assert np.abs(np.mean(departures, axis=0)).max() < 0.015  # about 0.05 without the trend


def test_patients_with_a_gap_among_thin_levels_are_predicted_as_they_were_fitted():
    time, event, a, _ = simulated()
    site = np.full(200, None)
    site[np.argsort(time)[5:29]] = np.repeat(list("ABCDEFGH"), 3)
    cohort = cohort_of(time, event, a=a, site=pd.Categorical(site))
    survival = sc.train(cohort, "cox", pool=False).survival(cohort, time).to_numpy()
    unknown = pd.isna(site)
    assert -np.log(survival.diagonal()[unknown]).sum() == pytest.approx(event[unknown].sum(), rel=0.05)


def test_many_separating_terms_among_few_events_shrink_every_ratio():
    time, event, a, _ = simulated(100)
    flags = {f"flag{place}": (np.arange(100) == row) * 1.0 for place, row in enumerate(np.flatnonzero(event == 0)[:10])}
    noise = {f"noise{place}": values for place, values in enumerate(np.random.default_rng(1).normal(size=(20, 100)))}
    model = sc.train(cohort_of(time, event, a=a, **flags, **noise), "cox")
    assert "ridge" in str(model.notices[0])


@pytest.mark.parametrize("kind", ["cox", "spline"])
def test_intervals_allow_for_effects_that_too_few_patients_cannot_show(kind):
    random, covered = np.random.default_rng(0), []
    for _ in range(6):
        features = pd.DataFrame(random.normal(size=(160, 150))).add_prefix("gene")
        rate = np.exp(features.to_numpy() @ random.normal(0, 150**-0.5, 150))
        cohort = sc.Cohort(features[:60], random.exponential(1 / rate[:60]), np.ones(60, dtype=int))
        low, high = sc.train(cohort, kind).survival_interval(features[60:], [0.7])
        covered.append((low[0.7] <= (truth := np.exp(-0.7 * rate[60:]))) & (truth <= high[0.7]))
    assert np.mean(covered) > 0.94


@pytest.mark.parametrize("gaps", [0, 1, 100])
@pytest.mark.parametrize("rates", [(0.3, 1e-9, 0.1), (1e-9, 0.2), (0.05, 0.1, 0.3)])
def test_an_unknown_stage_has_about_the_cohorts_risk_though_a_stage_lacks_an_event(rates, gaps):
    """The last stage never has the competing event."""
    random = np.random.default_rng(0)
    stage = random.integers(len(rates), size=1000)
    death, other = random.exponential(1 / np.array(rates)[stage]), random.exponential(100, 1000)
    time = np.minimum(death, np.where(stage == len(rates) - 1, 6, other.clip(max=6)))
    event = np.select([time == death, time == other], [1, 2])
    codes = np.where(np.arange(1000) < gaps, -1, stage)
    features = pd.DataFrame({"stage": pd.Categorical.from_codes(codes, list("ABC")[: len(rates)])})
    model = sc.train(sc.Cohort(features, time, event, causes=("death", "transplant")), "cox", pool=False)
    risk = model.incidence(pd.DataFrame({"stage": [None]}), [2]).iloc[0, 0]
    assert risk == pytest.approx(np.mean((time <= 2) & (event == 1)), abs=0.05)
