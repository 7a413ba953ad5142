"""Standardised terms as the flexible models see them: outliers tamed, skewed numbers also as ranks, and bends."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from survcore.data.schema import Schema
from survcore.impute.completions import Completions
from survcore.models.splines import Splines
from survcore.stats.arrays import Floats, Integers
from survcore.stats.rounding import round_knots

SOFT_LIMIT = 3.0  # standard deviations, which a network's input approaches
HARD_LIMIT = 4.0  # standard deviations, at which a line stops
SKEWED = 1.0
RANK_LEVELS = np.linspace(0.0, 1.0, 21)
MOST_ROWS = 20_000  # that ranks and knots are learnt from
MOST_CURVED = 100  # numbers; with more, nothing bends
BEND = 0.25  # the standard deviation of a bend among a network's inputs
FULL_WIDTH = 32  # more inputs than this are scaled down, or a network's first step would overshoot
BLOCK = 2**15  # values worked on at once, which stay in the cache


@dataclass(frozen=True, eq=False)
class Inputs:
    kept: Integers  # every term that varies, less the first level of a category with only two
    ranked: Integers
    quantiles: Floats  # ranked terms x RANK_LEVELS
    curved: Integers  # positions among the kept and then the ranked terms
    splines: Splines

    @classmethod
    def learn(cls, terms: Floats, schema: Schema) -> "Inputs":
        varies = terms.max(axis=0) > terms.min(axis=0)
        pairs = [start for start, column in zip(schema.starts, schema.columns, strict=True) if len(column.levels) == 2]
        varies[pairs] = False
        sample, kept = terms[:: 1 + len(terms) // MOST_ROWS], np.flatnonzero(varies)
        ranked = np.flatnonzero(varies & ~schema.is_level & (np.abs((sample * sample * sample).mean(axis=0)) > SKEWED))
        quantiles = np.quantile(sample[:, ranked], RANK_LEVELS, axis=0).T
        graded = (np.diff(quantiles, axis=1) > 0).sum(axis=1) > 2
        ranked, quantiles = ranked[graded], round_knots(quantiles[graded])

        tamed = _tamed(sample, kept, ranked, quantiles, _ranks(quantiles))
        bends = ((tamed > tamed.min(axis=0)) & (tamed < tamed.max(axis=0))).any(axis=0)
        bends[: len(kept)] &= ~schema.is_level[kept] & ~np.isin(kept, ranked)  # a skewed number bends on its ranks
        curved = np.flatnonzero(bends & (bends.sum() <= MOST_CURVED))
        return cls(kept, ranked, quantiles, curved, Splines.learn(tamed[:, curved]))

    @property
    def network_width(self) -> int:
        return len(self.kept) + len(self.ranked) + int(self.splines.used[:, 0].sum())

    @property
    def spline_groups(self) -> Integers:
        """For each term of the spline model: 0 for a line, and from 1 up the number whose wave it is."""
        return np.pad(1 + np.nonzero(self.splines.used)[0], (len(self.kept) + len(self.ranked), 0))

    @property
    def network_terms(self) -> Integers:
        """For each of a network's inputs, the term that it is made of."""
        lines = np.append(self.kept, self.ranked)
        return np.append(lines, lines[self.curved[self.splines.used[:, 0]]])

    @property
    def spline_terms(self) -> Integers:
        """The same for the spline model's."""
        lines = np.append(self.kept, self.ranked)
        return np.append(lines, lines[self.curved[np.nonzero(self.splines.used)[0]]])

    def for_network(self, terms: Floats, dtype: type[np.floating] = np.float64) -> Floats:
        """With each number's gentlest bend ready made, which a small network is slow to find for itself."""
        return self._for_network(terms, self._narrowing, dtype)

    def for_spline(self, terms: Floats, out: Floats | None = None) -> Floats:
        bent = self.curved[self.curved < len(self.kept)]  # of the kept terms, only these need taming
        curved = np.append(np.arange(len(bent)), self.curved[len(bent) :] - len(self.kept) + len(bent))

        def design(block: Floats) -> list[Floats]:
            lines = block[:, self.kept]
            lines.clip(-HARD_LIMIT, HARD_LIMIT, out=lines)
            tamed = _tamed(block, self.kept[bent], self.ranked, self.quantiles, self._ranks)
            return [lines, tamed[:, len(bent) :], self.splines(tamed[:, curved])]

        return self._in_blocks(terms, np.empty((len(terms), len(self.spline_groups))) if out is None else out, design)

    def drawn_for_network(self, drawn: Completions) -> Completions:
        gaps = self._of_terms(drawn.places)
        parts = self.for_network(drawn.filled), gaps._for_network(drawn.values.T, self._narrowing)
        return _as_inputs(drawn, *parts, self.network_terms, gaps.network_terms)

    def drawn_for_spline(self, drawn: Completions) -> Completions:
        gaps = self._of_terms(drawn.places)
        parts = self.for_spline(drawn.filled), gaps.for_spline(drawn.values.T)
        return _as_inputs(drawn, *parts, self.spline_terms, gaps.spline_terms)

    def _of_terms(self, places: Integers) -> "Inputs":
        """Those of a table that has the terms at these places, however often."""
        (kept, lines), (ranked, ranks) = _among(places, self.kept), _among(places, self.ranked)
        curved, bends = _among(np.append(lines, len(self.kept) + ranks), self.curved)
        splines = Splines(self.splines.knots[bends], self.splines.mixing[bends], self.splines.used[bends])
        return Inputs(kept, ranked, self.quantiles[ranks], curved, splines)

    @property
    def _narrowing(self) -> float:
        return FULL_WIDTH / max(self.network_width, FULL_WIDTH)

    def _for_network(self, terms: Floats, narrowing: float, dtype: type[np.floating] = np.float64) -> Floats:
        def inputs(block: Floats) -> list[Floats]:
            tamed = _tamed(block, self.kept, self.ranked, self.quantiles, self._ranks)
            bends = BEND * self.splines(tamed[:, self.curved], waves=1) * narrowing
            return [np.multiply(tamed, narrowing, out=tamed), bends]

        return self._in_blocks(terms, np.empty((len(terms), self.network_width), dtype), inputs)

    @cached_property
    def _ranks(self) -> Floats:
        return _ranks(self.quantiles)

    def _in_blocks(self, terms: Floats, result: Floats, columns: Callable[[Floats], list[Floats]]) -> Floats:
        size = max(BLOCK // (1 + result.shape[1]), min(32 + 16 * len(self.ranked), 500))
        for start in range(0, len(terms), size):
            block = np.asfortranarray(terms[start : start + size])  # a term's values together, as each step wants them
            np.concatenate(columns(block), axis=1, out=result[start : start + size])
        return result


def _among(values: Integers, rising: Integers) -> tuple[Integers, Integers]:
    """The positions of the values that are among these others, and their positions there."""
    found = np.flatnonzero(np.isin(values, rising))
    return found, np.searchsorted(rising, values[found])


def _as_inputs(drawn: Completions, filled: Floats, values: Floats, term: Integers, gap: Integers) -> Completions:
    """From the inputs of the filled rows, each made of a `term`, and those of the draws, each made of a `gap`.

    A gap has the same inputs as its term, in the same order.
    """
    by_term, by_gap = np.argsort(term, kind="stable"), np.argsort(gap, kind="stable")
    gap = gap[by_gap]
    places = by_term[np.searchsorted(term[by_term], drawn.places[gap]) + np.arange(len(gap)) - gap.searchsorted(gap)]
    return replace(drawn, filled=filled, patients=drawn.patients[gap], places=places, values=values.T[by_gap])


def _ranks(quantiles: Floats) -> Floats:
    """Of each quantile, with a deviation of 1. A value shared by many patients takes the middle of their ranks."""
    tied = quantiles[:, :, None] == quantiles[:, None]
    return ((tied @ RANK_LEVELS) / tied.sum(-1) - 0.5) * np.sqrt(12)


def _tamed(terms: Floats, kept: Integers, ranked: Integers, quantiles: Floats, ranks: Floats) -> Floats:
    """The kept terms softly clipped, and then the ranked ones as ranks."""
    tamed = np.empty((len(terms), len(kept) + len(ranked)), order="F")
    plain, own = terms[:, kept], tamed[:, : len(kept)]
    np.divide(plain.clip(-1e6, 1e6, out=plain), SOFT_LIMIT, out=own)
    own *= own
    own += 1
    np.divide(plain, np.sqrt(own, out=own), out=own)
    for position, term in enumerate(ranked):
        tamed[:, len(kept) + position] = np.interp(terms[:, term], quantiles[position], ranks[position])
    return tamed
