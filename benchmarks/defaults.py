"""Comparing settings as the defaults were chosen: by cross-validation on training rows, never on a test split.

    python -m benchmarks.defaults deepsurv "{'hidden': [64]}" "{'rate': 0.01, 'batch': 64}"

The first row is the defaults. Cells are C / integrated Brier score; prefer settings that gain on the mean.
"""

import ast
import sys
import time
from typing import Any

import numpy as np

import survcore as sc
from benchmarks.cohorts import DATA, deepsurv_split
from benchmarks.scoring import forecast, header, row, scores
from survcore.stats.folds import assign_folds

FOLDS = 4
SPLITS = ("linear", "gaussian", "treatment", "support", "metabric", "gbsg")
FILES = {
    "colon": ("cohorts/colon.csv", "death", "patient_id"),
    "heart failure": ("cohorts/heart_failure.csv", "death", None),
    "veteran": ("messy/b01_clean.csv", "status", "patient_id"),
    "actg175": ("cohorts/actg175.csv", "event", "patient_id"),
}


def cross_validated(cohort: sc.Cohort, kind: str, settings: dict[str, Any]) -> np.ndarray:
    found = []
    for repeat in range(1 if len(cohort) > 1000 else 2):
        fold = assign_folds(cohort.event, FOLDS, repeat)
        for each in range(FOLDS):
            model = sc.train(cohort.take(np.flatnonzero(fold != each)), kind, seed=each, **settings)
            held_out = cohort.take(np.flatnonzero(fold == each))
            found.append(scores(held_out, *forecast(model, held_out)))
    return np.mean(found, axis=0)


def main(kind: str = "blend", *candidates: str) -> None:
    cohorts = {name: deepsurv_split(name)[0] for name in SPLITS}
    for name, (path, event, id_column) in FILES.items():
        cohorts[name] = sc.read_cohort(DATA / path, time="time_days", event=event, id=id_column)
    header(kind, *cohorts, "Mean", "Seconds")
    for settings in ({}, *map(ast.literal_eval, candidates)):
        start = time.process_time()
        found = [cross_validated(cohort, kind, settings) for cohort in cohorts.values()]
        cells = [f"{c:.4f} / {error:.4f}" for c, error in (*found, np.mean(found, axis=0))]
        row(settings or "defaults", *cells, f"{time.process_time() - start:.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
