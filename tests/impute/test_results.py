from threading import Event

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from survcore.impute.comparison import DEFAULT, Comparison, compare
from survcore.impute.fills import completed_table, patient_fills
from survcore.impute.missingness import missingness
from survcore.impute.review import Review, review
from survcore.store.container import pack, unpack
from survcore.work.monitor import Monitor
from tests.impute.tables import clinic, cohort_of, with_gaps

TRUTH = clinic(500)
COHORT = cohort_of(TRUTH, with_gaps(TRUTH))


@pytest.fixture(scope="module")
def reviewed():
    return unpack(pack(review(COHORT)), Review, "The review")


def test_rates_and_patterns():
    shown = TRUTH.copy()
    shown.iloc[:50, [1, 6]] = np.nan
    shown.iloc[45:60, 1] = np.nan
    found = missingness(cohort_of(TRUTH, shown))
    assert [(each.name, each.share, each.is_treatment) for each in found.columns] == [
        ("weight", 0.12, False),
        ("arm", 0.1, True),
    ]
    patterns = [(pattern.missing, pattern.patients) for pattern in found.patterns]
    assert patterns == [((False, False), 440), ((True, True), 50), ((True, False), 10)]
    assert (found.complete_patients, found.missing_cells, found.other_patients) == (440, 110, 0)


def test_distributions_are_those_of_the_completed_table(reviewed):
    completed = completed_table(reviewed, COHORT)
    assert completed.filled.equals(COHORT.features.isna().assign(arm=False))
    assert completed.marked["age (filled)"].sum() == COHORT.features["age"].isna().sum()
    by_name = {each.column.name: each for each in reviewed.distributions}
    assert set(by_name) == set(TRUTH) - {"arm"}
    stages = completed.table["stage"][completed.filled["stage"]]
    assert by_name["stage"].filled == pytest.approx(stages.value_counts(normalize=True, sort=False))
    assert by_name["nodes"].observed[0] == pytest.approx((COHORT.features["nodes"].dropna() == 0).mean())


def test_only_patients_with_gaps_move_in_the_projection(reviewed):
    view = reviewed.projection
    assert ((np.abs(view.after - view.before).sum(1) > 1e-9) == view.had_gaps).all()
    assert view.explained[0] > view.explained[1] > 0.2 > view.explained[2]


def test_one_patient(reviewed):
    position = int(np.argmax(COHORT.features[["age", "stage"]].isna().all(axis=1)))
    found = patient_fills(reviewed, COHORT, position)
    fills, row = (
        {fill.column.name: fill for fill in found.fills},
        completed_table(reviewed, COHORT).table.iloc[position],
    )
    assert fills["age"].low < fills["age"].value == row["age"] < fills["age"].high
    assert max(fills["stage"].chances, key=fills["stage"].chances.get) == fills["stage"].value == row["stage"]
    assert sum(fills["stage"].chances.values()) == pytest.approx(1)
    assert len(found.donors) == 5
    assert found.donors[0].proximity >= found.donors[-1].proximity > 0.3
    assert all(donor.values[0] in (None, TRUTH["age"][donor.patient]) for donor in found.donors)
    assert found.patient not in [donor.patient for donor in found.donors]


@pytest.mark.parametrize("shape", [(12, 1), (40, 600)])
@pytest.mark.parametrize("share", [0, 0.2])
def test_any_shape_can_be_reviewed(shape, share):
    features = with_gaps(pd.DataFrame(np.random.default_rng(0).normal(size=shape)).add_prefix("x"), share)
    cohort = sc.Cohort(features, np.ones(shape[0]), np.ones(shape[0], dtype=int))
    found = review(cohort)
    assert np.isfinite(found.projection.after).all()
    assert patient_fills(found, cohort, 2).gaps == features.iloc[2].isna().sum()


def test_the_comparison_ranks_methods_as_the_truth_does():
    found = unpack(pack(compare(COHORT)), Comparison, "The comparison")
    mean = found.table.groupby("method").mean()
    assert found.table.shape == (21, 5)
    assert mean["rmse"]["Mean"] == pytest.approx(1, abs=0.12)
    assert mean["rmse"][DEFAULT] < min(mean["rmse"].drop([DEFAULT, "Conditional mean"]))
    assert mean["accuracy"][DEFAULT] > mean["accuracy"]["Mean"] + 0.2
    assert 1 > mean["cosine"][DEFAULT] > mean["cosine"]["Mean"]
    assert mean["dissimilarity"]["Mean"] < mean["dissimilarity"][DEFAULT] < 1
    assert 0.85 < found.coverage < 0.95


def test_the_comparison_refuses_a_tiny_table_and_can_be_cancelled():
    with pytest.raises(sc.InputError, match="at least 60"):
        compare(COHORT.take(np.arange(5)))
    cancel = Event()
    with pytest.raises(sc.Cancelled):
        compare(COHORT, monitor=Monitor(lambda progress: progress.fraction and cancel.set(), cancel))
