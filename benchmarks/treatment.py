"""The recommender on simulations whose truth is known, on real cohorts, and on the DeepSurv paper's experiments."""

import sys
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

import survcore as sc
from benchmarks.cohorts import DATA, deepsurv_split
from survcore.consult.patient import values_of
from survcore.treatment.comparison import compare
from survcore.treatment.followed import Followed
from survcore.treatment.what_if import along, missing_tests
from tests.treatment.truths import EFFECTS, HORIZON, patients, simulate, survival

SEEDS = 20


def one_run(effect: str, design: str, seed: int) -> dict[str, float]:
    """Advice is judged on 2,000 new patients."""
    recommender = sc.fit_recommender(simulate(effect, design, seed), HORIZON, randomised=design == "trial")
    new, evidence = patients(2000, 10_000 + seed), recommender.evidence
    advice, gain = recommender.recommend(new), survival(new, effect, 1) - survival(new, effect, 0)
    advised, treated = advice["best"].notna(), advice["best"] == "drug"
    lead, average = np.where(treated, gain, -gain), evidence.contrast("drug", "control").benefit
    return {
        "Advised": advised.mean(),
        "Clear": advice["clear"].mean(),
        "Clear and right, of advised": (advice["clear"] & (lead > 0))[advised].mean(),
        "Attainable gain won": (gain * treated).sum() / gain.clip(min=0).sum() if gain.any() else np.nan,
        "Benefit covered": ((advice["low"] <= lead) & (lead <= advice["high"]))[advised].mean(),
        "Average effect covered": average.low <= gain[advised].mean() <= average.high,
        "Varying effect chosen": bool(recommender.modifiers),
        "Personalising wins": evidence.personalising.low > 0,
        "Weighted p < 0.05": evidence.followed.p < 0.05,
        "Paper's p < 0.05": evidence.followed.unweighted_p < 0.05,
    }


def simulations(seeds: range) -> None:
    for place, (effect, design) in enumerate((one, other) for one in EFFECTS for other in ("trial", "registry")):
        means = pd.DataFrame([one_run(effect, design, seed) for seed in seeds]).mean()
        if not place:
            print(f"| Effect | Design | {' | '.join(means.index)} |\n{'|---' * (2 + len(means))}|")
        print(
            f"| {effect} | {design} | {' | '.join('' if np.isnan(at) else f'{at:.1%}' for at in means)} |", flush=True
        )


def real(name: str, time: str, event: str, treatment: str) -> sc.Cohort:
    return sc.read_cohort(
        DATA / "cohorts" / f"{name}.csv", time=time, event=event, treatment=treatment, id="patient_id"
    )


def cohorts() -> None:
    print("\n| Cohort | Arm | Crude | Doubly robust | Best for | Clearly |\n|---|---|---|---|---|---|")
    for name, cohort, horizon, randomised in (
        ("colon", real("colon", "time_days", "death", "treatment"), 1826, True),
        ("actg175", real("actg175", "time_days", "event", "treatment"), 730, True),
        ("rotterdam", real("rotterdam", "rfs_days", "rfs_event", "hormone_therapy"), 1826, False),
    ):
        recommender = sc.fit_recommender(cohort, horizon, randomised)
        advice, evidence = recommender.recommend(cohort), recommender.evidence
        for arm in evidence.ranked:
            best = advice["best"] == arm
            shares = f"{best.mean():.0%} | {(best & advice['clear']).mean():.0%}"
            print(
                f"| {name} | {arm} | {evidence.crude[arm].estimate:.0%} | {evidence.free[arm].text('.0%')} | {shares} |"
            )
    negative = cohort.features["nodes"] == 0
    declined = [advice["best"][rows].isna().mean() for rows in (negative, ~negative)]
    gain = (advice["free:yes"] - advice["free:no"])[~negative].mean()
    print(
        f"\nRotterdam: declined for {declined[0]:.1%} of the node-negative and {declined[1]:.1%} of the node-positive,"
    )
    print(f"whose mean predicted benefit is {100 * gain:.1f} in 100.")


def paper() -> None:
    """Fitted on the paper's training patients. Its test patients were randomised, so nothing is weighted."""
    print(
        "\n| Experiment | Advised | Median on the recommended arm | On the other | Log-rank p |\n|---|---|---|---|---|"
    )
    for name, arm, horizon in (("treatment", "treatment", 3.0), ("gbsg", "hormon", 60.0)):
        training, test = deepsurv_split(name)
        recommender = sc.fit_recommender(replace(training, treatment=arm), horizon, randomised=name == "treatment")
        best = recommender.recommend(test)["best"].astype(float).to_numpy()
        rows = ~np.isnan(best)
        agrees = (best == test.features[arm].to_numpy())[rows]
        found = Followed.of(test.time[rows], test.event[rows] > 0, agrees, np.ones(rows.sum()), weighted=False)
        medians = " | ".join(
            f"{each.median:.1f}" if each.median else "not reached" for each in (found.recommended, found.other)
        )
        print(f"| {name} | {rows.mean():.0%} | {medians} | {found.unweighted_p:.2g} |")


def seconds(work: Callable[[], object], repeats: int) -> float:
    work()
    started = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - started) / repeats


def speed() -> None:
    cohort = real("colon", "time_days", "death", "treatment")
    recommender = sc.fit_recommender(cohort, 1826, randomised=True)
    values = values_of(cohort, 0, recommender.schema)
    print(f"\nFitting on colon takes {seconds(lambda: sc.fit_recommender(cohort, 1826), 2):.2f} s of CPU.")
    print("\n| Patient | Comparison | Along age | Missing tests |\n|---|---|---|---|")
    for name, patient in (("complete", values), ("two unknowns", values | {"nodes": None, "extent": None})):
        steps = (
            lambda patient=patient: compare(recommender, patient),
            lambda patient=patient: along(recommender, patient, "age", recommender.arms[0]),
            lambda patient=patient: missing_tests(recommender, patient),
        )
        print(f"| {name} | {' | '.join(f'{1000 * seconds(step, 30):.1f} ms' for step in steps)} |")


if __name__ == "__main__":
    first = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    simulations(range(first, first + SEEDS))
    cohorts()
    paper()
    speed()
