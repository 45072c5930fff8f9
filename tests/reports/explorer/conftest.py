import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.browser import Tab


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs the chromium browser")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser):
    """Opens a report's file or address. Any console message, error or foreign request fails the test."""
    tabs = []

    def open_tab(where, fragment=""):
        tabs.append(Tab(browser, where if isinstance(where, str) else where.resolve().as_uri()))
        return tabs[-1].go(fragment)

    yield open_tab
    for tab in tabs:
        tab.page.close()
        assert not tab.faults
