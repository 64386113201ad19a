"""The built site in a real browser. `make test-site` builds it and runs these."""

import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from browser import launch

SITE = Path(__file__).parents[2] / "site"
PATH = "/any/path/"
PATIENCE = 60_000

expect.set_options(timeout=PATIENCE)


class Host(ThreadingHTTPServer):
    """A plain file server, which has the site under PATH. It compresses nothing, and notes what it sends."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), partial(Files, directory=SITE))
        self.address = f"http://127.0.0.1:{self.server_port}{PATH}"
        self.sent, self.strays, self.down = [], [], False
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Files(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.server.down:
            return
        if self.path.startswith(PATH):
            self.path = self.path.removeprefix(PATH[:-1])
            if (file := Path(self.translate_path(self.path))).exists():
                self.server.sent.append((time.time(), file))
                super().do_GET()
                return
        self.server.strays.append(self.path)
        self.send_error(404)

    def log_message(self, *details):
        pass


@pytest.fixture(scope="session")
def chromium():
    assert SITE.is_dir(), "run `make site` first"
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="module")
def visit(chromium):
    """Opens a page as a new visitor, from a host of its own. Every other host is blocked.

    A script error, a missing file or a request to another host fails the module.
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
        host.shutdown()
        host.server_close()
        faults += host.strays
    assert not faults
