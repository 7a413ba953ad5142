"""The patients and columns that a recommender learns from, with an account of those left out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort, Notice
from survcore.data.schema import Column, Schema
from survcore.errors import InputError
from survcore.evaluate.horizons import spelt, supported
from survcore.impute.scaling import Scaling
from survcore.stats.arrays import Integers
from survcore.stats.entry import window
from survcore.treatment.verdicts import spoken
from survcore.words import count, listing

UNTREATED = "no treatment"  # the one arm of a cohort without a treatment column
FEWEST_IN_ARM, MOST_ARMS = 10, 20
MOST_PATIENTS = 200_000  # beyond which chance is the least of the errors
MOST_COLUMNS, KEPT_COLUMNS = 150, 60  # a wider cohort is cut down to so many
LEAST_COMPLETE = 0.25  # the share of each arm that must remain when patients with gaps are left out


@dataclass(frozen=True)
class Basis:
    """The patients behind a recommender, and those left out."""

    treatment: str | None
    randomised: bool
    names: dict[str, str]  # each arm as it is said in a sentence
    patients: dict[str, int]  # by arm
    too_small: dict[str, int]  # arms with too few patients to judge
    unknown: int  # patients whose arm is not recorded
    unit: str | None
    causes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Sample:
    """The cohort has lost its treatment column, and is in an order that does not depend on the file's."""

    cohort: Cohort
    arm: Integers
    basis: Basis
    notices: tuple[Notice, ...]

    @classmethod
    def of(cls, cohort: Cohort, randomised: bool, fewest_arms: int, seed: int) -> "Sample":
        treatment, warnings = cohort.treatment, []
        given = pd.Categorical(cohort.features[treatment] if treatment else [UNTREATED] * len(cohort))
        labels = [f"{each:.15g}" if isinstance(each, float) else str(each) for each in given.categories]
        rows = np.flatnonzero(given.codes >= 0)
        if unknown := len(cohort) - len(rows):
            warnings.append(f"Left out: {count(unknown, 'patient')} whose treatment is unknown.")
        if not treatment:
            warnings.append("The cohort has no treatment column, so all its patients are taken to be untreated.")
        if len(rows) > MOST_PATIENTS:
            rows = np.random.default_rng(seed).choice(rows, MOST_PATIENTS, replace=False)
            warnings.append(f"A random sample of {count(MOST_PATIENTS, 'patient')} is used.")
        entry = cohort.entry
        if entry is not None and (start := window(cohort.time[rows], cohort.event[rows] > 0, entry[rows]).start):
            rows, cohort = rows[cohort.time[rows] > start], replace(cohort, entry=np.maximum(entry, start))
            when = spelt(start, cohort.unit)
            warnings.append(f"Few had entered before {when}, so results are for patients free of any event then.")

        sizes = np.bincount(given.codes[rows], minlength=len(labels))
        large = sizes >= FEWEST_IN_ARM
        patients, too_small = (
            {labels[at]: int(sizes[at]) for at in np.flatnonzero(among * sizes)} for among in (large, ~large)
        )
        _check_arms(patients, too_small, fewest_arms)
        if too_small:
            small = listing(f"{name} ({count(size, 'patient')})" for name, size in too_small.items())
            warnings.append(f"Left out, as too small to judge: {small}.")
        title = cohort.labels.get(treatment, treatment).replace("_", " ") if treatment else ""
        names = {label: spoken(label, title) for label in labels}
        basis = Basis(treatment, randomised, names, patients, too_small, unknown, cohort.unit, tuple(cohort.causes))

        rows = rows[large[given.codes[rows]]]
        arm, whole = (large.cumsum() - 1)[given.codes[rows]], replace(cohort, treatment=None, kept_out=None).take(rows)
        cohort = _screened(replace(whole, features=whole.features.drop(columns=treatment or [])), arm)
        if cohort.features.shape[1] < whole.features.shape[1] - bool(treatment):
            warnings.append(
                f"Only {cohort.features.shape[1]} columns are adjusted for: those that clearly go with the treatment "
                "or the outcome, and the first in the file. Leave out columns to choose them yourself."
            )
        content = pd.util.hash_pandas_object(cohort.features.assign(**{"": 0}), index=False).to_numpy()
        order = np.lexsort((content, arm if cohort.entry is None else cohort.entry, cohort.time, cohort.event, arm))
        return cls(cohort.take(order), arm[order], basis, tuple(Notice(text, warning=True) for text in warnings))

    def recording(self, telling: list[Column], horizon: float) -> "Sample":
        """Without the patients who lack a value that went with the choice of arm, if enough of them remain.

        Whoever chose the arm may have known the value, and then no filling of the gap could undo the confounding.
        """
        if not telling:
            return self
        rows = np.flatnonzero(self.cohort.features[[column.name for column in telling]].notna().all(axis=1))
        cohort, sizes = self.cohort.take(rows), np.bincount(self.arm[rows], minlength=len(self.basis.patients))
        labels = listing((column.label for column in telling), 4, "or")
        lacking = f"{count(len(self.arm) - len(rows), 'patient')} with no {labels}, which went with the treatment"
        if (sizes >= np.maximum(LEAST_COMPLETE * np.bincount(self.arm), FEWEST_IN_ARM)).all():
            earliest, longest = supported(cohort.time, cohort.event, cohort.entry)
            if earliest <= horizon <= longest:
                basis = replace(self.basis, patients=dict(zip(self.basis.patients, sizes.tolist(), strict=True)))
                notice = Notice(f"Left out, since no fair comparison is possible: {lacking}.", warning=True)
                return Sample(cohort, self.arm[rows], basis, (*self.notices, notice))
        text = (
            f"There are {lacking}: too many to leave out. They count for little in each patient's benefit, but the "
            "cohort's averages include them and may be biased."
        )
        return replace(self, notices=(*self.notices, Notice(text, warning=True)))


def _check_arms(patients: dict[str, int], too_small: dict[str, int], fewest: int) -> None:
    if len(patients) < fewest:
        held = listing(f"{name} has {size:,}" for name, size in (patients | too_small).items()) or "none is recorded"
        need = "Comparing treatments takes two arms" if fewest > 1 else "An outlook takes an arm"
        remedy = ", merge arms, or enter a published hazard ratio" * (fewest > 1)
        raise InputError(f"{need} of at least {FEWEST_IN_ARM} patients, but {held}. Add patients{remedy}.")
    if len(patients) > MOST_ARMS:
        raise InputError(f"There are {len(patients):,} arms, and at most {MOST_ARMS} can be compared. Merge some.")


def _screened(cohort: Cohort, arm: Integers) -> Cohort:
    """A cohort too wide to adjust for, cut to the columns that clearly go with the arm or the outcome.

    The file's first columns fill the places left, and not the next strongest, which would be there by luck.
    """
    if cohort.features.shape[1] <= MOST_COLUMNS:
        return cohort
    schema = Schema.learn(cohort.features)
    terms = np.nan_to_num(Scaling.learn(schema, cohort.features)[1], copy=False)
    at_risk = len(cohort) - np.searchsorted(np.sort(cohort.time), cohort.time)
    order, happened = np.argsort(cohort.time), cohort.event > 0
    hazard = (happened / at_risk)[order].cumsum()[np.searchsorted(cohort.time[order], cohort.time, side="right") - 1]
    targets = np.stack([happened - hazard, *(arm == each for each in range(arm.max() + 1))])
    targets = (targets - targets.mean(1, keepdims=True)) / targets.std(1, keepdims=True).clip(min=1e-9)
    strength = np.maximum.reduceat(((targets @ terms) ** 2).max(0) / len(cohort), schema.starts)
    strength[strength < 2 * np.log(terms.shape[1])] = 0
    strength[: KEPT_COLUMNS // 3] = np.inf  # clinical columns come first, and thousands of genes must not oust them
    kept = np.sort(np.argsort(-strength, kind="stable")[:KEPT_COLUMNS])
    return replace(cohort, features=cohort.features[[schema.columns[place].name for place in kept]])
