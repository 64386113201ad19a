"""Sections as HTML. It loads matplotlib only for a chart."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from dagkit.findings import capital, printable
from dagkit.keywords import spelt
from dagkit.render import palette
from dagkit.render.document import Chart, Section, spelt_for

_TICKED = re.compile("`([^`]+)`")
_INTERVAL = re.compile(r"(\([\d.]+% interval: [^()]*\)\.?)")
_MINUS = re.compile(r"(?<![\w-])-(?=[^\w\s-]?[\d∞])")
_WHOLE = re.compile(r"−[^\w\s&][\d,.]*\d|^--[a-z-]+")
_ARROWS = {" <-> ": " ↔ ", " -> ": " → ", " <- ": " ← "}


def fragment(sections: Iterable[Section]) -> str:
    """For a notebook: its styles touch nothing around it."""
    shown = [spelt_for(section, python=True) for section in sections if section.parts]
    return render("short.html", page=None, sections=shown, prose=partial(prose, {}))


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values).lstrip()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("dagkit.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # each template is compiled to be used once
    )
    environment.globals.update(
        colour=palette, picture=_picture, sentence=_sentence, kind_of=lambda part: type(part).__name__
    )
    return environment


def prose(shown_as: Mapping[str, str], text: str, *, python: bool = False) -> Markup:
    """Plain text as HTML. What stands in backticks is set apart, under the name it has in `shown_as`."""
    # Every second piece stood between backticks.
    return Markup("").join(
        Markup("<code>{}</code>").format(_unbroken(printable(shown_as.get(piece, piece))))
        if index % 2
        else _typeset(piece)
        for index, piece in enumerate(_TICKED.split(printable(spelt(text, python=python))))
    )


def _typeset(text: str) -> Markup:
    for typed, arrow in _ARROWS.items():
        text = text.replace(typed, arrow)
    pieces = _INTERVAL.split(_MINUS.sub("−", text))
    return Markup("").join(
        Markup('<span class="interval">{}</span>').format(_unbroken(piece)) if index % 2 else _unbroken(piece)
        for index, piece in enumerate(pieces)
    )


def _unbroken(text: str) -> Markup:
    """A browser may end a line after a minus, which turns a loss into a gain or splits an option."""
    return Markup(_WHOLE.sub(r'<span class="whole">\g<0></span>', str(escape(text))))


def _sentence(message: str) -> str:
    return capital(message) + ("" if message.endswith((".", "?", "!")) else ".")


def _picture(chart: Chart, narrow: bool = False) -> Markup:
    from dagkit.render.plots import inline, style

    with style.for_phone(narrow):
        return Markup(inline.svg(chart.draw(), chart.caption.replace("`", "")))
