"""The recommender's part in scoring a list: its advice, and the arms under which no estimate may be given."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from survcore.data.schema import Column
from survcore.stats.arrays import Flags, Integers
from survcore.treatment.overlap import SUPPORTED
from survcore.treatment.recommender import Recommender
from survcore.treatment.sample import FEWEST_IN_ARM
from survcore.treatment.verdicts import CANNOT_SAY

WORDS = ("best", "clear", "verdict", "rival", "reason")
IN_DOUBT = "No advice is given, because of the values in the note."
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


def unsettled(recommender: Recommender, advice: pd.DataFrame, arms: pd.Series) -> pd.Series:
    """The patients' arms, less those that their own advice gives a chance for. Such an arm meets no obstacle."""
    place = Column("", "", recommender.arms).codes(arms)
    chances = advice[[f"free:{arm}" for arm in recommender.arms]].to_numpy()
    return arms.where((place < 0) | np.isnan(chances[np.arange(len(place)), place.clip(min=0)]))


def as_columns(advice: pd.DataFrame) -> pd.DataFrame:
    """What `recommend` gives, as a list's scores show it."""
    words = advice.assign(clear=advice["clear"].map({True: "yes", False: "no"}))[list(WORDS)].astype("category")
    figures = advice.drop(columns=list(WORDS)).rename(columns={"low": "lead_low", "high": "lead_high"})
    return pd.concat([words, figures], axis=1)


def abstaining(advice: pd.DataFrame, rows: Flags) -> pd.DataFrame:
    advice.loc[rows] = np.nan
    for name, text in (("clear", "no"), ("verdict", CANNOT_SAY), ("reason", IN_DOUBT)):
        advice[name] = advice[name].cat.set_categories(sorted({*advice[name].cat.categories, text})).fillna(text)
    return advice
