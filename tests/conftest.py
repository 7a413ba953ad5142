import gc
from contextlib import suppress

import pytest

gc.set_threshold(50_000)  # at the usual 700, a twentieth of the time goes on searching for garbage

with suppress(ImportError):  # the tests marked `gpu` run without it
    from hypothesis import settings

    settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
    settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the user's own studies."""
    monkeypatch.setenv("SURVCORE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
