"""The one door to Graphviz, which pygraphviz carries inside its wheel."""

import json
import os
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import graphviz
import pygraphviz

from dagkit.findings import printable
from dagkit.render.palette import SANS

FONT = SANS
BOLD = f"{FONT} Bold"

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
    dot = graphviz.Digraph(
        node_attr={"shape": "plain", "fontname": font, "fontsize": str(size), "pos": "0,0"}
    )
    for index, label in enumerate(labels):
        dot.node(f"n{index}", label)
    drawn = json.loads(run(dot.source, "nop", "json0"))["objects"]
    return [(72 * float(item["width"]), 72 * float(item["height"])) for item in drawn]


def inert(text: str) -> str:
    """The text without control characters, or the two others that XML forbids."""
    return printable(text).replace("\ufffe", " ").replace("\uffff", " ")


def lines(text: str, wrap: int = 16) -> list[str]:
    """A user's words on up to four lines."""
    words = inert(text)
    longest = max(map(len, words.split()), default=0)
    return textwrap.wrap(words, max(wrap, min(longest, 2 * wrap)), max_lines=4, placeholder="…")


def literal(text: str, wrap: int = 16) -> str:
    """A user's words as a label in which Graphviz finds no HTML, escape or entity."""
    escaped = (line.replace("\\", "\\\\").replace("&", "&amp;") for line in lines(text, wrap))
    label: str = graphviz.nohtml("\\n".join(escaped))
    return label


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
