import pytest

from tests.support.console import Console


@pytest.fixture
def console(browser, server):
    """A fresh tab. A script error, a breach of the policy or an alert() fails the test."""
    window = {"width": 1366, "height": 900}
    with browser.new_context(viewport=window, timezone_id="Europe/Berlin") as context:
        context.set_default_timeout(60_000)
        tab = Console(context.new_page(), server.url)
        yield tab
        assert tab.faults == []
