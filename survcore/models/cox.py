"""Cox's linear model with Efron's ties, one fit for each cause."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import torch

from survcore.data.cohort import Cohort, Notice
from survcore.data.schema import Schema
from survcore.errors import InputError
from survcore.impute.completions import Completions, Terms
from survcore.impute.imputer import signature
from survcore.models.baseline import Timeline
from survcore.models.cox_estimate import estimate
from survcore.models.cox_notices import fit_notices, gap_notices, outlier_notices
from survcore.models.cox_pooling import MOST_TERMS, Pooled, pool, repeats_where_known
from survcore.models.encoder import Encoder
from survcore.models.lone_patients import lone_terms, unlinked
from survcore.models.model import Record
from survcore.models.ordering import in_order
from survcore.models.proportional import Proportional, member_scores_of, scores_of
from survcore.models.thin_levels import ThinLevels, mixing, settled
from survcore.nets.device import seeded, with_float64
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.stats.kaplan_meier import Z95
from survcore.work.monitor import Monitor

FEWEST_MEMBERS, MOST_MEMBERS = 64, 256


@dataclass(frozen=True)
class CoxSettings:
    """`pool=False` saves the refits behind the hazard ratios of a cohort with gaps. Predictions stay the same.

    `exact=False` pools the baseline's steps over ten or more events, as every other kind of model does.
    """

    pool: bool = True
    exact: bool = True

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value not in (True, False):
                raise InputError(f"The setting `{name}` must be True or False, not {value!r}.")


@dataclass(frozen=True, eq=False, repr=False)
class Cox(Proportional):
    """Its curve is exact. Its members are seeded draws of the coefficients, which give the intervals."""

    kind: ClassVar[str] = "cox"
    title: ClassVar[str] = "Cox"

    coefficients: Floats  # standardised terms x causes; 0 for reference levels and dropped terms
    errors: Floats  # terms x causes; 0 where nothing was estimated
    draws: Floats  # members x terms x causes: departures from the coefficients
    pooled: Pooled | None  # for the event's estimable terms, where training had gaps
    pooling_skipped: bool
    moved_references: tuple[int, ...] = ()  # the terms that are references in place of their category's first level
    separating: tuple[int, ...] = ()  # the rows of `hazard_ratios` whose plain ratio would be zero or infinite
    thin: tuple[int, ...] = ()  # the levels that a patient with a gap is wholly in or out of, here as in the fit
    eventless: tuple[tuple[int, int], ...] = ()  # (cause, term): the levels that are mixed with the others as hazards

    @classmethod
    def fit(
        cls, cohort: Cohort, record: Record, settings: CoxSettings, device: torch.device, monitor: Monitor
    ) -> "Cox":
        encoder, terms = Encoder.learn(cohort, record.seed, device, monitor)
        has_gaps = bool((encoder.had_gaps & ~encoder.imputer.treatment).any())
        # Pooling draws for each row in turn, so there the file's order must not decide between tied patients.
        order = np.lexsort((signature(terms), cohort.event, -cohort.time)) if has_gaps else np.argsort(-cohort.time)
        timeline = Timeline.of(cohort, order)
        levels = ThinLevels.of(encoder, cohort)
        used = _estimable(encoder.schema, levels.moved_references)
        no_arm = unknown_arm(encoder, cohort)
        x = _design(settled(terms, levels.gappy, encoder), used, no_arm, order)
        del terms
        too_wide, gappy = x.shape[1] > min(MOST_TERMS, len(x) - 2), None
        if has_gaps and not too_wide:
            gappy = encoder.standardise(cohort.features)
            gappy[np.isnan(gappy) & encoder.imputer.treatment] = 0
            gappy = _design(gappy, used, no_arm, order).numpy()
            x[:, repeats_where_known(x.numpy(), np.isnan(gappy))] = 0
        on_device, generator = x.to(with_float64(device)), seeded(record.seed)
        members, own = min(max(x.shape[1] + 1, FEWEST_MEMBERS), MOST_MEMBERS), slice(int(used.sum()))

        coefficients, errors = np.zeros((2, len(used), timeline.causes))
        draws = np.zeros((members, len(used), timeline.causes))
        drift = np.zeros((members, len(timeline.block_starts), timeline.causes))
        fitted, fits = np.zeros((timeline.causes, x.shape[1])), {}
        notices: list[Notice] = []
        for cause in range(timeline.causes):
            if (cohort.event == cause + 1).any():
                fits[cause] = found = estimate(on_device, timeline.sets[cause], members, generator, monitor)
                fitted[cause], errors[used, cause] = found.coefficients, found.errors[own]
                draws[:, used, cause] = found.draws[:, own]
                block = timeline.block_of(timeline.time[found.event_rows])  # -1 before the timeline's start
                blocks, first = (each[::-1] for each in np.unique(block, return_index=True))
                by_block = np.add.reduceat(found.drift, first) @ found.directions
                drift[:, blocks[blocks >= 0], cause] = by_block[blocks >= 0].T
                notices += fit_notices(found, np.array(encoder.schema.terms)[used], cohort, cause)
        coefficients[used] = fitted.T[own]
        scores = torch.from_numpy(fitted) @ x.T
        moved = _unlink(draws, x.numpy()[:, own], used, generator)[:, None]
        baseline = timeline.baseline(scores, lambda totals: np.exp(-drift / totals - moved), settings.exact)

        pooled = None
        if gappy is not None and settings.pool:
            pooled = pool(gappy, own, timeline, fits, record.seed, on_device.device, monitor)
        notices += gap_notices(int(np.count_nonzero(no_arm)), has_gaps and too_wide)
        notices += outlier_notices(encoder, len(cohort))
        said, skipped = tuple(dict.fromkeys(notices)), has_gaps and not settings.pool
        separating = tuple(np.flatnonzero(fits[0].tamed[own]).tolist()) if 0 in fits else ()
        estimates = coefficients, errors, draws, pooled, skipped
        eventless = tuple(pair for pair in levels.eventless if not fits[pair[0]].shrunk)
        special = levels.moved_references, separating, levels.mostly_gaps, eventless
        return cls(record, encoder, said, baseline, *estimates, *special)

    @property
    def references(self) -> dict[str, str]:
        """Each category's reference level: its first, or its commonest where the first is too rare or has no event."""
        schema = self.encoder.schema
        terms = np.flatnonzero(~_estimable(schema, self.moved_references))
        return {
            schema.columns[place].name: schema.columns[place].levels[term - schema.starts[place]]
            for term, place in zip(terms, schema.owner[terms], strict=True)
        }

    @property
    def hazard_ratios(self) -> pd.DataFrame:
        """For the event, by term: per raw unit, or against a category's reference, with Wald's interval and p.

        On a cohort with gaps they are pooled by Rubin's rules, so they differ a little from what the curves use.
        """
        if self.pooling_skipped:
            raise InputError("This cohort has gaps, so its hazard ratios must be pooled. Train again with pool=True.")
        used = _estimable(self.encoder.schema, self.moved_references)
        coefficient, error = self.coefficients[used, 0], self.errors[used, 0]
        if self.pooled:
            coefficient, error = self.pooled.coefficients, self.pooled.errors
        coefficient, error = np.where(error > 0, [coefficient, error], np.nan) / self.encoder.scale[used]
        if self.pooled:
            reach, p = self.pooled.student(coefficient / error)
        else:
            reach, p = np.array(Z95), np.array([math.erfc(abs(z) / math.sqrt(2)) for z in coefficient / error])
        with np.errstate(over="ignore"):
            columns = {
                "ratio": np.exp(coefficient),
                "low": np.exp(coefficient - reach * error),
                "high": np.exp(coefficient + reach * error),
                "p": p,
                "coefficient": coefficient,
                "standard_error": error,
            }
        return pd.DataFrame(columns, index=pd.Index(self.encoder.schema.terms, name="term")[used])

    def _scores(self, terms: Terms) -> Floats:
        return scores_of(self._settled(terms), self.coefficients) + self._mixing(terms, self.coefficients[None])[0]

    def _member_scores(self, terms: Terms) -> Floats:
        drawn = self.coefficients + self.draws
        return member_scores_of(self._settled(terms), drawn) + self._mixing(terms, drawn)

    def _settled(self, terms: Terms) -> Terms:
        return terms if isinstance(terms, Completions) else settled(terms, self.thin, self.encoder)

    def _mixing(self, terms: Terms, coefficients: Floats) -> Floats:
        if isinstance(terms, Completions) or not self.eventless:
            return np.zeros((1, 1, 1))
        return mixing(terms, coefficients, self.eventless, self.encoder)

    def _reach(self) -> float:
        return Z95


def _estimable(schema: Schema, moved_references: tuple[int, ...]) -> Flags:
    """Every term but the reference level of each category."""
    references = schema.starts.copy()
    references[schema.owner[list(moved_references)]] = moved_references
    used = np.ones(len(schema.terms), dtype=bool)
    used[references] = ~schema.is_level[references]
    return used


def _unlink(draws: Floats, x: Floats, used: Flags, generator: torch.Generator) -> Floats:
    """Draw again, in place, the ratios that rest on a handful of patients. x: patients x estimable terms.

    Gives members x causes: how far that moved everyone else's log hazard, which the baseline must take back.
    """
    moved = np.zeros(draws.shape[::2])
    if x.shape[1] >= len(x) - 1:
        return moved
    lone, usual = lone_terms(x)
    if not len(lone):
        return moved
    terms = np.flatnonzero(used)[lone]
    for cause, own in enumerate(draws.transpose(2, 0, 1)):
        change = unlinked(own[:, terms], generator) - own[:, terms]
        own[:, terms] += change
        moved[:, cause] += change @ usual
    return moved


def unknown_arm(encoder: Encoder, cohort: Cohort) -> Floats:
    """patients x 0 or 1 extra terms. Patients with no arm are a group of their own, so they blur no comparison of arms.

    The term is 0 for a known arm, and so for every prediction.
    """
    if not (encoder.had_gaps & encoder.imputer.treatment).any():
        return np.zeros((len(cohort), 0))
    unknown = cohort.features[[cohort.treatment]].isna().to_numpy()
    return unknown / unknown.std()


def _design(terms: Floats, used: Flags, no_arm: Floats, order: Integers) -> torch.Tensor:
    """patients x estimable terms, latest first."""
    return torch.from_numpy(in_order(terms, order, slice(None) if used.all() else np.flatnonzero(used), no_arm))
