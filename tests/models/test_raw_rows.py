import pandas as pd
from numpy.testing import assert_allclose

import survcore as sc
from tests.simulated import export


def test_new_rows_are_read_as_the_training_file_was(tmp_path):
    table = export()
    table.loc[::12, "age"] = 999
    table["marker"] = table["marker"].map("{} mg/L".format, na_action="ignore")
    table.to_csv(tmp_path / "trial.csv", index=False)
    cohort = sc.read_cohort(tmp_path / "trial.csv", time="time_days", event="death")
    assert cohort.features["age"].isna().sum() == 20
    sc.train(cohort, "cox", pool=False).save(tmp_path / "trial.survmodel")
    model = sc.load_model(tmp_path / "trial.survmodel")
    assert_allclose(model.risk(pd.read_csv(tmp_path / "trial.csv")), model.risk(cohort))
