import inspect
import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survcore as sc
from tests.simulated import export

DOCS = Path(__file__).resolve().parents[1] / "docs"
PAGE = (DOCS / "python.md").read_text("utf-8")
METHODS = re.findall(r"^\| `model\.(\w+)\(", PAGE, re.M)


def signature(function):
    """As the page writes it: with no annotations or `self`, and in double quotes."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare)).replace("'", '"'), [each.name for each in bare]


@pytest.mark.parametrize("name", [*(f"sc.{name}" for name in sc.__all__), *(f"model.{name}" for name in METHODS)])
def test_every_public_name_has_a_row_with_its_signature(name):
    owner, attribute = name.split(".")
    (written,) = re.findall(rf"^\| `{re.escape(name)}(\(.*?\))?` \| \S", PAGE, re.M)
    thing = getattr(sc if owner == "sc" else sc.Model, attribute)
    if thing in (sc.Model, sc.InputError, sc.Cancelled):
        return
    real, parameters = signature(thing)
    if written.endswith("...)"):
        assert real.startswith(written.removesuffix("...)"))
        described = written + PAGE + (DOCS / "data.md").read_text("utf-8")
        assert [each for each in parameters if not re.search(rf"[`( ]{each}[`=,]", described)] == []
    else:
        assert written == real


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (table := export(150)).to_csv("cohort.csv", index=False)
    export(150, seed=1).to_csv("other-hospital.csv", index=False)
    genes = pd.DataFrame(np.random.default_rng(2).normal(size=(150, 3)), table["patient_id"]).add_prefix("gene")
    genes.to_csv("genes.csv")
    monkeypatch.setattr(sc, "select_features", partial(sc.select_features, refits=1))  # five would double the time
    made = {}
    exec("".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), made)
    assert made["filled"]["marker"].notna().all()
    assert ((made["low"] < made["curves"]) & (made["curves"] < made["high"])).all(axis=None)
    assert made["c"] > 0.6
    assert made["values"].sum(axis=1).to_numpy() + made["values"].attrs["background"] == pytest.approx(
        1 - made["curves"].to_numpy()[:, 1]
    )
    assert set(made["advice"]["best"].dropna()) == {"drug"}
    assert made["weights"].idxmax() == "clinical"
