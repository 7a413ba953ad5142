import gc
import sys
from contextlib import suppress

import pytest

gc.set_threshold(50_000)  # at the usual 700, a twentieth of the time goes on searching for garbage
MAIN = sys.modules["__main__"]

with suppress(ImportError):  # the tests marked `gpu` run without it
    from hypothesis import settings

    settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
    settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """AppTest leaves its script as `__main__`, which a process spawned by a later test would run."""
    sys.modules["__main__"] = MAIN


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the user's own studies."""
    monkeypatch.setenv("SURVCORE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
