"""R's answers from competing.R."""

import json
from pathlib import Path

import pandas as pd

import survcore as sc

_ANSWERS = json.loads(Path(__file__).with_name("competing.json").read_text())
INCIDENCE, DELAYED = _ANSWERS["incidence"], _ANSWERS["delayed"]


def delayed_cohort(name):
    table = pd.DataFrame(DELAYED[name]["data"])
    return sc.read_cohort(table, "time", "event", entry="entry", event_value=1, censored=0, exclude="group")
