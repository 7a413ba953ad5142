"""Training on a GPU beside the same machine's CPU: 50 members on 1,000,000 patients, and fusion.

    python -m benchmarks.gpu [--patients 10000 1000000] [--members 50] [--devices cpu cuda]

It needs only torch, pandas, SciPy, scikit-learn and safetensors. Times are by the clock, with every core in use.
`auto` shows which device the size rule would choose, so several sizes show whether the rule is right.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import torch

import survcore as sc
from survcore.nets.device import pick_device

TABLES = {"clinical": 20, "genes": 100, "scan": 30}
TESTED = 10_000


def simulated(patients: int, seed: int, tables: dict[str, int]) -> sc.Cohort:
    """Each table's first two columns bear on the hazard, one of them through its square."""
    random, frames, log_hazard = np.random.default_rng(seed), [], np.zeros(patients)
    for name, width in tables.items():
        values = random.normal(size=(patients, width))
        log_hazard += 0.5 * values[:, 0] + 0.2 * values[:, 1] ** 2
        frames.append(pd.DataFrame(values).add_prefix("x" if name == "clinical" else f"{name}:x"))
    death, last_seen = random.exponential(5 * np.exp(-log_hazard)), random.uniform(1, 10, patients)
    further = {name: tuple(frame) for name, frame in zip(tables, frames, strict=True) if name != "clinical"}
    followed, event = np.minimum(death, last_seen), (death <= last_seen).astype(np.int64)
    return sc.Cohort(pd.concat(frames, axis=1), followed, event, modalities=further)


def timed(fit: Callable[..., sc.Model], cohort: sc.Cohort, tested: sc.Cohort, device: str) -> tuple[float, str]:
    """The seconds, and a cell that gives them with Harrell's C on other patients."""
    start = time.perf_counter()
    model = fit(cohort, device=device)  # its weights come back to the CPU, so the GPU has finished
    seconds = time.perf_counter() - start
    fell_back = ", out of memory" * (model.record.device != torch.device(device).type)
    return seconds, f"{seconds:.1f} s, C {sc.concordance(tested.time, tested.event, model.risk(tested)):.3f}{fell_back}"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--members", type=int, default=50)
    parser.add_argument("--devices", nargs="+", default=["cpu", *["cuda"] * torch.cuda.is_available()])
    options = parser.parse_args(arguments)
    jobs = {
        "deepsurv": (partial(sc.train, kind="deepsurv", members=options.members), {"clinical": 50}),
        "discrete": (partial(sc.train, kind="discrete", members=options.members), {"clinical": 50}),
        "fusion": (partial(sc.fuse, members=options.members), TABLES),
    }
    card = torch.cuda.get_device_name() if torch.cuda.is_available() else "no CUDA GPU"
    print(f"torch {torch.__version__}, {torch.get_num_threads()} CPU threads, {card}, {options.members} members\n")
    print(f"| Job | Patients | {' | '.join(options.devices)} | Times faster | auto |")
    print("|---" * (4 + len(options.devices)) + "|")
    for name, (fit, tables) in jobs.items():
        for device in options.devices:  # the first fit loads the kernels
            fit(simulated(200, 2, tables), device=device)
        for patients in options.patients:
            cohort, tested = simulated(patients, 0, tables), simulated(min(patients, TESTED), 1, tables)
            seconds, cells = zip(*(timed(fit, cohort, tested, device) for device in options.devices), strict=True)
            ratio = f"{seconds[0] / seconds[-1]:.1f}" if len(seconds) > 1 else "unmeasured"
            auto = pick_device("auto", patients, options.members)
            print(f"| {name} | {patients:,} | {' | '.join(cells)} | {ratio} | {auto} |", flush=True)


if __name__ == "__main__":
    main()
