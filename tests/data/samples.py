"""A simulated export, for tests to spell in other ways."""

import numpy as np
import pandas as pd

import survcore as sc

OUTCOME = {"time": "time_days", "event": "status", "id": "patient_id"}


def export(size=120, seed=0):
    random = np.random.default_rng(seed)
    age = random.normal(62, 10, size).round(1)
    dies, leaves = random.exponential(1500 * np.exp((62 - age) / 25)), random.uniform(200, 3000, size)
    return pd.DataFrame(
        {
            "patient_id": [f"P{number:03d}" for number in range(1, size + 1)],
            "time_days": np.ceil(np.minimum(dies, leaves)).astype(int),
            "status": (dies < leaves).astype(int),
            "arm": random.choice(["Drug", "None"], size),
            "age": age,
            "sex": random.choice(["female", "male"], size),
            "platelets": random.integers(600, 2400, size),
        }
    )


def with_dates(frame):
    entry = pd.Timestamp("2005-01-01") + pd.to_timedelta(np.arange(len(frame)) * 17 % 1500, "D")
    return frame.drop(columns="time_days").assign(
        entry=entry, last_seen=entry + pd.to_timedelta(frame["time_days"], "D")
    )


def read(source, **choices):
    return sc.read_cohort(source, **{**OUTCOME, **choices})


def said(cohort):
    return " ".join(map(str, cohort.notices))


def assert_is_the_export(cohort, frame):
    assert cohort.features.index.tolist() == frame["patient_id"].tolist()
    assert cohort.time.tolist() == frame["time_days"].tolist()
    assert cohort.event.tolist() == frame["status"].tolist()
    assert cohort.features.to_dict("list") == frame[["arm", "age", "sex", "platelets"]].to_dict("list")
