"""Sections as terminal text. It uses no heavy library, because `check` must start fast."""

import shutil
import textwrap
from collections.abc import Iterable

from click import style

from dagkit.findings import Finding, printable, width
from dagkit.render.document import Bullets, Part, Section, Table, Text, spelt_for

WIDEST = 100
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def text(sections: Iterable[Section], *, screen: bool = False, python: bool = False) -> str:
    """The sections, wrapped to the terminal.

    Text for a `screen` holds escape codes, and only our own. Elsewhere a finding's claim keeps to one
    line, for the programs that search it.
    """
    columns = max(60, min(shutil.get_terminal_size((WIDEST, 24)).columns, WIDEST))
    blocks = []
    for section in sections:
        lines: list[str] = []
        previous: Part | None = None
        for part in spelt_for(section, python=python).parts:
            shown = _lines(part, columns, screen)
            if shown and lines and any(isinstance(each, Finding | Table) for each in (part, previous)):
                lines.append("")
            lines += shown
            previous = part if shown else previous
        if lines:
            title = [_bold(printable(section.title), screen)] if section.title else []
            blocks.append("\n".join(title + lines))
    return "\n\n".join(blocks)


def _lines(part: Part, columns: int, screen: bool) -> list[str]:
    match part:
        case Text():
            return [_bold(line, screen and part.strong) for line in _wrap(part.text, columns)]
        case Bullets():
            return [line for item in part.items for line in _wrap(item, columns, "  - ")]
        case Table():
            return _table(part, columns, screen)
        case Finding():
            return _finding(part, columns) if screen else str(part).split("\n")
    return []  # a chart has no place here


def _finding(finding: Finding, columns: int) -> list[str]:
    claim, *rest = str(finding).split("\n")
    first, *more = _wrap(claim, columns - 2)
    code, _, message = first.partition(":")
    if finding.help:
        lead, mark, advice = rest.pop().partition("help: ")
        rest += _wrap(advice, columns, lead + mark)
    coloured = style(code, fg=_COLOURS[finding.severity], bold=True)
    return [f"{coloured}:{message}", *(f"  {line}" for line in more), *rest]


def _table(table: Table, columns: int, screen: bool) -> list[str]:
    """Aligned columns. The last one wraps when it is prose."""
    rows = [
        [printable(cell) for cell in row] for row in ([table.header] if table.header else []) + [*table.rows]
    ]
    if not table.rows:
        return []
    widths = [max(width(cell) for cell in column) for column in zip(*rows, strict=True)]
    last = len(widths) - 1
    marked = None if table.marked is None else table.marked + bool(table.header)
    lines = []
    for index, row in enumerate(rows):
        pads = [" " * (size - width(cell)) for cell, size in zip(row, widths, strict=True)]
        cells = [
            pad + cell if at in table.right else cell + pad
            for at, (cell, pad) in enumerate(zip(row, pads, strict=True))
        ]
        lead = ("> " if index == marked else "  ") + "".join(f"{cell}  " for cell in cells[:last])
        shown = [lead + cells[last]] if last in table.right else _wrap(row[last], columns, lead)
        lines += [_bold(line.rstrip(), screen and index == marked) for line in shown]
    return lines


def _wrap(words: str, columns: int, lead: str = "") -> list[str]:
    """Wrapped text with `lead` before its first line, and as much blank before the others."""
    room = max(columns - width(lead), 30)
    lines = textwrap.wrap(printable(words), room, break_long_words=False, break_on_hyphens=False)
    first, *rest = lines or [""]
    return [lead + first, *(" " * width(lead) + line for line in rest)]


def _bold(line: str, screen: bool) -> str:
    return style(line, bold=True) if screen else line
