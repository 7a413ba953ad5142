"""Sharing work out. The cluster has two worker processes on loopback, and no dashboard."""

import os
import pickle
import time
from dataclasses import replace
from threading import Event, Timer
from types import SimpleNamespace

import cloudpickle
import dask
import distributed
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal

import survcore as sc
from survcore.command.entry import main
from survcore.data.cohort import Notice
from survcore.work import cluster
from survcore.work.monitor import Monitor
from survcore.work.workers import Workers, on_cluster
from tests.models.truths import normal, weibull

FEATURES = normal(200, 6, 0).set_axis([f"SECRET-{row}" for row in range(200)])
COHORT = replace(
    weibull(FEATURES, 5 * np.exp(-FEATURES["x0"].to_numpy())),
    kept_out=pd.DataFrame({"name": "SECRET"}, index=FEATURES.index),
    notices=(Notice("SECRET-7 was repeated."),),
    modalities={"genes": ("x4", "x5")},
)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    options["scheduler_kwargs"]["dashboard_address"] = "127.0.0.1:0"
    with (
        dask.config.set({"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **options) as local,
        distributed.Client(local) as client,
    ):
        yield client


@pytest.fixture
def sent(client, monkeypatch):
    """What went to the cluster."""
    parcels, submit = [], distributed.Client.submit
    monkeypatch.setattr(
        distributed.Client, "submit", lambda self, task, **more: parcels.append(task) or submit(self, task, **more)
    )
    return parcels


def results():
    """Folds, and then modalities."""
    folds = sc.cross_validate(COHORT, "deepsurv", folds=2, epochs=2).predictions
    return folds.incidence, folds.probe, sc.fuse(COHORT, members=5).risk(COHORT)


@pytest.fixture(scope="module")
def expected():
    return results()


def each(task, count, monitor=None):
    return list(Workers.chosen().each(task, range(count), count, monitor or Monitor()))


def test_a_cluster_gives_the_same_results_without_being_told_who_the_patients_are(expected, sent):
    with parallel_config(backend="dask"):
        found = results()
    for theirs, ours in zip(found, expected, strict=True):
        assert_array_equal(theirs, ours)
    assert len(sent) == 2 + 2
    assert b"SECRET" in pickle.dumps(COHORT)
    assert not any(b"SECRET" in pickle.dumps(parcel) for parcel in sent)


def test_threads_give_the_same_results(expected):
    with parallel_config(backend="threading", n_jobs=2):
        found = results()
    for theirs, ours in zip(found, expected, strict=True):
        assert_array_equal(theirs, ours)


def test_a_comparison_of_fusions_needs_nothing_shared_between_its_folds(monkeypatch):
    """Each task is copied, as it would be on its way to a worker."""
    at_home, each = sc.compare_fusion(COHORT, folds=2, members=5), Workers.each

    def copied(_, task, *more):
        packed = cloudpickle.dumps(task)
        assert b"SECRET" not in packed
        return each(Workers(), pickle.loads(packed), *more)

    monkeypatch.setattr(Workers, "chosen", lambda: Workers(elsewhere=True))
    monkeypatch.setattr(Workers, "each", copied)
    assert repr(sc.compare_fusion(COHORT, folds=2, members=5).entries) == repr(at_home.entries)


def test_a_search_tries_settings_on_the_cluster(sent):
    with parallel_config(backend="dask"):
        model = sc.train(COHORT, "deepsurv", search=0.5, epochs=2)
    assert len(sent) >= 2
    assert "the search" in str(model.notices[-1])


def test_a_cluster_that_merely_exists_is_sent_nothing(client, sent, monkeypatch):
    monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", client.scheduler.address)
    assert each(lambda *_: os.getpid(), 2) == [os.getpid()] * 2
    assert not sent


def test_the_command_uses_the_cluster_it_is_given(client, sent, tmp_path):
    FEATURES.assign(time=COHORT.time, event=COHORT.event).to_csv(tmp_path / "cohort.csv", index_label="patient_id")
    arguments = ["validate", str(tmp_path / "cohort.csv"), "--folds", "2", "--epochs", "1", "--members", "5", "-q"]
    assert main([*arguments, "--cluster", client.scheduler.address]) == 0
    assert len(sent) == 2
    assert not any(b"SECRET" in pickle.dumps(parcel) for parcel in sent)
    assert Workers.chosen() == Workers()


@pytest.mark.parametrize("backend", ["threading", "dask"])
def test_cancel_stops_the_tasks_that_are_running(client, backend):
    def endless(_, monitor):
        for _ in range(6000):
            time.sleep(0.01)
            monitor.check()

    cancel, shown = Event(), []
    Timer(0.3, cancel.set).start()
    with parallel_config(backend=backend, n_jobs=2):
        with pytest.raises(sc.Cancelled):
            each(endless, 50, Monitor(cancel=cancel))
        (limit := Timer(30, (late := Event()).set)).start()
        assert each(lambda item, _: item, 4, Monitor(shown.append, late)) == [0, 1, 2, 3]  # the workers are free
        limit.cancel()
    assert [step.fraction for step in shown] == [0, 0.25, 0.5, 0.75, 1]


def test_a_workers_complaint_reaches_the_user(client):
    with parallel_config(backend="dask"), pytest.raises(sc.InputError, match=r"fold 1 of 5 .* no model 'forest'"):
        sc.cross_validate(COHORT, lambda training: sc.train(training, "forest"))


def test_a_worker_with_another_version_is_refused(client, monkeypatch):
    monkeypatch.setattr(sc, "__version__", "0.0.1")
    with on_cluster(client.scheduler.address), pytest.raises(sc.InputError, match=r"Install 0\.0\.1 there"):
        each(lambda item, _: item, 1)


def test_a_lost_worker_loses_no_result(client, tmp_path):
    """A worker process ends abruptly in the middle of one fold."""
    mark = tmp_path / "lost"

    def fit(training):
        if 0 not in training.features.index and not mark.exists():
            mark.write_text(distributed.get_worker().address)
            os._exit(1)
        return sc.train(training, "cox")

    with parallel_config(backend="dask"):
        found = sc.cross_validate(COHORT, fit).predictions
    assert mark.read_text() not in client.nthreads()
    assert_array_equal(found.incidence, sc.cross_validate(COHORT, "cox").predictions.incidence)


def test_other_processes_get_no_temporary_file():
    with parallel_config(n_jobs=2):
        large = (np.zeros(300_000) for _ in range(2))
        found = list(Workers.chosen().each(lambda item, _: (type(item), os.getpid()), large, 2, Monitor()))
    assert all(kind is np.ndarray and process != os.getpid() for kind, process in found)


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("address", ["tcp://192.0.2.1:1", "ws://hub.invalid:1", "tcp://127.0.0.1.invalid:1"])
def test_a_cluster_beyond_loopback_needs_tls(address, place):
    """The address that was dialled, the scheduler's own, or a worker's. Nothing is connected to."""

    def stand_in(dialled, own, worker):
        return SimpleNamespace(
            status="running",
            wait_for_workers=lambda *_, **__: None,
            nthreads=lambda: {worker: 3},
            scheduler=SimpleNamespace(address=dialled),
            scheduler_info=lambda: {"address": own},
        )

    addresses = ["tcp://127.0.0.1:1", "tls://192.0.2.1:1", "tcp://[::1]:1"]
    assert cluster.checked_threads(stand_in(*addresses)) == 3
    addresses[place] = address
    with pytest.raises(sc.InputError, match="unencrypted"):
        cluster.checked_threads(stand_in(*addresses))


def test_the_command_refuses_before_it_connects(monkeypatch, capsys):
    monkeypatch.setattr(cluster, "Client", lambda *_, **__: pytest.fail("It connected."))
    assert main(["train", "cohort.csv", "--cluster", "hub.invalid:8786"]) == 1
    assert "unencrypted" in capsys.readouterr().err
