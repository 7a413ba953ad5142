"""A small made-up export, for tests that only need a cohort to work on."""

import numpy as np
import pandas as pd


def export(patients=240, seed=0):
    random = np.random.default_rng(seed)
    age, marker = random.normal(62, 10, patients).round(), random.lognormal(1, 0.6, patients).round(2)
    stage, arm = random.choice(["I", "II", "III"], patients), random.choice(["drug", "placebo"], patients)
    log_hazard = 0.06 * (age - 62) + 0.8 * (stage == "III") - 0.4 * (arm == "drug")
    death, last_seen = random.exponential(2200 * np.exp(-log_hazard)), random.uniform(900, 3800, patients)
    return pd.DataFrame(
        {
            "patient_id": [f"P{number:04}" for number in range(1, patients + 1)],
            "age": age,
            "marker": np.where(np.arange(patients) % 20 == 7, np.nan, marker),
            "stage": stage,
            "treatment": arm,
            "time_days": np.ceil(np.minimum(death, last_seen)),
            "death": (death <= last_seen).astype(int),
        }
    )


def late_export(patients=300):
    """A third are followed from the start; the rest are in the file only if they lived to enter."""
    table, random = export(patients), np.random.default_rng(1)
    table["entry_days"] = random.integers(1, 800, patients) * (random.random(patients) > 1 / 3)
    return table[table["entry_days"] < table["time_days"]].reset_index(drop=True)


def competing_export(patients=300):
    table = export(patients)
    cause = np.where(np.random.default_rng(1).random(patients) < 0.5, "progression", "death")
    return table.assign(status=np.where(table.pop("death") == 1, cause, "censored"))
