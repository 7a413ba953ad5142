"""Multimodal fusion: accuracy on three cohorts, noise and duplicates, intervals, false findings, speed and memory.

`python -m benchmarks.fusion` runs every part; name some, as in `python -m benchmarks.fusion paper speed`, to run those.
"""

import argparse
import resource
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch

import survcore as sc
from benchmarks.cohorts import DATA
from benchmarks.scoring import header, row
from survcore.fusion import ensemble
from survcore.fusion.networks import MemberInputs, Network, Split, train_ensemble
from survcore.fusion.results import Comparison
from survcore.work.monitor import Monitor
from tests.fusion.cohorts import SCALE, multimodal, with_table, without

SEEDS = range(5)
TABLES = {
    "tcga_luad": ("rnaseq.csv.gz", "cnv.csv"),
    "metabric": ("expression.csv.gz", "mutations.csv"),
    "nsclc_radiogenomics": ("radiomics.csv", "rnaseq.csv.gz"),
}
TRUTHS = {
    "no signal": {"clinical": 0, "pathway": 0, "scan": 0},
    "a pathway": {},
    "three single genes": {"pathway": 0, "single": 0.6},
    "a curved effect": {"curved": 0.45},
}
HORIZONS = np.array([2.0, 5.0])


@cache
def public(name: str) -> sc.Cohort:
    folder = DATA / "multimodal" / name
    outcome = {"time": "os_months", "exclude": ["cause"]} if name == "metabric" else {"time": "os_days"}
    tables = {file.split(".")[0]: folder / file for file in TABLES[name]}
    return sc.read_cohort(folder / "clinical.csv", event="death", id="patient_id", modalities=tables, **outcome)


@cache
def compared(name: str, seed: int) -> Comparison:
    return sc.compare_fusion(public(name), seed=seed, device="cpu")


def accuracy() -> None:
    for name in TABLES:
        table = pd.concat(compared(name, seed).table for seed in SEEDS).query("ensemble")
        header(f"{name}, mean of {len(SEEDS)} fold seeds", "Patients", "C", "Range of C", "AUC at 1 year")
        for title, runs in table.groupby("title", sort=False):
            c = runs["harrell_c"]
            span = f"{c.min():.3f} to {c.max():.3f}"
            row(title, runs["patients"].iloc[0], f"{c.mean():.3f}", span, f"{runs['auc'].mean():.3f}")
        print(f"\n{compared(name, 0).verdict}")


def paper() -> None:
    found = compared("nsclc_radiogenomics", 0)
    header("nsclc_radiogenomics", "Networks", "Patients", "AUC at 1 year", "Less the fused model's", "C")
    for entry in found.entries:
        size = found.members if entry.ensemble else 1
        scores = entry.auc.text(".3f"), entry.auc_gain.text("+.3f"), entry.harrell_c.text(".3f")
        row(entry.title, size, entry.patients, *scores)
    print("", *found.notices, sep="\n")


def noise() -> None:
    header("A table added", "Cohort", "Change in C", "Its weight: mean", "Highest in any fold")
    for name, seeds in (("tcga_luad", range(3)), ("nsclc_radiogenomics", range(3)), ("metabric", range(1))):
        cohort = public(name)
        first = next(iter(cohort.modalities))
        runs = [_added(name, seed, np.random.default_rng(seed).normal(size=(len(cohort), 500))) for seed in seeds]
        twin = [_added(name, 0, cohort.features[list(cohort.modalities[first])])]
        for title, found in (("500 columns of noise", runs), (f"{first} again", twin)):
            change, mean, highest = np.transpose(found)
            row(title, name, f"{change.mean():+.3f}", f"{mean.mean():.2f}", f"{highest.max():.2f}")


def _added(name: str, seed: int, values: np.ndarray | pd.DataFrame) -> tuple[float, float, float]:
    weights = []

    def fit(training: sc.Cohort) -> sc.Model:
        weights.append((model := sc.fuse(training, seed=seed, device="cpu")).weights["added"])
        return model

    scores = sc.cross_validate(with_table(public(name), "added", values), fit, seed=seed).scores
    change = scores.loc["harrell_c", "estimate"] - compared(name, seed).fused.harrell_c.estimate
    return change, float(np.mean(weights)), max(weights)


def coverage() -> None:
    header("Covered (mean width)", "Patients", "With every table", "Without the scan", "Without genes")
    for title, truth in TRUTHS.items():
        for patients, repeats in ((150, 10), (500, 6), (2500, 2)):
            found = []
            for seed in range(repeats):
                model = sc.fuse(multimodal(patients, seed, **truth)[0], seed=seed, device="cpu")
                new, log_hazard = multimodal(300, 2000 + seed, **truth)
                survival = np.exp(-np.exp(log_hazard)[:, None] * HORIZONS / SCALE)
                asked = new, without(new, "scan"), without(new, "genes")
                limits = (map(np.asarray, model.survival_interval(some, HORIZONS)) for some in asked)
                found.append(
                    [(((low <= survival) & (survival <= high)).mean(), (high - low).mean()) for low, high in limits]
                )
            row(title, f"{patients:,}", *(f"{covered:.1%} ({width:.2f})" for covered, width in np.mean(found, axis=0)))


def findings() -> None:
    header("Simulated table", "Patients", "Tables", 'Said to "add"', '"Not clear"', '"Little or nothing"')
    for patients, repeats in ((150, 16), (500, 8)):
        found: dict[str, list[str]] = {"noise": [], "as telling as the clinical data": []}
        for seed in range(repeats):
            # With no clinical signal to hide behind, noise has its best chance.
            cohort = multimodal(patients, seed, clinical=0.6 * (seed % 2), scan=0)[0]
            for width in (3, 300):
                cohort = with_table(
                    cohort, f"noise {width}", np.random.default_rng([seed, width]).normal(size=(patients, width))
                )
            for each in sc.compare_fusion(cohort, seed=seed, members=10, device="cpu").additions:
                if each.modality != "genes" or seed % 2:
                    found[list(found)[each.modality == "genes"]].append(each.finding)
        for title, said in found.items():
            row(title, patients, len(said), *(said.count(finding) for finding in ("adds", "unclear", "nothing")))


def speed() -> None:
    cohort, spent = public("tcga_luad"), {"together": 0.0, "apart": 0.0}

    def both_ways(inputs: Sequence[MemberInputs], split: Split, device: torch.device, monitor: Monitor) -> Network:
        """Each member is also trained alone, on the same inputs and patients, for as many epochs."""
        start, epochs = time.process_time(), []
        network = train_ensemble(inputs, split, device, Monitor(epochs.append))
        middle = time.process_time()
        fixed = replace(split, schedule=replace(split.schedule, epochs=len(epochs), patience=len(epochs)))
        for member in range(len(split.held)):
            one = slice(member, member + 1)
            own = [replace(each, picks=each.picks[one]) for each in inputs]
            train_ensemble(own, replace(fixed, training=split.training[one], held=split.held[one]), device, monitor)
        spent["together"] += middle - start
        spent["apart"] += time.process_time() - middle
        return network

    sc.fuse(cohort, device="cpu")
    whole = min(_seconds(lambda: sc.fuse(cohort, device="cpu")) for _ in range(3))
    with patch.object(ensemble, "train_ensemble", both_ways):
        sc.fuse(cohort, device="cpu")
    together, apart = spent.values()
    header("tcga_luad, CPU seconds", "Together", "One by one", "Ratio")
    row("150 networks", f"{together:.2f}", f"{apart:.2f}", f"{apart / together:.1f}")
    slow = whole - together + apart
    row("All of `fuse`", f"{whole:.2f}", f"{slow:.2f}", f"{slow / whole:.1f}")
    row("All of `compare_fusion`", f"{_seconds(lambda: sc.compare_fusion(cohort, device='cpu')):.1f}", "", "")


def size() -> None:
    header("`fuse`", "CPU seconds", "Peak memory of the process, GB")
    for patients, genes in ((500, 20_000), (100_000, 33)):
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            row(f"{patients:,} patients x {genes:,} genes", *pool.submit(_sized, patients, genes).result())


def _sized(patients: int, genes: int) -> tuple[str, str]:
    cohort = multimodal(patients, genes=genes)[0]
    seconds = _seconds(lambda: sc.fuse(cohort, device="cpu"))
    return f"{seconds:.1f}", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f}"


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, paper, noise, coverage, findings, speed, size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[*parts, "all"], default="all")
    chosen = parser.parse_args().parts
    for name, part in parts.items():
        if "all" in chosen or name in chosen:
            part()


if __name__ == "__main__":
    main()
