"""How one patient's benefit would differ with another value, and which unknown value is most worth finding out."""

from dataclasses import dataclass

import numpy as np

from survcore.consult.patient import Value, Values
from survcore.errors import InputError
from survcore.stats.arrays import Flags, Floats, Integers
from survcore.treatment.comparison import comparator_number
from survcore.treatment.hazards import limits
from survcore.treatment.overlap import SUPPORTED
from survcore.treatment.recommender import Recommender, one_patient
from survcore.treatment.verdicts import Standing
from survcore.words import listing, percent

POINTS = 21
RESULTS = 8  # equally likely results that are tried for each test
MOST_TESTS = 5


@dataclass(frozen=True, eq=False)
class Along:
    """Each other arm's benefit over the comparator, as arms x points. It is NaN where the data cannot say.

    The points are `levels` for a category, and otherwise `values`, which span the cohort's range.
    """

    name: str
    label: str
    values: Floats
    levels: tuple[str, ...]
    own: Value
    comparator: str
    arms: tuple[str, ...]
    benefit: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class MissingTest:
    """The chance that its result would put another arm first, and that it would change either that or the verdict."""

    name: str
    label: str
    switches: float
    changes: float


@dataclass(frozen=True)
class MissingTests:
    tests: tuple[MissingTest, ...]  # the most telling first; none if nothing is unknown

    @property
    def sentence(self) -> str | None:
        if not self.tests:
            return None
        first = self.tests[0]
        if not first.changes:
            return "No single unknown value is likely to change the choice."
        what, chance = ("choice", first.switches) if first.switches else ("verdict", first.changes)
        odds = "would almost certainly" if chance > 0.95 else f"has about a {percent(round(chance, 1))} chance to"
        return f"Finding out {first.label} would help most: it {odds} change the {what}."


def along(recommender: Recommender, values: Values, name: str, comparator: str, horizon: float | None = None) -> Along:
    """This compares patients who differ in one value. It is not the effect of changing that value."""
    horizon, base = recommender.checked(horizon), comparator_number(recommender, comparator)
    schema, scaling = recommender.schema, recommender.covariates.encoder.imputer.scaling
    if name not in (names := [column.name for column in schema.columns]):
        raise InputError(f'The benefit does not depend on "{name}". Choose from {listing(names)}.')
    column, terms = schema.columns[place := names.index(name)], np.flatnonzero(schema.owner == names.index(name))
    known, unlike = recommender.read({**one_patient(values), name: None})
    points = np.arange(len(column.levels), dtype=float)
    if not column.levels:
        points = _points(recommender, place, values.get(name))
    rows = np.repeat(known, len(points), axis=0)
    rows[:, terms] = (
        (np.eye(len(points)) if column.levels else points[:, None]) - scaling.centre[terms]
    ) / scaling.scale[terms]

    x, hazards = recommender.covariates.design(rows), recommender.hazards
    free, drawn = hazards.expected(x).free(horizon).mean(-1), hazards.plausible(x).free(horizon)
    fine = recommender.overlap.obstacles(recommender.covariates, x, unlike.repeat(len(x), 0), horizon) == SUPPORTED
    others = [each for each in range(len(recommender.arms)) if each != base]
    parts = free[:, others] - free[:, [base]], *limits(drawn[:, others] - drawn[:, [base]])
    benefit, low, high = (np.where(fine[:, others] & fine[:, [base]], part, np.nan).T for part in parts)
    arms = recommender.arms[base], tuple(recommender.arms[each] for each in others)
    return Along(name, column.label, points, column.levels, values.get(name), *arms, benefit, low, high)


def missing_tests(
    recommender: Recommender, values: Values, horizon: float | None = None, worthwhile: float = 0.0
) -> MissingTests:
    """Each unknown is given its plausible results in turn, with the others still unknown."""
    horizon, (known, unlike) = recommender.checked(horizon, worthwhile), recommender.read(values)
    schema, covariates = recommender.schema, recommender.covariates
    if unlike.any() or not np.isnan(known).any():
        return MissingTests(())
    drawn = covariates.encoder.imputer.draws(known)[0]
    x, unknown = covariates.design(known), np.flatnonzero(np.isnan(known[0, schema.starts]))
    now, tests = _choices(recommender, recommender.standing(x, unlike, horizon), worthwhile), []
    places, tried = _most_telling(recommender, x[0], unknown).tolist(), []
    for place in places:
        terms, rows = np.flatnonzero(schema.owner == place), np.repeat(known, RESULTS, axis=0)
        ordered = drawn[np.lexsort(drawn[:, terms].T)]
        rows[:, terms] = ordered[((np.arange(RESULTS) + 0.5) * len(drawn) / RESULTS).astype(int)][:, terms]
        tried.append(rows)
    standing = recommender.standing(
        recommender.covariates.design(np.vstack(tried)), unlike.repeat(RESULTS * len(tried), 0), horizon
    )
    best, clear = _choices(recommender, standing, worthwhile)
    for place, arm, sure in zip(places, best.reshape(-1, RESULTS), clear.reshape(-1, RESULTS), strict=True):
        column, moved = schema.columns[place], arm != now[0]
        switches, changes = float((moved & (arm >= 0)).mean()), float((moved | (sure != now[1])).mean())
        tests.append(MissingTest(column.name, column.label, switches, changes))
    return MissingTests(tuple(sorted(tests, key=lambda test: (-test.switches, -test.changes))))


def _choices(recommender: Recommender, standing: Standing, worthwhile: float) -> tuple[Integers, Flags]:
    return standing.best, (standing.lead[:, 1] > worthwhile) & ~np.isin(standing.best, recommender.doubted)


def _points(recommender: Recommender, place: int, own: Value) -> Floats:
    """Even steps over the range, the patient's own value, and both sides of any edge at which an arm was withheld."""
    column, scaling = recommender.schema.columns[place], recommender.covariates.encoder.imputer.scaling
    term, step = recommender.schema.starts[place], 0.5 if column.whole else (column.high - column.low) / 1000
    conditions = [each for group in recommender.covariates.subgroups for each in group.conditions if each.term == term]
    edges = [
        each.cut * scaling.scale[term] + scaling.centre[term] + side for each in conditions for side in (-step, step)
    ]
    points = np.array([*np.linspace(column.low, column.high, POINTS), *edges, *[own] * isinstance(own, float | int)])
    points = points[~np.isnan(points)]
    return np.unique((points.round() if column.whole else points).clip(column.low, column.high))


def _most_telling(recommender: Recommender, x: Floats, unknown: Integers) -> Integers:
    """Of many unknown columns, the few that bear most on overlap, the relative effect and the risk, in that order."""
    if len(unknown) <= MOST_TESTS:
        return unknown
    covariates, weights = recommender.covariates, recommender.hazards.estimate[..., -x.shape[1] :]
    relative = np.ptp(weights, axis=1).sum(0) + 0.1 * np.ptp(recommender.overlap.propensity.weights, axis=1)
    bearing = x.std(0) * (3 * relative + 0.3 * np.abs(weights).mean(1).sum(0))
    own = covariates.groups.column >= 0
    by_column = np.bincount(covariates.groups.column[own], bearing[own], len(recommender.schema.columns))
    for group, share in zip(covariates.subgroups, covariates.inside(x).mean(0), strict=True):
        by_column[recommender.schema.owner[[each.term for each in group.conditions]]] += 10 * share * (1 - share)
    return unknown[np.argsort(-by_column[unknown], kind="stable")[:MOST_TESTS]]
