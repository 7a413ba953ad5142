"""Models side by side on the same folds, and which of them to use."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort
from survcore.errors import InputError
from survcore.evaluate.accuracy import brier, integrated_brier
from survcore.evaluate.calibration import calibration_slope
from survcore.evaluate.concordance import harrell_c
from survcore.evaluate.horizons import check_horizon
from survcore.evaluate.predictions import Predictions, integration_times, widening
from survcore.stats.influence import Estimate, Score
from survcore.stats.log_rank import log_rank
from survcore.stats.truncation import weighting

# Smaller gains are not worth a model that is harder to read, however sure a large cohort makes them.
LEAST_C_GAIN = 0.005
LEAST_BRIER_GAIN = 0.005  # as a share of the reference's score
OVERFITTED_SLOPE = 0.75


@dataclass(frozen=True)
class Entry:
    """One model's held-out scores. Gains are paired against the reference, and above 0 is better for both."""

    name: str
    title: str
    harrell_c: Score
    c_gain: Score
    brier: Score
    integrated_brier: Score
    brier_gain: Score  # in the integrated score
    calibration_slope: Score
    log_rank: float  # between the halves above and below median risk
    log_rank_p: float


@dataclass(frozen=True)
class Leaderboard:
    entries: tuple[Entry, ...]
    reference: str
    horizon: float
    best: str  # the model to use by default
    verdict: str

    def __getitem__(self, name: str) -> Entry:
        return {entry.name: entry for entry in self.entries}[name]

    @property
    def table(self) -> pd.DataFrame:
        """By name. Each score has three columns, such as `harrell_c`, `harrell_c_low` and `harrell_c_high`."""
        return flattened(self.entries).set_index("name")


def flattened(entries: Iterable[Any]) -> pd.DataFrame:
    """A row for each dataclass, in which each of its scores has three columns."""
    flat = pd.json_normalize([asdict(entry) for entry in entries], sep="_")
    return flat.rename(columns=lambda column: column.removesuffix("_estimate"))


def leaderboard(
    cohort: Cohort,
    results: Mapping[str, Predictions],
    *,
    horizon: float | None = None,
    reference: str = "cox",
    titles: Mapping[str, str] | None = None,
) -> Leaderboard:
    """Compare results of `out_of_fold` that share their folds. `titles` are the models' names in the verdict."""
    if reference not in results:
        raise InputError(f"The leaderboard compares every model with {reference!r}, which is not among them.")
    base = results[reference]
    base.check(cohort)
    if not all(np.array_equal(result.fold, base.fold) for result in results.values()):
        raise InputError("These models were tested on different folds. Cross-validate them with the same seed.")
    horizon = check_horizon(cohort, horizon, min(result.limit for result in results.values()))
    censoring = weighting(cohort.time, cohort.event, cohort.entry, base.start)
    times = integration_times(horizon, censoring.start)
    outcome, titles = censoring.at(horizon), {"cox": "Cox", **(titles or {})}

    def scored(result: Predictions) -> tuple[Estimate, Estimate]:
        ranking = harrell_c(cohort.time, cohort.event, result.risk, result.fold, cohort.entry)
        return ranking, integrated_brier(censoring, times, result.along(cohort, times))

    base_c, base_error = scored(base)
    entries = []
    for name, result in results.items():
        c, error = (base_c, base_error) if name == reference else scored(result)
        own, paired = widening(result.probe), widening(result.probe - base.probe)
        predicted = result.at(cohort, horizon)
        slope = calibration_slope(outcome, predicted, result.fold)
        split = log_rank(cohort.time, cohort.event == 1, result.risk_groups(2), cohort.entry).statistic
        entries.append(
            Entry(
                name=name,
                title=titles.get(name, name),
                harrell_c=c.widened(own).proportion(cohort.events),
                c_gain=(c - base_c).widened(paired).plain(),
                brier=brier(outcome, predicted).proportion(len(cohort)),
                integrated_brier=error.proportion(len(cohort)),
                brier_gain=(base_error - error).widened(paired).plain(),
                calibration_slope=slope.widened(own).plain() if slope else Score(),
                log_rank=split,
                log_rank_p=math.erfc(math.sqrt(split / 2) / own),
            )
        )
    best, verdict = _choose(entries, entries[list(results).index(reference)])
    return Leaderboard(tuple(entries), reference, horizon, best.name, verdict)


def _choose(entries: list[Entry], base: Entry) -> tuple[Entry, str]:
    """The reference, unless another is clearly better on one score and not clearly worse on the other.

    A reference that overfits, or does no better than chance, loses the benefit of the doubt.
    """

    def ranks_better(entry: Entry) -> bool:
        return entry.c_gain.low > 0 and entry.c_gain.estimate >= LEAST_C_GAIN

    def errs_less(entry: Entry) -> bool:
        gain = entry.brier_gain
        return gain.low > 0 and gain.estimate >= LEAST_BRIER_GAIN * base.integrated_brier.estimate

    def earns_it(entry: Entry) -> bool:
        if entry.c_gain.high < 0 or entry.brier_gain.high < 0:
            return False
        rescues = overfitted or base.harrell_c.low <= 0.5 < entry.harrell_c.low
        return ranks_better(entry) or errs_less(entry) or (rescues and entry.brier_gain.estimate > 0)

    overfitted = base.calibration_slope.estimate < OVERFITTED_SLOPE and base.calibration_slope.high < 1
    others = [entry for entry in entries if entry is not base]
    best = min(filter(earns_it, others), key=lambda entry: entry.integrated_brier.estimate, default=base)
    tested = (
        f"Of two patients it had not seen, {best.title} told which would have the event first "
        f"{best.harrell_c.estimate:.0%} of the time: a C-index of {best.harrell_c.text()}."
    )
    # Where curves cross, a model can rank no better than chance overall and still be informative at the horizon.
    if not (best.harrell_c.low > 0.5 or (errs_less(best) and best.calibration_slope.low > 0)):
        return best, (
            f"No model can be relied on here: {best.title}, the safest choice, does not clearly rank new patients "
            f"better than chance. {tested}"
        )
    use = f'Use the model called "{best.title}"'
    if best is base:
        if not others:
            text = f"Only {base.title} was tested."
        elif any(ranks_better(entry) or errs_less(entry) for entry in others):
            text = f"{use}: what another model gains on one score, it loses on the other."
        else:
            text = f"{use}: it is the simplest, and the others add nothing clear here."
        return best, f"{text} {tested}" + " Its predictions are too extreme for new patients." * overfitted
    if ranks_better(best):
        reason = f"it ranks new patients better than {base.title}, by {best.c_gain.text('.3f')} in C-index"
    elif overfitted:
        reason = f"the simplest, {base.title}, gives risks that are too extreme for new patients"
    elif not errs_less(best):
        reason = f"unlike {base.title}, it clearly ranks new patients better than chance"
    else:
        reason = f"its predicted chances are clearly more accurate than those of {base.title}"
    return best, f"{use}: {reason}. {tested}"
