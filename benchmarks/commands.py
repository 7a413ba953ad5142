"""Each command as it is typed, in a process of its own, on a small and a large input."""

import os
import shlex
import sys
import tempfile
import time
from pathlib import Path
from subprocess import DEVNULL, Popen

import numpy as np
import pandas as pd

from benchmarks.scoring import header, row

COHORTS, LISTS = (1_000, 20_000), (100, 1_000_000)


def patients(size: int, seed: int) -> pd.DataFrame:
    """No two are alike, so none is scored for another. One in twenty has a gap."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(50, 10, (size, 8)).round(2)).add_prefix("test_")
    table.insert(0, "patient_id", [f"{number:07}" for number in range(size)])
    table["stage"], table["treatment"] = random.choice(["I", "II", "III"], size), random.choice(["A", "B"], size)
    log_hazard = (
        0.05 * (table["test_0"] - table["test_1"]) + (table["stage"] == "III") - (table["treatment"] == "B") / 2
    )
    death, last_seen = random.exponential(2500 * np.exp(-log_hazard)), random.uniform(900, 3800, size)
    table.loc[random.random(size) < 0.05, "test_2"] = np.nan
    return table.assign(time_days=np.ceil(np.minimum(death, last_seen)), death=(death <= last_seen).astype(int))


def measure(line: str, size: int, folder: str) -> None:
    start = time.perf_counter()
    command = Popen([Path(sys.executable).with_name("survcore"), *shlex.split(line)], cwd=folder, stdout=DEVNULL)
    _, status, used = os.wait4(command.pid, 0)
    if status:
        raise SystemExit(f"survcore {line} failed")
    seconds = (f"{each:.1f}" for each in (time.perf_counter() - start, used.ru_utime + used.ru_stime))
    row(f"`survcore {line.removesuffix(' -q')}`", f"{size:,}", *seconds)


def main() -> None:
    header("Command", "Patients", "Seconds", "CPU seconds")
    with tempfile.TemporaryDirectory() as folder:
        measure("--help", 0, folder)
        for cohort, listed in zip(COHORTS, LISTS, strict=True):
            for seed, (name, size) in enumerate({"cohort": cohort, "other": cohort, "list": listed}.items()):
                patients(size, seed).to_csv(Path(folder) / f"{name}.csv", index=False)
            for line, size in (
                ("train cohort.csv --model cox -o cox.survmodel", cohort),
                ("validate cox.survmodel other.csv", cohort),
                ("report cox.survmodel other.csv -o report.pdf", cohort),
                ("predict cox.survmodel list.csv -o scores.csv", listed),
                ("predict cox.survmodel list.csv -o scores.csv --no-intervals --no-advice", listed),
                ("report cox.survmodel list.csv --patient 0000007 -o patient.pdf", listed),
            ):
                measure(f"{line} -q", size, folder)


if __name__ == "__main__":
    main()
