"""The transformer used as scikit-learn's are, on tables as people have them."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from tests.impute.tables import clinic, cohort_of, with_gaps

TRUTH = clinic(120)
SHOWN = with_gaps(TRUTH)
NUMBERS = SHOWN.select_dtypes("number")


def test_values_stay_under_their_own_names_whatever_the_order_of_columns():
    imputer = sc.DECImputer().set_output(transform="pandas").fit(NUMBERS.assign(note=np.nan))
    right = imputer.transform(NUMBERS.assign(note=np.nan))
    assert right[NUMBERS.columns].mask(NUMBERS.isna()).equals(NUMBERS)
    assert imputer.transform(SHOWN.iloc[:, ::-1]).equals(right)


def test_arrays_go_by_position_and_come_back_as_arrays():
    named, unnamed = sc.DECImputer().fit(NUMBERS), sc.DECImputer().fit(NUMBERS.to_numpy())
    right = named.transform(NUMBERS).to_numpy()
    for filled in (named.transform(NUMBERS.to_numpy()), unnamed.transform(NUMBERS.to_numpy())):
        assert isinstance(filled, np.ndarray)
        assert filled == pytest.approx(right)
    assert unnamed.transform(NUMBERS).to_numpy() == pytest.approx(right)
    with pytest.raises(sc.InputError, match="has 6 columns"):
        unnamed.transform(np.zeros((2, 6)))


def test_by_default_the_treatment_keeps_its_gaps():
    assert sc.DECImputer().fit_transform(SHOWN)["arm"].equals(SHOWN["arm"])
    cohort = replace(cohort_of(TRUTH, SHOWN), features=SHOWN.rename(columns={"arm": "hormon"}), treatment="hormon")
    filled = sc.DECImputer().fit_transform(cohort)
    assert filled.isna().sum()[lambda gaps: gaps > 0].to_dict() == {"hormon": SHOWN["arm"].isna().sum()}


def test_no_id_or_date_is_invented():
    extras = {
        "patient_id": np.arange(12.0),
        "sample": [f"s{number}" for number in range(12)],
        "seen": [date(2020, 1, 1), date(2021, 1, 1)] * 6,
        "drugs": [["a"], ["a", "b"]] * 6,
    }
    table = NUMBERS.iloc[:12].assign(**extras)
    table.iloc[0] = None
    assert list(table.columns[sc.DECImputer().fit_transform(table).isna().any()]) == list(extras)


def test_fills_are_written_as_the_column_is():
    table = NUMBERS.assign(
        site=pd.array(["01", "07", None, "07"] * 30, dtype="string"),
        dose=["5", "5", None, "5"] * 30,
        grade=pd.Categorical([2, 2, 2, 3] * 30),
    )
    imputer = sc.DECImputer().fit(table)
    filled = imputer.transform(table)
    assert filled.dtypes.equals(table.dtypes)
    assert (set(filled["site"]), set(filled["dose"])) == ({"01", "07"}, {"5"})
    assert imputer.transform(table.iloc[:1].assign(grade=np.nan))["grade"].tolist() == [2]
