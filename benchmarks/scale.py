"""A registry of 50 columns with gaps, from its file to a validated model: each step's time and the peak memory.

    python -m benchmarks.scale [--patients 100000 1000000] [--ways python study]

`python` is the library's calls. `study` is the steps that the dashboard and `survcore train` take, with every model
cross-validated and everything saved. Each way runs at each size in a process of its own, so that its memory is its own.
"""

import argparse
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import survcore as sc
from survcore.study.cohort import intake
from survcore.study.cohort.filling import Filling
from survcore.study.jobs import Job
from survcore.study.modelling.scoring import Scoring
from survcore.study.modelling.trained import Request, Trained
from survcore.study.modelling.training import run_training

MEASUREMENTS, CATEGORIES, FACTORS = 38, 8, 5  # with the ID, the treatment and the outcome, 50 columns
HORIZON = 1826


def write_registry(path: Path, patients: int) -> None:
    """Related columns, every other one lacking a tenth of its values, and a hazard with a bend and an interaction."""
    random = np.random.default_rng(0)
    loadings = random.normal(0, 0.4, (MEASUREMENTS + CATEGORIES, FACTORS))
    shared, treated = random.normal(size=(FACTORS, patients)), random.integers(2, size=patients)
    table = {"patient_id": pa.array([f"P{row:07d}" for row in range(patients)])}
    for place, loading in enumerate(loadings):
        values, gaps = loading @ shared + random.normal(size=patients), random.random(patients) < 0.1 * (place % 2)
        if place < MEASUREMENTS:
            skewed = np.exp(values / 2) if place % 5 == 0 else values
            table[f"test_{place}"] = pa.array((50 + 10 * skewed).round(2), mask=gaps)
        else:
            levels = pa.array(np.digitize(values, [-0.5, 0.7]), mask=gaps)
            table[f"group_{place}"] = pa.array(["low", "middle", "high"]).take(levels)
    log_hazard = 0.6 * shared[0] + 0.2 * shared[1] ** 2 + 0.3 * shared[2] * shared[3] - 0.4 * treated
    death, last_seen = random.exponential(4000 * np.exp(-log_hazard)), random.uniform(400, 3800, patients)
    table["treatment"] = pa.array(["A", "B"]).take(treated)
    table["time_days"], table["death"] = np.ceil(np.minimum(death, last_seen)), (death <= last_seen).astype(int)
    pyarrow.csv.write_csv(pa.table(table), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def in_python(path: Path) -> Iterator[str]:
    """It yields each step's name once that step is done."""
    cohort = sc.read_cohort(path, time="time_days", event="death", id="patient_id", treatment="treatment")
    yield "`read_cohort`"
    sc.DECImputer().fit_transform(cohort.features)
    yield "`DECImputer`"
    sc.train(cohort, "cox")
    yield "`train`, Cox with pooled ratios"
    model = sc.train(cohort, "blend")
    yield "`train`, blend"
    sc.validate(model, cohort, HORIZON)
    yield "`validate`"


def in_a_study(path: Path) -> Iterator[str]:
    study = intake.confirm(intake.start_study(path.name, path.read_bytes()))
    yield "Read and confirm"
    study = Filling(study).review.saved()
    yield "Fill the gaps"
    study = run_training(study, Request(), Job())
    yield "Train and cross-validate five models"
    Scoring.held_out(Trained.in_use(study)).panel(HORIZON).saved()
    yield "Validate"


WAYS: dict[str, Callable[[Path], Iterator[str]]] = {"python": in_python, "study": in_a_study}


def measure(way: str, path: Path) -> dict[str, tuple[float, float]]:
    """Each step's seconds of processor time, and the process's peak memory in GB during it."""
    os.environ["SURVCORE_HOME"] = str(path.parent)
    steps, start = {}, time.process_time()
    for step in WAYS[way](path):
        peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        steps[step] = time.process_time() - start, int(peak) * 1024 / 1e9
        Path("/proc/self/clear_refs").write_text("5")  # Linux starts the peak afresh
        start = time.process_time()
    seconds, peaks = zip(*steps.values(), strict=True)
    return steps | {"All": (sum(seconds), max(peaks))}


def main() -> None:
    from benchmarks.scoring import header, row

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--patients", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--ways", choices=WAYS, nargs="+", default=list(WAYS))
    options = parser.parse_args()
    workers = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with workers, tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{patients}.csv" for patients in options.patients]
        for path, patients in zip(paths, options.patients, strict=True):
            write_registry(path, patients)
        for way in options.ways:
            sizes = [workers.submit(measure, way, path).result() for path in paths]
            ratio = ["Times as long"] * (len(sizes) > 1)
            header(way.capitalize(), *(f"{patients:,}" for patients in options.patients), *ratio)
            for step, (least, _) in sizes[0].items():
                cells = ("{:.1f} s, {:.1f} GB".format(*size[step]) for size in sizes)
                row(step, *cells, *(f"{sizes[-1][step][0] / least:.1f}" for _ in ratio))


if __name__ == "__main__":
    main()
