"""Each feature as a typed command, start-up included. Filling gaps and selecting features have no command."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.suite.cells import Begin, Cell, Side, Task, megabytes
from benchmarks.suite.inputs import Inputs
from survcore.study.sharing import model_file

PROGRAMS = Path(sys.executable).parent
FILES: dict[str, Callable[[Inputs], object]] = {
    "COHORT": Inputs.file,
    "CLINICAL": Inputs.clinical_file,
    "GENES": lambda inputs: f"genes={inputs.genes_file()}",
    "MODEL": lambda inputs: inputs.made("blend.survmodel", lambda path: path.write_bytes(model_file(inputs.trained()))),
}


def typed(program: str, *words: str) -> Side:
    """A word that is in FILES stands for that file. The memory is the whole process's."""

    def side(inputs: Inputs, begin: Begin) -> Cell:
        line = [PROGRAMS / program, *(FILES[word](inputs) if word in FILES else word for word in words)]
        begin()
        start, peak = time.perf_counter(), 0.0
        with subprocess.Popen(line, stdout=subprocess.DEVNULL) as command:
            while command.poll() is None:
                peak = max(peak, megabytes(command.pid))
                time.sleep(0.01)
        if command.returncode:
            raise subprocess.CalledProcessError(command.returncode, line)
        return Cell(time.perf_counter() - start, peak)

    return side


def python(code: str, *words: str) -> Side:
    return typed("python", "-c", code, *words)


def survcore(feature: str, line: str, peers: dict[str, Side] | None = None) -> Task:
    return Task(feature, f"`survcore {line}`", typed("survcore", *line.split()), peers or {}, sized=feature != "start")


TASKS = (
    survcore("start", "--help", {"streamlit --help": typed("streamlit", "--help")}),
    survcore(
        "read", "inspect COHORT", {"pandas": python("import sys, pandas; pandas.read_csv(sys.argv[1])", "COHORT")}
    ),
    survcore("cox", "train COHORT --model cox -o cox.survmodel -q"),
    survcore("blend", "train COHORT --model blend -o blend.survmodel -q"),
    survcore("validate", "validate COHORT --model cox -q"),
    survcore("predict", "predict MODEL COHORT --no-advice -o scores.csv -q"),
    survcore("recommend", "predict MODEL COHORT --no-intervals -o advice.csv -q"),
    survcore("explain", "report MODEL COHORT --patient P0000007 -o patient.pdf -q"),
    survcore("fuse", "train CLINICAL --table GENES -o fused.survmodel -q"),
    survcore("save", "validate MODEL -q"),
    survcore("reports", "report MODEL -o report.pdf -q"),
)
