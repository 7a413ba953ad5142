"""Columns that are rarely known, skewed, or spoilt by a typing error."""

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from survcore.figures.fill_check import verdict
from survcore.impute.comparison import DEFAULT, compare
from tests.impute.tables import clinic, with_gaps


def ranges(imputer, shown, name):
    return np.quantile([draw[name] for draw in imputer.draw(shown, 64)], [0.05, 0.95], axis=0)


def panel(patients, columns, known, seed=0):
    """Two readings of one test, taken or skipped together. `x0` explains a fifth of them, and the rest nothing."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(patients, columns)) + 2 * random.normal(size=(patients, 1))
    truth = pd.DataFrame(values / 5**0.5).add_prefix("x")
    truth["first"] = 0.5 * truth["x0"] + random.normal(size=patients)
    truth["last"] = truth["first"] + 0.1 * random.standard_t(2, size=patients) * (random.random(patients) < 0.2)
    shown = truth.copy()
    shown.loc[random.random(patients) > known, ["first", "last"]] = np.nan
    return truth, shown


def test_a_rarely_known_panel_is_not_overfitted_and_its_ranges_hold():
    truth, shown = panel(1000, 40, 0.08)
    imputer, gaps = sc.DECImputer().fit(shown), shown["first"].isna()
    assert (imputer.transform(shown) - truth)["first"][gaps].std() < 1.07  # the least possible is 1
    assert 0.83 < truth["first"][gaps][:300].between(*ranges(imputer, shown[gaps][:300], "first")).mean() < 0.96
    with_twin = imputer.transform(truth.assign(first=np.nan))
    assert (with_twin - truth)["first"].abs().median() < 0.1


@pytest.mark.parametrize("known", [1, 2, 4, 6])
def test_a_column_known_in_a_handful_of_patients(known):
    shown = clinic(60)
    shown.iloc[known:, 0] = np.nan
    filled = sc.DECImputer().fit_transform(shown)
    assert filled["age"].between(shown["age"].min(), shown["age"].max()).all()


def test_a_skewed_value_is_not_filled_at_its_floor():
    random = np.random.default_rng(0)
    illness = random.normal(size=(1500, 1))
    truth = pd.DataFrame(np.exp(illness + 0.5 * random.normal(size=(1500, 4)))).add_prefix("x")
    shown = with_gaps(truth, 0.2)
    filled, gaps = sc.DECImputer().fit_transform(shown)["x0"], shown["x0"].isna()
    assert (filled[gaps] < truth["x0"].quantile(0.01)).mean() < 0.01
    assert np.log(filled / truth["x0"])[gaps].std() < 0.65  # the least possible is 0.58


@pytest.mark.parametrize("share", [0, 0.1])
def test_one_wild_value_does_not_spoil_other_patients(share):
    truth, later = clinic(200), clinic(200, seed=3)
    table = with_gaps(truth, share)
    table.iloc[3, 0], table.iloc[5, 1] = 9999, -999
    imputer, shown = sc.DECImputer().fit(table), later.assign(age=np.nan, height=np.nan)
    assert imputer.transform(table).iloc[3, 0] == 9999
    errors = (imputer.transform(shown)[["age", "height"]] - later[["age", "height"]]) ** 2
    assert (errors.mean() ** 0.5 < 6.2).all()
    low, high = ranges(imputer, shown, "age")
    assert 14 < (high - low).mean() < 24


def test_the_check_shows_that_a_missing_panel_is_harder_than_single_cells():
    random = np.random.default_rng(0)
    features = pd.DataFrame(random.normal(size=(600, 2)).repeat(2, axis=1) + 0.1 * random.normal(size=(600, 4)))
    features.iloc[:200, :2] = np.nan
    found = compare(sc.Cohort(features.add_prefix("x"), np.ones(600), np.ones(600, dtype=int)))
    assert found.table["rmse"].xs(DEFAULT, level="method").mean() < 0.5
    assert found.like_gaps[0].rmse == pytest.approx(1, abs=0.15)
    assert "as your real gaps, fills had no less error than the average" in verdict(found)
