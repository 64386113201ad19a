"""A host for the built site."""

import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SITE = Path(__file__).parents[2] / "site"
PATH = "/any/path/"


class Host(ThreadingHTTPServer):
    """A plain file server, which has the site under PATH. It compresses nothing, and notes what it sends."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), partial(Files, directory=SITE))
        self.address = f"http://127.0.0.1:{self.server_port}{PATH}"
        self.sent, self.strays, self.down = [], [], False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()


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
