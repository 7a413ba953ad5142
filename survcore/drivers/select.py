"""Selecting, for each patient, the features that are enough to predict their outcome."""

from collections.abc import Callable
from threading import Event

import numpy as np
import pandas as pd
import torch

from survcore.data.cohort import Cohort
from survcore.drivers.candidates import Candidates, Reader
from survcore.drivers.evidence import Evidence
from survcore.drivers.gate import Refits, train_networks
from survcore.drivers.links import chances_of_links
from survcore.drivers.published import train_published
from survcore.drivers.sample import Sample
from survcore.drivers.selection import Selection
from survcore.drivers.stability import Feature, rank_features
from survcore.errors import InputError, check_seed, check_whole
from survcore.nets.batches import FOLDS, member_split
from survcore.nets.device import falls_back, pick_device, seeded
from survcore.work.monitor import Monitor, Progress

MOST_REFITS = 50
FEWEST_SLOTS, MOST_SLOTS, EVENTS_FOR_A_SLOT = 24, 128, 40
LINKED = 0.05  # the chance that any unrelated feature is said to go with the outcome
MOST_PLANTED = 50  # that the result lists


@falls_back
def select_features(
    data: Cohort | pd.DataFrame,
    label: str | None = None,
    *,
    cause: int = 1,
    refits: int | None = None,
    preset: str | None = None,
    seed: int = 0,
    device: str | torch.device = "auto",
    progress: Callable[[Progress], None] | None = None,
    cancel: Event | None = None,
) -> Selection:
    """Fit a gate to a cohort's hazard of the event, or of a competing `cause`, or to a table's class `label`.

    Each of the `refits` (5 by default) learns from its own four fifths of the patients. `preset="published"` is the
    paper's recipe, which is slow, and is fitted once unless `refits` says otherwise.
    """
    if preset not in (None, "published"):
        raise InputError(f'There is no preset {preset!r}. The only one is "published".')
    refits = (1 if preset else FOLDS) if refits is None else refits
    check_whole("refits", refits, 1, MOST_REFITS)
    check_seed(seed)
    where = pick_device(device, len(data) if isinstance(data, Cohort | pd.DataFrame) else 0)
    monitor, generator = Monitor(progress, cancel), seeded(int(seed))
    monitor.report(Progress(0.0))
    if isinstance(data, Cohort) and label is None:
        sample = Sample.of_cohort(data, cause, int(seed), where)
    elif isinstance(data, pd.DataFrame) and label is not None:
        sample = Sample.of_table(data, label, int(seed), where)
    else:
        raise InputError('Give a cohort from `read_cohort`, or a DataFrame with `label="column"` to name its classes.')

    outcome, reader = sample.outcome, Reader.learn(sample.schema, sample.features)
    candidates = Candidates.planted(*reader(sample.features), reader.owner, generator)
    training, held = member_split(torch.tensor(outcome.code), int(refits), generator)
    # A network can sort out only so many features from the events that it has.
    slots = min(max(int((outcome.residuals**2).sum()) // EVENTS_FOR_A_SLOT, FEWEST_SLOTS), MOST_SLOTS)
    shortlist = candidates.shortlist(training, outcome.residuals, slots)
    x, known = shortlist.take(candidates.x, candidates.known)
    views = Refits(
        x.to(where), known.to(where), torch.tensor(shortlist.spread).to(where).float(), training, held, outcome
    )
    with torch.enable_grad():
        share = monitor.part(0.05, 0.95)
        networks = train_published(views, generator, share) if preset else train_networks(views, generator, share)

    evidence = Evidence.of(networks, views, shortlist.features < candidates.real)
    chances = chances_of_links(candidates.x[:, : len(reader.owner)], outcome, not evidence.predicts, generator, monitor)
    signal = evidence.predicts or bool((chances == 0).any())
    linked = signal & np.isin(np.arange(candidates.real), reader.owner[chances <= LINKED])
    labels = {column.name: column.label for column in sample.schema.columns}
    worth = shortlist.scattered(evidence.worth, candidates.known.shape[1])
    levels = np.array([max(len(column.levels), 2) for column in sample.schema.columns])
    freedom = (levels - 1) * max(outcome.outputs - 1, 1)
    features, planted = rank_features(worth, candidates, labels, signal and refits >= FOLDS, linked, freedom)
    empty = tuple(Feature(name, shown, 0.0, 0.0) for name, shown in sample.labels.items() if name not in labels)
    chosen = slice(evidence.chosen, None, len(evidence.trials))
    monitor.report(Progress(1.0))
    return Selection(
        features=features + empty,
        planted=planted[:MOST_PLANTED],
        signal=signal,
        performance=evidence.performance,
        trials=evidence.trials,
        penalty=evidence.trials[evidence.chosen].penalty,
        outcome=sample.name,
        classes=sample.classes,
        patients=len(sample.features),
        refits=int(refits),
        preset=preset,
        columns=tuple(sample.labels),
        reader=reader,
        shortlist=shortlist,
        gate=_weights(networks.gate, chosen),
        predictor=_weights(networks.predictor, slice(None)),
    )


def _weights(network: torch.nn.Module, members: slice) -> dict[str, np.ndarray]:
    return {name: tensor[members].cpu().numpy().copy() for name, tensor in network.state_dict().items()}
