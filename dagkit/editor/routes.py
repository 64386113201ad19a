"""The editor over HTTP: the page's own files, the graph file, and the calls."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from flask import Blueprint, Response, abort, request

from dagkit import lessons
from dagkit.editor import calls
from dagkit.editor.calls import Answer, Call
from dagkit.editor.graph_file import GraphFile, digest
from dagkit.editor.own_table import OwnTable
from dagkit.editor.turns import Turns
from dagkit.errors import DagkitError

LARGEST_UPLOAD = 500_000_000


@dataclass
class Files:
    """All that the editor touches: the graph's file, and one table that all its tabs share."""

    graph: GraphFile
    path: str | None = None  # of the table named on the command line
    options: Mapping[str, Any] = field(default_factory=dict)  # how to read that table
    held: OwnTable | None = None

    def table(self) -> OwnTable | None:
        """The same value for as long as the file is unchanged, so that what was read of it is kept."""
        if self.path and (found := OwnTable.on_disk(self.path, self.options)) != self.held:
            self.held = found
        return self.held

    def on_disk(self) -> Answer:
        stored, table = self.graph.stored(), self.table()
        named = table and {"name": table.name, "version": digest(table.version)}
        return {"text": stored.text, "version": stored.version, "table": named}


def blueprint(files: Files) -> Blueprint:
    routes = Blueprint("page", __name__, static_folder="static", static_url_path="/static")
    turns = Turns()

    @routes.get("/")
    def index() -> Response:
        return routes.send_static_file("index.html")

    @routes.get("/palette.css")
    def colours() -> Response:
        return Response(calls.colours(), mimetype="text/css")

    @routes.post("/session")
    def session() -> Answer:
        return {
            "stored": files.on_disk(),
            "name": files.graph.path.name,
            "identity": files.graph.identity,
            "uploads": True,
            "lessons": lessons.codes(),
        }

    @routes.post("/stored")
    def stored() -> Answer:
        return files.on_disk()

    @routes.post("/save")
    def save() -> Answer:
        call = Call(request.get_json())
        text, version = call.field("text", str), call.field("version", str | None)
        objections = files.graph.save(text, version, call.field("despite", list | None) or ())
        return {"objections": objections, "version": digest(text)}

    @routes.post("/table")
    def table() -> Answer:
        """A table that cannot be read leaves the present one in place."""
        request.max_content_length = LARGEST_UPLOAD
        chosen = OwnTable.uploaded(request.args.get("name", "table"), request.get_data())
        try:
            turns.take("columns", None, partial(calls.answer, "columns", {}, chosen))
        except DagkitError as error:
            if not (first := error.findings[0]).options:
                raise
            advice = f"start the editor again with `--data` and this file, and {first.help}"
            raise type(error)(replace(first, help=advice)) from error
        files.path, files.held = None, chosen
        return files.on_disk()

    @routes.post("/<name>")
    def call(name: str) -> Answer | Response:
        if name not in calls.CALLS:
            abort(404)
        body = request.get_json()
        do = partial(calls.answer, name, body, files.table())
        found = (
            turns.take(name, Call(body).field("meaning", str | None), do) if name in calls.WITH_ROWS else do()
        )
        if name == "view" and isinstance(found, dict):
            turns.edited(found["meaning"])
        return found if isinstance(found, dict) else Response(found, mimetype="application/octet-stream")

    return routes


def refused(error: DagkitError) -> tuple[Answer, int]:
    return calls.refused(error), 422
