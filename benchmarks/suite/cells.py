"""One side of one comparison, run in a process of its own under limits of time and memory."""

import os
import re
import signal
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

import survcore as sc
from benchmarks.suite.inputs import Inputs

LEAST_SETUP = 300  # seconds that preparing a run may take, or five times the run's limit
BRIEF, RUNS = 0.5, 3  # a run of under this many seconds is repeated, and the quickest counts


@dataclass(frozen=True)
class Cell:
    """If the run was stopped, `seconds` is a lower bound. `trouble` says why there is no result."""

    seconds: float | None = None
    megabytes: float | None = None
    trouble: str = ""
    fault: bool = False


Begin = Callable[[], None]  # a side calls this when it is prepared, which starts the time limit
Side = Callable[[Inputs, Begin], Cell]


@dataclass(frozen=True)
class Task:
    """One row at each size, or one in all if not `sized`. `wide_peers` replace `peers` past a feature a patient."""

    feature: str
    title: str
    ours: Side
    peers: Mapping[str, Side] = field(default_factory=dict)
    wide_peers: Mapping[str, Side] | None = None
    sized: bool = True


def megabytes(process: int, figure: str = "VmHWM") -> float:
    """A process's peak memory, or 0 once it has ended."""
    found = re.search(rf"{figure}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0.0


def warm(prepare: Callable[[Inputs], Callable[[], object]]) -> Side:
    """Time the call that `prepare` returns. A first run that imported anything does not count.

    The memory is the peak above that of the libraries alone, so it includes the call's inputs.
    """

    def side(inputs: Inputs, begin: Begin) -> Cell:
        libraries, times, peak = megabytes(os.getpid(), "VmRSS"), [], 0.0
        for run in range(RUNS):
            work = prepare(inputs)
            Path("/proc/self/clear_refs").write_text("5")  # Linux starts the peak afresh
            modules = len(sys.modules)
            begin()
            start = time.perf_counter()
            work()
            seconds = time.perf_counter() - start
            del work
            peak = peak or megabytes(os.getpid()) - libraries
            if run or len(sys.modules) == modules:
                times.append(seconds)
                if seconds > BRIEF:
                    break
        return Cell(min(times), peak)

    return side


def measure(side: Side, inputs: Inputs, limit: float, gigabytes: float) -> Cell:
    """The process is forked from one that has imported every library and computed nothing."""
    receiving, sending = get_context("fork").Pipe(duplex=False)
    with tempfile.TemporaryDirectory(dir=inputs.folder) as scratch:
        process = get_context("fork").Process(target=_run, args=(side, inputs, scratch, sending))
        process.start()
        sending.close()
        try:
            return _watch(psutil.Process(process.pid), receiving, limit, gigabytes)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with any R, command or server that it started
            process.join()


def _watch(process: psutil.Process, messages: Connection, limit: float, gigabytes: float) -> Cell:
    setup = max(LEAST_SETUP, 5 * limit)
    deadline, late = time.monotonic() + setup, Cell(trouble=f"not prepared in {setup:.0f} s")
    while time.monotonic() < deadline:
        if messages.poll(0.25):
            try:
                if cell := messages.recv():
                    return cell
            except EOFError:
                return Cell(trouble="crashed", fault=True)
            deadline, late = time.monotonic() + limit, Cell(limit, trouble=f"over {limit:.0f} s")
        with suppress(psutil.NoSuchProcess):
            if max(each.memory_info().rss for each in (process, *process.children())) > gigabytes * 1e9:
                return Cell(trouble=f"over {gigabytes:g} GB")
    return late


def _run(side: Side, inputs: Inputs, scratch: str, messages: Connection) -> None:
    """It works in a scratch folder, which is also its home for studies."""
    os.setsid()
    os.chdir(scratch)
    os.environ["SURVCORE_HOME"] = scratch
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nothing that a library prints enters the table
    warnings.simplefilter("ignore")
    try:
        messages.send(side(inputs, lambda: messages.send(None)))
    except sc.InputError as error:
        messages.send(Cell(trouble=f"refused: {error}"))
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
        messages.send(Cell(trouble=f"failed: {type(error).__name__}", fault=True))
