"""Placement is checked on meta tensors, which hold no values: reading one on the host, or mixing one with a CPU
tensor, is an error. The tests marked `gpu` compare real results, where there is a GPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import survcore as sc
from survcore.models.blend import NETWORKS
from survcore.models.network import train_network
from survcore.models.newton import Likelihood
from survcore.models.prepared import Prepared
from survcore.models.training import KINDS, settings_for
from survcore.nets.device import pick_device
from survcore.work.monitor import Monitor
from tests.models.truths import normal, weibull

META = torch.device("meta")
GPUS = ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
FEATURES = normal(600, 4, 0)
_SINGLE = weibull(FEATURES, 5 * np.exp(-FEATURES["x0"]))
COHORT = replace(_SINGLE, event=_SINGLE.event * (1 + np.arange(600) % 2), causes=("relapse", "death"))


class HostRead(Exception):
    pass


class Watch(TorchDispatchMode):
    """Fails on an operation that mixes devices, and stops at the first attempt to read the device from the host."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        devices = {leaf.device for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf) and leaf.ndim}
        assert len(devices) < 2, f"{operation} mixes devices"
        reads = operation is torch.ops.aten._local_scalar_dense.default or (kwargs or {}).get("device") == torch.device(
            "cpu"
        )
        if reads and args and torch.is_tensor(args[0]) and args[0].is_meta:
            raise HostRead(tuple(args[0].shape))
        return operation(*args, **(kwargs or {}))


@pytest.fixture(scope="module")
def prepared():
    record = sc.train(COHORT, "cox", device="cpu").record
    return replace(Prepared.of(COHORT, record, torch.device("cpu"), Monitor()), device=META)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("deepsurv", {}),
        ("deepsurv", {"batch_norm": True, "dropout": 0.2, "clip": 1.0, "l2": 0.1}),
        ("deepsurv", {"preset": "cox-nnet"}),
        ("discrete", {}),
        ("discrete", {"preset": "dl-survival"}),
    ],
    ids=str,
)
def test_a_whole_epoch_stays_on_the_device(prepared, kind, settings, monkeypatch):
    """The first thing that the host reads is the three mean losses, after every step and the held-out loss."""
    monkeypatch.setattr("survcore.models.network.seeded", lambda seed, device="cpu": torch.Generator())
    settings, losses = settings_for(kind, settings | {"batch": 160}), []
    objective = NETWORKS[kind].objective(prepared.timeline, settings, META)
    loss = objective.loss
    objective.loss = lambda *parts: losses.append(loss(*parts)) or losses[-1]
    with Watch(), pytest.raises(HostRead) as read:
        train_network(prepared, objective, settings, 0, Monitor())
    assert read.value.args == ((3,),)
    assert [(each.device, each.requires_grad) for each in losses] == [(META, True)] * 3 + [(META, False)]


def test_newtons_derivatives_stay_on_the_device(prepared):
    """Cox and spline Cox take a handful of steps, and the host decides on each."""
    x = torch.from_numpy(prepared.terms).to(META)
    likelihood = Likelihood(x, prepared.timeline.sets[0])
    with Watch():
        point = likelihood.at(x.new_zeros(x.shape[1]))
    assert {part.device for part in vars(point).values()} == {META}


def test_the_watch_catches_what_it_is_there_for():
    there = torch.ones(3, device=META)
    with Watch():
        with pytest.raises(HostRead):
            bool(there.sum() > 0)
        with pytest.raises(AssertionError, match="mixes"):
            there.take(torch.tensor([0]))


@pytest.mark.parametrize("present", [True, False])
def test_auto_takes_a_gpu_when_there_is_one_and_the_job_is_large(present, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: present)
    large = "cuda" if present else "cpu"
    sizes = [(19_999, 10), (20_000, 10), (3_999, 50), (4_000, 50), (100_000, 1)]
    assert [pick_device("auto", *size).type for size in sizes] == ["cpu", large, "cpu", large, "cpu"]
    assert sc.train(COHORT, "cox").record.device == "cpu"


@pytest.mark.gpu
@pytest.mark.skipif(not GPUS, reason="needs a GPU")
@pytest.mark.parametrize("kind", KINDS)
def test_a_gpu_gives_the_cpus_model_and_repeats_itself(kind):
    on_cpu, first, second = (sc.train(COHORT, kind, device=device) for device in ("cpu", GPUS[0], GPUS[0]))
    expected, times = on_cpu.incidence(FEATURES, [1, 5]), [1, 5]
    assert first.record.device == GPUS[0]
    assert_allclose(first.incidence(FEATURES, times), expected, atol=1e-6 if kind in ("cox", "spline") else 0.02)
    assert_array_equal(first.incidence(FEATURES, times), second.incidence(FEATURES, times))


@pytest.mark.gpu
@pytest.mark.skipif(not GPUS, reason="needs a GPU")
def test_a_gpus_model_can_be_saved(tmp_path):
    pytest.importorskip("cattrs")
    (model := sc.train(COHORT, device=GPUS[0])).save(tmp_path / "gpu.survmodel")
    assert_array_equal(sc.load_model(tmp_path / "gpu.survmodel").risk(FEATURES), model.risk(FEATURES))
