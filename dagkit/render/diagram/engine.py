"""The one door to Graphviz, which pygraphviz carries inside its wheel."""

import json
import os
import textwrap
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import pygraphviz

from dagkit.graph.names import one_line
from dagkit.render.palette import SANS

FONT = SANS
BOLD = f"{FONT} Bold"

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})

# Graphviz keeps global state, and the editor draws from several threads.
_LOCK = threading.Lock()


def run(dot: str, program: str, format: str) -> bytes:
    with _LOCK, _quiet():
        drawn: bytes = pygraphviz.AGraph(string=dot).draw(prog=program, format=format)
    return drawn


def measure(labels: Sequence[str], size: float, font: str = FONT) -> list[tuple[float, float]]:
    """The width and height of each label, in points. The editor asks for the same ones at every edit."""
    known = _measured(size, font)
    if new := list(set(labels).difference(known)):
        known.update(zip(new, _measure(new, size, font), strict=True))
    return [known[label] for label in labels]


@cache
def _measured(size: float, font: str) -> dict[str, tuple[float, float]]:
    return {}


def _measure(labels: Sequence[str], size: float, font: str) -> list[tuple[float, float]]:
    nodes = [statement(f"n{index}", label=label) for index, label in enumerate(labels)]
    dot = digraph([statement("node", shape="plain", fontname=font, fontsize=size, pos="0,0"), *nodes])
    drawn = json.loads(run(dot, "nop", "json0"))["objects"]
    return [(72 * float(item["width"]), 72 * float(item["height"])) for item in drawn]


def statement(subject: str, **attributes: object) -> str:
    """A line of DOT. The subject is a name of ours, and a user's words come only through `literal`."""
    listed = " ".join([f'{key}="{value}"' for key, value in attributes.items()])
    return f"{subject} [{listed}]"


def digraph(statements: Iterable[str], **settings: object) -> str:
    # pygraphviz takes the first `charset=` in the text for the encoding, even from a label.
    return "\n".join(["digraph {", statement("graph", charset="utf-8", **settings), *statements, "}\n"])


def lines(text: str, wrap: int = 16) -> list[str]:
    """A user's words on up to four lines."""
    words = one_line(text)
    longest = max(map(len, words.split()), default=0)
    return textwrap.wrap(words, max(wrap, min(longest, 2 * wrap)), max_lines=4, placeholder="…")


def literal(text: str, wrap: int = 16) -> str:
    """A user's words as a label in which Graphviz finds no HTML, escape or entity."""
    return "\\n".join(line.translate(_ESCAPES) for line in lines(text, wrap))


@contextmanager
def _quiet() -> Iterator[None]:
    """The bundled font library writes complaints about newer systems' settings straight to the terminal."""
    terminal = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)
