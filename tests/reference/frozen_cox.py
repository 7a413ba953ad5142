"""R's answers from cox.R, with the cohorts they are for."""

import json
from pathlib import Path

import pandas as pd

import survcore as sc
from tests.public_data import public

ANSWERS = json.loads(Path(__file__).with_name("cox.json").read_text())


def complete_cohort(answer):
    rows = pd.read_csv(public(answer["file"])).drop(columns="patient_id", errors="ignore").dropna()
    return sc.read_cohort(rows, time=answer["time"], event=answer["event"])
