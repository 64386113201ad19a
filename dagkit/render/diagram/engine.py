"""The one door to Graphviz, which pygraphviz carries inside its wheel.

It runs in a second process, started at the first drawing. Its bundled font library writes complaints about
newer systems' settings straight to standard error, and only another process's can be discarded safely.
"""

import atexit
import json
import os
import pickle
import sys
import textwrap
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from math import isqrt
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from dagkit.errors import InputError
from dagkit.graph.names import one_line
from dagkit.render.palette import SANS

FONT = SANS
BOLD = f"{FONT} Bold"

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})

_LOCK = threading.Lock()  # the editor draws from several threads


def run(dot: str, program: str, format: str) -> bytes:
    with _LOCK:
        worker = _worker(os.getpid())
        try:
            pickle.dump((dot, program, format), worker.stdin)
            worker.stdin.flush()
            drawn: bytes = pickle.load(worker.stdout)
        except BaseException as error:
            # After an interrupt too, or its late answer would be taken for the next drawing.
            _stop(worker)
            _worker.cache_clear()
            if isinstance(error, EOFError | BrokenPipeError):
                advice = "`dagkit convert --to dot` writes it for other tools"
                raise InputError.of("too-large-to-draw", "Graphviz failed on this graph", advice) from error
            raise
    return drawn


@cache
def _worker(parent: int) -> Any:
    """One for each `parent`, since a forked process must not share its parent's pipes."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    worker = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment, start_new_session=True)
    atexit.register(_stop, worker)
    return worker


def _stop(worker: Popen[bytes]) -> None:
    worker.kill()
    with suppress(OSError), worker:  # leaving closes its pipes, and waits for it
        pass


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
    """A user's words in lines, which grow wider with a long text so that it stays a compact block."""
    words = one_line(text)
    longest = max(map(len, words.split()), default=0)
    return textwrap.wrap(words, max(wrap, min(longest, 2 * wrap), isqrt(7 * len(words))))


def literal(text: str, wrap: int = 16) -> str:
    """A user's words as a label in which Graphviz finds no HTML, escape or entity."""
    return "\\n".join(line.translate(_ESCAPES) for line in lines(text, wrap))
