import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import survcore as sc
from tests.impute.tables import clinic, with_gaps
from tests.public_data import public

TRUTH = clinic(800)
SHOWN = with_gaps(TRUTH)
NUMBERS = ["age", "weight", "height", "marker", "nodes"]


def rmse(filled, truth, shown):
    return np.sqrt(np.nanmean((((filled - truth) / truth.std()) ** 2).where(shown.isna())))


@pytest.fixture(scope="module")
def imputer():
    return sc.DECImputer(treatment="arm").fit(SHOWN)


def test_fills_are_real_values_and_known_cells_stay(imputer):
    before = SHOWN.copy()
    filled = imputer.transform(SHOWN)
    pd.testing.assert_frame_equal(SHOWN, before)
    pd.testing.assert_frame_equal(filled.mask(SHOWN.isna()), SHOWN, check_exact=True)
    assert filled.drop(columns="arm").notna().all(axis=None)
    assert (filled["nodes"] % 1 == 0).all()
    assert filled[NUMBERS].agg(["min", "max"]).equals(SHOWN[NUMBERS].agg(["min", "max"]))


def test_fills_are_close_to_the_truth(imputer):
    filled = imputer.transform(SHOWN)
    published = sc.DECImputer(rule="published").fit_transform(SHOWN)
    errors = [rmse(table[NUMBERS], TRUTH[NUMBERS], SHOWN[NUMBERS]) for table in (filled, published)]
    assert errors[0] < 0.68
    assert errors[0] < errors[1] < 0.95
    assert (filled["stage"] == TRUTH["stage"])[SHOWN["stage"].isna()].mean() > 0.65


def test_the_treatment_is_neither_filled_nor_used(imputer):
    filled = imputer.transform(SHOWN)
    assert filled["arm"].equals(SHOWN["arm"])
    assert imputer.transform(SHOWN.assign(arm="drug"))[NUMBERS].equals(filled[NUMBERS])


def test_ranges_cover_nine_in_ten_new_values(imputer):
    truth = clinic(1500, seed=5)
    shown = with_gaps(truth, 0.2)
    draws = imputer.draw(shown, 64)
    for name in ("age", "weight", "marker"):
        low, high = np.quantile([draw[name] for draw in draws], [0.05, 0.95], axis=0)
        assert 0.83 < truth[name].between(low, high)[shown[name].isna()].mean() < 0.96
    assert all((draw["nodes"] % 1 == 0).all() and draw["stage"].notna().all() for draw in draws)
    # Patients' draws are independent, so one table as a whole is not shifted.
    assert np.std([draw["age"].mean() for draw in draws]) < 0.2


def test_related_gaps_are_drawn_together(imputer):
    patient = TRUTH.iloc[[0]].assign(weight=np.nan, height=np.nan)
    draws = pd.concat(imputer.draw(patient, 64))
    assert draws["weight"].corr(draws["height"]) > 0.6


def test_a_patient_does_not_depend_on_the_other_rows(imputer):
    some = SHOWN.iloc[:40:-7]
    assert imputer.transform(some).equals(imputer.transform(SHOWN).loc[some.index])
    pd.testing.assert_frame_equal(imputer.draw(some, 2)[1], imputer.draw(SHOWN, 2)[1].loc[some.index], rtol=1e-9)


def test_the_order_of_training_rows_does_not_matter(imputer):
    backwards = sc.DECImputer(treatment="arm").fit(SHOWN.iloc[::-1])
    pd.testing.assert_frame_equal(backwards.transform(SHOWN), imputer.transform(SHOWN), rtol=1e-3)


def test_networks_find_what_covariances_cannot():
    x = np.random.default_rng(0).uniform(-2, 2, (2000, 2))
    truth = pd.DataFrame({"x": x[:, 0], "noise": x[:, 1], "square": x[:, 0] ** 2})
    shown = truth.assign(square=with_gaps(truth["square"]))
    assert rmse(sc.DECImputer().fit_transform(shown), truth, shown) < 0.2


def test_it_works_in_a_pipeline_and_pickles():
    pipeline = clone(make_pipeline(sc.DECImputer(seed=3), Ridge())).set_output(transform="pandas")
    pipeline.fit(SHOWN[NUMBERS[1:]], TRUTH["age"])
    assert pickle.loads(pickle.dumps(pipeline)).score(SHOWN[NUMBERS[1:]], TRUTH["age"]) > 0.5


def test_columns_keep_their_types():
    table = pd.DataFrame(
        {
            "id": [f"id{number}" for number in range(30)],
            "seen": pd.date_range("2020-01-01", periods=30),
            "text": ["a", "b", "b"] * 10,
            "string": pd.array(["x", "y"] * 15, dtype="string"),
            "count": pd.array(range(30), dtype="Int64"),
            "flag": pd.array([True, False] * 15, dtype="boolean"),
            "loose flag": np.array([True, False, False] * 10, dtype=object),
            "grade": pd.Categorical([1, 2, 3] * 10, ordered=True),
            7: np.linspace(0, 1, 30, dtype=np.float32),
            "constant": 4.5,
            "empty": np.nan,
        },
    ).set_axis([0] * 30)
    shown = with_gaps(table)
    shown.iloc[4] = None
    filled = sc.DECImputer().fit_transform(shown)
    assert filled.dtypes.equals(shown.dtypes)
    assert list(filled.columns[filled.isna().any()]) == ["id", "seen", "empty"]
    for name in ("text", "string", "flag", "loose flag", "grade", "constant"):
        assert set(filled[name]) == set(table[name])


def test_gaps_that_training_never_had_and_levels_that_it_never_saw():
    imputer = sc.DECImputer().fit(TRUTH)
    assert imputer.imputer_.refinement is None
    assert rmse(imputer.transform(SHOWN)[NUMBERS], TRUTH[NUMBERS], SHOWN[NUMBERS]) < 0.7
    patients = TRUTH.iloc[:2].assign(stage=["IV", None], age=None)
    filled = imputer.transform(patients)
    assert filled["stage"].iloc[0] == "IV"
    assert filled["stage"].iloc[1] in ("I", "II", "III")
    assert filled["age"].between(20, 100).all()


@pytest.mark.parametrize("patients", [1, 2, 5, 19, 20, 30])
@pytest.mark.parametrize("rule", ["corrected", "published"])
def test_tiny_cohorts(patients, rule):
    shown = with_gaps(TRUTH.iloc[:patients], 0.3)
    filled = sc.DECImputer(rule=rule, treatment=None).fit_transform(shown)
    assert filled.notna().all().equals(shown.notna().any())


def test_thousands_of_columns():
    random = np.random.default_rng(0)
    truth = pd.DataFrame(random.normal(size=(80, 3)) @ random.normal(size=(3, 3000)) + random.normal(size=(80, 3000)))
    shown = with_gaps(truth)
    imputer = sc.DECImputer().fit(shown)
    assert rmse(imputer.transform(shown), truth, shown) < 0.66
    assert imputer.imputer_.gaussian.loadings.shape[1] <= 8


def test_blocks_of_gaps_in_pbc():
    table = pd.read_csv(public("cohorts/pbc.csv")).drop(columns=["patient_id", "time_days", "status"])
    filled = sc.DECImputer(treatment="treatment").fit_transform(table)
    assert filled.isna().sum()[lambda gaps: gaps > 0].to_dict() == {"treatment": 106}
    assert filled["copper"][table["copper"].isna()].corr(table["bili"]) > 0.4


@pytest.mark.parametrize(
    ("settings", "table", "message"),
    [
        ({}, [1, 2], "DataFrame"),
        ({}, SHOWN.iloc[:0], "no rows"),
        ({}, SHOWN[["age", "age"]], "more than one"),
        ({}, SHOWN[["age"]] * np.nan, "no column"),
        ({}, SHOWN.assign(age=np.inf), "infinite"),
        ({"rule": "best"}, SHOWN, "no rule"),
        ({"seed": -1}, SHOWN, "seed"),
        ({"treatment": "drug"}, SHOWN, "no treatment column"),
    ],
)
def test_bad_input(settings, table, message):
    with pytest.raises(sc.InputError, match=message):
        sc.DECImputer(**settings).fit(table)
