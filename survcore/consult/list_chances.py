"""The Patient page's figures for many patients, as the columns of a table."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from survcore.consult.reference import Reference
from survcore.errors import InputError
from survcore.evaluate.horizons import spelt
from survcore.models.model import Model
from survcore.stats.arrays import Floats
from survcore.words import duration, number


def check_horizons(horizons: Sequence[float], reference: Reference, unit: str | None) -> tuple[float, ...]:
    """Rising, and the model's usual one if there are none."""
    for horizon in horizons:
        if not reference.start < horizon <= reference.end * (1 + 1e-9):
            first = spelt(reference.start, unit, 1) if reference.start else "0"
            raise InputError(
                f"The model cannot predict at {spelt(horizon, unit)}. Choose a horizon after {first} and no later "
                f"than {spelt(reference.end, unit, -1)}, when its cohort's follow-up runs out."
            )
    return tuple(sorted({min(float(horizon), reference.end) for horizon in horizons})) or (reference.horizon,)


def _horizon_names(horizons: Sequence[float], unit: str | None) -> list[str]:
    """`5_years`. Where that would give two of them one name, all are exact: `1826_days`."""
    spoken = [duration(horizon, unit) for horizon in horizons]
    if len(set(spoken)) < len(spoken):
        spoken = [f"{number(horizon, 10)} {unit or 'time units'}" for horizon in horizons]
    return [re.sub(r"\s+", "_", each.replace(",", "")) for each in spoken]


def chances(
    model: Model, reference: Reference, patients: pd.DataFrame, horizons: Sequence[float], intervals: bool
) -> list[dict[str, Floats]]:
    """The columns of each horizon. The first is survival, or where events compete the incidence, with its limits."""
    given, causes = reference.start, model.record.causes
    free = model.survival(patients, horizons, given=given).to_numpy()
    own, *others = np.moveaxis(model.incidences(patients, horizons, given=given), -1, 0)
    competing = {f"competing_{cause.replace(' ', '_')}": each for cause, each in zip(causes[1:], others, strict=True)}
    lead = "incidence" if competing else "survival"
    found = {f"{lead}_{{}}": own if competing else free}
    if intervals:
        interval = model.incidence_interval if competing else model.survival_interval
        low, high = interval(patients, horizons, given=given)
        found |= {f"{lead}_{{}}_low": low.to_numpy(), f"{lead}_{{}}_high": high.to_numpy()}
    if competing:
        found |= {f"{name}_{{}}": each for name, each in (competing | {"survival": free}).items()}
    return [
        {when.join(name.rsplit("{}", 1)): values[:, place] for name, values in found.items()}
        for place, when in enumerate(_horizon_names(horizons, model.record.unit))
    ]


def ranking(model: Model, reference: Reference, patients: pd.DataFrame) -> dict[str, Floats]:
    """The risk score, and the group of the cohort's patients with such scores, counted from 1 for the lowest."""
    risk = model.risk(patients).to_numpy()
    group = {f"risk_group_of_{len(reference.groups)}": np.searchsorted(reference.cuts, risk) + 1.0}
    return {"risk": risk} | (group if reference.groups else {})
