"""How good the fills are on the user's own data: hide known cells, fill them in seven ways, and score each."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
import torch

from survcore.data.cohort import Cohort
from survcore.data.schema import Schema
from survcore.errors import InputError
from survcore.impute.imputer import Imputer
from survcore.impute.published import PublishedRule
from survcore.impute.scaling import Scaling
from survcore.impute.spread import DRAWS
from survcore.nets.device import falls_back, pick_device
from survcore.stats.arrays import Flags, Floats
from survcore.work.monitor import Monitor, Progress

SHARES = (0.05, 0.10, 0.15)
DEFAULT = "Survcore"
MOST_PATIENTS, MOST_COLUMNS, MOST_CELLS = 3000, 400, 200_000
MOST_PAIRED = 500  # patients whose distances from one another are measured
FEWEST_CELLS = 60
BORROWING, FEWEST_BORROWED = 0.25, 50  # the share of patients given real gaps, and the cells that must hide
NEIGHBOURS = 10


@dataclass(frozen=True)
class Score:
    """`rmse` is in standard deviations, and `accuracy` is of categories; either is None where no such cell was hidden.

    `cosine` is the mean similarity of a filled row to the true one, with every term scaled from 0 to 1.
    `dissimilarity` is the mean distance between two patients as a share of the true one: under 1, fills blur them.
    """

    method: str
    share: float
    cells: int
    rmse: float | None
    accuracy: float | None
    cosine: float
    dissimilarity: float


@dataclass(frozen=True)
class Comparison:
    """`patients` and `columns` are those used, which for a large cohort are a sample."""

    patients: int
    columns: int
    scores: tuple[Score, ...]
    coverage: float | None  # the share of hidden numbers inside the default's 90% ranges
    like_gaps: tuple[Score, ...] = ()  # with cells hidden in the cohort's own patterns, if it has enough gaps
    like_gaps_coverage: float | None = None

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(map(asdict, self.scores)).set_index(["share", "method"]).astype(float)


@falls_back
def compare(
    cohort: Cohort, seed: int = 0, device: str | torch.device = "auto", monitor: Monitor | None = None
) -> Comparison:
    """Every method is fitted without the hidden cells, and gives whole counts and real categories."""
    where = pick_device(device, min(len(cohort), MOST_PATIENTS))
    monitor, random = monitor or Monitor(), np.random.default_rng(seed)
    features = cohort.features.drop(columns=cohort.treatment or [])
    gappiest = np.argsort(-features.isna().sum().to_numpy(), kind="stable")[:MOST_COLUMNS]
    rows = random.permutation(len(features))[: min(MOST_PATIENTS, MOST_CELLS // max(len(gappiest), 1))]
    features = features.iloc[rows, np.sort(gappiest)]
    known = np.flatnonzero(features.notna().to_numpy())
    if len(known) < FEWEST_CELLS:
        raise InputError(
            f"The comparison hides known values, so it needs a table with at least {FEWEST_CELLS} of them."
        )

    masks = [np.zeros(features.shape, dtype=bool) for _ in SHARES]
    for hidden, share in zip(masks, SHARES, strict=True):
        hidden.flat[random.choice(known, round(share * len(known)), replace=False)] = True
    rounds = list(zip(SHARES, masks, strict=True))
    if (borrowed := _borrowed_gaps(features.isna().to_numpy(), random)).sum() >= FEWEST_BORROWED:
        rounds.append((float(borrowed.sum() / len(known)), borrowed))

    scores, covered = [], []
    for done, (share, hidden) in enumerate(rounds):
        monitor.report(Progress(done / len(rounds)))
        found, inside = _round(features, hidden, share, seed, where, monitor, random)
        scores.append(found)
        covered.append(inside)
    monitor.report(Progress(1.0))
    at_random, like_gaps = slice(len(SHARES)), slice(len(SHARES), None)
    return Comparison(
        patients=len(features),
        columns=features.shape[1],
        scores=sum(scores[at_random], ()),
        coverage=_share_inside(covered[at_random]),
        like_gaps=sum(scores[like_gaps], ()),
        like_gaps_coverage=_share_inside(covered[like_gaps]),
    )


def _borrowed_gaps(gaps: Flags, random: np.random.Generator) -> Flags:
    """The known cells that some of the patients lose by each taking on the gaps of another patient who has any."""
    if not len(lenders := np.flatnonzero(gaps[:, ~gaps.all(axis=0)].any(axis=1))):
        return np.zeros_like(gaps)
    borrows: Flags = random.random((len(gaps), 1)) < BORROWING
    hidden: Flags = borrows & gaps[random.choice(lenders, len(gaps))] & ~gaps
    hidden[:, (hidden | gaps).all(axis=0)] = False
    return hidden


def _share_inside(covered: list[Flags]) -> float | None:
    return float(np.concatenate(covered).mean()) if sum(map(len, covered)) else None


def _round(
    features: pd.DataFrame,
    hidden: Flags,
    share: float,
    seed: int,
    device: torch.device,
    monitor: Monitor,
    random: np.random.Generator,
) -> tuple[tuple[Score, ...], Flags]:
    """Each method's score, and whether each hidden number was inside the default's 90% range."""
    shown = features.mask(hidden)
    imputer, terms, _ = Imputer.learn(Schema.learn(shown), shown, None, seed, device, monitor)
    scaling, schema = imputer.scaling, imputer.scaling.schema
    hidden = hidden[:, features.columns.get_indexer([column.name for column in schema.columns])]
    truth = scaling.standardise(features)
    draw, low, high = _draws(imputer, terms, random)
    fills = {
        DEFAULT: imputer.fill(terms.copy()),
        "Published rule": PublishedRule.learn(terms, seed, device, monitor.silent()).fill(terms.copy()),
        "Mean": np.nan_to_num(terms),
        "Median": np.where(np.isnan(terms) & ~schema.is_level, np.nanmedian(terms, axis=0), np.nan_to_num(terms)),
        "Posterior draw": draw,
        "Conditional mean": imputer.fill(terms.copy(), "conditional"),
        "KNN": _nearest_neighbours(terms, scaling),
    }
    scores = tuple(_score(method, share, filled, truth, hidden, scaling) for method, filled in fills.items())
    return scores, ((low - 1e-9 <= truth) & (truth <= high + 1e-9))[hidden[:, schema.owner] & ~schema.is_level]


def _draws(imputer: Imputer, terms: Floats, random: np.random.Generator) -> Floats:
    """One draw for each patient, and the ends of the 90% ranges: 3 x patients x terms."""
    parts = []
    for block in np.array_split(terms, 1 + terms.size // 8192):
        drawn = imputer.draws(block)
        one = drawn[np.arange(len(block)), random.integers(DRAWS, size=len(block))]
        parts.append([one, *np.quantile(drawn, [0.05, 0.95], axis=1, method="inverted_cdf")])
    return np.concatenate(parts, axis=1)


def _nearest_neighbours(terms: Floats, scaling: Scaling) -> Floats:
    from sklearn.impute import KNNImputer

    weights = np.sqrt(scaling.importance)
    return KNNImputer(n_neighbors=NEIGHBOURS).fit_transform(terms * weights) / weights


def _score(method: str, share: float, filled: Floats, truth: Floats, hidden: Flags, scaling: Scaling) -> Score:
    """filled, truth: patients x terms. hidden: patients x columns."""
    schema = scaling.schema
    is_level, values = schema.is_level[schema.starts], scaling.values(filled)[:, schema.owner]
    raw = np.where(schema.is_level, values == np.arange(len(schema.owner)) - schema.starts[schema.owner], values)
    filled = (raw - scaling.centre) / scaling.scale
    # A hidden level that no shown patient has is NaN in `truth`, and counts as a miss.
    errors = np.add.reduceat((filled - truth) ** 2, schema.starts, axis=1)
    numbers, levels = errors[hidden & ~is_level], errors[hidden & is_level] < 1e-9

    # The cohort's real gaps are at the mean in both tables.
    truth, filled = np.nan_to_num(truth), np.where(np.isnan(truth), 0.0, filled)
    low, high = scaling.ranges
    true_row, row = torch.from_numpy(
        (scaling.raw(np.stack([truth, filled])) - low) / np.where(high > low, high - low, 1)
    )
    cosine = torch.cosine_similarity(true_row, row)[true_row.any(dim=1)].mean()
    true_apart, apart = (
        torch.pdist(torch.from_numpy(table[:MOST_PAIRED] * np.sqrt(scaling.importance))).mean()
        for table in (truth, filled)
    )
    return Score(
        method=method,
        share=share,
        cells=int(hidden.sum()),
        rmse=float(np.sqrt(numbers.mean())) if len(numbers) else None,
        accuracy=float(levels.mean()) if len(levels) else None,
        cosine=float(cosine.nan_to_num(1.0)),
        dissimilarity=float((apart / true_apart).nan_to_num(1.0)),
    )
