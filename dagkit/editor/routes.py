"""The requests that the page makes. Each carries the whole text, so the server holds no state of a tab."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os.path import basename
from typing import TYPE_CHECKING, Any

from flask import Blueprint, Response, request

from dagkit import lessons
from dagkit.editor import answers, edits, picture
from dagkit.editor.graph_file import GraphFile, Stored, digest, foreign
from dagkit.errors import DagkitError, InputError
from dagkit.graph.model import Model
from dagkit.language import gallery
from dagkit.language.reading import parse
from dagkit.language.writing import convert
from dagkit.render import drawing, palette

if TYPE_CHECKING:
    from dagkit.editor.figures import Source

Answer = dict[str, Any]


@dataclass(frozen=True)
class Files:
    """All that the editor touches: the files named on the command line."""

    graph: GraphFile
    table: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # how to read the table


def page(files: Files) -> Blueprint:
    """The page's own files, and what it needs to start and to save."""
    routes = Blueprint("page", __name__, static_folder="static", static_url_path="/static")

    @routes.get("/")
    def index() -> Response:
        return routes.send_static_file("index.html")

    @routes.get("/palette.css")
    def colours() -> Response:
        named = {name: value for name, value in vars(palette).items() if name.isupper()}
        rules = "".join(
            f"--{name.lower()}:{value};" for name, value in named.items() if isinstance(value, str)
        )
        return Response(f":root{{{rules}}}", mimetype="text/css")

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
        text = _field("text", str)
        objections = files.graph.save(
            text, _field("version", str | None), _field("despite", list | None) or ()
        )
        return {"objections": objections, "version": digest(text)}

    return routes


def graph() -> Blueprint:
    """Answers that need no data."""
    routes = Blueprint("graph", __name__)

    @routes.post("/view")
    def view() -> Answer:
        before, asked = _field("text", str), _field("edits", list | None) or []
        frame = _frame()
        try:
            text, places = edits.apply(before, _places(), frame, asked)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise _malformed("edits") from error
        shown = answers.view(parse(text), places, frame, _field("typed_over", str | None))
        return shown | {"text": text, "converted": text != before and foreign(before)}

    @routes.post("/tidy")
    def tidy() -> Answer:
        return {"places": picture.tidied(_model())}

    @routes.post("/details")
    def details() -> Answer:
        return answers.details(_model())

    @routes.post("/gallery")
    def examples() -> Answer:
        return {
            "graphs": [
                {"name": n, "title": gallery.title(n), "text": gallery.text(n)} for n in gallery.names()
            ]
        }

    @routes.post("/lesson")
    def lesson() -> Answer:
        found = lessons.explain(_field("code", str))
        return {"title": found.title, "paragraphs": found.paragraphs, "graph": found.graph}

    @routes.post("/export")
    def export() -> Response:
        model, kind = picture.with_places(_model(), _places()), _field("format", str)
        return _download(
            getattr(drawing.draw(model), kind) if kind in drawing.FORMATS else convert(model, kind)
        )

    return routes


def data(files: Files) -> Blueprint:
    """Answers that need rows. They load the numerical libraries and take turns; no verdict waits."""
    routes, turn = Blueprint("data", __name__), threading.Lock()

    def source(model: Model) -> "Source":
        from dagkit.editor.figures import source_of

        return source_of(model, None if _field("simulated", bool | None) else files.table, files.options)

    @routes.post("/estimate")
    def estimate() -> Answer:
        with turn:
            from dagkit.editor.figures import figures

            model = _model()
            return figures(model, source(model))

    @routes.post("/tests")
    def tests() -> Answer:
        with turn:
            return {"tests": source(_model()).tests}

    @routes.post("/report")
    def report() -> Response:
        with turn:
            from dagkit.editor.figures import report

            model = replace(picture.with_places(_model(), _places()), source=files.graph.path.name)
            return _download(report(model, source(model)))

    return routes


def refused(error: DagkitError) -> tuple[Answer, int]:
    return {"findings": answers.described(error.findings)}, 422


def _download(content: str | bytes) -> Response:
    return Response(content, mimetype="application/octet-stream")


def _stored(stored: Stored) -> Answer:
    return {"text": stored.text, "version": stored.version}


def _field(name: str, kind: Any) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(body.get(name), kind):
        raise _malformed(name)
    return body.get(name)


def _model() -> Model:
    return parse(_field("text", str))


def _places() -> picture.Places:
    try:
        return {node: (int(x), int(y)) for node, (x, y) in (_field("places", dict | None) or {}).items()}
    except (TypeError, ValueError, OverflowError) as error:
        raise _malformed("places") from error


def _frame() -> picture.Frame:
    try:
        return picture.Frame(*map(float, _field("frame", list | None) or ()))
    except (TypeError, ValueError, OverflowError) as error:
        raise _malformed("frame") from error


def _malformed(name: str) -> InputError:
    return InputError.of("bad-option", f"the request's `{name}` cannot be understood")
