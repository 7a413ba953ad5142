import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import survcore as sc
from survcore.store import container
from survcore.store.container import pack, unpack
from tests.simulated import export


@dataclass(frozen=True)
class Sample:
    name: str
    values: np.ndarray
    gap: float
    table: pd.DataFrame | None = None


def test_values_come_back_as_they_were():
    table = pd.DataFrame(
        {
            "text": ["=1", None],
            "年龄": [1.5, np.nan],
            "arm": pd.Categorical(["None", None], ["b", "None"]),
            "seen": pd.to_datetime(["2020-01-02", None]),
        },
        index=pd.Index(["001", "1"], name="arm id"),
    )
    back = unpack(pack(Sample("é", np.arange(6).reshape(2, 3).T, float("nan"), table)), Sample, "It")
    assert back.name == "é"
    assert back.values.tolist() == [[0, 3], [1, 4], [2, 5]]
    assert np.isnan(back.gap)
    pd.testing.assert_frame_equal(back.table, table)


@pytest.mark.parametrize("index", [pd.RangeIndex(2), pd.Index([7, 3]), pd.Index(["b", "a"], name="arm")])
def test_any_index_comes_back_from_a_file(tmp_path, index):
    table = pd.DataFrame({"arm": ["x", None], "age": [1.5, 2], "nodes": pd.array([1, None], "Int64")}, index)
    (path := tmp_path / "part").write_bytes(pack(Sample("a", np.zeros(1), 0.0, table)))
    pd.testing.assert_frame_equal(unpack(path, Sample, "It").table, table)


def test_a_cohort_comes_back_whole():
    cohort = sc.read_cohort(export().assign(site=1), time="time_days", event="death", id="patient_id")
    back = unpack(pack(cohort), sc.Cohort, "It")
    pd.testing.assert_frame_equal(back.features, cohort.features)
    pd.testing.assert_frame_equal(back.kept_out, cohort.kept_out)
    assert (back.notices, back.causes, back.unit) == (cohort.notices, ("death",), "days")
    assert (back.time == cohort.time).all()


def test_any_damage_to_a_model_file_is_refused(tmp_path):
    path, random = tmp_path / "a.survmodel", np.random.default_rng(0)
    sc.train(sc.read_cohort(export(), time="time_days", event="death"), "cox").save(path)
    whole = path.read_bytes()
    assert json.loads(safetensors.numpy.load(whole)["tree"].tobytes())["content"]["kind"] == "cox"
    for place in random.integers(len(whole), size=60):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(sc.InputError, match=r'"a\.survmodel" is damaged'):
                sc.load_model(path)


def test_a_newer_file_says_so(monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(container, "FORMAT", container.FORMAT + 1)
        data = pack(Sample("a", np.zeros(1), 0.0))
    with pytest.raises(sc.InputError, match="newer Survcore"):
        unpack(data, Sample, "It")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(sc.InputError, match=r"absent\.survmodel"):
        sc.load_model(tmp_path / "absent.survmodel")
