"""The patients that a gate learns from, out of a cohort or a labelled table."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from survcore.data.cohort import Cohort
from survcore.data.schema import Schema
from survcore.data.values import is_missing
from survcore.drivers.outcomes import Classes, Hazard, Outcome
from survcore.errors import InputError, check_cause
from survcore.evaluate.overlap import MOST_COLUMNS, distinct_patients
from survcore.impute.tables import as_features, plain_names
from survcore.stats.arrays import Integers
from survcore.stats.entry import entries_of
from survcore.words import count

FEWEST_PATIENTS, FEWEST_EVENTS = 30, 10
MOST_PATIENTS, MOST_CELLS, FEWEST_SAMPLED = 25_000, 8_000_000, 1000
MOST_CLASSES = 20
RARE = 0.2  # of a sample are kept for the rarer outcomes, if the cohort has that many


@dataclass(frozen=True, eq=False)
class Sample:
    features: pd.DataFrame
    schema: Schema
    outcome: Outcome
    name: str  # the outcome's
    labels: dict[str, str]  # of every feature, by name
    classes: dict[str, float]  # a label's, with their shares of all the rows

    @classmethod
    def of_cohort(cls, cohort: Cohort, cause: int, seed: int, device: torch.device) -> "Sample":
        check_cause(cause, cohort.causes)
        sample = _sampled(replace(cohort, event=(cohort.event == cause).astype(np.int64)), seed)
        if len(sample) < FEWEST_PATIENTS or sample.events < FEWEST_EVENTS:
            raise InputError(
                f"{count(len(sample), 'distinct patient')} with {count(sample.events, 'event')} are too few to select "
                f"features. It takes at least {FEWEST_PATIENTS} patients and {FEWEST_EVENTS} events."
            )
        entry = entries_of(sample.entry, slice(None))
        return cls._of(sample, Hazard(sample.time, sample.event, entry, device), cohort.causes[cause - 1], {})

    @classmethod
    def of_table(cls, table: pd.DataFrame, label: str, seed: int, device: torch.device) -> "Sample":
        """Rows without a label are left out, and so are dates, IDs and free text."""
        if (names := plain_names(table.columns)).has_duplicates:
            raise InputError(f'The table has more than one column "{names[names.duplicated()][0]}". Rename one.')
        if str(label).strip() not in names:
            raise InputError(f'The table has no column "{label}". Check the name of the label.')
        place = names.get_loc(str(label).strip())
        seen, classes = pd.factorize(table.iloc[:, place])
        if len(classes) > 10 * MOST_CLASSES:
            raise _too_many(label, len(classes))
        labelled = np.isin(seen, [code for code, each in enumerate(classes) if not is_missing(each)])
        code, classes = pd.factorize(classes.astype(str)[seen[labelled]], sort=True)
        if len(classes) > MOST_CLASSES:
            raise _too_many(label, len(classes))
        features = as_features(table.iloc[labelled, np.arange(len(names)) != place])
        sample = _sampled(Cohort(features, np.zeros(len(code)), code), seed)
        sizes = np.bincount(sample.event, minlength=2)
        if len(sample) < FEWEST_PATIENTS or np.sort(sizes)[-2] < FEWEST_EVENTS:
            raise InputError(
                f'Column "{label}" labels too few rows to select features. It takes at least {FEWEST_PATIENTS} '
                f"distinct rows, and two classes with {FEWEST_EVENTS} each."
            )
        shares = dict(zip(classes, (np.bincount(code) / len(code)).tolist(), strict=True))
        return cls._of(sample, Classes(sample.event, device), str(label), shares)

    @classmethod
    def _of(cls, sample: Cohort, outcome: Outcome, name: str, classes: dict[str, float]) -> "Sample":
        schema = Schema.learn(sample.features, sample.labels, sample.notations)
        if not any(len(column.levels) > 1 or column.high > column.low for column in schema.columns):
            raise InputError("No feature varies between patients, so there is nothing to select from.")
        labels = {each: sample.labels.get(each, each) for each in sample.features.columns}
        return cls(sample.features, schema, outcome, name, labels, classes)


def _too_many(label: str, classes: int) -> InputError:
    return InputError(
        f'Column "{label}" has {classes:,} different values, and a label can have {MOST_CLASSES}. '
        "Group them into classes, or for a time to an event use `read_cohort`."
    )


def _sampled(cohort: Cohort, seed: int) -> Cohort:
    """Latest first, in an order that the file's cannot change. A copy of a patient would count as evidence twice."""
    most = int(np.clip(MOST_CELLS // max(cohort.features.shape[1], 1), FEWEST_SAMPLED, MOST_PATIENTS))
    if len(cohort) > most:
        cohort = cohort.take(_stratified(cohort.event, most, seed))
    cohort = cohort.take(distinct_patients(cohort)[0])
    values = cohort.features.iloc[:, :MOST_COLUMNS].assign(**{"": cohort.time})
    signature = pd.util.hash_pandas_object(values, index=False).to_numpy()
    return cohort.take(np.lexsort((signature, cohort.event, -cohort.time)))


def _stratified(code: Integers, size: int, seed: int) -> Integers:
    """A plain sample would keep too few of a rare event."""
    sizes, random = np.bincount(code), np.random.default_rng(seed)
    wanted = np.maximum(sizes * size // len(code), np.minimum(sizes, int(RARE * size / max(len(sizes) - 1, 1))))
    wanted[wanted.argmax()] -= max(wanted.sum() - size, 0)
    picks = [random.choice(np.flatnonzero(code == each), number, replace=False) for each, number in enumerate(wanted)]
    return np.sort(np.concatenate(picks))
