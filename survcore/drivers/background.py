"""The made-up patients that an explanation compares a patient with. They come from aggregates that the model holds."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy.special import betaincinv

from survcore.drivers.risks import Risks
from survcore.impute.scaling import Scaling
from survcore.impute.spread import DRAWS
from survcore.models.encoder import Encoder
from survcore.models.model import Model
from survcore.models.slices import SLICES
from survcore.stats.arrays import Floats

MOST_CANDIDATES, MOST_CELLS = 48, 2_000_000  # sets of patients to choose from, and their values in all
STEPS, MOST_QUANTILES = 8, 60_000  # in a slice and in all, where slices come from moments


@lru_cache(maxsize=8)
def background(model: Model) -> Floats:
    """SLICES x terms. Each feature is spread over them as it was over the cohort, and features go together as there.

    Several such sets are drawn, and the one whose mean risk is nearest to that of them all is kept.
    """
    encoder, random = model.encoder, np.random.default_rng(model.record.seed)
    scaling, terms = Scaling(encoder.schema, encoder.centre, encoder.scale), len(encoder.schema.terms)
    slices, candidates = _slices(encoder, scaling), int(np.clip(MOST_CELLS // (SLICES * terms), 1, MOST_CANDIDATES))
    sets = np.stack([_patients(scaling, slices, drawn) for drawn in _draws(encoder, candidates, random)])
    risks = Risks.of(model, model.record.event_quantiles[2::4]).rough(sets.reshape(-1, terms))
    means = risks.reshape(candidates, SLICES, -1).mean(axis=1)
    return sets[np.abs(means - means.mean(axis=0)).max(axis=1).argmin()].copy()


def _draws(encoder: Encoder, sets: int, random: np.random.Generator) -> Iterator[Floats]:
    """Sets of SLICES x terms that have the cohort's correlations."""
    imputer, terms = encoder.imputer, len(encoder.schema.terms)
    # Terms past the imputer's own are those of further tables, which the encoder draws as it would their gaps.
    further = np.arange(terms) >= len(imputer.treatment)
    unknown = np.where(further, np.nan, 0.0)[None]
    others = encoder.completions(unknown).table()[0][:, further] if further.any() else np.empty((DRAWS, 0))
    for _ in range(sets):
        drawn = imputer.gaussian.sample(SLICES, random)
        # The imputer is blind to the treatment and to rare terms, so they are dealt out at random.
        drawn[:, imputer.apart] = random.standard_normal((SLICES, imputer.apart.sum()))
        yield np.hstack([drawn, others[random.choice(DRAWS, SLICES, replace=False)]])


def _patients(scaling: Scaling, slices: Floats, drawn: Floats) -> Floats:
    """Each patient takes the slice of their rank among the `drawn`.

    A category's levels fill the ranks in turn. A patient on a border has part of each, so the shares are exact.
    """
    schema = scaling.schema
    level = np.arange(len(schema.owner)) - schema.starts[schema.owner]
    along = scaling.by_column(drawn * np.where(schema.is_level, level * scaling.scale, 1.0))
    ranks, share = along.argsort(axis=0).argsort(axis=0), np.where(schema.is_level, scaling.centre, 0.0)
    before = share.cumsum() - share
    before -= before[schema.starts][schema.owner]
    levels = (SLICES * (before + share) - ranks).clip(0, 1) - (SLICES * before - ranks).clip(0, 1)
    return np.where(schema.is_level, (levels - scaling.centre) / scaling.scale, np.take_along_axis(slices, ranks, 0))


def _slices(encoder: Encoder, scaling: Scaling) -> Floats:
    """SLICES x terms, rising. They come from the terms' moments where the encoder stored none."""
    bulk = encoder.imputer.bulk
    if encoder.slices is None:
        own = bulk.outward(_from_moments(bulk.narrowed(encoder.imputer.scaling)))
    else:
        own = _averaged(np.repeat(encoder.slices, SLICES, axis=0))
    return own if own.shape[1] == len(scaling.centre) else np.hstack([own, _from_moments(scaling)[:, own.shape[1] :]])


def _from_moments(scaling: Scaling) -> Floats:
    """The slices of the beta distribution that has each term's mean, deviation and range."""
    low, high = (np.array(scaling.ranges) - scaling.centre) / scaling.scale
    width = high - low
    mean = np.divide(-low, width, out=np.full(len(low), 0.5), where=width > 0).clip(1e-9, 1 - 1e-9)
    # With mean 0 and variance 1, a + b is -low * high - 1, which is 0 for a term that has only two values.
    size = np.maximum(-low * high - 1, 0.01)
    count = SLICES * int(np.clip(MOST_QUANTILES // (SLICES * len(low)), 1, STEPS))
    quantiles = low + width * betaincinv(mean * size, (1 - mean) * size, (np.arange(count)[:, None] + 0.5) / count)
    return _averaged(quantiles - quantiles.mean(axis=0))


def _averaged(rising: Floats) -> Floats:
    return rising.reshape(SLICES, -1, rising.shape[1]).mean(axis=1)
