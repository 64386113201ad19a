"""Who may talk to the editor: a browser on this machine, at the address that the command printed."""

import secrets

from flask import Flask, Response, request

MOST_BYTES = 2_000_000

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_WRONG_ADDRESS = (
    "This is not the editor's address. Open the one that `dagkit edit` printed: it is new at each start.\n"
    "Work that you had not saved is kept in this browser, and comes back there.\n"
)


def guard(app: Flask, port: int, token: str) -> None:
    """The token is the first part of every path. A cookie would also go to other ports of this machine."""
    hosts = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}
    app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES

    @app.before_request
    def admit() -> Response | None:
        host, origin = request.headers.get("Host"), request.headers.get("Origin")
        given = request.path.removeprefix("/").partition("/")[0]
        known = secrets.compare_digest(given.encode(errors="replace"), token.encode())
        if known and host in hosts and origin in (None, f"http://{host}"):
            return None
        return Response(_WRONG_ADDRESS, 403, mimetype="text/plain")

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response
