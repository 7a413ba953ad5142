import pytest

from tests.browser.driving import Tab, chromium, serving


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def tab(browser, home):
    """A tab on a fresh server. No journey may show an error, log one, or reach beyond that server."""
    with serving(home) as address:
        tab = Tab(browser, address)
        yield tab
        assert tab.errors == []
        assert tab.outside_requests == []
        tab.page.context.close()
    assert (home / "server.log").read_text().splitlines()[1:] == []
