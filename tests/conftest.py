from contextlib import suppress

import pytest

with suppress(ImportError):  # the tests marked `gpu` run without it
    from hypothesis import settings

    settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
    settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the user's own studies."""
    monkeypatch.setenv("SURVCORE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
