"""The cohorts that benchmarks run on: public ones from ../shared/data, and simulated ones."""

from pathlib import Path

import numpy as np
import pandas as pd

import survcore as sc

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def from_table(table: pd.DataFrame) -> sc.Cohort:
    features = table.drop(columns=["time", "event", "split", "true_log_hr"], errors="ignore").astype(float)
    return sc.Cohort(features, table["time"].to_numpy(float), table["event"].to_numpy(int))


def deepsurv_split(name: str) -> tuple[sc.Cohort, sc.Cohort]:
    """The DeepSurv paper's training and test patients. Its validation rows are not used."""
    table = pd.read_csv(DATA / "deepsurv" / f"{name}.csv")
    return from_table(table[table["split"] == "train"]), from_table(table[table["split"] == "test"])


def linear_cohort(patients: int, features: int, seed: int = 0, tied: bool = True) -> sc.Cohort:
    """Normal features, a linear log hazard, about a third censored, and times in whole days if `tied`."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(patients, features))
    death = random.exponential(1000 * np.exp(-x @ random.normal(0, features**-0.5, features)))
    time = np.minimum(death, random.exponential(2500, patients))
    frame = pd.DataFrame(x, columns=[f"x{number}" for number in range(features)])
    return sc.Cohort(frame, np.ceil(time) if tied else time, (death <= time).astype(int), unit="days")
