"""What is known of a patient before treatment, as the terms of the recommender's models. The arm is no part of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from survcore.data.cohort import Cohort
from survcore.data.schema import Schema
from survcore.models.encoder import Encoder
from survcore.models.inputs import Inputs
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.stats.rounding import nice_step, rounded
from survcore.treatment.habits import Habit, missed_habit
from survcore.treatment.penalised import Groups
from survcore.treatment.propensity import Propensity, telling_products
from survcore.treatment.subgroups import MOST_ROWS, Subgroup, without_an_arm
from survcore.work.monitor import Monitor

FEWEST_GAPS = 10  # for a column's being unrecorded to count as a finding
MOST_HABITS = 6


@dataclass(frozen=True, eq=False)
class Covariates:
    """The design holds splines, products, subgroups that lacked an arm, habits, and which values were unrecorded.

    The last matter only in fitting, since a test may have been ordered for the same reasons as a treatment.
    """

    encoder: Encoder
    inputs: Inputs
    blank: bool  # the cohort has nothing but the treatment, and the encoder holds a stand-in
    subgroups: tuple[Subgroup, ...]
    products: Integers  # pairs x 2
    gappy: Integers  # the first terms of the columns that had gaps
    centre: Floats  # of the design
    limits: Floats  # 2 x terms, standardised: a value beyond these is unlike any in the cohort
    habits: tuple[Habit, ...] = ()

    @classmethod
    def learn(
        cls, cohort: Cohort, arm: Integers, randomised: bool, seed: int, monitor: Monitor
    ) -> tuple["Covariates", Floats, Floats]:
        """From a cohort without its treatment column. Also gives its terms with their gaps, and its design."""
        if blank := not cohort.features.notna().to_numpy().any():
            cohort = replace(cohort, features=cohort.features[[]].assign(nothing=0.0))
        encoder, filled = Encoder.learn(cohort, seed, torch.device("cpu"), monitor.silent())
        known, starts = encoder.standardise(cohort.features), encoder.schema.starts
        unrecorded = np.isnan(known[:, starts]).sum(0)
        learnt = cls(
            encoder,
            Inputs.learn(filled, encoder.schema),
            blank,
            without_an_arm(known, arm, encoder.imputer.scaling, randomised, monitor),
            np.zeros((0, 2), dtype=np.int64),
            starts[(unrecorded >= FEWEST_GAPS) & (not randomised)],
            np.zeros(1),
            _limits(known),
        )
        learnt, x = learnt._centred(known, filled)
        if not randomised and arm.any():
            learnt, x = learnt._with_prescribing(known, filled, x, arm, monitor)
        return learnt, known, x

    def _with_prescribing(
        self, known: Floats, filled: Floats, x: Floats, arm: Integers, monitor: Monitor
    ) -> tuple["Covariates", Floats]:
        """With the products, and then the habits, that the choice of arm followed."""
        chance = Propensity.fit(x, arm, self.groups, False, monitor)(x)
        products = telling_products(x[:, : len(self.inputs.kept)], arm, chance)
        learnt, x = replace(self, products=products)._centred(known, filled) if len(products) else (self, x)
        # Of a large cohort, an even sample of each arm, so that a rare one is searched in full.
        members = [np.flatnonzero(arm == each) for each in range(arm.max() + 1)]
        rows = np.concatenate([own[:: 1 + len(own) * len(members) // MOST_ROWS] for own in members])
        for _ in range(MOST_HABITS):
            chance = Propensity.fit(x[rows], arm[rows], learnt.groups, False, monitor)(x[rows])
            if not (habit := missed_habit(filled[rows], x[rows], arm[rows], chance, monitor)):
                break
            learnt, x = replace(learnt, habits=(*learnt.habits, habit))._centred(known, filled)
        return learnt, x

    @property
    def schema(self) -> Schema:
        return Schema(()) if self.blank else self.encoder.schema

    @cached_property
    def splined(self) -> int:
        """How many of the design's first terms are lines and waves of single columns."""
        return len(self.inputs.spline_groups)

    @cached_property
    def groups(self) -> Groups:
        inputs, wave = self.inputs, self.inputs.spline_groups
        lines = self.encoder.schema.owner[np.concatenate([inputs.kept, inputs.ranked])]
        others = len(self.centre) - self.splined
        column = np.concatenate([lines, lines[inputs.curved[wave[wave > 0] - 1]], -1 - np.arange(others)])
        owner, sources = self.encoder.schema.owner, [*column[: self.splined, None], *lines[self.products]]
        regions = [each.conditions for each in self.subgroups] + [each.conditions for each in self.habits]
        sources += [owner[[each.term for each in conditions]] for conditions in regions]
        reading = np.zeros((len(self.encoder.schema.columns), len(column)), dtype=bool)
        for term, columns in enumerate(sources):
            reading[columns, term] = True
        return Groups(column, np.pad(wave > 0, (0, others)), owner[self.gappy], reading[owner[self.gappy]])

    def standardise(self, patients: pd.DataFrame) -> tuple[Floats, Flags]:
        """patients x terms with NaN in the gaps, and patients x columns: which hold a level the cohort never had."""
        if self.blank:
            return np.zeros((len(patients), 1)), np.zeros((len(patients), 1), dtype=bool)
        schema, selected = self.schema, self.schema.select(patients)
        known = self.encoder.standardise(selected)
        unseen = np.isnan(known[:, schema.starts]) & schema.is_level[schema.starts]
        for place in np.flatnonzero(unseen.any(axis=0)):
            unseen[:, place] = schema.columns[place].codes(selected.iloc[:, place]) == -2
        return known, unseen

    def beyond(self, known: Floats) -> Flags:
        """patients x columns: which values lie well outside the cohort's range."""
        outside = (known < self.limits[0]) | (known > self.limits[1])
        return np.logical_or.reduceat(outside, self.encoder.schema.starts, axis=1)

    def design(self, known: Floats) -> Floats:
        """patients x terms with gaps -> patients x fillings x design terms. There is one filling if none has a gap."""
        if not np.isnan(known).any():
            x = self._uncentred(known, self.centre[len(self.centre) - len(self.gappy) :])
            return np.subtract(x, self.centre, out=x)[:, None]
        drawn = self.encoder.completions(known)
        own, others = self.inputs.drawn_for_spline(drawn), len(self.centre) - self.splined
        filled = np.pad(own.filled - self.centre[: self.splined], ((0, 0), (0, others)))
        x = replace(own, filled=filled, values=own.values - self.centre[own.places, None]).table()
        if joint := others - len(self.gappy):
            places = slice(self.splined, self.splined + joint)
            pairs = x[..., self.products] + self.centre[self.products]
            x[..., places] = self._joint(pairs, drawn.table()) - self.centre[places]
        return x

    def inside(self, x: Floats) -> Flags:
        """... x design terms -> ... x subgroups"""
        places = self.splined + len(self.products) + np.arange(len(self.subgroups))
        return x[..., places] + self.centre[places] > 0.5

    def _uncentred(self, filled: Floats, unrecorded: Floats | Flags) -> Floats:
        own = self.splined + len(self.products) + len(self.subgroups) + len(self.habits)
        x = np.empty((len(filled), own + len(self.gappy)))
        pairs = self.inputs.for_spline(filled, x[:, : self.splined])[:, self.products]
        x[:, self.splined : own], x[:, own:] = self._joint(pairs, filled), unrecorded
        return x

    def _joint(self, pairs: Floats, filled: Floats) -> Floats:
        """The design terms that may read several columns. pairs: ... x products x their two lines."""
        regions = [each.holds(filled) for each in self.subgroups] + [each.holds(filled) for each in self.habits]
        return np.concatenate([pairs.prod(-1).clip(-6, 6), *(each[..., None] for each in regions)], axis=-1)

    def _centred(self, known: Floats, filled: Floats) -> tuple["Covariates", Floats]:
        x = self._uncentred(filled, np.isnan(known[:, self.gappy]))
        centre = x.mean(0)
        x -= centre
        return replace(self, centre=centre), x


def _limits(known: Floats) -> Floats:
    """The range, with a margin that is wide past a thin tail and narrow past a sharp edge such as an age limit."""
    share = min(5 / len(known), 0.25)
    low, near_low, near_high, high = np.nanquantile(known, [0, share, 1 - share, 1], axis=0)
    margins = np.clip([near_low - low, high - near_high], 0.05 * (high - low), 0.25 * (high - low)) + 1e-9
    # Rounded, since the least and greatest values could be solved from them.
    step = nice_step(margins / 5)
    return np.stack([rounded(low - margins[0], step[0], np.floor), rounded(high + margins[1], step[1], np.ceil)])
