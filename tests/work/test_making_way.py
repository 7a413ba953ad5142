from threading import Event

import pytest

from survcore.work import monitor
from survcore.work.monitor import Monitor, make_way


def test_a_job_rests_for_a_slider_and_keeps_half_its_time_however_many_move(monkeypatch):
    rests, steps = [], []
    monkeypatch.setattr(monitor, "_rest_ends", float("-inf"))
    monkeypatch.setattr(monitor, "monotonic", lambda: sum(rests) + sum(steps))
    monkeypatch.setattr(monitor, "sleep", rests.append)
    make_way()
    Monitor().check()
    assert not rests
    for _ in range(1000):
        make_way()
        Monitor(cancel=Event()).check()
        steps.append(0.007)
    assert sum(rests) == pytest.approx(sum(steps), rel=0.05)
