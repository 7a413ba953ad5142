"""Write the stored sample of the current format: `python -m tests.store.make_samples`. Never remake an older one."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import survcore as sc
from survcore.store.container import FORMAT
from survcore.study import jobs
from survcore.study.cohort.tables import add_table
from survcore.study.jobs import Job
from survcore.study.modelling import fusing
from survcore.study.modelling.selecting import run_selection
from survcore.study.modelling.trained import Request, Trained, models_of
from survcore.study.modelling.training import run_training
from survcore.study.sharing import model_file
from survcore.study.study import open_study
from tests.pages.running import show
from tests.simulated import export
from tests.studies import confirmed

SAMPLES = Path(__file__).with_name("samples")
PAGES = ("data", "missing", "train", "validate", "patient", "treatment")
SINCE_VERSION_2 = ("fusion", "features")


def genes(patients, seed):
    table = export(patients, seed)
    values = np.random.default_rng(seed).normal(size=(patients, 4)) + table[["death"]].to_numpy() / 2
    return pd.DataFrame(values.round(2), table["patient_id"]).add_prefix("g")


def predictions(model):
    patients = export(8, seed=5).join(genes(8, 5).add_prefix("genes:"), on="patient_id")
    return [each[1826].tolist() for each in (model.survival(patients, 1826), *model.survival_interval(patients, 1826))]


def visit(page):
    """The page, once whatever it asked for has been worked out."""
    show(page)
    for job in list(jobs._jobs.values()):
        job.finished.wait()
    return show(page)


def main():
    with tempfile.TemporaryDirectory() as home:
        os.environ["SURVCORE_HOME"] = home
        request = Request({"members": 5, "hidden": [4], "epochs": 5}, folds=2)
        study = run_training(confirmed(export(120)), request, Job())
        study = add_table(study, "genes.csv", genes(120, 0).to_csv().encode())
        study = run_selection(fusing.run_fusion(study, fusing.Request(members=5, folds=2), Job()), Job())
        (Path(home) / "shared.survmodel").write_bytes(model_file(study.save(model="fused")))
        open_study(study.id).save(model="blend")
        for page in PAGES + SINCE_VERSION_2:
            visit(page)
        models = {name: Trained(study, name).model for name in models_of(study)}
        elsewhere = sc.read_cohort(export(120, seed=1), time="time_days", event="death")
        models["file"] = sc.recalibrate(models["blend"], elsewhere)
        models["file"].save(Path(home) / "sample.survmodel")
        (Path(home) / "cox.survmodel").write_bytes(model_file(open_study(study.id).save(model="cox")))
        models["shared"] = sc.load_model(Path(home) / "shared.survmodel")
        expected = {name: predictions(model) for name, model in models.items()}
        (Path(home) / "predictions.json").write_text(json.dumps(expected))
        shutil.make_archive(SAMPLES / f"version-{FORMAT}", "zip", home)


if __name__ == "__main__":
    main()
