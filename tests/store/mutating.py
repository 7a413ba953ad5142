"""Seeded damage to files. For a longer run than the tests': `python -m tests.store.mutating ROUNDS`."""

import io
import json
import random
import sys
import warnings
import zipfile
from collections import Counter
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyreadstat
import safetensors.numpy

import survcore as sc
from survcore.consult.outlook import outlook
from survcore.data.recipe import Recipe
from survcore.figures import evidence, training, validation
from survcore.figures import outlook as told
from survcore.store.container import _digest
from survcore.store.model_file import dossier_of, from_bytes
from tests.simulated import export

ROLES = {"time": "time_days", "event": "death", "id": "patient_id"}
PIECES = (b",", b";", b"\t", b'"', b"\n", b"\r", b"\0", b"\xff\xfe", b"1e999", b"-", b"NA", "年".encode(), b"9" * 25)
JUNK = (None, True, -1, 0, 3, 10**12, -0.5, 1e300, float("nan"), "", "x", [], [1], {}, {"x": 1})


def damaged(data, dice):
    """Bytes flipped, cut, repeated or put in. Half the time that is inside a zipped workbook, past its checksums."""
    if data[:2] == b"PK" and dice.random() < 0.5:
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(made := io.BytesIO(), "w") as new:
            chosen = dice.choice([name for name in old.namelist() if name.startswith("xl/") and "theme" not in name])
            for name in old.namelist():
                new.writestr(name, damaged(old.read(name), dice) if name == chosen else old.read(name))
        return made.getvalue()
    for _ in range(dice.choice((1, 1, 2, 5))):
        at, size = dice.randrange(min(len(data), dice.choice((300, 10**9))) + 1), dice.choice((1, 1, 4, 60))
        rests = (dice.randbytes(size) + data[at + size :], data[at + size :], data[max(at - size, 0) :])
        data = data[:at] + dice.choices((*rests, dice.choice(PIECES) + data[at:], b""), (6, 2, 2, 4, 1))[0]
    return data


def altered(tree, dice, change_array=None):
    """One node of a JSON tree replaced or removed, in place. Shallow and deep nodes are about as likely."""
    while True:
        key = dice.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
        node = tree[key]
        if isinstance(node, dict) and "$array" in node and dice.random() < 0.9:
            change_array(node["$array"])
            return
        if not isinstance(node, dict | list) or not node or "$array" in node or dice.random() < 0.05:
            break
        tree = node
    if dice.random() < 0.15:
        del tree[key]
    else:
        tree[key] = dice.choice(JUNK)


def resealed(data, dice):
    """A model file with one entry changed, and the checksum to match."""
    arrays = safetensors.numpy.load(data)
    tree = json.loads(arrays["tree"].tobytes())

    def change(name):
        old = np.atleast_1d(arrays[name])
        spoilt = old.astype(float)
        spoilt.reshape(-1)[dice.randrange(old.size or 1) :][:1] = dice.choice((np.nan, np.inf, -1, 0, 1e9, -1e300))
        with np.errstate(all="ignore"):
            kinds = (old[:-1], old[..., :1], old[::-1], old[None], old.T, old.astype(np.int8), old * 0, old * -1)
            arrays[name] = np.ascontiguousarray(dice.choice((*kinds, spoilt, *[spoilt.astype(old.dtype)] * 3)))

    altered(tree["content"][dice.choice(("fields", "dossier"))] or tree["content"]["fields"], dice, change)
    arrays["tree"] = np.frombuffer(json.dumps(tree).encode(), np.uint8)
    del arrays["sha256"]
    return safetensors.numpy.save({**arrays, "sha256": np.frombuffer(_digest(arrays), np.uint8)})


@cache
def cohort_files():
    table = export(40)
    writers = {
        "csv": lambda path: table.to_csv(path, index=False),
        "txt": lambda path: table.to_csv(path, index=False, sep="\t", decimal=",", encoding="utf-16"),
        "xlsx": lambda path: table.to_excel(path, index=False),
        "parquet": lambda path: table.to_parquet(path, compression=None),
        "sav": lambda path: pyreadstat.write_sav(table, path, variable_value_labels={"death": {0: "no", 1: "yes"}}),
        "dta": lambda path: pyreadstat.write_dta(table, path),
        "xpt": lambda path: pyreadstat.write_xport(table, path),
    }
    files = {"xls": (Path(__file__).parents[1] / "data" / "export.xls").read_bytes()}
    with TemporaryDirectory() as folder:
        for ending, write in writers.items():
            write(path := str(Path(folder) / f"a.{ending}"))
            files[ending] = Path(path).read_bytes()
    return files


@cache
def model_files():
    with zipfile.ZipFile(Path(__file__).with_name("samples") / "version-2.zip") as sample:
        return [sample.read(name) for name in sorted(sample.namelist()) if name.endswith(".survmodel")]


def read_file(dice, folder):
    ending, data = dice.choice(list(cohort_files().items()))
    (path := folder / f"a.{ending}").write_bytes(damaged(data, dice))
    cohort = sc.read_cohort(path, **ROLES)
    assert np.isfinite(cohort.time).all()
    assert (cohort.time >= 0).all()


def read_modality(dice, folder):
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 6)).round(2), export(40)["patient_id"])
    genes = genes.add_prefix("gene")
    (path := folder / "genes.csv").write_bytes(damaged(dice.choice((genes, genes.T)).to_csv().encode(), dice))
    assert len(sc.read_cohort(export(40), **ROLES, modalities={"genes": path})) == 40


def read_recipe(dice, folder):
    text = Recipe(**ROLES, treatment="treatment", exclude=("marker",), labels={"age": "Age"}).to_json()
    altered(tree := json.loads(text), dice)
    (path := folder / "a.json").write_bytes(dice.choice((damaged(text.encode(), dice), json.dumps(tree).encode())))
    sc.read_cohort(export(40), recipe=path)


def open_model(dice, _):
    """Once it has opened, not even an InputError may come of using it."""
    data = dice.choice(model_files())
    model = from_bytes(damaged(data, dice) if dice.random() < 0.1 else resealed(data, dice), "a.survmodel")
    try:
        use(model)
    except sc.InputError as error:
        raise AssertionError(error) from error


def use(model):
    columns, record = model.encoder.schema.columns, model.record
    values = {each.name: each.levels[0] if each.levels else (each.low + each.high) / 2 for each in columns}
    patients = pd.DataFrame([values, *({**values, each.name: None} for each in columns[:4])])
    times = np.linspace(record.start, record.follow_up, 7)
    free, (low, high) = model.survival(patients, times), model.survival_interval(patients, times)
    assert ((low >= 0) & (low <= free + 1e-9) & (free <= high + 1e-9) & (high <= 1)).all(axis=None)
    assert np.isfinite(sc.explain(model, patients[:1], record.follow_up)).all(axis=None)
    if not (dossier := dossier_of(model)):
        return
    found = outlook(model, dossier.reference, values, dossier.reference.horizon)
    for tell in (told.outlook_figure, told.headline, told.milestone_table, told.similar_note):
        tell(found)
    for panel in (panel for tested in (dossier.held_out, dossier.external) if tested for panel in tested.panels[-2:]):
        assert panel.headline
        for tell in (validation.calibration_figure, validation.score_table, validation.decision_figure):
            tell(panel)
    if dossier.leaderboard:
        training.leaderboard_table(dossier.leaderboard, record.unit)
    for recommender in dossier.recommenders:
        advice = recommender.recommend(patients.reindex(columns=[each.name for each in recommender.schema.columns]))
        assert not (advice.filter(like="free:") > 1).any(axis=None)
        evidence.unlike_a_trial(recommender)


TARGETS = (read_file, read_modality, read_recipe, open_model)


def attempt(target, seed, folder):
    """Whether the mutated file was read. Anything but an InputError escapes."""
    try:
        target(random.Random(seed), folder)
    except sc.InputError:
        return False
    return True


def main(rounds, *names):
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        for target in (each for each in TARGETS if each.__name__ in names or not names):
            outcomes = Counter()
            for seed in range(int(rounds)):
                try:
                    outcomes["read" if attempt(target, seed, Path(folder)) else "refused"] += 1
                except Exception as error:
                    outcomes["FAULT"] += 1
                    print(target.__name__, seed, repr(error)[:160], flush=True)
            print(target.__name__, dict(outcomes), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
