"""Syn1 to Syn6 (Yoon et al., 2019), in which the features that matter for each patient are known."""

import numpy as np
import pandas as pd

import survcore as sc
from survcore.stats.arrays import Flags, Floats

BRANCHES = {1: (0, 0), 2: (1, 1), 3: (2, 2), 4: (0, 1), 5: (0, 2), 6: (1, 2)}  # where x11 < 0, and elsewhere
USED = np.array([np.isin(np.arange(11), used) for used in ([0, 1], [2, 3, 4, 5], [6, 7, 8, 9])])


def _drawn(number: int, rows: int, random: np.random.Generator) -> tuple[pd.DataFrame, Floats, Flags]:
    x = random.normal(size=(rows, 11))
    third = -10 * np.sin(0.2 * x[:, 6]) + np.abs(x[:, 7]) + x[:, 8] + np.exp(-x[:, 9]) - 2.4
    branch = np.where(x[:, 10] < 0, *BRANCHES[number])
    relevant = USED[branch]
    relevant[:, 10] = number > 3
    frame = pd.DataFrame(x, columns=[f"x{place}" for place in range(1, 12)])
    return frame, np.choose(branch, [x[:, 0] * x[:, 1], (x[:, 2:6] ** 2).sum(1) - 4, third]), relevant


def labelled(number: int, rows: int, seed: int) -> tuple[pd.DataFrame, Flags]:
    """The features with the label `y`, and which features are relevant, patients x features."""
    random = np.random.default_rng([number, seed])
    frame, logit, relevant = _drawn(number, rows, random)
    return frame.assign(y=(random.random(rows) < 1 / (1 + np.exp(logit))).astype(int)), relevant


def censored(number: int, rows: int, seed: int) -> tuple[sc.Cohort, Flags]:
    """The same with L, clipped to 5 either way, as the log hazard, and 30% censored at random times."""
    random = np.random.default_rng([number, seed])
    frame, log_hazard, relevant = _drawn(number, rows, random)
    death, leaving = random.exponential(np.exp(-log_hazard.clip(-5, 5))), random.exponential(size=rows)
    leaving *= np.quantile(death / leaving, 0.7)
    return sc.Cohort(frame, np.minimum(death, leaving), (death <= leaving).astype(np.int64)), relevant


def rates(selected: Flags, relevant: Flags) -> tuple[float, float]:
    """The true positive and false discovery rates in percent, averaged over patients."""
    found, wrong = (selected & relevant).sum(1), (selected & ~relevant).sum(1)
    return 100 * float(np.mean(found / relevant.sum(1))), 100 * float(np.mean(wrong / np.maximum(selected.sum(1), 1)))
