"""How long the PDFs take once warm, and how long a model report is for wide and large cohorts."""

import io
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from pypdf import PdfReader

from benchmarks.cohorts import DATA
from benchmarks.scoring import header, row
from survcore.report.patient import patient_report
from survcore.study import recommending
from survcore.study.cohort import intake
from survcore.study.jobs import Job
from survcore.study.modelling import selecting
from survcore.study.modelling.trained import Request
from survcore.study.modelling.training import run_training
from survcore.study.patient.consulting import Desk
from survcore.study.patient.explaining import patient_explanation
from survcore.study.reporting import model_report
from survcore.study.study import Study
from survcore.work.monitor import Monitor
from tests.simulated import export

QUICK = Request(settings={"members": 2, "epochs": 2}, folds=2)  # the report's time does not depend on the fit's


def trained(content: bytes, request: Request) -> Study:
    return run_training(intake.confirm(intake.start_study("cohort.csv", content)), request, Job())


def studies() -> Iterator[tuple[str, Study]]:
    colon = trained((DATA / "cohorts" / "colon.csv").read_bytes(), Request())
    fit = recommending.own_fit(colon)
    colon = colon.save({fit.part: fit.make(monitor=Monitor())}, basis=fit.basis)
    yield "colon, with treatments and features", selecting.run_selection(colon, Job())
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3000)).round(2)).add_prefix("gene")
    yield "400 patients, 3,000 genes", trained(export(400).join(genes).to_csv(index=False).encode(), QUICK)
    yield "1,000,000 patients", trained(export(1_000_000).to_csv(index=False).encode(), QUICK)


def patient_pdf(study: Study, age: float) -> bytes:
    """A patient who has not been explained before."""
    desk = Desk(study)
    desk.edit("age", age)
    why = patient_explanation(desk).result()
    return patient_report(desk.outlook(), desk.reference, desk.title, study.name, (), desk.listed, why)


def timed(work: Callable[[], bytes]) -> tuple[float, bytes]:
    start = time.perf_counter()
    pdf = work()
    return time.perf_counter() - start, pdf


def main() -> None:
    header("Cohort", "Patient PDF, s", "Model report, s", "Pages", "MB")
    for name, study in studies():
        patient = np.median([timed(partial(patient_pdf, study, age))[0] for age in range(50, 54)][1:])
        seconds, pdf = timed(partial(model_report, study))
        row(
            name,
            f"{patient:.2f}",
            f"{seconds:.1f}",
            str(len(PdfReader(io.BytesIO(pdf)).pages)),
            f"{len(pdf) / 1e6:.2f}",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["SURVCORE_HOME"] = home
        main()
