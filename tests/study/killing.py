"""Saving in a process that is killed at a random moment, or whose disk is full. It forks, so it runs as a program."""

import hashlib
import os
import random
import resource
import signal
import sys
import time
from contextlib import suppress
from itertools import count

from survcore.errors import InputError
from survcore.study.study import create_study, delete_study, list_studies, open_study

PARTS = ("cohort", "model", "scores")


def contents(turn):
    return {part: hashlib.sha256(f"{part}{turn}".encode()).digest() * 8000 for part in PARTS}


def whole_turn(study):
    """Which save the study holds. Every part must be of that one."""
    turn = study.choice("turn")
    assert {part: study.path(part).read_bytes() for part in study.manifest.parts} == contents(turn)
    return turn


def keep_saving(study, report):
    for turn in count(study.choice("turn") + 1):
        study.save(contents(turn), turn=turn)
        os.write(report, b"%d " % turn)
        if turn % 3 == 0:
            delete_study(create_study("Passing", contents(turn), turn=turn).id)


def kills(study, how_many=50):
    """How many of the kills left files half written."""
    chance, caught = random.Random(0), 0
    for _ in range(how_many):
        listen, report = os.pipe()
        if (child := os.fork()) == 0:
            try:
                keep_saving(open_study(study.id), report)
            finally:
                os._exit(1)
        os.close(report)
        with os.fdopen(listen, "rb") as reports:
            first = reports.read(1)
            time.sleep(chance.uniform(0, 0.02))
            os.kill(child, signal.SIGKILL)
            assert os.waitpid(child, 0)[1] == signal.SIGKILL
            confirmed = int((first + reports.read()).split()[-1])
        caught += len(list(study.folder.iterdir())) > len(PARTS) + 2
        studies, problems = list_studies()
        assert not problems
        assert {each.id: whole_turn(each) for each in studies}[study.id] in (confirmed, confirmed + 1)
        assert not list(study.folder.parent.glob(".deleted-*"))
    study.save()
    assert len(list(study.folder.iterdir())) == len(PARTS) + 2
    return caught


def full_disk(study):
    """How many writes the system itself cut short."""
    before, refused = set(study.folder.parent.rglob("*")), 0
    for room in (0, 100, 100_000):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
        for attempt in (
            lambda: study.save(contents(1), turn=1),
            lambda: study.save(note="x" * 200_000),
            lambda: create_study("New", contents(1)),
        ):
            refused += 1
            with suppress(InputError):
                attempt()
                refused -= 1
            assert whole_turn(open_study(study.id)) == 0
            assert set(study.folder.parent.rglob("*")) == before
    return refused


if __name__ == "__main__":
    print({"kills": kills, "full_disk": full_disk}[sys.argv[1]](create_study("Trial", contents(0), turn=0)))
