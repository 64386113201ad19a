"""Sections as terminal text. It uses no heavy library, because `check` must start fast."""

import shutil
import textwrap
from collections.abc import Iterable

from click import style

from dagkit.findings import Finding, printable, width
from dagkit.render.document import Bullets, Part, Section, Table, Text

WIDEST = 100
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def text(sections: Iterable[Section], *, styled: bool = False) -> str:
    """The sections, wrapped to the terminal. Only `styled` text holds escape codes, and only our own."""
    columns = max(60, min(shutil.get_terminal_size((WIDEST, 24)).columns, WIDEST))
    blocks = []
    for section in sections:
        lines: list[str] = []
        previous: Part | None = None
        for part in section.parts:
            shown = _lines(part, columns, styled)
            if (
                shown
                and lines
                and (isinstance(part, Finding | Table) or isinstance(previous, Finding | Table))
            ):
                lines.append("")
            lines += shown
            previous = part if shown else previous
        if lines:
            title = [_bold(printable(section.title), styled)] if section.title else []
            blocks.append("\n".join(title + lines))
    return "\n\n".join(blocks)


def _lines(part: Part, columns: int, styled: bool) -> list[str]:
    match part:
        case Text():
            return [_bold(line, styled and part.strong) for line in _wrap(part.text, columns)]
        case Bullets():
            return [line for item in part.items for line in _wrap(item, columns, "  - ")]
        case Table():
            return _table(part, columns, styled)
        case Finding():
            claim, *evidence = str(part).split("\n")
            code, message = claim.split(":", 1)
            return [
                (style(code, fg=_COLOURS[part.severity], bold=True) if styled else code) + ":" + message,
                *evidence,
            ]
    return []  # a chart has no place here


def _table(table: Table, columns: int, styled: bool) -> list[str]:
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
        lines += [_bold(line.rstrip(), styled and index == marked) for line in shown]
    return lines


def _wrap(words: str, columns: int, lead: str = "") -> list[str]:
    """Wrapped text with `lead` before its first line, and as much blank before the others."""
    room = max(columns - width(lead), 30)
    first, *rest = textwrap.wrap(printable(words), room, break_long_words=False, break_on_hyphens=False) or [
        ""
    ]
    return [lead + first, *(" " * width(lead) + line for line in rest)]


def _bold(line: str, styled: bool) -> str:
    return style(line, bold=True) if styled else line
