"""Cox's linear model with Efron's ties, one fit for each cause."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import torch

from survcore.data.cohort import Cohort, Notice
from survcore.data.schema import Schema
from survcore.models.baseline import Timeline
from survcore.models.cox_estimate import Estimate, estimate
from survcore.models.encoder import Encoder
from survcore.models.model import Record
from survcore.models.proportional import Proportional
from survcore.nets.device import seeded, with_float64
from survcore.nets.monitor import Monitor
from survcore.stats.arrays import Flags, Floats
from survcore.stats.kaplan_meier import Z95
from survcore.words import count, listing

FEWEST_MEMBERS, MOST_MEMBERS = 64, 256


@dataclass(frozen=True)
class CoxSettings:
    """Cox's model has nothing to tune."""


@dataclass(frozen=True, eq=False, repr=False)
class Cox(Proportional):
    """Its curve is exact. Its members are seeded draws of the coefficients, which give the intervals."""

    kind: ClassVar[str] = "cox"
    title: ClassVar[str] = "Cox"

    coefficients: Floats  # standardised terms x causes; 0 for reference levels and dropped terms
    errors: Floats  # terms x causes; 0 where nothing was estimated
    draws: Floats  # members x terms x causes: departures from the coefficients

    @classmethod
    def fit(
        cls, cohort: Cohort, record: Record, settings: CoxSettings, device: torch.device, monitor: Monitor
    ) -> "Cox":
        encoder, terms = Encoder.learn(cohort, record.seed, device, monitor)
        order = np.argsort(-cohort.time)
        timeline = Timeline(cohort.time[order], cohort.event[order], len(cohort.causes))
        used = _estimable(encoder.schema)
        x = torch.from_numpy(terms if used.all() else terms[:, used]).contiguous().index_select(0, torch.tensor(order))
        del terms
        on_device, generator = x.to(with_float64(device)), seeded(record.seed)
        members = min(max(x.shape[1] + 1, FEWEST_MEMBERS), MOST_MEMBERS)

        coefficients, errors = np.zeros((2, len(used), timeline.causes))
        draws = np.zeros((members, len(used), timeline.causes))
        drift = np.zeros((members, len(timeline.block_starts), timeline.causes))
        notices: list[Notice] = []
        for cause in range(timeline.causes):
            if (cohort.event == cause + 1).any():
                found = estimate(on_device, timeline.sets[cause], members, generator, monitor)
                coefficients[used, cause], errors[used, cause] = found.coefficients, found.errors
                draws[:, used, cause] = found.draws
                blocks, first = np.unique(timeline.block_of(timeline.time[found.event_rows]), return_index=True)
                drift[:, blocks[::-1], cause] = (np.add.reduceat(found.drift, first[::-1]) @ found.directions).T
                notices += _notices(found, np.array(encoder.schema.terms)[used], cohort, cause)
        score = torch.from_numpy(coefficients[used].T.copy()) @ x.T
        baseline = timeline.baseline(score, lambda totals: np.exp(-drift / totals))
        return cls(record, encoder, tuple(dict.fromkeys(notices)), baseline, coefficients, errors, draws)

    @property
    def hazard_ratios(self) -> pd.DataFrame:
        """For the event, by term: per raw unit, or against a category's first level, with Wald's interval and p."""
        coefficient, error = self.coefficients[:, 0], np.where(self.errors[:, 0] > 0, self.errors[:, 0], np.nan)
        coefficient, error = np.where(np.isnan(error), np.nan, [coefficient, error]) / self.encoder.scale
        with np.errstate(over="ignore"):
            columns = {
                "ratio": np.exp(coefficient),
                "low": np.exp(coefficient - Z95 * error),
                "high": np.exp(coefficient + Z95 * error),
                "p": [math.erfc(abs(z) / math.sqrt(2)) for z in coefficient / error],
                "coefficient": coefficient,
                "standard_error": error,
            }
        table = pd.DataFrame(columns, index=pd.Index(self.encoder.schema.terms, name="term"))
        return table[_estimable(self.encoder.schema)]

    def _scores(self, terms: Floats) -> Floats:
        # Summed row by row: a matrix product can round identical patients differently, which would break their tie.
        return np.stack([(terms * column).sum(1) for column in self.coefficients.T], axis=1)

    def _member_scores(self, terms: Floats) -> Floats:
        return (terms @ (self.coefficients + self.draws).transpose(2, 1, 0)).transpose(2, 1, 0)

    def _reach(self) -> float:
        return Z95


def _estimable(schema: Schema) -> Flags:
    """Every term but the first level of each category."""
    used = np.ones(len(schema.terms), dtype=bool)
    used[schema.starts] = ~schema.is_level[schema.starts]
    return used


def _notices(found: Estimate, names: np.ndarray, cohort: Cohort, cause: int) -> list[Notice]:
    def quoted(chosen: Flags) -> str:
        return listing(f'"{name}"' for name in names[chosen])

    about = f" for {cohort.causes[cause]}" if len(cohort.causes) > 1 else ""
    events, terms = int(np.count_nonzero(cohort.event == cause + 1)), int((~found.dropped).sum())
    notices = []
    if found.dropped.any():
        text = f"No hazard ratio can be given for {quoted(found.dropped)}: the other columns already say the same."
        notices.append(Notice(text))
    if found.tamed.any():
        text = (
            f"The plain hazard ratio{about} of {quoted(found.tamed)} would be zero or infinite, because it separates "
            "the outcomes completely. A mild penalty keeps it finite; trust its direction, not its size or p-value."
        )
        notices.append(Notice(text, warning=True))
    if found.shrunk:
        text = (
            f"With {count(terms, 'term')}, {count(len(cohort), 'patient')} and {count(events, 'event')}, the plain "
            f"Cox fit{about} does not exist, so a ridge penalty shrinks every hazard ratio towards 1. Intervals and "
            "p-values are approximate and overfitting is likely: go by held-out scores only."
        )
        notices.append(Notice(text, warning=True))
    elif events < 10 * terms:
        text = (
            f"{count(events, 'event')}{about} for {count(terms, 'term')} is fewer than ten each, so the Cox model may "
            "overfit and its predictions may be too extreme."
        )
        notices.append(Notice(text, warning=True))
    return notices
