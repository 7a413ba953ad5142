"""Demo cohorts: two published trials, read from the copies that ship with lifelines, and a simulated one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import distribution
from typing import TYPE_CHECKING

from survcore.study.cohort.simulated_demo import simulated_tables

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Demo:
    title: str
    about: str
    source: str
    event_name: str
    table: Callable[[], pd.DataFrame]
    randomised: bool  # for every patient in the table
    further: Callable[[], dict[str, pd.DataFrame]] | None = None  # tables to fuse, joined on the column "Patient"


def _bundled(name: str) -> pd.DataFrame:
    import pandas as pd

    # Importing lifelines just to find its files would take over a second.
    return pd.read_csv(distribution("lifelines").locate_file(f"lifelines/datasets/{name}"))


def _breast_cancer() -> pd.DataFrame:
    names = {
        "age": "Age",
        "tsize": "Tumour size (mm)",
        "pnodes": "Positive nodes",
        "tgrade": "Grade",
        "menostat": "Menopause",
        "progrec": "PgR (fmol)",
        "estrec": "ER (fmol)",
        "horTh": "Treatment",
        "time": "Follow-up (days)",
        "cens": "Event",
    }
    table = _bundled("gbsg2.csv").replace({"horTh": {"yes": "Tamoxifen", "no": "No tamoxifen"}})
    return table[list(names)].rename(columns=names)


def _hiv() -> pd.DataFrame:
    """Only what was known at randomisation."""
    trial, yes_no = _bundled("ACTG175.csv"), {0: "no", 1: "yes"}
    arms = {0: "Zidovudine", 1: "Zidovudine + didanosine", 2: "Zidovudine + zalcitabine", 3: "Didanosine"}
    return trial[[]].assign(
        **{
            "Age": trial["age"],
            "CD4 count": trial["cd40"],
            "CD8 count": trial["cd80"],
            "Karnofsky score": trial["karnof"],
            "Weight (kg)": trial["wtkg"].round(1),
            "Sex": trial["gender"].map({0: "female", 1: "male"}),
            "Symptoms": trial["symptom"].map(yes_no),
            "Injected drugs": trial["drugs"].map(yes_no),
            "Earlier therapy": trial["strat"].map({1: "none", 2: "up to a year", 3: "over a year"}),
            "Treatment": trial["arms"].map(arms),
            "Follow-up (days)": trial["days"],
            "Event": trial["cens"],
        }
    )


DEMOS = {
    "gbsg2": Demo(
        "Breast cancer",
        "686 women with node-positive breast cancer, followed for up to 7 years, with or without tamoxifen.",
        "German Breast Cancer Study Group 2",
        "recurrence or death",
        _breast_cancer,
        # Women who declined randomisation were followed too, and the table does not say who they are.
        randomised=False,
    ),
    "actg175": Demo(
        "HIV",
        "2,139 adults with HIV, randomised to four antiretroviral regimens and followed for about 3 years.",
        "AIDS Clinical Trials Group study 175",
        "progression or death",
        _hiv,
        randomised=True,
    ),
    "simulated": Demo(
        "Simulated genes and scans",
        "600 invented patients with gene expression and scans. One of the two truly adds to the clinical data.",
        "Simulated, not real patients",
        "death",
        lambda: simulated_tables()["clinical"],
        randomised=True,
        further=lambda: {name: table for name, table in simulated_tables().items() if name != "clinical"},
    ),
}
