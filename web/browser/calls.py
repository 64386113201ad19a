"""The worker's one way into Python: the editor's own calls, and those that only the site makes."""

import json
from collections.abc import Callable
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dagkit.editor import calls as editor
from dagkit.errors import DagkitError, InputError
from dagkit.language.reading import read_text
from dagkit.language.script import LINE_END
from dagkit.render.diagram import engine


def draw_with(graphviz: Callable[[str, str, str], str]) -> None:
    """A browser starts no second process, so Graphviz is called in this one. It gives "" if it fails."""

    def run(dot: str, program: str, format: str) -> bytes:
        # With no fonts to measure, Graphviz knows the widths of a few by name, and takes the rest for Times.
        for font, known in ((engine.FONT, "Helvetica"), (engine.BOLD, "Helvetica-Bold")):
            dot = dot.replace(f'fontname="{font}"', f'fontname="{known}"')
        if not (drawn := graphviz(dot, program, format)):
            raise InputError.of("too-large-to-draw", "Graphviz failed on this graph")
        return drawn.encode()

    engine.run = run


def reply(name: str, body: str) -> str:
    """JSON with the `answer`, or the `findings` of a refusal, or the library that is `missing`."""
    try:
        return json.dumps({"answer": _answer(name, json.loads(body))})
    except DagkitError as error:
        return json.dumps(editor.refused(error))
    except ModuleNotFoundError as error:
        return json.dumps({"missing": str(error.name).partition(".")[0]})


def _answer(name: str, body: Any) -> Any:
    if name in editor.CALLS:
        return editor.answer(name, body)
    if name == "read":
        return _read(**body)
    return import_module("web.browser.course").CALLS[name](**body)


def _read(name: str, content: list[int]) -> str:
    """A file's text, as the command would read it."""
    with TemporaryDirectory() as folder, chdir(folder):
        Path(name).write_bytes(bytes(content))
        return LINE_END.sub("\n", read_text(name).lstrip("\ufeff"))
