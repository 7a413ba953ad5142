"""How long a clean CSV takes to become a cohort, beside `pandas.read_csv`, and how quickly a file too large is refused.

    python benchmarks/reading.py [--scale 0.1]

Each measurement runs in a fresh process, so that imports count and the peak memory is its own.
"""

import argparse
import gzip
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from survcore.data.files.limits import MOST_BYTES, MOST_COLUMNS, MOST_ROWS

MEASURE = """
import re, sys, time, pandas, survcore
began = time.perf_counter()
try:
    {call}
except survcore.InputError as error:
    if "too large" not in str(error):
        raise
seconds = time.perf_counter() - began
print(seconds, int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1e6)
"""
PANDAS = "pandas.read_csv(sys.argv[1])"
SURVCORE = "survcore.read_cohort(sys.argv[1], time='time_days', event='death', id='patient_id')"


def write_cohort(path: Path, rows: int, columns: int, labelled: int) -> None:
    """Text IDs, an outcome, some columns of labels, and measurements to three decimals with a few gaps."""
    random = np.random.default_rng(0)
    table = {
        "patient_id": pa.array([f"P{row:07d}" for row in range(rows)]),
        "time_days": random.integers(1, 4000, rows),
        "death": random.integers(0, 2, rows),
    }
    for place in range(columns - len(table)):
        if place < labelled:
            table[f"group_{place}"] = pa.array(["low", "middle", "high"]).take(random.integers(0, 3, rows))
        else:
            table[f"x{place}"] = pa.array(random.normal(50, 10, rows).round(3), mask=random.random(rows) < 0.02)
    pyarrow.csv.write_csv(pa.table(table), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def measure(call: str, path: Path) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    seconds, memory = subprocess.check_output([sys.executable, "-c", MEASURE.format(call=call), path]).split()
    return float(seconds), float(memory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="shrink the long side of each table")
    scale = parser.parse_args().scale
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cohort.csv"
        for rows, columns, labelled in ((round(1_000_000 * scale), 50, 10), (1_000, round(60_000 * scale), 2)):
            write_cohort(path, rows, columns, labelled)
            (theirs, their_memory), (ours, our_memory) = measure(PANDAS, path), measure(SURVCORE, path)
            print(
                f"{rows:,} x {columns:,} ({path.stat().st_size / 1e6:.0f} MB): "
                f"pandas {theirs:.1f} s and {their_memory:.1f} GB, "
                f"read_cohort {ours:.1f} s and {our_memory:.1f} GB, {ours / theirs:.1f} times the time"
            )
        too_large = {
            "rows": b"a,b\n" + b"1,2\n" * (MOST_ROWS + 1),
            "columns": b"a," * (MOST_COLUMNS + 1) + b"b\n",
            "bytes once unpacked": gzip.compress(b"0" * 10**7) * (MOST_BYTES // 10**7 + 1),
        }
        for name, contents in too_large.items():
            path.write_bytes(contents)
            print("Too many {}: refused in {:.1f} s and {:.1f} GB".format(name, *measure(SURVCORE, path)))


if __name__ == "__main__":
    main()
