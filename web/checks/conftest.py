"""The built site in a real browser. `make test-site` builds it and runs these."""

import pytest
from playwright.sync_api import expect, sync_playwright

from browser import launch
from web.checks.host import PATH, SITE, Host

PATIENCE = 60_000

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def chromium():
    assert SITE.is_dir(), "run `make site` first"
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="module")
def visit(chromium):
    """Opens a page as a new visitor, from a host of its own. Every other host is blocked.

    A script error, a missing file, or a request that is blocked or goes to another host fails the module.
    """
    visits, faults = [], []

    def visit(page="", script=None, **options):
        host = Host()
        options = {"viewport": {"width": 1280, "height": 800}, "service_workers": "block"} | options
        context = chromium.new_context(base_url=host.address, **options)
        context.set_default_timeout(PATIENCE)
        own = (host.address, f"blob:{host.address.removesuffix(PATH)}", "data:")
        context.route(lambda url: not url.startswith(own), lambda route: route.abort())
        context.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        context.on("weberror", lambda error: faults.append(error.error))
        context.on(
            "console", lambda note: "Content Security Policy" in note.text and faults.append(note.text)
        )
        if script:
            context.add_init_script(script)
        visits.append((host, context))
        tab = context.new_page()
        tab.host = host
        tab.goto(host.address + page)
        return tab

    yield visit
    for host, context in visits:
        context.close()
        host.server_close()
        faults += host.strays
    assert not faults
