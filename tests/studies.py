"""Studies at each stage, made as the pages make them."""

from survcore.study.cohort import intake
from survcore.study.jobs import Job
from survcore.study.modelling.trained import Request
from survcore.study.modelling.training import run_training
from tests.simulated import export

QUICK = Request(settings={"members": 5, "epochs": 6}, folds=3)


def uploaded(table=None, name="cohort.csv"):
    return intake.start_study(name, (export() if table is None else table).to_csv(index=False).encode())


def confirmed(table=None, **choices):
    return intake.confirm(intake.change(uploaded(table), **choices))


def trained(table=None, **choices):
    return run_training(confirmed(table, **choices), QUICK, Job())
