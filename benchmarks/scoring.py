"""How the benchmarks score a model on patients it has not seen."""

import numpy as np

import survcore as sc
from survcore.evaluate.accuracy import integrated_brier
from survcore.stats.arrays import Floats
from survcore.stats.censoring import Censoring

Forecast = tuple[Floats, Floats]  # each patient's risk, and their survival at `brier_times`: patients x times


def brier_times(test: sc.Cohort) -> Floats:
    return np.linspace(*np.quantile(test.time, [0.05, 0.9]), 100)


def forecast(model: sc.Model, test: sc.Cohort) -> Forecast:
    times = np.minimum(brier_times(test), model.record.follow_up)
    return model.risk(test).to_numpy(), model.survival(test, times).to_numpy()


def scores(test: sc.Cohort, risk: Floats, survival: Floats) -> tuple[float, float]:
    """Harrell's C and the integrated Brier score."""
    error = integrated_brier(Censoring(test.time, test.event), brier_times(test), 1 - survival.T)
    return sc.concordance(test.time, test.event, risk), error.value


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
