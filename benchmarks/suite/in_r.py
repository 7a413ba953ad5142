"""Peers in R. As in Python, the clock covers neither loading the libraries nor the data."""

import subprocess
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from benchmarks.scale import HORIZON
from benchmarks.suite.cells import BRIEF, RUNS, Begin, Cell, Side
from benchmarks.suite.inputs import Inputs

SCRIPT = """
suppressMessages({{ {libraries} }})
kb <- function(figure) as.numeric(gsub("[^0-9]", "", grep(figure, readLines("/proc/self/status"), value = TRUE)))
libraries <- kb("VmRSS"); horizon <- {horizon}; columns <- readLines("columns"); values <- file("values", "rb")
d <- as.data.frame(sapply(columns, function(name) readBin(values, "double", {rows}), simplify = FALSE))
times <- c()
for (run in 1:{runs}) {{
  cat("begin\\n"); flush(stdout()); start <- Sys.time()
  suppressWarnings({{ {work} }})
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  if (run == 1) peak <- kb("VmHWM") - libraries
  if (min(times) > {brief}) break
}}
cat(min(times), peak * 1024 / 1e6, "\\n")
"""


def outcomes_and_features(inputs: Inputs) -> pd.DataFrame:
    cohort = inputs.complete()
    return cohort.features.assign(time=cohort.time, event=cohort.event)


def _outcomes_and_risks(inputs: Inputs) -> pd.DataFrame:
    cohort = inputs.complete()
    risk = inputs.model("cox").incidence(cohort, HORIZON).to_numpy()[:, 0]
    return pd.DataFrame({"time": cohort.time, "event": cohort.event, "risk": risk})


def _in_r(data: Callable[[Inputs], pd.DataFrame], work: str, *packages: str) -> Side:
    def side(inputs: Inputs, begin: Begin) -> Cell:
        table = data(inputs)
        table.to_numpy(float).T.tofile("values")
        Path("columns").write_text("\n".join(table.columns) + "\n")
        libraries = "; ".join(f"library({package})" for package in ("survival", *packages))
        script = SCRIPT.format(libraries=libraries, horizon=HORIZON, rows=len(table), runs=RUNS, brief=BRIEF, work=work)
        Path("peer.R").write_text(script)
        with subprocess.Popen(["Rscript", "peer.R"], stdout=subprocess.PIPE, text=True) as r:
            for line in r.stdout:
                if line == "begin\n":
                    begin()
        if r.returncode:
            raise subprocess.CalledProcessError(r.returncode, r.args)
        return Cell(*map(float, line.split()))

    return side


cox = _in_r(outcomes_and_features, "coxph(Surv(time, event) ~ ., d)")

# Three of our scores and Harrell's C, with their errors. It is handed the predictions, which we have to make.
scores = _in_r(
    _outcomes_and_risks,
    """y <- Surv(d$time, d$event); concordancefit(y, d$risk, reverse = TRUE)
    concordancefit(y, d$risk, reverse = TRUE, timewt = "n/G2", ymax = horizon)
    Score(list(d$risk), Surv(time, event) ~ 1, d, times = horizon, metrics = c("auc", "brier"))""",
    "riskRegression",
)

# The doubly robust benefit, and each patient's risk on each arm. It has no cross-fitting or intervals for patients.
benefit = _in_r(
    outcomes_and_features,
    """d$treatment_B <- factor(d$treatment_B)
    outcome <- coxph(reformulate(setdiff(columns, c("time", "event")), "Surv(time, event)"), d, x = TRUE)
    chosen <- glm(reformulate(setdiff(columns, c("time", "event", "treatment_B")), "treatment_B"), binomial, d)
    lost <- coxph(Surv(time, event == 0) ~ treatment_B, d, x = TRUE)
    ate(outcome, chosen, lost, data = d, times = horizon, estimator = "AIPTW", verbose = FALSE)
    for (arm in levels(d$treatment_B))
      predictRisk(outcome, transform(d, treatment_B = factor(arm, levels(treatment_B))), horizon)""",
    "riskRegression",
)
