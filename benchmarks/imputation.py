"""The imputer beside scikit-learn's: accuracy on hidden cells, coverage of its ranges, speed, and Rubin's pooling.

Name parts to run only those: `python -m benchmarks.imputation accuracy speed scale pooling`.
"""

import resource
import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer

import survcore as sc
from benchmarks.cohorts import DATA

PHYSIONET_ROWS = 3000  # so that chained trees finish its 114 columns in a minute or two
NOT_FEATURES = ["patient_id", "time_days", "death", "hospital_days", "hospital_death", "set"]
PEERS = {
    "KNN": lambda: KNNImputer(n_neighbors=10),
    "Chained ridge": lambda: IterativeImputer(max_iter=10, random_state=0),
    "Chained trees": lambda: IterativeImputer(
        ExtraTreesRegressor(30, min_samples_leaf=5, max_features=0.5, random_state=0), max_iter=3, random_state=0
    ),
}


def public_tables() -> dict[str, pd.DataFrame]:
    tables = {"Breast cancer": load_breast_cancer(as_frame=True).data}
    for name, file in {
        "pbc": "pbc.csv",
        "SUPPORT2": "support2.csv.gz",
        "PhysioNet": "physionet2012_icu.csv.gz",
    }.items():
        table = pd.read_csv(DATA / "cohorts" / file).drop(columns=NOT_FEATURES, errors="ignore")
        tables[name] = table.select_dtypes("number").astype(float)
    return tables | {"PhysioNet": tables["PhysioNet"].iloc[:PHYSIONET_ROWS]}


def hidden_cells(table: pd.DataFrame, seed: int, dependent: bool) -> np.ndarray:
    """A tenth of the known cells. If `dependent`, from none to a fifth as the first column rises, which is spared."""
    chance = np.full(table.shape, 0.1)
    if dependent:
        chance *= 2 * table.iloc[:, 0].rank(pct=True).fillna(0.5).to_numpy()[:, None]
        chance[:, 0] = 0
    return (np.random.default_rng(seed).random(table.shape) < chance) & table.notna().to_numpy()


def peer_fill(name: str, table: pd.DataFrame) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        filled = PEERS[name]().fit_transform((table - table.mean()) / table.std())
    return filled * table.std().to_numpy() + table.mean().to_numpy()


def scores(table: pd.DataFrame, seed: int, dependent: bool) -> dict[str, float]:
    hidden, truth = hidden_cells(table, seed, dependent), table.to_numpy()
    shown = table.mask(hidden)
    ours = sc.DECImputer(seed).fit(shown)
    fills = {name: peer_fill(name, shown) for name in PEERS}
    fills["Published rule"] = sc.DECImputer(seed, rule="published").fit_transform(shown).to_numpy()
    for name, stage in {"Gaussian": "conditional", "+ networks": "start", "+ donors": "final"}.items():
        fills[name] = ours.scaling_.raw(ours.imputer_.fill(ours.scaling_.standardise(shown), stage))
    fills["DECImputer"] = ours.transform(shown).to_numpy()
    found = {
        name: np.sqrt((((fill - truth) / table.std().to_numpy())[hidden] ** 2).mean()) for name, fill in fills.items()
    }
    low, high = np.quantile([draw.to_numpy()[hidden] for draw in ours.draw(shown, 64)], [0.05, 0.95], axis=0)
    return found | {"90% range covers": ((low <= truth[hidden]) & (truth[hidden] <= high)).mean()}


def show(title: str, table: pd.DataFrame, digits: int = 4) -> None:
    print(f"\n{title}\n\n| | {' | '.join(table.columns)} |\n|---{'|---' * table.shape[1]}|")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(f'{value:.{digits}f}' for value in row)} |", flush=True)


def accuracy() -> None:
    """`DECImputer` is `+ donors` with counts rounded to whole numbers, which the peers' are not."""
    for dependent, title in enumerate(["at random", "more often where the first column is high"]):
        rows = {
            name: pd.DataFrame(
                [scores(table, seed, bool(dependent)) for seed in range(1 if len(table) > 1000 else 2)]
            ).mean()
            for name, table in public_tables().items()
        }
        rows["Mean"] = pd.DataFrame(rows).mean(axis=1)
        show(f"RMSE in standard deviations, 10% hidden {title}", pd.DataFrame(rows).T)


def simulated(patients: int, columns: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    values = np.tanh(random.normal(size=(patients, 5)) @ random.normal(size=(5, columns)))
    values += 0.5 * random.normal(size=values.shape)
    return pd.DataFrame(values).mask(random.random(values.shape) < 0.1)


def seconds(work: Callable[[pd.DataFrame], object], table: pd.DataFrame) -> float:
    start = time.process_time()
    work(table)
    return time.process_time() - start


def speed() -> None:
    table = simulated(5260, 23)
    times = {"DECImputer": seconds(sc.DECImputer().fit_transform, table)}
    times |= {name: seconds(lambda shown, name=name: peer_fill(name, shown), table) for name in PEERS}
    show("CPU seconds for 5,260 x 23", pd.DataFrame([times], index=["Fit and fill"]), 2)


def scale() -> None:
    rows = {}
    for patients in (50_000, 100_000, 200_000):
        taken = seconds(sc.DECImputer().fit_transform, simulated(patients, 30))
        rows[f"{patients:,} x 30"] = taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    show("Growth with the rows", pd.DataFrame(rows, index=["CPU seconds", "Peak GB of the process"]).T, 2)


def pooling(repeats: int = 300, patients: int = 500) -> None:
    """Three columns lose about 30% of their values, more often in older patients, and a fifth of arms are unknown."""
    truth = pd.Series({"age": 0.3, "marker": 0.5, "skewed": 0.3, "node=yes": 0.6, "arm=treated": -0.5})
    estimates, covered = [], []
    for seed in range(repeats):
        random = np.random.default_rng(seed)
        age, marker, skewed, node, arm = (random.normal(size=(5, patients)) + 0.7 * random.normal(size=patients)) / 1.22
        skewed, node, arm = np.exp(0.5 * skewed), node > 0.4, arm > 0
        death = random.exponential(np.exp(-truth.to_numpy() @ [age, marker, skewed, node, arm]))
        follow_up = np.minimum(death, random.uniform(0, 2, patients))
        features = pd.DataFrame({"age": age, "marker": marker, "skewed": skewed})
        features["node"] = pd.Categorical.from_codes(node.astype(int), ["no", "yes"])
        features["arm"] = pd.Categorical.from_codes(arm.astype(int), ["control", "treated"])
        lost = random.random((patients, 5)) < np.outer(1 / (1 + np.exp(1 - age)), [0, 1, 1, 1, 0.65])
        cohort = sc.Cohort(features.mask(lost), follow_up, (death <= follow_up).astype(int), treatment="arm")
        ratios = sc.train(cohort, "cox", seed=seed).hazard_ratios
        estimates.append(ratios["coefficient"])
        covered.append((ratios["low"] <= np.exp(truth)) & (np.exp(truth) <= ratios["high"]))
    columns = {"True log ratio": truth, "Mean estimate": pd.DataFrame(estimates).mean()}
    show("Rubin's rules", pd.DataFrame(columns | {"95% interval covers": pd.DataFrame(covered).mean()}), 3)


if __name__ == "__main__":
    # `scale` goes first, because the peak memory is the whole process's.
    parts = {part.__name__: part for part in (scale, speed, accuracy, pooling)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
