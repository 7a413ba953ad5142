"""The made-up patients that an explanation compares a patient with. They come from aggregates that the model holds."""

from functools import lru_cache

import numpy as np
from scipy.special import betaincinv

from survcore.drivers.risks import Risks
from survcore.models.encoder import Encoder
from survcore.models.model import Model
from survcore.models.slices import SLICES
from survcore.stats.arrays import Floats, Integers

MOST_CANDIDATES, MOST_CELLS = 48, 2_000_000  # sets of patients to choose from, and their values in all
STEPS = 8  # quantiles averaged in a slice, for a model that stored no slices


@lru_cache(maxsize=8)
def background(model: Model) -> Floats:
    """SLICES x terms. Each feature is spread over them as it was over the cohort, and features go together as there.

    Several such sets are drawn, and the one whose mean risk is nearest to that of them all is kept.
    """
    encoder, random = model.encoder, np.random.default_rng(model.record.seed)
    slices, terms = _slices(encoder), len(encoder.schema.terms)
    candidates = int(np.clip(MOST_CELLS // (SLICES * terms), 1, MOST_CANDIDATES))
    sets = np.stack([_patients(encoder, slices, _ranks(encoder, random)) for _ in range(candidates)])
    risks = Risks.of(model, model.record.event_quantiles[2::4]).rough(sets.reshape(-1, terms))
    means = risks.reshape(candidates, SLICES, -1).mean(axis=1)
    return sets[np.abs(means - means.mean(axis=0)).max(axis=1).argmin()].copy()


def _ranks(encoder: Encoder, random: np.random.Generator) -> Integers:
    """SLICES x terms: each patient's rank in each column, drawn with the cohort's correlations."""
    schema, imputer = encoder.schema, encoder.imputer
    # The imputer is blind to the treatment, so the arms are dealt out at random.
    drawn = imputer.gaussian.sample(SLICES, random)
    drawn[:, imputer.treatment] = random.standard_normal((SLICES, imputer.treatment.sum()))
    level = np.arange(len(schema.owner)) - schema.starts[schema.owner]
    along = imputer.scaling.by_column(drawn * np.where(schema.is_level, level * encoder.scale, 1.0))
    return along.argsort(axis=0).argsort(axis=0)


def _patients(encoder: Encoder, slices: Floats, ranks: Integers) -> Floats:
    """A category's levels fill the ranks in turn. A patient on a border has part of each, so the shares are exact."""
    schema = encoder.schema
    share = np.where(schema.is_level, encoder.centre, 0.0)
    before = share.cumsum() - share
    before -= before[schema.starts][schema.owner]
    levels = (SLICES * (before + share) - ranks).clip(0, 1) - (SLICES * before - ranks).clip(0, 1)
    return np.where(schema.is_level, (levels - encoder.centre) / encoder.scale, np.take_along_axis(slices, ranks, 0))


def _slices(encoder: Encoder) -> Floats:
    """SLICES x terms, rising."""
    fine = _from_moments(encoder) if encoder.slices is None else np.repeat(encoder.slices, SLICES, axis=0)
    return fine.reshape(SLICES, -1, fine.shape[1]).mean(axis=1)


def _from_moments(encoder: Encoder) -> Floats:
    """Quantiles x terms, of the beta distribution with each term's mean, deviation and range."""
    bulk = encoder.imputer.bulk
    scaling = bulk.narrowed(encoder.imputer.scaling)
    low, high = (np.array(scaling.ranges) - scaling.centre) / scaling.scale
    width = high - low
    mean = np.divide(-low, width, out=np.full(len(low), 0.5), where=width > 0).clip(1e-9, 1 - 1e-9)
    # With mean 0 and variance 1, a + b is -low * high - 1, which is 0 for a term that has only two values.
    size = np.maximum(-low * high - 1, 0.01)
    count = SLICES * int(np.clip(MOST_CELLS // (8 * SLICES * len(low)), 1, STEPS))
    quantiles = low + width * betaincinv(mean * size, (1 - mean) * size, (np.arange(count)[:, None] + 0.5) / count)
    return bulk.outward(quantiles - quantiles.mean(axis=0))
