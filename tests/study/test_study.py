import errno
import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from survcore import InputError
from survcore.study.study import Outdated, create_study, delete_study, list_studies, open_study


@pytest.fixture
def study():
    study = create_study("Trial", {"source": b"rows"}).save({"cohort": b"old"})
    return study.save({"model": b"fit"}, basis=["cohort"]).save({"check": b"score"}, basis=["model"])


def contents(study):
    study = open_study(study.id)
    return {part: study.path(part).read_bytes() for part in study.manifest.parts}


def test_a_new_cohort_takes_everything_made_from_the_old_one_with_it(study):
    study.save({"cohort": b"new"})
    assert contents(study) == {"source": b"rows", "cohort": b"new"}
    assert len(list(study.folder.glob("*-*"))) == 2


def test_a_result_of_a_replaced_cohort_is_refused(study):
    study.save({"cohort": b"new"})
    with pytest.raises(Outdated):
        study.save({"model": b"late"}, basis=["cohort"])
    assert "model" not in contents(study)


@pytest.mark.parametrize("failing", range(3))
def test_a_full_disk_at_any_point_loses_nothing(study, monkeypatch, failing):
    before, files, calls = contents(study), set(study.folder.iterdir()), count()

    def fsync(descriptor):
        if stat.S_ISREG(os.fstat(descriptor).st_mode) and next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(InputError, match="No space left"):
        study.save({"cohort": b"new", "model": b"new"})
    assert contents(study) == before
    assert set(study.folder.iterdir()) == files


def test_simultaneous_saves_all_count(study):
    with ThreadPoolExecutor(4) as tabs:
        list(tabs.map(lambda tab: study.save({f"part{tab}": bytes([tab])}, **{f"choice{tab}": tab}), range(12)))
    assert all(contents(study)[f"part{tab}"] == bytes([tab]) for tab in range(12))
    assert len(open_study(study.id).manifest.choices) == 12


def test_listing_puts_the_latest_first_and_explains_what_will_not_open(study):
    latest, newer, damaged = (create_study(name, {}) for name in "abc")
    manifest = newer.folder / "study.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    (damaged.folder / "study.json").write_text("{")
    studies, problems = list_studies()
    assert [each.id for each in studies] == [latest.id, study.id]
    assert "newer" in problems[newer.id]
    assert "damaged" in problems[damaged.id]


def test_deleting_removes_all_of_it_for_good(study):
    delete_study(study.id)
    with pytest.raises(Outdated, match="deleted"):
        study.save({"model": b"late"})
    assert not list(study.folder.parent.iterdir())


def test_only_a_study_code_names_a_folder(study):
    with pytest.raises(InputError):
        delete_study("..")
    assert study.folder.exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_only_the_owner_can_read_it(study, home):
    home.joinpath("studies").chmod(0o755)
    list_studies()
    assert [path for path in (home, *home.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
