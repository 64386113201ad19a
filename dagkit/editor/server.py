"""The editor's server, which listens on the loopback address only."""

import mimetypes
import secrets
import socket
from contextlib import suppress

from flask import Flask
from werkzeug.serving import WSGIRequestHandler, make_server

from dagkit.editor import routes
from dagkit.editor.guards import guard
from dagkit.errors import DagkitError, InputError

LOOPBACK = "127.0.0.1"
_PORTS = range(20_000, 30_000)


class _Handler(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log(self, type: str, message: str, *args: object) -> None:
        """Nothing is logged: every path holds the token."""


class Editor:
    """Listens from the moment it is made. Answers once `server.serve_forever()` runs."""

    def __init__(self, files: routes.Files, port: int | None = None) -> None:
        token = secrets.token_urlsafe(24)
        with _listen(port, files.graph.identity) as listening:
            self.port: int = listening.getsockname()[1]
            app = _app(files, self.port, token)
            self.server = make_server(
                LOOPBACK, self.port, app, threaded=True, request_handler=_Handler, fd=listening.fileno()
            )
        self.address = f"http://{LOOPBACK}:{self.port}/{token}/"


def _app(files: routes.Files, port: int, token: str) -> Flask:
    # Some Windows machines call scripts plain text, and a browser then refuses them.
    mimetypes.add_type("text/javascript", ".js")
    app = Flask(__name__, static_folder=None)
    guard(app, port, token)
    app.register_error_handler(DagkitError, routes.refused)
    app.register_blueprint(routes.blueprint(files), url_prefix=f"/{token}")
    return app


def _listen(port: int | None, identity: str) -> socket.socket:
    """A browser keeps unsaved work by port, so by default a file gets the same port at every start."""
    if port is None:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, _PORTS[int(identity, 16) % len(_PORTS)]))
    try:
        return socket.create_server((LOOPBACK, port or 0))
    except OSError as error:
        message = f"cannot listen on port {port}: {(error.strerror or '').partition(' (')[0]}"
        raise InputError.of("bad-option", message, "choose another, or leave out `--port`") from None
