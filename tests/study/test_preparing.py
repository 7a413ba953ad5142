from dataclasses import dataclass
from queue import Queue
from threading import Event

import pytest

from survcore import InputError
from survcore.study import preparing
from survcore.study.jobs import find_job, start_resumable, stop_jobs
from survcore.study.kept import Kept
from survcore.study.study import create_study
from survcore.work.monitor import Monitor

NAMES = "first", "failing", "last"


@dataclass(frozen=True)
class Result:
    name: str


class Steps:
    """Each result says that it has begun and then works until it is let go."""

    def __init__(self):
        self.study, self.begun, self.go = create_study("Trial", {"cohort": b"rows"}), Queue(), Event()

    def kept(self, study, name):
        def make(monitor):
            self.begun.put(name)
            while not self.go.wait(0.01):
                monitor.check()
            if name == "failing":
                raise InputError("It cannot be made.")
            return Result(name)

        return Kept(study, name, Result, ("cohort",), make, "Working", monitored=True)

    def train(self):
        done = Event()
        start_resumable(self.study.id, "training", lambda _: done.wait(60), lambda: None)
        return done

    @property
    def made(self):
        return [part.partition(".")[0] for part in self.study.reopened().manifest.parts][1:]


@pytest.fixture
def steps(monkeypatch):
    stop_jobs()  # any that another test left
    steps = Steps()
    monkeypatch.setattr(preparing, "LOOK_EVERY", 0.01)
    monkeypatch.setattr(preparing, "is_large", lambda _: True)
    monkeypatch.setattr(preparing, "models_of", lambda _: {"cox": "Cox"})
    monkeypatch.setattr(preparing, "first_wanted", lambda study: (steps.kept(study, name) for name in NAMES))
    return steps


def test_results_wait_for_training_and_give_way_to_it(steps):
    trained, job = steps.train(), preparing.start_preparing(steps.study)
    assert not job.finished.wait(0.05)
    assert steps.begun.empty()
    trained.set()
    assert steps.begun.get(timeout=60) == "first"
    making = find_job(steps.study.id, steps.kept(steps.study, "first").part)
    trained = steps.train()
    assert making.finished.wait(60)
    assert (steps.made, steps.begun.empty()) == ([], True)
    steps.go.set()
    trained.set()
    assert job.finished.wait(60)
    assert (list(steps.begun.queue), steps.made) == (list(NAMES), ["first", "last"])


@pytest.mark.parametrize("on_train", [True, False])
def test_cancelling_on_any_page_stops_the_rest(steps, on_train):
    job = preparing.start_preparing(steps.study)
    steps.begun.get(timeout=60)
    (job if on_train else find_job(steps.study.id, steps.kept(steps.study, "first").part)).cancel.set()
    assert job.finished.wait(60)
    assert (steps.made, steps.begun.empty()) == ([], True)


def test_a_result_that_a_job_is_making_is_not_made_twice(steps):
    wanted = steps.kept(steps.study, "first")
    wanted.start()
    steps.begun.get(timeout=60)
    assert wanted.result(Monitor(lambda _: steps.go.set())) == Result("first")
    assert steps.begun.empty()
