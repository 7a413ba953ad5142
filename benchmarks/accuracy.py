"""Test-set C on the DeepSurv paper's splits, with the default settings."""

import numpy as np

import survcore as sc
from benchmarks.cohorts import deepsurv_split

PAPER = {"linear": 0.774, "gaussian": 0.649, "treatment": 0.583, "support": 0.618, "metabric": 0.643, "gbsg": 0.668}
SEEDS = range(3)


def main() -> None:
    print("| Split | Paper | Cox | DeepSurv |\n|---|---|---|---|")
    for name, paper in PAPER.items():
        training, test = deepsurv_split(name)
        cells = []
        for kind in ("cox", "deepsurv"):
            risks = (sc.train(training, kind, seed=seed).risk(test) for seed in SEEDS)
            cells.append(f"{np.mean([sc.concordance(test.time, test.event, risk) for risk in risks]):.4f}")
        print(f"| {name} | {paper} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
