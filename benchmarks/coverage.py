"""How often a patient's 95% interval holds their true survival, in simulations."""

import numpy as np
import pandas as pd

import survcore as sc

HORIZONS = np.array([2.0, 5.0])
REPEATS = 30
TRUTHS = {
    "no signal": lambda x: 0 * x[:, 0],
    "linear": lambda x: 0.6 * x[:, 0] + 0.4 * x[:, 1],
    "curved": lambda x: 0.6 * x[:, 0] + 0.4 * x[:, 1] + 0.3 * (x[:, 2] ** 2 - 1),
}


def covered(kind: str, truth: str, patients: int, seed: int) -> float:
    """Eight normal features, a hazard of 0.12 exp(truth), and censoring uniform from 2 to 12."""
    random = np.random.default_rng(seed)
    x, new = (pd.DataFrame(random.normal(size=(rows, 8)), columns=list("abcdefgh")) for rows in (patients, 300))
    death = random.exponential(1 / (0.12 * np.exp(TRUTHS[truth](x.to_numpy()))))
    time = np.minimum(death, random.uniform(2, 12, patients))
    model = sc.train(sc.Cohort(x, time, (death <= time).astype(int)), kind, seed=seed)
    survival = np.exp(-0.12 * np.exp(TRUTHS[truth](new.to_numpy()))[:, None] * HORIZONS)
    low, high = model.survival_interval(new, HORIZONS)
    return float(((low <= survival) & (survival <= high)).to_numpy().mean())


def main() -> None:
    print("| Truth | Patients | Cox | DeepSurv |\n|---|---|---|---|")
    for truth in TRUTHS:
        for patients in (300, 3000):
            shares = [
                np.mean([covered(kind, truth, patients, seed) for seed in range(REPEATS)])
                for kind in ("cox", "deepsurv")
            ]
            print(f"| {truth} | {patients:,} | {' | '.join(f'{share:.0%}' for share in shares)} |")


if __name__ == "__main__":
    main()
