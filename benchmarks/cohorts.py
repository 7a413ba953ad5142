"""The cohorts that benchmarks run on: public ones from ../shared/data, and simulated ones."""

from pathlib import Path

import numpy as np
import pandas as pd

import survcore as sc
from survcore.stats.folds import assign_folds

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def from_table(table: pd.DataFrame) -> sc.Cohort:
    features = table.drop(columns=["time", "event", "split", "true_log_hr"], errors="ignore").astype(float)
    return sc.Cohort(features, table["time"].to_numpy(float), table["event"].to_numpy(int))


def deepsurv_split(name: str) -> tuple[sc.Cohort, sc.Cohort]:
    """The DeepSurv paper's training and test patients. Its validation rows are not used.

    The paper's WHAS split has most test rows among its training rows too. `whas, no leak` drops them from training.
    """
    table = pd.read_csv(DATA / "deepsurv" / f"{name.removesuffix(', no leak')}.csv")
    training, test = (table[table["split"] == part].drop(columns="split") for part in ("train", "test"))
    if name.endswith(", no leak"):
        training = training[~pd.MultiIndex.from_frame(training).isin(pd.MultiIndex.from_frame(test))]
    return from_table(training), from_table(test)


def seer_split() -> tuple[sc.Cohort, sc.Cohort]:
    """Four fifths of the SEER breast cohort, and the other fifth."""
    cohort = sc.read_cohort(DATA / "cohorts" / "seer_breast.csv", time="survival_months", event="status")
    tested = assign_folds(cohort.event, 5, 0) == 0
    return cohort.take(np.flatnonzero(~tested)), cohort.take(np.flatnonzero(tested))


def linear_cohort(patients: int, features: int, seed: int = 0, tied: bool = True) -> sc.Cohort:
    """Normal features, a linear log hazard, about a third censored, and times in whole days if `tied`."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(patients, features))
    death = random.exponential(1000 * np.exp(-x @ random.normal(0, features**-0.5, features)))
    time = np.minimum(death, random.exponential(2500, patients))
    frame = pd.DataFrame(x, columns=[f"x{number}" for number in range(features)])
    return sc.Cohort(frame, np.ceil(time) if tied else time, (death <= time).astype(int), unit="days")
