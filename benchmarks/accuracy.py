"""Test-set C / integrated Brier score with the default settings, beside the DeepSurv paper and the peers.

Each figure is the mean of three seeds, but for the forest, which is slow and runs once. `--alone` skips the peers.
"""

import sys
from collections import defaultdict

import numpy as np

import survcore as sc
from benchmarks import peers
from benchmarks.cohorts import deepsurv_split, seer_split
from benchmarks.scoring import forecast, header, row, scores

PAPER = {
    "linear": 0.774,
    "gaussian": 0.649,
    "treatment": 0.583,
    "support": 0.618,
    "metabric": 0.643,
    "gbsg": 0.668,
    "whas": 0.863,
}
OURS = {"blend": "Blend", "cox": "Cox", "spline": "Spline Cox", "deepsurv": "DeepSurv", "discrete": "Discrete time"}
PEERS = {
    "Forest": peers.forest,
    "xgboost": peers.boosting,
    "pycox CoxPH": peers.pycox_cox,
    "LogisticHazard": peers.logistic_hazard,
}
SEEDS = range(3)


def main(others: dict) -> None:
    header("Split", "Paper's C", *OURS.values(), *others)
    for name in (*PAPER, "whas, no leak", "seer_breast"):
        training, test = seer_split() if name == "seer_breast" else deepsurv_split(name)
        found = defaultdict(list)
        for seed in SEEDS:
            blend = sc.train(training, "blend", seed=seed)
            for kind, model in {"blend": blend, "cox": sc.train(training, "cox"), **blend.parts}.items():
                found[kind].append(scores(test, *forecast(model, test)))
            for title, fit in others.items():
                if seed == 0 or fit is not peers.forest:
                    found[title].append(scores(test, *fit(training, seed)(test)))
        row(name, PAPER.get(name, ""), *("{:.4f} / {:.4f}".format(*np.mean(each, axis=0)) for each in found.values()))


if __name__ == "__main__":
    main({} if "--alone" in sys.argv else PEERS)
