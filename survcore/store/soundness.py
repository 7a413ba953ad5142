"""A checksum shows that a file is as it was written. This shows that what was written is a working model."""

import math
from collections.abc import Iterator
from dataclasses import astuple, fields, is_dataclass
from datetime import date
from typing import Any

import numpy as np

from survcore.consult.outlook import offered_horizons
from survcore.consult.patient import Value, as_frame
from survcore.consult.reference import Reference
from survcore.data.schema import Column, Schema
from survcore.evaluate.panel import LABELS, Panel
from survcore.models.baseline import Baseline
from survcore.models.cox import Cox
from survcore.models.model import Model, Record
from survcore.models.reuse import reusing
from survcore.stats.aalen_johansen import AalenJohansen
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.stats.kaplan_meier import KaplanMeier
from survcore.store.dossier import Dossier, Tested
from survcore.treatment.comparison import compare
from survcore.treatment.recommender import Recommender
from survcore.words import DAYS_IN

KINDS: dict[object, str] = {Floats: "f", Integers: "i", Flags: "b"}
# A score or a limit that cannot be estimated is NaN, and these may have no bound.
UNBOUNDED = {"Score", "Curve", "DecisionCurve", "Entry", "Balance", "Followed", "Overlap.reach", "Pooled.freedom"}
SLACK = 1e-6


def check_soundness(model: Model, dossier: Dossier | None) -> None:
    """Raises whatever the fault leads to, which the caller reports as damage."""
    _require(all(_holds_numbers(node) and _is_consistent(node) for node in _nodes((model, dossier))))
    with np.errstate(all="ignore"), reusing():
        _rehearse(model)
        if dossier:
            _check_reference(dossier.reference, model)
            for recommender in dossier.recommenders:
                _rehearse_advice(recommender, model)


def _require(holds: Any) -> None:
    if not np.all(holds):
        raise ValueError("not a working model")


def _nodes(value: Any) -> Iterator[Any]:
    if is_dataclass(value):
        yield value
        value = () if type(value) is Column else tuple(getattr(value, each.name) for each in fields(value) if each.init)
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else ():
        yield from _nodes(part)


def _holds_numbers(node: Any) -> bool:
    if isinstance(node, Column):
        return True
    for each in fields(node):
        value, name = getattr(node, each.name), type(node).__name__
        kind = KINDS.get(each.type) if each.name != "events" else None  # a life table's are fractions
        if kind and value.size and value.dtype.kind != kind:
            return False
        numbers = [part for part in (value.values() if isinstance(value, dict) else [value]) if _is_number(part)]
        if not UNBOUNDED & {name, f"{name}.{each.name}"} and not all(np.isfinite(part).all() for part in numbers):
            return False
    return True


def _is_number(value: Any) -> bool:
    return isinstance(value, float | np.ndarray)


def _is_consistent(node: Any) -> Any:
    match node:
        case Column(low=low, high=high, levels=levels):
            coded = all(0 <= code < len(levels) for code in (*node.rare, *node.digests.values()))
            return math.isfinite(high - low) and low <= high and len(set(levels)) == len(levels) and coded
        case Schema(columns=columns):
            return len({column.name for column in columns}) == len(columns)
        case Record():
            times = [0, node.start, *node.event_quantiles, node.follow_up]
            counted = 0 < node.events <= node.patients < 2**40 and 0 <= node.seed < 2**63
            return _rise(times) and counted and node.unit in (None, *DAYS_IN) and bool(date.fromisoformat(node.date))
        case Baseline():
            alike = node.jumps.shape == node.variances.shape and node.times.shape == node.jumps.shape[:1]
            least = min(each.min() for each in (node.times, node.jumps, node.variances, node.member_factors))
            return alike and least >= 0 and _rise(node.times) and _rise(node.block_starts)
        case KaplanMeier():
            chances = node.survival, node.low, node.high
            falls = _rise(-node.survival) and _are_chances(*chances)
            counted = bool(((node.events >= 0) & (node.events <= node.at_risk) & (node.at_risk > 0)).all())
            alike = _alike(node.times, node.at_risk, node.events, *chances)
            return alike and _rise(node.times) and _rise(node.delayed) and falls and counted
        case AalenJohansen(free=free, events=events):
            return _alike(events, free.events) and ((events >= 0) & (events <= free.events + SLACK)).all()
        case Tested():
            return bool(node.panels)
        case Panel():
            curves = all(_alike(*astuple(each)) for each in (node.calibration, node.calibration_groups, node.decision))
            drawn = curves and _alike(node.histogram, node.edges[1:]) and node.unit in (None, *DAYS_IN)
            return drawn and node.results.keys() == LABELS.keys() and node.horizon > 0
    return True


def _rise(values: Any) -> bool:
    return np.ndim(values) == 1 and bool((np.diff(values) >= -SLACK).all())


def _alike(*arrays: np.ndarray) -> bool:
    return all(each.shape == (len(arrays[0]),) for each in arrays)


def _are_chances(*arrays: Any) -> bool:
    return all(bool(np.all((each >= -SLACK) & (each <= 1 + SLACK))) for each in map(np.asarray, arrays))


def _made_up(schema: Schema) -> list[dict[str, Value]]:
    """Patients with the least values and the greatest, the second with some of them unknown."""
    least: dict[str, Value] = {each.name: each.levels[0] if each.levels else each.low for each in schema.columns}
    most = {each.name: each.levels[-1] if each.levels else each.high for each in schema.columns}
    return [least, most | dict.fromkeys(list(most)[:64:2]), most | dict.fromkeys(list(most)[1:64:2])]


def _rehearse(model: Model) -> None:
    record, encoder = model.record, model.encoder
    patients = as_frame(_made_up(encoder.schema), encoder.schema).infer_objects()
    times, terms = np.linspace(record.start, record.follow_up, 3), len(encoder.schema.terms)
    _require(_alike(np.zeros(terms), encoder.centre, encoder.scale, encoder.had_gaps, encoder.imputer.apart))
    _require(encoder.scale > 0)
    _require(encoder.slices is None or (len(encoder.slices) and encoder.slices.shape[1:] == (terms,)))
    free, (low, high) = model.survival(patients, times), model.survival_interval(patients, times)
    causes = [model.incidence(patients, times, cause=cause + 1) for cause in range(len(record.causes))]
    limits = model.incidence_interval(patients[:1], times) if len(causes) > 1 else ()
    _require(_are_chances(free, low, high, *causes, *limits, model.risk(patients)))
    _require(_are_chances(free - low, high - free, -np.diff(free), model.member_survival(patients, times)))
    _require(np.abs(sum(causes, free).to_numpy() - 1) < 0.01)
    if isinstance(model, Cox) and not model.pooling_skipped:
        _require(~(model.hazard_ratios["low"] > model.hazard_ratios["high"]))


def _check_reference(reference: Reference, model: Model) -> None:
    names = {column.name for column in model.encoder.schema.columns}
    _require(set(reference.order) == names and reference.typical.keys() <= names)
    _require(reference.typical.keys() >= {each.name for each in model.encoder.schema.columns if not each.levels})
    _require(0 <= reference.start < reference.horizon <= reference.end <= model.record.follow_up * (1 + 1e-9))
    _require(_rise([0, *reference.milestones, reference.end]) and offered_horizons(model, reference) != [])
    _require(_rise(reference.cuts) and len(reference.groups) == len(reference.cuts) + bool(len(reference.cuts)))


def _rehearse_advice(recommender: Recommender, model: Model) -> None:
    _require(len(set(recommender.arms)) == len(recommender.arms) and _rise(recommender.hazards.edges))
    _require(recommender.basis.unit == model.record.unit and recommender.basis.causes == model.record.causes)
    for values in _made_up(recommender.schema)[:2]:
        found = compare(recommender, values, recommender.horizon)
        _require([_are_chances(option.chance.free) for option in found.options])
    free = recommender.hazards.expected(np.zeros((1, 1, len(recommender.covariates.centre)))).free(recommender.horizon)
    _require(_are_chances(free) and free.size == len(recommender.arms) and recommender.source != "")
