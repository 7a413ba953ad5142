"""Studies at each stage, made as the pages make them."""

from survcore.store.atomic import write_atomically
from survcore.study.cohort import intake
from survcore.study.folders import new_folder, publish
from survcore.study.jobs import Job
from survcore.study.modelling.trained import Request
from survcore.study.modelling.training import run_training
from survcore.study.study import open_study
from tests.simulated import export

QUICK = Request(settings={"members": 5, "epochs": 6}, folds=3)

_files = {}  # of each study that was trained, by its table and choices


def uploaded(table=None, name="cohort.csv"):
    return intake.start_study(name, (export() if table is None else table).to_csv(index=False).encode())


def confirmed(table=None, **choices):
    return intake.confirm(intake.change(uploaded(table), **choices))


def trained(table=None, **choices):
    """A new study each time. Training is seeded, so a cohort is trained once and its files are copied after that."""
    key = (export() if table is None else table).to_csv(index=False), repr(choices)
    if key not in _files:
        study = run_training(confirmed(table, **choices), QUICK, Job())
        _files[key] = {path.name: path.read_bytes() for path in study.folder.iterdir()}
        return study
    with new_folder() as draft:
        for name, content in _files[key].items():
            write_atomically(draft / name, content)
        return open_study(publish(draft).name).save()  # which makes it the latest
