"""Runs the chosen tasks at the chosen sizes, and prints each row as it finishes."""

import pkgutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from math import ceil, inf
from pathlib import Path

import survcore
from benchmarks.scoring import header, row
from benchmarks.suite import browser, command, python
from benchmarks.suite.cells import Cell, Task, measure
from benchmarks.suite.inputs import Inputs

# A command or a click does several calls' work, such as five folds of every model, so it gets more time.
INTERFACES = {"python": (python.TASKS, 1), "command": (command.TASKS, 6), "browser": (browser.TASKS, 6)}
FIRST_LIMIT, LEAST_LIMIT = 30, 5  # seconds that the first peer and a further one are given, however quick the others
LAZY = "torch._dynamo", "shap", "pyarrow.dataset", "matplotlib.backends.backend_svg"  # else a first run imports them


@dataclass(frozen=True)
class Result:
    names: tuple[str, str, str]
    ours: Cell
    peers: dict[str, Cell]

    @property
    def fastest(self) -> str:
        """A peer that finished goes before any that did not."""
        return min(self.peers, key=lambda name: (bool(self.peers[name].trouble), self.peers[name].seconds or inf))

    @property
    def ratio(self) -> float | None:
        """How many times faster we are. It is a bound if one side was stopped."""
        if not self.peers or ((peer := self.peers[self.fastest]).trouble and self.ours.trouble):
            return None
        return peer.seconds / self.ours.seconds if peer.seconds and self.ours.seconds else None

    def print(self) -> None:
        if not self.peers:
            row(*self.names, *_figures(self.ours), "none", "", "", "", "")
            return
        peer = self.peers[self.fastest]
        bound = "under " if self.ours.trouble else "over " if peer.trouble else ""
        ratio = f"{bound}{_rounded(self.ratio)}" if self.ratio else ""
        others = "; ".join(f"{name}: {_figures(cell)[0]}" for name, cell in self.peers.items() if name != self.fastest)
        row(*self.names, *_figures(self.ours), self.fastest, *_figures(peer), ratio, others)


def print_table(sizes: list[tuple[int, int, int]], options: Namespace) -> None:
    """It exits with an error if a cell of ours failed. One that was refused or ran past a limit is a result."""
    for name in (*LAZY, *(module.name for module in pkgutil.walk_packages(survcore.__path__, "survcore."))):
        if not name.endswith("__main__"):
            import_module(name)
    columns = "Through", "Patients x features", "Task", "Time", "Peak MB", "Fastest peer", "Time", "Peak MB"
    header(*columns, "Times faster", "Other peers")
    results = []
    for result in _results(sizes, options):
        result.print()
        results.append(result)
    print("\nThe five worst ratios:")
    header(*columns, "Times faster", "Other peers")
    for result in sorted((each for each in results if each.ratio), key=lambda each: each.ratio)[:5]:
        result.print()
    if any(result.ours.fault for result in results):
        sys.exit("A task failed.")


def _results(sizes: list[tuple[int, int, int]], options: Namespace) -> Iterator[Result]:
    for place, (patients, features, seconds) in enumerate(sizes):
        with tempfile.TemporaryDirectory() as temporary:
            (folder := Path(options.keep or temporary).resolve() / f"{patients}x{features}").mkdir(exist_ok=True)
            inputs = Inputs(folder, patients, features)
            for interface in options.interfaces:
                tasks, patience = INTERFACES[interface]
                for task in tasks:
                    if task.feature in options.features and (task.sized or not place):
                        names = interface.capitalize(), f"{patients:,} x {features:,}" * task.sized, task.title
                        yield Result(
                            names, *_compare(task, inputs, options.limit or seconds * patience, options.memory)
                        )


def _compare(task: Task, inputs: Inputs, limit: float, gigabytes: float) -> tuple[Cell, dict[str, Cell]]:
    """A peer is not waited for once it has taken three times as long as we did, or twice as long as another peer."""
    ours, peers = measure(task.ours, inputs, limit, gigabytes), {}
    if not ours.trouble:
        limit = min(limit, max(FIRST_LIMIT, ceil(3 * ours.seconds)))
    for name, side in (task.wide_peers if inputs.wide and task.wide_peers is not None else task.peers).items():
        peers[name] = cell = measure(side, inputs, limit, gigabytes)
        if not cell.trouble:
            limit = min(limit, max(LEAST_LIMIT, ceil(2 * cell.seconds)))
    return ours, peers


def _figures(cell: Cell) -> tuple[str, str]:
    return (cell.trouble, "") if cell.trouble else (f"{_rounded(cell.seconds)} s", f"{cell.megabytes:,.0f}")


def _rounded(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"
