"""The imputer that every model holds: fills and plausible draws for standardised terms. It never sees the outcome."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import torch

from survcore.data.schema import Schema
from survcore.impute.bulk import Bulk
from survcore.impute.completions import Completions
from survcore.impute.discretion import blend_in, rare_terms, rounded_scaling
from survcore.impute.gaussian import MOST_TERMS, Gaussian, expectation_maximisation, factors_with_gaps
from survcore.impute.refinement import Refinement
from survcore.impute.scaling import Scaling
from survcore.impute.spread import DRAWS, LEVELS, NORMAL, Spread
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.stats.rounding import FEWEST_PATIENTS
from survcore.work.monitor import Monitor

MOST_ROWS, MOST_CELLS = 20_000, 4_000_000  # that a table with gaps is learnt from
FEWEST_ROWS = 500  # however wide the table is
BLOCK = 2**18  # cells filled at once
STAGES = ("conditional", "start", "final")


@dataclass(frozen=True, eq=False)
class Imputer:
    """The treatment is kept apart: it informs no fill, and an unknown arm has only the arms' shares of the cohort.

    There is no `refinement` when training had no gaps, under 20 patients or over 256 terms, or none was asked for.
    """

    scaling: Scaling
    treatment: Flags  # for each term
    bulk: Bulk
    gaussian: Gaussian  # like the refinement, of the bulk's inward terms
    refinement: Refinement | None
    seed: int
    rare: Flags | None = None  # terms that rest on under ten patients, which a model's imputer keeps apart too

    @classmethod
    def learn(
        cls,
        schema: Schema,
        features: pd.DataFrame,
        treatment: str | None,
        seed: int,
        device: torch.device,
        monitor: Monitor,
        refine: bool = True,
        discreet: bool = False,
    ) -> tuple["Imputer", Floats, Flags]:
        """The imputer, the features as standardised terms with NaN gaps, and which terms have gaps.

        One that a model will keep must be `discreet`: then no patient's value or row can be read from it.
        """
        scaling, terms, gappy = Scaling.learn(schema, features)
        scaling, rare = rounded_scaling(scaling, terms) if discreet else (scaling, np.zeros(len(gappy), dtype=bool))
        apart = np.array([column.name == treatment for column in schema.columns], dtype=bool)[schema.owner]
        arms, refinement = terms[:, apart], None
        terms[:, apart] = 0
        bulk = Bulk.learn(terms, scaling, gappy)
        inward = bulk.inward(terms) if bulk.changes_any else terms
        has_gaps = bool((gappy & ~apart).any())
        rows = sample_rows(inward, seed) if has_gaps else inward
        if discreet and len(rows) < len(terms):
            rare |= rare_terms(rows)
        if (rare := rare & ~apart).any():
            blend_in(rows := rows.copy(), rare, scaling)
        # With no more patients than terms, a full covariance matrix would span the patients' own rows.
        wide = len(apart) > MOST_TERMS or (discreet and len(rows) < np.count_nonzero(~rare) + FEWEST_PATIENTS)
        if not has_gaps:
            gaussian = Gaussian.of_factors(rows) if wide else Gaussian.of_rows(rows)
        elif wide:
            gaussian = factors_with_gaps(rows, monitor)
        elif len(terms) < 2 * FEWEST_PATIENTS or not refine:
            gaussian = expectation_maximisation(rows, monitor).gaussian()
        else:
            gaussian, refinement = Refinement.learn(rows, bulk.narrowed(scaling), seed, device, monitor.silent())
        terms[:, apart] = arms
        return cls(scaling, apart, bulk, gaussian, refinement, seed, rare if discreet else None), terms, gappy

    @cached_property
    def apart(self) -> Flags:
        """The terms that inform no fill, and are filled from their own spread alone."""
        return self.treatment if self.rare is None else self.treatment | self.rare

    def fill(self, terms: Floats, stage: str = "final", monitor: Monitor | None = None) -> Floats:
        """Put the expected value in each NaN of patients x terms, in place. A category gets its levels' chances."""
        for rows in gappy_blocks(terms, BLOCK):
            (monitor or Monitor()).check()
            estimate = self.bulk.outward(self._estimate(terms[rows], stage)[0])
            terms[rows] = np.where(np.isnan(terms[rows]), estimate, terms[rows])
        return terms

    def draws(self, terms: Floats) -> Floats:
        """The `completions` as patients x DRAWS x terms."""
        return self.completions(terms).table()

    def completions(self, terms: Floats) -> Completions:
        """Each row completed in equally plausible ways, with real levels and whole counts.

        A gap's draws are the quantiles of its own distribution, in an order that follows the Gaussian, so that
        related gaps move together. All patients share the random numbers, and the treatment has no part in them.
        """
        gaps, schema, scaling = np.isnan(terms), self.scaling.schema, self._inward_scaling
        rows, places = gaps.nonzero()
        estimate, deviation = (each[rows, places] for each in self._estimate(terms, "final"))
        noise = self.gaussian.unexplained(self._noise, gaps)  # gaps x draws, as all that follows

        ranks = noise.argsort().argsort()
        widths = self._spread.widths(places, estimate, np.where(self.apart[places], 1.0, deviation))[:, None]
        centre, scale, low, high = (part[places, None] for part in (scaling.centre, scaling.scale, *scaling.ranges))
        expected = estimate[:, None] * scale + centre
        values = expected + scale * widths * self._spread.quantiles[places[:, None], ranks]
        is_count = scaling.is_count[places, None]
        values = np.where(is_count & (high - low == 1), low + (LEVELS[ranks] > high - expected), values)
        values = np.where(is_count, values.round(), values).clip(low, high)

        for column in np.unique(schema.owner[places[schema.is_level[places]]]):
            levels = scaling.terms_of(column)
            own, codes = np.flatnonzero(places == levels[0])[:, None] + levels - levels[0], np.arange(len(levels))
            chance = LEVELS[((scaling.scale[levels] * codes) @ noise[own]).argsort().argsort()]
            drawn = (chance[:, None] > expected[own].cumsum(1)[:, :-1]).sum(1)
            values[own] = drawn[:, None] == codes[:, None]
        filled, middle, width = terms.copy(), self.bulk.centre[places], self.bulk.scale[places]
        filled[rows, places] = estimate * width + middle
        return Completions.of(filled, rows, places, (values - centre) / scale * width[:, None] + middle[:, None])

    def _estimate(self, terms: Floats, stage: str) -> tuple[Floats, Floats]:
        """As the bulk's inward terms: the rows filled as far as one of STAGES, and the Gaussian's deviations."""
        terms, scaling = self.bulk.inward(terms), self._inward_scaling
        blind = np.where(self.apart, 0.0, terms)
        expect = partial(self.refinement.tails.expect, self.gaussian) if self.refinement else self.gaussian.expect
        estimate, deviation = expect(blind)
        if self.refinement and stage != "conditional":
            estimate = scaling.possible(self.refinement.start(estimate, deviation))
            if stage == "final":
                estimate += self.refinement.correction(estimate)
        estimate = scaling.possible(np.where(self.apart, 0.0, estimate))
        # Matrix products round differently in different batches, which would break ties between identical patients.
        return np.where(np.isnan(terms), estimate.round(9), terms), deviation

    @cached_property
    def _inward_scaling(self) -> Scaling:
        return self.bulk.narrowed(self.scaling)

    @cached_property
    def _noise(self) -> Floats:
        return self.gaussian.sample(DRAWS, np.random.default_rng(self.seed))

    @cached_property
    def _spread(self) -> Spread:
        normal = np.broadcast_to(NORMAL, (len(self.treatment), DRAWS))
        if self.refinement is None:
            return Spread(np.zeros(len(normal)), normal)
        measured = self.refinement.spread
        return Spread(measured.slope, np.where(self.apart[:, None], normal, measured.quantiles))


def gappy_blocks(terms: Floats, cells: int) -> Iterator[Integers]:
    """The numbers of the rows that have gaps, in blocks of about this many cells."""
    rows, size = np.flatnonzero(np.isnan(terms).any(axis=1)), max(1, cells // max(terms.shape[1], 1))
    return (rows[start : start + size] for start in range(0, len(rows), size))


def signature(terms: Floats) -> Floats:
    """A number for each row that follows from its own values and gaps alone."""
    total = np.zeros(len(terms))
    for weight, values in zip(np.sqrt(np.arange(2, terms.shape[1] + 2)), terms.T, strict=True):
        total += weight * np.where(np.isnan(values), np.pi, values)
    return total.round(9)


def most_rows(terms: int) -> int:
    return int(np.clip(MOST_CELLS // terms, FEWEST_ROWS, MOST_ROWS))


def sample_rows(terms: Floats, seed: int) -> Floats:
    """As many rows as learning needs, shuffled in a way that does not depend on the order they came in."""
    most = most_rows(terms.shape[1])
    return terms[np.argsort(signature(terms))[np.random.default_rng(seed).permutation(len(terms))[:most]]]
