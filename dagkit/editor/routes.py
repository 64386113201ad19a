"""The editor over HTTP: the page's own files, the graph file, and the calls."""

import threading
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from os.path import basename
from typing import Any

from flask import Blueprint, Response, abort, request

from dagkit import lessons
from dagkit.editor import calls
from dagkit.editor.calls import Answer, Call
from dagkit.editor.graph_file import GraphFile, Stored, digest
from dagkit.errors import DagkitError


@dataclass(frozen=True)
class Files:
    """All that the editor touches: the files named on the command line."""

    graph: GraphFile
    table: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # how to read the table


def blueprint(files: Files) -> Blueprint:
    routes = Blueprint("page", __name__, static_folder="static", static_url_path="/static")
    turns = dict.fromkeys(("estimate", "tests", "report"), threading.Lock())

    @routes.get("/")
    def index() -> Response:
        return routes.send_static_file("index.html")

    @routes.get("/palette.css")
    def colours() -> Response:
        return Response(calls.colours(), mimetype="text/css")

    @routes.post("/session")
    def session() -> Answer:
        return {
            "stored": _stored(files.graph.stored()),
            "name": files.graph.path.name,
            "identity": files.graph.identity,
            "table": files.table and basename(files.table),
            "lessons": lessons.codes(),
        }

    @routes.post("/stored")
    def stored() -> Answer:
        return _stored(files.graph.stored())

    @routes.post("/save")
    def save() -> Answer:
        call = Call(request.get_json())
        text, version = call.field("text", str), call.field("version", str | None)
        objections = files.graph.save(text, version, call.field("despite", list | None) or ())
        return {"objections": objections, "version": digest(text)}

    @routes.post("/<name>")
    def call(name: str) -> Answer | Response:
        if name not in calls.CALLS:
            abort(404)
        with turns.get(name) or nullcontext():
            found = calls.answer(name, request.get_json(), files.table and (files.table, files.options))
        return found if isinstance(found, dict) else Response(found, mimetype="application/octet-stream")

    return routes


def refused(error: DagkitError) -> tuple[Answer, int]:
    return calls.refused(error), 422


def _stored(stored: Stored) -> Answer:
    return {"text": stored.text, "version": stored.version}
