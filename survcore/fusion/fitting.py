"""`fuse`: one model from the clinical columns and every further table."""

from collections.abc import Callable
from threading import Event

import numpy as np
import torch

from survcore.data.cautions import entry_cautions
from survcore.data.cohort import Cohort
from survcore.errors import InputError, check_whole
from survcore.evaluate.horizons import check_horizon, supported
from survcore.fusion.encoder import CLINICAL
from survcore.fusion.errors import chance_by, error_correlation, error_matrix, wrong_shares
from survcore.fusion.learning import FEWEST_EVENTS, FEWEST_PATIENTS, Learnt, learn
from survcore.fusion.model import Fused, Modality, combined
from survcore.fusion.presence import presence_cautions
from survcore.fusion.weights import WEIGHTINGS, Mix, averaged, closed_form, non_negative, stacked
from survcore.models.model import Record
from survcore.models.training import record_of
from survcore.nets.batches import FOLDS
from survcore.nets.device import falls_back, pick_device
from survcore.stats.arrays import Floats
from survcore.words import DAYS_IN, count, listing
from survcore.work.monitor import Monitor, Progress

MOST_MEMBERS = 500
RESAMPLES = 200


@falls_back
def fuse(
    cohort: Cohort,
    *,
    horizon: float | None = None,
    weighting: str = "stacked",
    members: int = 50,
    seed: int = 0,
    device: str | torch.device = "auto",
    progress: Callable[[Progress], None] | None = None,
    cancel: Event | None = None,
) -> Fused:
    """Train an ensemble for each modality, and weight them by how they did on patients they had not seen.

    `weighting` is `"stacked"`, `"published"` or `"equal"`. Errors are compared at `horizon`, one year by default; of
    the weights, only the published ones depend on it. The same cohort, seed and device give the same model.
    """
    check(cohort, members)
    if not isinstance(weighting, str) or weighting not in WEIGHTINGS:
        raise InputError(f"There is no weighting {weighting!r}. Choose {listing(map(repr, WEIGHTINGS), joiner='or')}.")
    where, monitor = pick_device(device, len(cohort), members), Monitor(progress, cancel)
    record, horizon = record_of(cohort, seed, where), fusion_horizon(cohort, horizon)
    monitor.report(Progress(0.0))
    learnt = learn(cohort, int(members), record.seed, where, monitor.part(0, 0.95))
    model = weigh(cohort, learnt, record, weighting, horizon)
    monitor.report(Progress(1.0))
    return model


def check(cohort: Cohort, members: int) -> None:
    if not isinstance(cohort, Cohort):
        raise InputError("Fuse a cohort: make one from your tables with `read_cohort(..., modalities=...)`.")
    check_whole("members", members, FOLDS, MOST_MEMBERS)
    if taken := [name for name in cohort.modalities if name in (CLINICAL, Fused.kind)]:
        raise InputError(f'A further table cannot be called "{taken[0]}". Give it another name.')
    if len(cohort) < FEWEST_PATIENTS or cohort.events < FEWEST_EVENTS:
        raise InputError(
            f"{count(len(cohort), 'patient')} with {count(cohort.events, 'event')} are too few to fuse, which takes at "
            f"least {FEWEST_PATIENTS} patients and {FEWEST_EVENTS} events. Use the Cox model on the clinical columns."
        )


def fusion_horizon(cohort: Cohort, horizon: float | None = None, limit: float = np.inf) -> float:
    """The horizon, checked. The default is one year, or the cohort's usual one where a year cannot be scored."""
    if horizon is None and cohort.unit:
        year = DAYS_IN["years"] / DAYS_IN[cohort.unit]
        year = float(round(year) if year > 20 else round(year, 6))
        earliest, longest = supported(cohort.time, cohort.event, cohort.entry)
        if earliest <= year <= min(longest, limit):
            return year
    return check_horizon(cohort, horizon, limit)


def weigh(cohort: Cohort, learnt: Learnt, record: Record, weighting: str, horizon: float) -> Fused:
    """The model that these ensembles make. Baseline hazards also rest on out-of-fold predictions."""
    timeline, modalities, chances = learnt.timeline, {}, []
    for place, (name, ensemble) in enumerate(learnt.ensembles.items()):
        own = stacked_mixes(learnt, [place])
        own = own if weighting == "stacked" else tuple(averaged(weighting, np.ones((1, 1)), best) for best in own)
        scores = combined(own, learnt.scores[:, [place]], learnt.has[:, [place]])
        events = np.bincount(timeline.code[learnt.has[:, place]], minlength=timeline.causes + 1)
        modalities[name] = Modality(
            ensemble, int(events.sum()), tuple(events[1:].tolist()), own, learnt.baseline(scores)
        )
        chances.append(chance_by(horizon, modalities[name].baseline, scores))
    mixes, draws = mixes_by(weighting, learnt, horizon, record.seed)
    return Fused(
        record=record,
        encoder=learnt.encoder,
        notices=(*entry_cautions(cohort), *learnt.left_out.values(), *presence_cautions(learnt)),
        baseline=learnt.baseline(combined(mixes, learnt.scores, learnt.has)),
        modalities=modalities,
        mixes=mixes,
        left_out=tuple(learnt.left_out),
        horizon=horizon,
        weight_draws=draws,
        correlations=error_correlation(learnt, np.stack(chances, axis=1), horizon),
    )


def stacked_mixes(learnt: Learnt, places: list[int], wary: bool = True) -> tuple[Mix, ...]:
    """For each cause, over the modalities at these places. Only if `wary` are tables suspected of being noise."""
    clinical, timeline = np.array([name == CLINICAL or not wary for name in learnt.ensembles])[places], learnt.timeline
    has = learnt.has[:, places]
    return tuple(
        stacked(learnt.scores[:, places, cause], has, timeline.sets[cause], clinical)
        for cause in range(timeline.causes)
    )


def mixes_by(weighting: str, learnt: Learnt, horizon: float, seed: int) -> tuple[tuple[Mix, ...], Floats]:
    """Each cause's mix of all the modalities, and the event's weights as other samples of patients might give them."""
    size, random = len(learnt.ensembles), np.random.default_rng(seed)
    mixes = stacked_mixes(learnt, list(range(size)))
    if weighting == "stacked":
        curvature = np.linalg.inv(mixes[0].slope_covariance).astype(float)
        noise = random.standard_normal((RESAMPLES, size)) @ np.linalg.cholesky(curvature).T
        drawn = np.stack([non_negative(curvature, curvature @ mixes[0].slopes + each) for each in noise])
        return mixes, mixes[0].shares(drawn + 1e-12)
    errors, draws = np.eye(size), np.full((1, size), 1 / size)
    if weighting == "published":
        wrong, known = wrong_shares(learnt, horizon)
        errors = error_matrix(wrong, known)
        resampled = (error_matrix(wrong, known, random.exponential(size=len(wrong))) for _ in range(RESAMPLES))
        draws = np.stack([closed_form(each) for each in resampled])
    return tuple(averaged(weighting, errors, best) for best in mixes), draws
