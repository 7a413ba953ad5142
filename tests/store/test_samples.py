"""What was stored by a release opens in every later one."""

import hashlib
import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcore as sc
from survcore.store.container import FORMAT
from survcore.store.model_file import fingerprint
from survcore.study.modelling.trained import Trained
from survcore.study.sharing import receive
from survcore.study.study import list_studies
from tests.pages.running import answer
from tests.store.make_samples import PAGES, SAMPLES, SINCE_VERSION_2, predictions, visit

FILES = {"file": "sample.survmodel", "shared": "shared.survmodel"}


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_study_and_model_open_and_predict_the_same(version, home):
    shutil.unpack_archive(SAMPLES / f"version-{version}.zip", home)
    (study,), problems = list_studies()
    assert not problems
    for name, expected in json.loads((home / "predictions.json").read_text()).items():
        model = sc.load_model(home / FILES[name]) if name in FILES else Trained(study, name).model
        assert_allclose(predictions(model), expected, atol=1e-6)
    for page in PAGES + SINCE_VERSION_2 * (version > 1):
        app = visit(page)
        assert answer(app), page
        assert not app.error, page
    if version > 1:
        receive("shared", (home / FILES["shared"]).read_bytes())
        assert all(answer(visit(page)) for page in ("patient", "treatment", "validate"))


def test_a_model_of_the_first_release_keeps_its_code_and_can_be_saved_again(home):
    """That release printed the start of the SHA-256 of the model's file."""
    shutil.unpack_archive(SAMPLES / "version-1.zip", home)
    paths = [home / FILES["file"], *home.glob("studies/*/model.*")]
    assert len(paths) == 6
    for path in paths:
        (model := sc.load_model(path)).save(home / "again.survmodel")
        again = sc.load_model(home / "again.survmodel")
        assert fingerprint(model) == fingerprint(again) == hashlib.sha256(path.read_bytes()).hexdigest()[:10]
        assert_allclose(predictions(again), predictions(model), rtol=0)


def test_a_model_file_predicts_the_same_in_a_fresh_process(tmp_path):
    shutil.unpack_archive(SAMPLES / f"version-{FORMAT}.zip", tmp_path)
    path = tmp_path / FILES["shared"]
    script = (
        "import sys, pandas, survcore; patient = dict(age=[70], marker=None, stage='II', treatment='drug');"
        "print(survcore.load_model(sys.argv[1]).survival_interval(pandas.DataFrame(patient), 1826)[0].iat[0, 0])"
    )
    patient = pd.DataFrame({"age": [70], "marker": None, "stage": "II", "treatment": "drug"})
    here = sc.load_model(path).survival_interval(patient, 1826)[0].iat[0, 0]
    assert float(subprocess.check_output([sys.executable, "-c", script, path])) == pytest.approx(here, abs=1e-12)
