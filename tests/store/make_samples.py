"""Write the stored sample of the current format: `python -m tests.store.make_samples`. Never remake an older one."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import survcore as sc
from survcore.store.container import FORMAT
from survcore.study import jobs
from survcore.study.jobs import Job
from survcore.study.training import Request, Trained, models_of, run_training
from tests.pages.running import show
from tests.simulated import export
from tests.studies import confirmed

SAMPLES = Path(__file__).with_name("samples")
PAGES = ("data", "missing", "train", "validate", "patient", "treatment")


def predictions(model):
    patients = export(8, seed=5)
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
        for page in PAGES:
            visit(page)
        models = {name: Trained(study, name).model for name in models_of(study)}
        elsewhere = sc.read_cohort(export(120, seed=1), time="time_days", event="death")
        models["file"] = sc.recalibrate(models["blend"], elsewhere)
        models["file"].save(Path(home) / "sample.survmodel")
        expected = {name: predictions(model) for name, model in models.items()}
        (Path(home) / "predictions.json").write_text(json.dumps(expected))
        shutil.make_archive(SAMPLES / f"version-{FORMAT}", "zip", home)


if __name__ == "__main__":
    main()
