import gc
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import pytest

from survcore import InputError
from survcore.data import vocabulary
from survcore.data.cohort import Cohort
from survcore.study import jobs, owner
from survcore.study.cohort import intake
from survcore.study.folders import studies_folder
from survcore.study.jobs import find_job, start_job
from survcore.study.owner import acting_for
from survcore.study.removal import remove_study
from survcore.study.study import Outdated, create_study, delete_study, list_studies, open_study
from tests.studies import confirmed

forks = pytest.mark.skipif(os.name == "nt", reason="Windows cannot fork")


def trial(name):
    ended = subprocess.run([sys.executable, Path(__file__).with_name("killing.py"), name], capture_output=True)
    assert ended.returncode == 0, ended.stderr.decode()
    return int(ended.stdout)


@forks
def test_fifty_kills_during_saving_lose_nothing(cache, monkeypatch):
    """On the checkout's disk, since the temporary folder may be in memory, where half as many kills meet a write."""
    with TemporaryDirectory(dir=cache.mkdir("kills")) as home:
        monkeypatch.setenv("SURVCORE_HOME", home)
        assert trial("kills") >= 5


@forks
def test_a_disk_that_takes_no_more_loses_nothing():
    assert trial("full_disk") == 9


def test_two_tabs_never_leave_a_model_beside_another_cohort():
    study = create_study("Trial", {"cohort": b"start"})

    def tab(name):
        for turn in range(30):
            mine = f"{name}{turn}".encode()
            try:
                now = study.save({"cohort": mine}).save({"model": mine}, basis=["cohort"])
                assert now.path("cohort").read_bytes() == now.path("model").read_bytes() == mine
            except (Outdated, FileNotFoundError):  # the other tab replaced it meanwhile
                pass

    with ThreadPoolExecutor(2) as tabs:
        list(tabs.map(tab, "ab"))
    study = open_study(study.id)
    assert study.path("cohort").read_bytes() == study.path("model").read_bytes()
    assert len(list(study.folder.glob("*-*"))) == 2


def test_a_save_that_meets_a_deletion_leaves_nothing_behind():
    def keep_saving(study, begun):
        while True:
            study.save({"cohort": b"rows"})
            begun.set()

    with ThreadPoolExecutor(2) as tabs:
        for _ in range(20):
            study, begun = create_study("Trial", {}), Event()
            saving = [tabs.submit(keep_saving, study, begun) for _ in range(2)]
            begun.wait(60)
            delete_study(study.id)
            assert [str(tab.exception()) for tab in saving] == ["This study has been deleted."] * 2
            assert list(studies_folder().iterdir()) == []


def test_what_a_crash_left_of_a_new_or_deleted_study_goes():
    kept = create_study("Trial", {})
    for name in (".new-old", ".new-now", ".deleted-a"):
        (studies_folder() / name).mkdir()
        (studies_folder() / name / "source").write_bytes(b"rows")
    os.utime(studies_folder() / ".new-old", (0, 0))
    list_studies()
    assert {path.name for path in studies_folder().iterdir()} == {kept.id, ".new-now"}


def test_deleting_ends_the_jobs_and_frees_the_memory():
    study = confirmed()
    held = [
        weakref.ref(each) for each in (study.load("cohort", Cohort), intake.table_of(study), intake.build_of(study))
    ]
    job = start_job(study.id, "slow", lambda job: job.cancel.wait(60) and study.save({"late": b"result"}))
    remove_study(study.id)
    assert job.finished.wait(60)
    gc.collect()
    assert job.error == "This study has been deleted."
    assert find_job(study.id, "slow") is None
    assert [each() for each in held] == [None] * 3
    assert not any(each.cache_info().currsize for each in vars(vocabulary).values() if hasattr(each, "cache_info"))
    assert list(studies_folder().iterdir()) == []


def test_a_job_works_for_its_owner_and_a_stray_thread_for_nobody(monkeypatch):
    monkeypatch.setattr(owner, "_at_the_page", lambda: None)
    with acting_for("first@clinic.example"):
        study = create_study("Trial", {})
        job = start_job(study.id, "open", lambda _: open_study(study.id))
        assert job.finished.wait(60)
        assert job.error is None
    with acting_for("second@clinic.example"):
        delete_study(study.id)
        assert (list_studies(), find_job(study.id, "open")) == (([], {}), None)
    with pytest.raises(InputError, match="signed out"):
        open_study(study.id)
    assert study.folder.exists()


def test_one_users_many_jobs_wait_and_another_users_job_does_not(monkeypatch):
    monkeypatch.setattr(jobs.os, "cpu_count", lambda: 1)
    begun, release = [Event() for _ in range(3)], Event()
    with acting_for("busy@clinic.example"):
        many = []
        for number, mark in enumerate(begun):
            many.append(start_job("study", str(number), lambda _, mark=mark: (mark.set(), release.wait(60))))
            assert mark.wait(60 if number < 2 else 0.3) == (number < 2)
    with acting_for("other@clinic.example"):
        assert start_job("study", "0", lambda _: None).finished.wait(60)
    release.set()
    assert all(job.finished.wait(60) for job in many)
    assert begun[2].is_set()
