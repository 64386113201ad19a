"""A real Chromium for tests. Import both fixtures: `from browser import chromium, page`."""

import shutil

import pytest

NAMES = ("chromium", "chromium-browser", "google-chrome")
# Without these, Chromium calls home as it starts.
QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
FEWER_PROCESSES = ("--in-process-gpu", "--process-per-site")
# The first three cost half a second for each tab. This list replaces Playwright's, which has the rest.
UNNEEDED = (
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "SpareRendererForSitePerProcess"),
    *("DestroyProfileOnBrowserClose", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints"),
    *("AimEnabled", "AvoidUnnecessaryBeforeUnloadCheckSync", "HttpsUpgrades", "PaintHolding"),
)


def launch(playwright):
    program = next(filter(None, map(shutil.which, NAMES)), None)
    if program is None:
        pytest.skip("no Chromium on PATH")
    arguments = [*QUIET, *FEWER_PROCESSES, f"--disable-features={','.join(UNNEEDED)}"]
    return playwright.chromium.launch(executable_path=program, args=arguments)


# One for each module: Playwright's event loop must not outlive it, or tests that run their own would fail.
@pytest.fixture(scope="module")
def chromium():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    with api.sync_playwright() as playwright:
        browser = launch(playwright)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """A fresh page at laptop size. A script error in any of its tabs fails the test."""
    context = chromium.new_context(viewport={"width": 1280, "height": 800})
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    yield context.new_page()
    context.close()
    assert not errors
