"""The feature gate on simulations whose truth is known, on noise, beside the published recipe, and on real data.

Name parts to run only those: `python -m benchmarks.selection syn survival noise speed real scale`.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split

import survcore as sc
from benchmarks.cohorts import DATA, linear_cohort
from benchmarks.scoring import header, row
from benchmarks.synthetic import censored, labelled, rates
from survcore.drivers.selection import Selection
from survcore.stats.arrays import Flags, Floats

ROWS, EXPLAINED = 20_000, 200  # LIME is slow, so it and Shapley selection are scored on this many test rows
COHORTS: dict[str, dict[str, Any]] = {
    "heart_failure": {"time": "time_days", "event": "death"},
    "colon": {"time": "time_days", "event": "death", "treatment": "treatment"},
    "rotterdam": {"time": "rfs_days", "event": "rfs_event"},
    "pbc": {"time": "time_days", "event": "status", "event_value": "dead", "censored": "censored"},
    "mgus2": {
        "time": "first_event_months",
        "event": "first_event",
        "event_value": "progression",
        "censored": "censored",
        "exclude": ["os_months", "death"],
    },
}


def timed(*arguments: Any, **options: Any) -> tuple[Selection, float]:
    start = time.process_time()
    return sc.select_features(*arguments, device="cpu", **options), time.process_time() - start


def pair(values: Any, form: str = ".1f") -> str:
    return " / ".join(f"{value:{form}}" for value in values)


def found(selection: Selection, patients: pd.DataFrame, relevant: Flags) -> tuple[float, float]:
    return rates(selection.probabilities(patients).to_numpy() > 0.5, relevant)


def areas(label: pd.Series, chance: Floats) -> str:
    return pair((roc_auc_score(label, chance), average_precision_score(label, chance)), ".3f")


def boosted(x: Floats, label: pd.Series) -> Any:
    from xgboost import XGBClassifier

    fit_x, stop_x, fit_y, stop_y = train_test_split(x, label, test_size=0.2, random_state=0)
    trees = XGBClassifier(n_estimators=500, learning_rate=0.1, early_stopping_rounds=20, n_jobs=1)
    return trees.fit(fit_x, fit_y, eval_set=[(stop_x, stop_y)], verbose=False)


def lasso(x: Floats, label: pd.Series) -> Any:
    line = LogisticRegression(l1_ratio=1, solver="liblinear", random_state=0)
    return GridSearchCV(line, {"C": [0.01, 0.1, 1, 10]}, scoring="neg_log_loss", cv=3).fit(x, label)


def strongest(weights: Floats, relevant: Flags) -> Flags:
    """The peers are told how many features are relevant to each patient, which the gate is not."""
    return (-np.abs(weights)).argsort(1).argsort(1) < relevant.sum(1, keepdims=True)


def peer_weights(trees: Any, training: Floats, x: Floats) -> tuple[Floats, Floats]:
    """LIME's and exact tree Shapley values for XGBoost's predictions."""
    from lime.lime_tabular import LimeTabularExplainer
    from xgboost import DMatrix

    lime, local = LimeTabularExplainer(training, random_state=0), np.zeros(x.shape)
    for weights, patient in zip(local, x, strict=True):
        explained = lime.explain_instance(patient, trees.predict_proba, num_features=x.shape[1], num_samples=1000)
        for feature, weight in explained.as_map()[1]:
            weights[feature] = weight
    return local, trees.get_booster().predict(DMatrix(x), pred_contribs=True)[:, :-1]


def syn() -> None:
    header("TPR / FDR, %", "Gate", "LIME", "Shapley", "Seconds")
    every, predictions = [], []
    for number in range(1, 7):
        (training, _), (test, relevant) = labelled(number, ROWS, 0), labelled(number, ROWS, 1)
        selection, seconds = timed(training, "y")
        x, new, few = training.drop(columns="y").to_numpy(), test.drop(columns="y").to_numpy(), relevant[:EXPLAINED]
        peers = boosted(x, training["y"]), lasso(x, training["y"])
        explained = [rates(strongest(each, few), few) for each in peer_weights(peers[0], x, new[:EXPLAINED])]
        every.append([found(selection, test, relevant), *explained])
        row(f"Syn{number}", *map(pair, every[-1]), f"{seconds:.1f}")
        chances = selection.predict(test)["1"].to_numpy(), *(peer.predict_proba(new)[:, 1] for peer in peers)
        predictions.append([f"Syn{number}", *(areas(test["y"], each) for each in chances)])
    row("Mean", *map(pair, np.mean(every, 0)), "")
    header("AUROC / AUPRC", "Selected features", "XGBoost", "Lasso")
    for cells in predictions:
        row(*cells)


def survival() -> None:
    header("Syn4 as a log hazard, 5,000 patients", "TPR / FDR, %", "Stable features", "Seconds")
    test, relevant = labelled(4, ROWS, 9)
    for seed in range(3):
        selection, seconds = timed(censored(4, 5000, seed)[0], seed=seed)
        row(f"Seed {seed}", pair(found(selection, test, relevant)), len(selection.stable), f"{seconds:.1f}")


def noisy(patients: int, width: int, effects: int, seed: int) -> sc.Cohort:
    """Normal, skewed and rare yes-or-no features with a tenth missing. The first `effects` act on the hazard."""
    random = np.random.default_rng([patients, width, seed])
    x = random.normal(size=(patients, width))
    death = random.exponential(np.exp(-0.5 * x[:, :effects].sum(1)))
    leaving = random.exponential(random.choice([0.3, 2.0]), patients)
    x[:, effects + 1 :: 3], x[:, effects + 2 :: 3] = np.exp(x[:, effects + 1 :: 3]), x[:, effects + 2 :: 3] > 1.6
    features = pd.DataFrame(np.where(random.random(x.shape) < 0.1, np.nan, x)).add_prefix("x")
    return sc.Cohort(features, np.minimum(death, leaving), (death <= leaving).astype(np.int64))


def noise(seeds: range = range(5)) -> None:
    header("Patients x features", "With an effect", "Runs", "Runs with a false stable feature", "Effects found")
    for *shape, effects in ((100, 3, 0), (300, 20, 0), (1000, 50, 0), (200, 2000, 0), (600, 20, 3), (500, 2000, 3)):
        stable = [set(timed(noisy(*shape, effects, seed), seed=seed)[0].stable) for seed in seeds]
        true = {f"x{place}" for place in range(effects)}
        hits = f"{sum(len(each & true) for each in stable)} of {effects * len(seeds)}" if effects else ""
        row("{:,} x {:,}".format(*shape), effects, len(seeds), sum(bool(each - true) for each in stable), hits)


def speed() -> None:
    header("Syn4, 20,000 rows", "Gates", "CPU seconds", "Times faster", "TPR / FDR, %")
    (training, _), (test, relevant), slowest = labelled(4, ROWS, 0), labelled(4, ROWS, 1), 0.0
    for name, options in (("Published", {"preset": "published"}), ("One refit", {"refits": 1}), ("Default", {})):
        selection, seconds = timed(training, "y", **options)
        slowest, gates = slowest or seconds, selection.refits * len(selection.trials)
        row(name, gates, f"{seconds:.1f}", f"{slowest / seconds:.1f}", pair(found(selection, test, relevant)))


def real() -> None:
    header("Data", "Stable features", "Held out, selected", "Held out, all", "Seconds")
    obesity = pd.read_csv(DATA / "cohorts" / "obesity.csv")
    obesity["abnormal"] = obesity.pop("NObeyesdad") != "Normal_Weight"
    cohorts = {name: (sc.read_cohort(DATA / "cohorts" / f"{name}.csv", **roles),) for name, roles in COHORTS.items()}
    for name, arguments in ({"obesity": (obesity, "abnormal")} | cohorts).items():
        selection, seconds = timed(*arguments)
        scores = (selection.performance.selected, selection.performance.everything)
        texts = (f"{selection.performance.measure} {score.text('.3f')}" for score in scores)
        row(name, ", ".join(selection.stable), *texts, f"{seconds:.1f}")

    header("Obesity, a fifth held out", "Selected features", "XGBoost", "Lasso")
    training, test = train_test_split(obesity, test_size=0.2, random_state=0, stratify=obesity["abnormal"])
    numbers = pd.get_dummies(obesity.drop(columns="abnormal"), dtype=float)
    x, new = (((numbers - numbers.mean()) / numbers.std()).loc[part.index].to_numpy() for part in (training, test))
    chances = [peer(x, training["abnormal"]).predict_proba(new)[:, 1] for peer in (boosted, lasso)]
    ours = timed(training, "abnormal")[0].predict(test)["True"].to_numpy()
    row("AUROC / AUPRC", *(areas(test["abnormal"], each) for each in (ours, *chances)))


def scale() -> None:
    header("Patients x features", "Learnt from", "Stable", "Seconds")
    for shape in ((1000, 20), (500, 20_000), (1_000_000, 50)):
        selection, seconds = timed(linear_cohort(*shape))
        row("{:,} x {:,}".format(*shape), f"{selection.patients:,}", len(selection.stable), f"{seconds:.1f}")


PARTS: dict[str, Callable[[], None]] = {part.__name__: part for part in (syn, survival, noise, speed, real, scale)}

if __name__ == "__main__":
    for part in [PARTS[name] for name in sys.argv[1:] or PARTS]:
        part()
