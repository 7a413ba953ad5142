"""Every feature's time and peak memory, through Python, the command line and the browser, beside its fastest peer.

    python -m benchmarks --sizes 300 10000 --interfaces python --features cox blend

It needs Linux, R, Chromium and benchmarks/requirements.txt. Seconds are by the clock, so use a quiet machine.
"""

import argparse
import os
import signal

# patients, features, and the seconds that one run may take
SIZES = {
    "300": (300, 47, 20),
    "10000": (10_000, 47, 30),
    "1000000": (1_000_000, 47, 600),
    "wide": (500, 20_000, 120),
}
INTERFACES = "python", "command", "browser"
FEATURES = (
    *("start", "read", "impute", "cox", "blend", "validate", "predict", "recommend", "select", "explain", "fuse"),
    *("save", "reports", "pages", "sliders"),
)


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for name, choices in (("sizes", SIZES), ("interfaces", INTERFACES), ("features", FEATURES)):
        parser.add_argument(
            f"--{name}", nargs="+", choices=choices, default=list(choices), metavar="NAME", help=", ".join(choices)
        )
    parser.add_argument("--threads", type=int, default=1, help="for both sides (default: 1)")
    parser.add_argument("--limit", type=float, help="seconds for one run (default: by size and interface)")
    parser.add_argument("--memory", type=float, default=10, help="GB at which a run is stopped (default: 10)")
    parser.add_argument("--keep", metavar="FOLDER", help="for the simulated files and their models, to use them again")
    options = parser.parse_args()
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):  # each reads this once, as it is imported
        os.environ[f"{library}_NUM_THREADS"] = str(options.threads)
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # benchmarks.gpu measures a GPU
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `timeout` also ends the cell in hand

    from benchmarks.suite.table import print_table

    print_table([SIZES[name] for name in options.sizes], options)


if __name__ == "__main__":
    main()
