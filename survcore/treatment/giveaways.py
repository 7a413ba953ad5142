"""Columns that tell which arm a patient had, as a dose or a side effect does. Adjusting for one hides the effect."""

import numpy as np

from survcore.data.cohort import Notice
from survcore.stats.arrays import Floats, Integers
from survcore.treatment.covariates import Covariates
from survcore.words import listing

NEARLY_ALL = 0.9  # the share of patients for whom one column rules out an arm
REMEDY = "Leave out any column that describes the treatment or was measured after it was chosen."


def giveaways(covariates: Covariates, known: Floats, x: Floats, arm: Integers, randomised: bool) -> tuple[Notice, ...]:
    """known: patients x standardised terms, with NaN in the gaps. x: their design."""
    schema, inside = covariates.schema, covariates.inside(x)
    sources = [{int(schema.owner[each.term]) for each in group.conditions} for group in covariates.subgroups]
    deciding = [
        column
        for column in sorted(set[int]().union(*sources))
        if inside[:, [each == {column} for each in sources]].any(1).mean() >= NEARLY_ALL
    ]
    if deciding:
        labels = listing((schema.columns[each].label for each in deciding), 4)
        text = f"The treatment can almost be told from {labels}, which leaves few similar patients to compare."
    elif randomised and schema.columns and arm.any() and len(unequal := np.unique(schema.owner[_unequal(known, arm)])):
        labels = listing((schema.columns[each].label for each in unequal), 4)
        text = f"The arms differ in {labels} by more than randomisation explains. Check that they were randomised."
    else:
        return ()
    return (Notice(f"{text} {REMEDY}", warning=True),)


def _unequal(known: Floats, arm: Integers) -> Integers:
    """The terms in which some arm differs from the rest, far beyond the largest difference that chance would give."""
    # A bounded score, so that one outlier in a small arm is no finding.
    values, members = np.tanh(np.nan_to_num(known)), arm == np.arange(arm.max() + 1)[:, None]
    share = members.mean(1, keepdims=True)
    z = (members - share) @ values / np.sqrt(len(arm) * share * (1 - share) * values.var(0) + 1)
    return np.flatnonzero(np.abs(z).max(0) > np.sqrt(2 * np.log(z.size)) + 2)
