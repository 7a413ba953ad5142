"""The fitted recommender, and its advice for any number of patients."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from survcore.consult.patient import Values, as_frame
from survcore.data.cohort import Cohort, Notice
from survcore.data.schema import Column, Schema
from survcore.errors import InputError
from survcore.evaluate.horizons import spelt
from survcore.impute.spread import DRAWS
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.treatment.covariates import Covariates
from survcore.treatment.evidence import Evidence
from survcore.treatment.hazards import Hazards, limits
from survcore.treatment.late_start import LateStart, flattered
from survcore.treatment.overlap import SUPPORTED, UNLIKE, Overlap
from survcore.treatment.sample import Basis
from survcore.treatment.trial import Trial
from survcore.treatment.verdicts import BETTER, Standing, Verdict, judged, outcome_at
from survcore.words import count, listing

MOST_VALUES = 2**22  # held at once while predicting
DRAWN_AT_ONCE = 2**18  # chances, which stay in the cache


@dataclass(frozen=True, eq=False, repr=False)
class Recommender:
    """It never reads a patient's own arm. Horizons run from `start`, which is 0 unless entry was delayed, to `end`."""

    arms: tuple[str, ...]
    horizon: float
    basis: Basis
    covariates: Covariates
    hazards: Hazards
    overlap: Overlap
    modifiers: tuple[str, ...]  # the labels of what the relative effect varies with
    late_starts: tuple[LateStart, ...]
    notices: tuple[Notice, ...]
    evidence: Evidence | None  # None with a trial
    trial: Trial | None = None

    def __repr__(self) -> str:
        return f"<Recommender: {listing(self.arms)}, from {count(sum(self.basis.patients.values()), 'patient')}>"

    @property
    def schema(self) -> Schema:
        """The columns that it reads. The treatment is not among them."""
        return self.covariates.schema

    @cached_property
    def names(self) -> dict[str, str]:
        """Each arm as it is said in a sentence: `no` may be `no hormone therapy`."""
        return {arm: self.basis.names.get(arm, arm) for arm in self.arms}

    @property
    def start(self) -> float:
        return float(self.hazards.edges[0])

    @property
    def end(self) -> float:
        return float(self.hazards.edges[-1])

    @property
    def doubted(self) -> list[int]:
        """The positions of the arms that a late start may flatter, and which are never clearly the best."""
        return [] if self.trial else [self.arms.index(each) for each in flattered(self.late_starts, self.arms)]

    @property
    def source(self) -> str:
        """Where the effect estimate comes from."""
        patients = count(sum(self.basis.patients.values()), "patient")
        if self.trial:
            return (
                f"The effect of {self.trial.treatment} comes from {self.trial.text}, taken to hold for this patient "
                f"throughout follow-up. The outlook with {self.names[self.arms[0]]} comes from a cohort of {patients}."
            )
        if self.basis.randomised:
            return f"The effect comes from a randomised comparison in this cohort of {patients}."
        return (
            f"The effect comes from this cohort of {patients}, whose treatment was not randomised. It allows for their "
            "recorded differences, but an unrecorded one could explain some or all of it."
        )

    @property
    def variation(self) -> str:
        if self.modifiers:
            return f"The relative effect seems to change with {listing(self.modifiers)}, as held-out patients suggest."
        return "One relative effect is used for everybody. The gain still differs between patients, with their risk."

    @property
    def hazard_ratios(self) -> pd.DataFrame:
        """Of the event, by arm and comparator: adjusted, up to the horizon, for a patient with average values."""
        average, at = np.zeros((1, 1, len(self.covariates.centre))), np.array([self.horizon])
        estimate, drawn = (
            each(average).hazard(at)[0, 0, :, 0] for each in (self.hazards.expected, self.hazards.plausible)
        )
        parts = (estimate[:, None] / estimate)[..., 0], *limits(drawn[:, None] / drawn)
        pairs = pd.MultiIndex.from_product([self.arms] * 2, names=["arm", "comparator"])
        table = pd.DataFrame(np.reshape(parts, (3, -1)).T, index=pairs, columns=["ratio", "low", "high"])
        return table[~np.eye(len(self.arms), dtype=bool).ravel()]

    def recommend(
        self, patients: pd.DataFrame | Cohort, horizon: float | None = None, worthwhile: float = 0.0
    ) -> pd.DataFrame:
        """A row of advice for each patient.

        `best` has the best chance of no event by the horizon, and is missing where the data cannot say. `clear` is
        whether its lead over every other arm is established to exceed `worthwhile`, a probability. `lead`, `low` and
        `high` are that lead over `rival`, and `free:ARM` is the chance with each arm that the data support.
        """
        if isinstance(patients, Cohort):
            wanted = [each.name for each in self.schema.columns if each.name not in patients.features]
            spare = patients.features[[]] if patients.kept_out is None else patients.kept_out.filter(items=wanted)
            patients = pd.concat([patients.features, spare], axis=1) if spare.shape[1] else patients.features
        elif isinstance(patients, pd.Series):
            patients = patients.to_frame().T
        if not isinstance(patients, pd.DataFrame):
            raise InputError("Give the patients as a DataFrame with one row each, or as a cohort.")
        horizon, (known, unseen) = self.checked(horizon, worthwhile), self.covariates.standardise(patients)
        unlike, figures = unseen | self.covariates.beyond(known), np.zeros((len(known), 3 + len(self.arms)))
        labels = np.empty((len(known), 4), dtype=object)
        if blocks := [(rows, self.standing(x, unlike[rows], horizon)) for rows, x in self.fillings(known)]:
            places, parts = zip(*blocks, strict=True)
            standing = Standing.among(parts, np.argsort(np.concatenate(places)))
            first, kind = standing.kinds(unlike, worthwhile)
            verdicts = self.verdicts(Standing.among([standing], first), unlike[first], horizon, worthwhile)
            labels = np.array([(each.best, each.reason, each.kind, each.rival) for each in verdicts], object)[kind]
            figures = np.hstack([standing.lead, np.where(standing.obstacles, np.nan, standing.free)])
        advice = pd.DataFrame(labels, columns=["best", "reason", "verdict", "rival"], index=patients.index)
        advice.insert(1, "clear", labels[:, 2] == BETTER)
        advice[["lead", "low", "high", *(f"free:{arm}" for arm in self.arms)]] = figures
        return advice

    def unsupported(self, values: Values, horizon: float | None = None) -> dict[str, str]:
        """The arms about which the data cannot say anything for this patient, each with a sentence that says why."""
        known, unlike = self.read(values)
        obstacles = self.overlap.obstacles(
            self.covariates, self.covariates.design(known), unlike, self.checked(horizon)
        )
        return self.explained(obstacles[0], unlike[0])

    def with_trial(self, trial: Trial, untreated: str | None = None) -> "Recommender":
        """Compare the `untreated` arm with that arm plus a published effect. Nothing is refitted."""
        if not isinstance(trial, Trial):
            raise InputError("Give a published effect as `Trial(ratio, low, high, source)`.")
        if self.trial or self.basis.treatment is None:
            if untreated is not None and arm_number(untreated, self.arms) != 0:
                raise InputError(f'The untreated arm here is "{self.arms[0]}". For another, fit the recommender again.')
            place = 0
        elif (place := arm_number(untreated, self.arms)) < 0:
            raise InputError(f"Say which arm went without the treatment: {listing(self.arms, 12, 'or')}.")
        if (name := self.arms[place]) == trial.treatment:
            raise InputError(f'Give the treatment another name than "{name}", which is the arm without it.')
        return replace(
            self,
            arms=(name, trial.treatment),
            hazards=trial.applied_to(self.hazards, place),
            overlap=self.overlap.resting_on(place),
            modifiers=(),
            evidence=None,
            trial=trial,
        )

    def checked(self, horizon: float | None, worthwhile: float = 0.0) -> float:
        """The horizon to use, once it and the smallest worthwhile benefit have been checked."""
        if not isinstance(worthwhile, Real) or not 0 <= worthwhile < 1:
            raise InputError("The smallest worthwhile benefit is a share from 0 to under 1, such as 0.03 for 3 in 100.")
        horizon, unit = self.horizon if horizon is None else horizon, self.basis.unit
        if not isinstance(horizon, Real) or not self.start < horizon <= self.end * (1 + 1e-9):
            first, last = spelt(self.start, unit, 1) if self.start else "0", spelt(self.end, unit, -1)
            raise InputError(f"Choose a horizon after {first} and no later than {last}, when follow-up runs out.")
        return min(float(horizon), self.end)

    def read(self, values: Values) -> tuple[Floats, Flags]:
        """One patient as a row of standardised terms with gaps, and a row of flags: nobody had such a value."""
        known, unseen = self.covariates.standardise(as_frame([one_patient(values)], self.schema))
        return known, unseen | self.covariates.beyond(known)

    def fillings(self, known: Floats) -> Iterator[tuple[Integers, Floats]]:
        """Blocks of row numbers with their designs: complete rows, and then rows with about as many gaps together."""
        gaps = np.isnan(known).sum(1)
        complete, gappy = np.split(np.argsort(gaps, kind="stable"), [np.count_nonzero(gaps == 0)])
        for rows, fillings in ((complete, 1), (gappy, DRAWS)):
            for start in range(0, len(rows), size := 1 + MOST_VALUES // (fillings * len(self.covariates.centre))):
                yield rows[start : start + size], self.covariates.design(known[rows[start : start + size]])

    def standing(self, x: Floats, unlike: Flags, horizon: float) -> Standing:
        size = 1 + DRAWN_AT_ONCE // self.hazards.errors[..., 0].size
        free = self.hazards.expected(x).free(horizon).mean(-1)
        drawn = (self.hazards.plausible(x[start : start + size]).free(horizon) for start in range(0, len(x), size))
        return Standing.of(free, drawn, self.overlap.obstacles(self.covariates, x, unlike, horizon))

    def verdicts(self, standing: Standing, unlike: Flags, horizon: float, worthwhile: float) -> list[Verdict]:
        outcome, found = outcome_at(self.basis.causes, horizon, self.basis.unit), []
        for row, best in enumerate(standing.best.tolist()):
            why = list(dict.fromkeys(self._why(standing.obstacles[row], unlike[row]).values()))
            found.append(judged(standing, row, self.names, outcome, worthwhile, best in self.doubted, why))
        return found

    def explained(self, obstacles: Integers, unlike: Flags) -> dict[str, str]:
        return {arm: f"These data cannot say, because {why}." for arm, why in self._why(obstacles, unlike).items()}

    def _why(self, obstacles: Integers, unlike: Flags) -> dict[str, str]:
        found = {}
        for place, code in enumerate(obstacles.tolist()):
            if code == UNLIKE:
                labels = listing((self.schema.columns[each].label for each in np.flatnonzero(unlike)), 3, "or")
                found[self.arms[place]] = f"nobody in the cohort had such a value of {labels} (check it, and its unit)"
            elif code != SUPPORTED:
                found[self.arms[place]] = self.overlap.why(self.covariates, place, code, self.basis.unit)
        small = {} if self.trial else self.basis.too_small
        return found | {
            arm: f"only {count(size, 'patient')} had {self.basis.names[arm]}" for arm, size in small.items()
        }


def one_patient(values: Values) -> Values:
    if not isinstance(values, Mapping | pd.Series):
        raise InputError('Give one patient as a dict of values, such as {"age": 61}, or as one row: `table.iloc[0]`.')
    return values


def arm_number(name: object, arms: tuple[str, ...]) -> int:
    """An arm's position whatever its case and spacing, or a negative number if there is no such arm."""
    return int(Column("", "", arms).codes(pd.Series([name], dtype=object))[0])
