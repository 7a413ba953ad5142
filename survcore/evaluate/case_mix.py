"""Another cohort beside a model's training patients, and the differences that could be mistakes."""

import math
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from survcore.data.cohort import Cohort, Notice
from survcore.data.features import few
from survcore.data.schema import Column
from survcore.data.values import is_missing, label_text
from survcore.evaluate.horizons import model_limit
from survcore.evaluate.mapping import every_column
from survcore.evaluate.scales import other_scales
from survcore.models.model import Model
from survcore.models.recalibrated import Recalibrated
from survcore.stats.arrays import Floats
from survcore.words import count, listing, number, number_range, percent, quoted


@dataclass(frozen=True)
class Line:
    """A number's mean and standard deviation, or a level's share, in training and here.

    `difference` is the gap in pooled standard deviations, and `missing` the share here without a usable value.
    """

    column: str
    label: str
    level: str
    training_mean: float
    training_deviation: float
    mean: float
    deviation: float
    difference: float
    missing: float


@dataclass(frozen=True)
class CaseMix:
    """`unseen` has the levels that training never saw, by column, and `suspicious` the columns whose unit may differ.

    `seen` is true when this seems to be the very cohort that the model was trained or recalibrated on.
    """

    lines: tuple[Line, ...]
    unseen: dict[str, tuple[str, ...]]
    suspicious: tuple[str, ...]
    seen: bool
    notices: tuple[Notice, ...]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(map(asdict, self.lines))


class _Summary(NamedTuple):
    """Of one term's values in the cohort."""

    known: int
    mean: float
    deviation: float
    outside: float  # the share of those known that lie beyond the training range


def case_mix(model: Model, cohort: Cohort) -> CaseMix:
    """The training side comes from the model alone, so its figures are those after gaps were filled."""
    schema, record = model.encoder.schema, model.record
    patients = model.encoder.select(every_column(cohort))
    ends = np.array([(column.low, column.high) for column in schema.columns])[schema.owner]
    summaries = _summaries(schema.matrix(patients), *ends.T)
    centres, scales = model.encoder.centre.tolist(), model.encoder.scale.tolist()
    lines, unseen, suspicious, notices = [], {}, [], _table_notices(model, patients)
    in_tables = {name for names in model.encoder.table_columns.values() for name in names}
    for position, (column, start) in enumerate(zip(schema.columns, schema.starts.tolist(), strict=True)):
        known, outside = summaries[start].known, summaries[start].outside
        for term, level in enumerate(column.levels or ("",), start):
            lines.append(_line(column, level, centres[term], scales[term], summaries[term], 1 - known / len(patients)))
        if column.name in in_tables:
            continue
        if column.levels and (new := _unseen(column, patients.iloc[:, position])):
            unseen[column.name] = tuple(new)
            levels = listing(quoted(new))
            text = f"which training never saw. The model treats it as unknown for {count(sum(new.values()), 'patient')}"
            notices.append(Notice(f'"{column.name}" holds {levels}, {text}.', warning=True))
        elif not known:
            text = f'"{column.name}" is empty for every patient, so the model fills it in and may do worse.'
            notices.append(Notice(text, warning=True))
        elif not column.levels:
            if _other_unit(column, lines[-1], summaries[start]):
                suspicious.append(column.name)
                text = (
                    f'"{column.name}" may be in another unit or coding: it averages {number(lines[-1].mean, 3)} here '
                    f"and {number(lines[-1].training_mean, 3)} in training, where it ran from "
                    f"{number_range(column.low, column.high)}. If so, convert it before trusting the scores."
                )
                notices.append(Notice(text, warning=True))
            elif outside > 0.05 + 6 / record.patients + 2 / known:
                reach = number_range(column.low, column.high)
                text = f'In "{column.name}", {percent(outside)} of values lie outside the training range of {reach}.'
                notices.append(Notice(f"{text} The model is extrapolating for them.", warning=True))
    trained_on = (record.patients, record.events, record.follow_up)
    # The mean of a term that rests on few patients is kept only roughly.
    exact = [line for line, rough in zip(lines, model.encoder.imputer.apart, strict=True) if not rough]
    alike = all(not abs(line.difference) > 1e-6 for line in exact if not line.missing)
    seen = alike and trained_on == (len(cohort), cohort.events, cohort.window.end)
    seen = bool(seen or (isinstance(model, Recalibrated) and model.outcomes == (len(cohort), cohort.events)))
    return CaseMix(tuple(lines), unseen, tuple(suspicious), seen, (*_outcome(model, cohort, seen), *few(notices)))


def in_other_unit(column: Column, centre: float, scale: float, values: Floats) -> bool:
    """For a number's values, without gaps, given its mean and standard deviation in training."""
    (here,) = _summaries(values[:, None].astype(float), column.low, column.high)
    return _other_unit(column, _line(column, "", centre, scale, here, 0.0), here)


def _summaries(matrix: Floats, low: Floats | float, high: Floats | float) -> list[_Summary]:
    """One for each term of a matrix of patients x terms, which is overwritten."""
    gaps, outside = np.isnan(matrix), np.count_nonzero((matrix < low) | (matrix > high), axis=0)
    known = len(matrix) - np.count_nonzero(gaps, axis=0)
    matrix[gaps] = 0
    with np.errstate(invalid="ignore"):
        matrix -= (mean := matrix.sum(0) / known)
        matrix[gaps] = 0
        deviation, share = np.sqrt(np.einsum("ij,ij->j", matrix, matrix) / known), outside / known
    return list(map(_Summary, known.tolist(), mean.tolist(), deviation.tolist(), share.tolist()))


def _table_notices(model: Model, patients: pd.DataFrame) -> list[Notice]:
    """A further table, such as genes, is judged as a whole."""
    texts = []
    for name, columns in model.encoder.table_columns.items():
        empty = int(patients[list(columns)].isna().all().sum())
        if empty == len(columns):
            texts.append(f'No patient here has "{name}", so this shows how the model does without that table.')
            continue
        if empty:
            texts.append(f'In "{name}", {empty:,} of the {count(len(columns), "column")} are empty for every patient.')
        texts += other_scales(model.encoder, patients, {name: columns})
    return [Notice(text, warning=True) for text in texts]


def _line(column: Column, level: str, centre: float, scale: float, here: _Summary, missing: float) -> Line:
    if level or column.low == column.high:
        scale = math.sqrt(max(centre * (1 - centre), 0)) if level else 0.0
    difference = (here.mean - centre) / (math.hypot(scale, here.deviation) / math.sqrt(2) or math.nan)
    return Line(column.name, column.label, level, centre, scale, here.mean, here.deviation, difference, missing)


def _unseen(column: Column, values: pd.Series) -> dict[str, int]:
    found = values[column.codes(values) == -2].value_counts()
    return {label_text(value): int(size) for value, size in found.items() if size and not is_missing(value)}


def _other_unit(column: Column, line: Line, here: _Summary) -> bool:
    """A change of unit moves most values out of range, or scales mean and spread alike. Case mix seldom does."""
    if column.low == column.high:
        return False
    if here.outside > 0.5 or (here.outside > 0.2 and column.whole and column.high - column.low == 1):
        return True
    if (column.high - column.low == 1 and column.whole) or not (line.deviation > 0 and here.known >= 10):
        return False
    spread = math.log(line.deviation / line.training_deviation)
    if column.low < 0 or line.mean <= 0:
        return abs(spread) > math.log(5)
    size = math.log(line.mean / line.training_mean)
    least = math.log(2 if abs(line.difference) > 1.5 else 5)
    return size * spread > 0 and abs(size) > least and abs(spread) > 0.7 * least


def _outcome(model: Model, cohort: Cohort, seen: bool) -> list[Notice]:
    record, texts = model.record, []
    if seen:
        texts.append("The model was fitted to these very patients, so the scores flatter it. Cross-validate instead.")
    if not (record.unit and cohort.unit) and not 0.2 < cohort.time.max() / model_limit(model, cohort) < 5:
        texts.append(
            f"Follow-up runs to {number(cohort.time.max())} here and {number(record.follow_up)} in training, and the "
            "unit of one is unknown, so they were taken to be alike. If they differ, state both units."
        )
    if len(record.causes) == 1 < len(cohort.causes):
        texts.append("This cohort has competing events and the model knows of none, so it will overstate the risk.")
    if len(cohort.causes) == 1 < len(record.causes):
        texts.append(
            "The model allows for competing events and this cohort records none. If they were counted as censoring, "
            "the observed risk is overstated."
        )
    notices = [Notice(text, warning=True) for text in texts]
    if record.unit and cohort.unit and record.unit != cohort.unit:
        notices.append(Notice(f"Times here are in {cohort.unit}, and were converted to the model's {record.unit}."))
    return notices
