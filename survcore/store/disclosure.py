"""What is taken out of a model and its dossier on their way into a file. Predictions stay the same.

Ranges, knots and the imputer's statistics were rounded in training already. docs/sharing.md lists it all.
"""

import re
from collections.abc import Callable
from dataclasses import astuple, fields, is_dataclass, replace
from typing import Any, TypeVar

import numpy as np

from survcore.consult.outlook import offered_horizons
from survcore.data.cohort import Notice
from survcore.data.schema import Column, Schema
from survcore.errors import InputError
from survcore.evaluate.calibration import Curve
from survcore.evaluate.panel import Panel
from survcore.models.encoder import Encoder
from survcore.models.model import Model
from survcore.stats.aalen_johansen import AalenJohansen
from survcore.stats.arrays import Floats
from survcore.stats.life_table import on_round_times, weighted_on_round_times
from survcore.stats.round_times import round_times
from survcore.stats.rounding import FEWEST_PATIENTS, nice_step, rounded
from survcore.store.dossier import Dossier
from survcore.treatment.balance import Balance
from survcore.treatment.followed import Followed
from survcore.treatment.overlap import Overlap
from survcore.treatment.sample import Basis
from survcore.treatment.subgroups import Subgroup
from survcore.words import count

Value = TypeVar("Value")
Rules = dict[type, Callable[[Any], Any]]


def is_discreet(encoder: Encoder) -> bool:
    """Survcore 0.1.0 kept exact ranges, and the covariances of rare levels."""
    return encoder.imputer.rare is not None


def check_size(model: Model) -> None:
    """A model of Survcore 0.1.0 is stored with its exact values already, so a copy gives nothing more away."""
    if model.record.patients < FEWEST_PATIENTS and is_discreet(model.encoder):
        raise InputError(
            f"A model of {count(model.record.patients, 'patient')} would give their values away. "
            f"A model file takes at least {FEWEST_PATIENTS}."
        )


def discreet_model(model: Model) -> Model:
    return rewritten(model, _rare_levels(model)) if is_discreet(model.encoder) else model


def discreet_dossier(dossier: Dossier, model: Model) -> Dossier:
    if dossier.discreet:
        return dossier
    reference = dossier.reference
    horizons = [reference.horizon, *(each.horizon for each in dossier.recommenders)]
    ticks = [time for most in range(3, 13) for time in round_times(reference.end, model.record.unit, most)]
    grid = np.unique([reference.start, reference.end, *offered_horizons(model, reference), *horizons, *ticks])
    grid = grid[grid > 0]

    def followed(each: Followed) -> Followed:
        recommended, other = (weighted_on_round_times(curve, grid) for curve in (each.recommended, each.other))
        return replace(each, recommended=recommended, other=other)

    rules = _rare_levels(model, *(each.schema for each in dossier.recommenders)) | {
        AalenJohansen: lambda curve: on_round_times(curve, grid),
        Followed: followed,
        Overlap: lambda overlap: replace(overlap, reach=_earlier(overlap.reach, grid)),
        Panel: _rough_panel,
    }
    return replace(rewritten(dossier, rules), discreet=True)


def _earlier(times: Floats, grid: Floats) -> Floats:
    """An arm's reach is one of its patients' times. It is rounded down, but past no horizon on offer."""
    finite = np.where(np.isfinite(times), times, 1.0)
    reached = np.append(0, grid)[np.searchsorted(grid, finite, side="right")]
    return np.where(np.isfinite(times), np.maximum(rounded(finite, nice_step(finite / 50), np.floor), reached), times)


def _rough_panel(panel: Panel) -> Panel:
    """The ends of its curves are single patients' risks, which could be solved for their rows."""
    step = nice_step(panel.edges[-1] / 500)
    curve, groups = (
        Curve(*(rounded(values, step) for values in astuple(each)))
        for each in (panel.calibration, panel.calibration_groups)
    )
    edges = np.linspace(0, rounded(panel.edges[-1], step), len(panel.edges))
    return replace(panel, calibration=curve, calibration_groups=groups, edges=edges)


def _rare_levels(model: Model, *others: Schema) -> Rules:
    """Rules that rename them wherever they are quoted. A level may be rare only among a recommender's patients."""
    phrases: dict[str, str] = {}
    arms: dict[str, str] = {}
    for column in (each for schema in (*others, model.encoder.schema) for each in schema.columns if each.rare):
        for old, new in zip(column.levels, column.discreet().levels, strict=True):
            if old != new:
                leads = f"{column.name}=", f"{column.label}: ", f"{column.label} ", f"{column.label} other than "
                phrases |= {lead + old: lead + new for lead in leads}
                arms |= {old: new} if column.name == model.record.treatment else {}
    sizes = [f" ({count(size, 'patient')})" for size in range(1, FEWEST_PATIENTS)]
    phrases |= {old + size: new + size for old, new in arms.items() for size in sizes}
    pattern = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))

    def text(said: str) -> str:
        return re.sub(rf"(?<!\w)(?:{pattern})(?!\w)", lambda found: phrases[found[0]], said) if phrases else said

    def basis(each: Basis) -> Basis:
        named = {arm: name for arm, name in each.names.items() if arm in each.patients | each.too_small}
        names = {arms.get(arm, arm): arms.get(arm, name) for arm, name in named.items()}
        return replace(each, names=names, too_small={arms.get(arm, arm): n for arm, n in each.too_small.items()})

    return {
        Column: Column.discreet,
        Notice: lambda notice: replace(notice, text=text(notice.text)),
        Subgroup: lambda group: replace(group, text=text(group.text)),
        Balance: lambda each: Balance(
            tuple(map(text, each.terms)), each.before.round(3), each.after.round(3), each.effective
        ),
        Basis: basis,
    }


def rewritten(value: Value, rules: Rules) -> Value:
    """A copy of a tree of dataclasses, with each node that has a rule put through it."""
    found: Any = value
    if type(value) in rules:
        found = rules[type(value)](value)
    elif is_dataclass(value) and not isinstance(value, type):
        parts = {each.name: rewritten(getattr(value, each.name), rules) for each in fields(value) if each.init}
        found = replace(value, **parts)
    elif isinstance(value, tuple):
        found = tuple(rewritten(each, rules) for each in value)
    elif isinstance(value, dict):
        found = {name: rewritten(each, rules) for name, each in value.items()}
    return found
