"""Between two steps of an epoch, nothing is sent to the device and nothing is read from it.

A copy to a GPU makes the host wait just as a read does. `Watch` makes a read an error.
"""

from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pytest
import torch

from survcore.data.schema import Schema
from survcore.drivers import gate, published
from survcore.drivers.outcomes import Hazard
from survcore.fusion import networks
from survcore.impute import clusters, restorer
from survcore.impute.scaling import Scaling
from survcore.models import network
from survcore.models.blend import NETWORKS
from survcore.models.prepared import Prepared
from survcore.models.training import record_of, settings_for
from survcore.nets import loop
from survcore.nets.device import seeded
from survcore.work.monitor import Monitor
from tests.nets.test_devices import COHORT, FEATURES, META, HostRead, Watch

CPU = torch.device("cpu")


class Uploads(Watch):
    count = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation is torch.ops.aten._to_copy.default and args[0].is_cpu:
            self.count += (kwargs or {}).get("device") == META
        return super().__torch_dispatch__(operation, types, args, kwargs)


def uploads_in_second_steps(module, train, monkeypatch):
    """For each fit that `train` starts, what was sent to the device between its first step and its third."""
    watch, found = Uploads(), []

    def two_steps(network, epoch_losses, held_out_loss, schedule, monitor):
        counts = []

        def losses():
            for loss in islice(epoch_losses(), 2):
                yield loss
                counts.append(watch.count)

        with pytest.raises(HostRead) as read:
            loop.fit(network, losses, held_out_loss, schedule, monitor)
        assert read.value.args == ((3,),)  # the mean losses, once the epoch is over
        found.append(counts[1] - counts[0])

    monkeypatch.setattr(module, "fit", two_steps)
    try:
        with watch:
            train()
    except HostRead:  # the finished weights, going home
        pass
    return found


def prepared():
    return replace(Prepared.of(COHORT, record_of(COHORT, 0, CPU), CPU, Monitor()), device=META)


def survival(kind):
    ready, settings = prepared(), settings_for(kind, {"batch": 100})
    objective = NETWORKS[kind].objective(ready.timeline, settings, META)
    return partial(network.train_network, ready, objective, settings, 0, Monitor())


def fusion():
    timeline = prepared().timeline
    timeline = type(timeline)(*(np.repeat(part, 2) for part in (timeline.time, timeline.code)), 2)
    inputs = networks.MemberInputs(torch.zeros(1200, 4), torch.zeros(1200, 3), torch.zeros(5, 2, dtype=torch.int64))
    split = networks.Split.of(timeline, np.arange(1200), None, 5, 0)
    return partial(networks.train_ensemble, [inputs], split, META, Monitor())


def selection(train):
    rows, outcome = torch.arange(250).expand(2, -1), Hazard(250.0 - np.arange(250), np.arange(250) % 2, None, META)
    x, known, spread = (torch.ones(2, *shape, device=META) for shape in ((250, 4), (250, 3), (3, 4)))
    return partial(train, gate.Refits(x, known, spread, rows[:, :200], rows[:, 200:], outcome), seeded(0), Monitor())


def restoration():
    scaling, terms, _ = Scaling.learn(Schema.learn(FEATURES), FEATURES)

    def expect(rows):
        return np.nan_to_num(rows), np.isnan(rows) * 1.0

    return partial(restorer.Restorer.learn, terms, expect, scaling, 0, META, Monitor())


PATHS = {
    "deepsurv": (network, partial(survival, "deepsurv"), 1),
    "discrete": (network, partial(survival, "discrete"), 1),
    "fusion": (networks, fusion, 1),
    "gate": (gate, partial(selection, gate.train_networks), 3),
    "published gate": (published, partial(selection, published.train_published), 1),
    "restorer": (restorer, restoration, 1),
    "clusters": (
        clusters,
        lambda: partial(clusters.Clusters.learn, FEATURES.to_numpy(), 0, META, Monitor()),
        len(clusters.LAYERS) + clusters.ROUNDS,
    ),
}


@pytest.mark.parametrize("path", PATHS)
def test_a_step_neither_sends_nor_reads(path, monkeypatch):
    module, make, fits = PATHS[path]
    assert uploads_in_second_steps(module, make(), monkeypatch) == [0] * fits


def test_a_copy_in_each_step_is_noticed(monkeypatch):
    monkeypatch.setattr(published, "DRAWN", 1)
    assert uploads_in_second_steps(published, selection(published.train_published), monkeypatch) == [1]
