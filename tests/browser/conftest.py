import pytest

from tests.browser.driving import Tab, chromium, serving


@pytest.fixture(scope="session")
def browser():
    with chromium("chromium-headless-shell") as running:  # the same engine, for less processor time
        yield running


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Its address and home. One serves every journey, since starting it takes as long as a short one."""
    home = tmp_path_factory.mktemp("home")
    with serving(home) as address:
        yield address, home


@pytest.fixture
def tab(browser, server, home, monkeypatch):
    """No journey may show an error, log one, or reach beyond its server. Studies made in Python go to that server."""
    address, served = server
    monkeypatch.setenv("SURVCORE_HOME", str(served))
    earlier = len((served / "server.log").read_text().splitlines())
    tab = Tab(browser, address)
    yield tab
    errors = tab.errors
    tab.page.context.close()
    assert errors == []
    assert tab.outside_requests == []
    assert (served / "server.log").read_text().splitlines()[max(earlier, 1) :] == []
