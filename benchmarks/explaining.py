"""Shapley values: their speed beside SurvSHAP(t), their errors, the widest models, and the dashboard's first one."""

import contextlib
import io
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from sksurv.functions import StepFunction
from sksurv.util import Surv
from survshap import PredictSurvSHAP, SurvivalModelExplainer

import survcore as sc
from benchmarks.cohorts import DATA, linear_cohort
from benchmarks.scoring import header, row
from survcore.drivers.background import background
from survcore.drivers.explanations import explain_cohort
from survcore.drivers.risks import Risks
from survcore.stats.arrays import Floats
from tests.browser.driving import Tab, chromium, serving

COHORTS = {
    "gbsg.csv": {"time": "rfs_days", "event": "rfs_event"},
    "colon.csv": {"time": "time_days", "event": "death"},
    "pbc.csv": {"time": "time_days", "event": "status", "event_value": "dead", "censored": "censored"},
    "support2.csv.gz": {"time": "time_days", "event": "death"},
    "physionet2012_icu.csv.gz": {"time": "hospital_days", "event": "hospital_death", "exclude": ["set"]},
}
TIMES = 25


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def by_permutations(model: sc.Model, patient: pd.DataFrame, horizon: float, rounds: int) -> Floats:
    """Another estimator of the same values: `rounds` random orders, and their reverses, for each typical patient."""
    own, owner, risks = model.encoder.encode(patient)[0], model.encoder.schema.owner, Risks.of(model, horizon)
    random, features, found = np.random.default_rng(0), owner.max() + 1, []
    for typical in background(model):
        for _ in range(rounds):
            forwards = random.permutation(features)
            for turn in (forwards, features - 1 - forwards):
                rows = np.where(turn[owner] < np.arange(features + 1)[:, None], own, typical)
                found.append(np.diff(risks.exact(rows)[:, 0])[turn])
    return np.mean(found, axis=0)


def survshap(model: sc.Model, others: pd.DataFrame, patient: pd.DataFrame, times: Floats) -> None:
    """With its default of 25 sampled orders. Their averaging fails on categories, so it is spared that."""

    def curves(model: sc.Model, rows: pd.DataFrame) -> list[StepFunction]:
        return [StepFunction(times, curve) for curve in model.survival(rows, times).to_numpy()]

    outcomes = Surv.from_arrays(np.ones(len(times), dtype=bool), times)  # only read for its range of times
    explainer = SurvivalModelExplainer(model, others, outcomes, predict_survival_function=curves)
    with contextlib.redirect_stderr(io.StringIO()):
        PredictSurvSHAP(calculation_method="sampling", path=None, random_state=0).fit(explainer, patient, times)


def speed(cohorts: dict[str, sc.Cohort], models: dict[str, sc.Model]) -> None:
    """SurvSHAP(t) is given a background of 100 patients, and then one as small as ours."""
    header(f"One patient at {TIMES} times, CPU s", "Ours", "SurvSHAP(t), 100", "Ratio", "SurvSHAP(t), 16", "Ratio")
    for name in ("gbsg.csv", "colon.csv"):
        rows = cohorts[name].features.dropna()
        for model in (sc.train(cohorts[name], "cox"), models[name]):
            times = np.linspace(0, model.record.event_quantiles[-2], TIMES + 1)[1:]
            ours = min(seconds(partial(sc.explain_over_time, model, rows[:1], times)) for _ in range(3))
            peers = [seconds(partial(survshap, model, rows[1 : size + 1], rows[:1], times)) for size in (100, 16)]
            cells = (cell for peer in peers for cell in (f"{peer:.2f}", f"{peer / ours:.0f}x"))
            row(f"{name}, {model.title}", f"{ours:.3f}", *cells)


def errors(cohorts: dict[str, sc.Cohort], models: dict[str, sc.Model]) -> None:
    """Gaps are from `by_permutations`, whose own noise they include, for the patient at the 90th centile of risk."""
    names = "Features", "Cohort's mean risk", "Background", "Without stored slices", "Largest value", "Largest gap"
    header("Blend, percentage points", *names, "CPU s")
    for name, cohort in cohorts.items():
        model, horizon = models[name], models[name].record.event_quantiles[12]
        risk = model.incidence(cohort, horizon).to_numpy()[:, 0]
        patient = cohort.features.iloc[[risk.argsort()[9 * len(risk) // 10]]]
        found = sc.explain(model, patient, horizon)
        older = sc.explain(replace(model, encoder=replace(model.encoder, slices=None)), patient, horizon)
        values, other = found.to_numpy()[0], by_permutations(model, patient, horizon, 10)
        means = (f"{100 * mean:.1f}" for mean in (risk.mean(), found.attrs["background"], older.attrs["background"]))
        sizes = f"{100 * abs(values).max():.1f}", f"{100 * abs(values - other).max():.2f}"
        row(name, len(values), *means, *sizes, f"{seconds(partial(sc.explain, model, patient, horizon)):.2f}")


def wide() -> None:
    header("Blend of 500 patients, CPU s", "First patient", "Each further one", "The cohort's figure")
    for features in (3000, 20_000):
        cohort = linear_cohort(500, features)
        model = sc.train(cohort, epochs=3)
        first, second = (seconds(partial(sc.explain, model, cohort.features[at : at + 1], 1000)) for at in (0, 1))
        whole = seconds(partial(explain_cohort, model, cohort, 1000))
        row(f"{features:,} features", f"{first:.1f}", f"{second:.2f}", f"{whole:.1f}")


def first_on_screen() -> None:
    header("A fresh server, from the click to the waterfall", "s")
    for pause in (0, 3):
        with tempfile.TemporaryDirectory() as home, chromium() as browser, serving(home) as address:
            page = Tab(browser, address).page
            page.goto(address)
            page.get_by_role("button", name="Try it").first.click()
            page.locator(".plot img").first.wait_for(state="attached")
            page.wait_for_timeout(1000 * pause)
            start = time.perf_counter()
            page.locator("summary").filter(has_text="Why this outlook?").click()
            page.locator(".st-key-waterfall img").first.wait_for(state="attached")
            row(f"Asked {pause} s after the demo's curve appears", f"{time.perf_counter() - start:.2f}")


def main() -> None:
    cohorts = {name: sc.read_cohort(DATA / "cohorts" / name, **outcome) for name, outcome in COHORTS.items()}
    cohorts = {name: each.take(np.arange(0, len(each), 1 + len(each) // 3000)) for name, each in cohorts.items()}
    models = {name: sc.train(cohort) for name, cohort in cohorts.items()}
    speed(cohorts, models)
    errors(cohorts, models)
    wide()
    first_on_screen()


if __name__ == "__main__":
    main()
