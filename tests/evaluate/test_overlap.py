import numpy as np
import pandas as pd
import pytest

from survcore.data.cohort import Cohort
from survcore.data.schema import Schema
from survcore.evaluate.overlap import shared_patients


def cohort(patients, columns, values, months, seed):
    random = np.random.default_rng(seed)
    features = pd.DataFrame(random.integers(values, size=(patients, columns)).astype(float)).rename(columns=str)
    return Cohort(features, 1.0 + random.integers(months, size=patients), random.integers(2, size=patients))


@pytest.mark.parametrize(
    ("columns", "values", "months"), [(1, 2, 3), (3, 4, 12), (3, 12, 60), (4, 20, 60), (9, 50, 999)]
)
def test_strangers_are_not_taken_for_training_patients_however_coarse_the_values(columns, values, months):
    for seed in range(10):
        training, other = cohort(300, columns, values, months, seed), cohort(900, columns, values, months, seed + 99)
        assert not shared_patients(Schema.learn(training.features), training, other).any()


@pytest.mark.parametrize(("columns", "values", "months"), [(2, 3, 2000), (9, 50, 12)])
def test_training_patients_are_found_among_strangers(columns, values, months):
    everyone = cohort(600, columns, values, months, 0)
    training, other = everyone.take(np.arange(300)), everyone.take(np.arange(200, 600))
    shared = shared_patients(Schema.learn(training.features), training, other)
    assert shared[:100].all()
    assert shared[100:].mean() < 0.03
