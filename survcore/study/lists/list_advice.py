"""The recommender's part in scoring a list: its advice, and the arms under which no estimate may be given."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np
import pandas as pd

from survcore.consult.row_notes import as_column, kinds_of
from survcore.data.schema import Column
from survcore.stats.arrays import Flags, Integers
from survcore.treatment.overlap import SUPPORTED
from survcore.treatment.recommender import Recommender
from survcore.treatment.sample import FEWEST_IN_ARM
from survcore.treatment.verdicts import Standing

Compared = tuple[Standing, Flags]  # with patients x columns: which values are unlike the cohort's

RARE_ARM = -1  # beside the overlap rule's codes: an arm that the recommender left out


def obstacles(recommender: Recommender, patients: pd.DataFrame, arms: pd.Series, horizons: Sequence[float]) -> Integers:
    """patients x horizons: why each patient's own arm is unsupported, by the Patient page's rule. Unknown is no arm."""
    place = Column("", "", recommender.arms).codes(arms)
    codes = np.repeat(np.where(place == -2, RARE_ARM, SUPPORTED)[:, None], len(horizons), axis=1)
    if len(treated := np.flatnonzero(place >= 0)):
        known, unseen = recommender.covariates.standardise(patients.iloc[treated])
        for rows, x in recommender.fillings(known):
            for step, horizon in enumerate(horizons):
                found = recommender.overlap.obstacles(recommender.covariates, x, unseen[rows] & False, horizon)
                codes[treated[rows], step] = found[np.arange(len(rows)), place[treated[rows]]]
    return codes


def obstacle_text(recommender: Recommender, arm: str, code: int) -> str:
    if code in (SUPPORTED, RARE_ARM):
        return f"fewer than {FEWEST_IN_ARM} patients had it" * (code == RARE_ARM)
    place = int(Column("", "", recommender.arms).codes(pd.Series([arm]))[0])
    return recommender.overlap.why(recommender.covariates, place, code, recommender.basis.unit)


def compared(recommender: Recommender, patients: pd.DataFrame, horizon: float) -> Compared:
    known, unseen = recommender.covariates.standardise(patients)
    unlike, places, parts = unseen | recommender.covariates.beyond(known), [], []
    for rows, x in recommender.fillings(known):
        places.append(rows)
        parts.append(recommender.standing(x, unlike[rows], horizon))
    return _of(parts, np.argsort(np.concatenate(places))), unlike


def advice(recommender: Recommender, blocks: Sequence[Compared], horizon: float, worthwhile: float) -> pd.DataFrame:
    """What `recommend` gives, with each distinct verdict worded once."""
    standing, unlike = _of([each for each, _ in blocks], slice(None)), np.concatenate([each for _, each in blocks])
    first, kind = kinds_of(*_said(standing, unlike, worthwhile).T)
    verdicts = recommender.verdicts(_of([standing], first), unlike[first], horizon, worthwhile)
    labels = [(each.best, "yes" if each.clear else "no", each.kind, each.rival, each.reason) for each in verdicts]
    columns = zip(("best", "clear", "verdict", "rival", "reason"), zip(*labels, strict=True), strict=True)
    table = pd.DataFrame({name: as_column(texts, kind) for name, texts in columns})
    table[["lead", "lead_low", "lead_high"]] = standing.lead
    table[[f"free:{arm}" for arm in recommender.arms]] = np.where(standing.obstacles, np.nan, standing.free)
    return table


def _of(parts: Sequence[Standing], rows: Integers | slice) -> Standing:
    """These patients of all the parts together."""
    return Standing(
        *(np.concatenate([getattr(each, field.name) for each in parts])[rows] for field in fields(Standing))
    )


def _said(standing: Standing, unlike: Flags, worthwhile: float) -> Integers:
    """Everything that a verdict's words depend on."""
    lead = np.nan_to_num(standing.lead)
    sizes = np.round(100 * lead), np.sign(lead), np.sign(lead - worthwhile)
    flags = np.packbits(np.column_stack([standing.beaten, unlike]), axis=1)
    return np.column_stack([standing.best, standing.rival, standing.obstacles, flags, *sizes]).astype(np.int64)
