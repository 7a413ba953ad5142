import numpy as np
import pandas as pd
import pytest

from survcore import Cohort


@pytest.mark.parametrize(
    ("index", "typed", "positions", "title"),
    [
        (["007", "7", "A"], ["7", "007", "07", "A", "", None], [1, 0, None, 2, None, None], "Patient 7"),
        ([2, 3, 7], ["7", "2", "1", "A", "-2", "", None], [2, 0, None, None, None, None, None], "Row 7"),
    ],
)
def test_a_patient_is_found_by_id_or_else_by_row_number(index, typed, positions, title):
    cohort = Cohort(pd.DataFrame({"age": [50.0, 60.0, 70.0]}, index), np.ones(3), np.ones(3, dtype=int))
    assert [cohort.position(each) for each in typed] == positions
    assert cohort.title_of("7") == title
