"""What a view says, apart from where it is shown. The terminal and the report both print these.

All text is plain. Names stand in `backticks`, and each printer escapes the rest in its own way.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from dagkit.findings import Finding
from dagkit.keywords import spelt

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Text:
    text: str
    strong: bool = False


@dataclass(frozen=True)
class Bullets:
    items: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]  # empty for a list of terms and their meanings
    rows: tuple[tuple[str, ...], ...]
    right: tuple[int, ...] = ()  # columns of numbers
    marked: int | None = None  # the row to stress


@dataclass(frozen=True)
class Chart:
    """A picture, drawn only where it can be shown."""

    name: str  # as in `analysis.plot(name)`
    draw: Callable[[], "Figure"]
    caption: str


Part = Text | Bullets | Table | Chart | Finding


@dataclass(frozen=True)
class Section:
    title: str | None
    parts: tuple[Part, ...]


def spelt_for(section: Section, *, python: bool) -> Section:
    """The section with the options that it names spelt for Python, or else for the command line."""
    say = partial(spelt, python=python)

    def again(part: Part) -> Part:
        match part:
            case Text():
                return replace(part, text=say(part.text))
            case Bullets():
                return Bullets(tuple(map(say, part.items)))
            case Table():
                return replace(part, rows=tuple(tuple(map(say, row)) for row in part.rows))
            case Finding() if python:
                return part.in_python()
        return part

    return replace(section, parts=tuple(map(again, section.parts)))


def number(value: float, like: float | None = None) -> str:
    """A figure with two decimals, or as many more as show three digits of `like` (by default, of itself)."""
    if abs(value) == float("inf"):
        return "∞" if value > 0 else "-∞"
    size = abs(value if like is None else like)
    decimals = 0 if 10_000 <= size < float("inf") else 2
    while 0 < size < 10 ** (2 - decimals) and decimals < 12:
        decimals += 1
    return f"{value:z,.{decimals}f}"
