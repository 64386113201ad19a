"""Tables for a document: Markdown and LaTeX, with figures rounded for reading and all text kept as text."""

import math
import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from dagkit.errors import InputError
from dagkit.findings import printable, width

MOST_CELLS = 100_000
_DIGITS = 3
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")  # within a word, `_` means nothing
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    # At the start of a row, `[` and `*` would be read as part of the line break before them.
    | {char: f"{{{char}}}" for char in "[*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def markdown(frame: pd.DataFrame) -> str:
    """A pipe table, as GitHub, Pandoc and Quarto read it."""
    (header, *rows), right = _cells(frame, lambda text: _MARKDOWN.sub(r"\\\g<0>", text), str)
    rule = [
        "-" * (width(name) - 1) + (":" if figures else "-")
        for name, figures in zip(header, right, strict=True)
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def latex(frame: pd.DataFrame) -> str:
    """A `tabular` to `\\input`, with the rules of the package booktabs."""

    def figure(text: str) -> str:
        return "${}$".format(text.replace(",", "{,}").replace("∞", r"\infty")) if text else ""

    cells, right = _cells(frame, lambda text: text.translate(_LATEX), figure)
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    columns = "".join("r" if figures else "l" for figures in right)
    lines = [
        r"% Needs \usepackage{booktabs}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        header,
        r"\midrule",
    ]
    return "\n".join([*lines, *rows, r"\bottomrule", r"\end{tabular}", ""])


def _cells(
    frame: pd.DataFrame, text: Callable[[str], str], figure: Callable[[str], str]
) -> tuple[list[tuple[str, ...]], list[bool]]:
    """The header and the rows, padded to line up, and which columns hold figures."""
    if frame.size > MOST_CELLS:
        message = f"a table for a document may have {MOST_CELLS:,} cells, and this one has {frame.size:,}"
        raise InputError.of("too-large", message, "write `.csv` or `.parquet`")
    columns, right = [], [dtype.kind in "fiu" for dtype in frame.dtypes]
    for (name, column), figures in zip(frame.items(), right, strict=True):
        if figures:
            cells = [figure(each) for each in _figures(str(name), column)]
        else:
            cells = [text(printable(each)) for each in column.astype(str).where(column.notna(), "")]
        cells.insert(0, text(printable(str(name))))
        widest = max(3, *map(width, cells))
        pads = (" " * (widest - width(cell)) for cell in cells)
        columns.append([pad + cell if figures else cell + pad for pad, cell in zip(pads, cells, strict=True)])
    return list(zip(*columns, strict=True)), right


def _figures(name: str, column: "pd.Series[Any]") -> list[str]:
    """Whole numbers in full, p-values to three decimals, and others to three digits or two decimals."""
    whole = column.dtype.kind != "f" or (column.dropna() % 1 == 0).all()

    def spelt(value: float) -> str:
        if pd.isna(value):
            return ""
        if name.startswith("p_"):
            return "<0.001" if value < 0.001 else f"{value:.3f}"
        if math.isinf(value):
            return "∞" if value > 0 else "-∞"
        if whole:
            return str(int(value))  # without separators, since it may be a year or a key
        if value == round(value):
            return f"{value:z,.0f}"
        decimals = _DIGITS - 1 - math.floor(math.log10(abs(value)))
        return f"{value:z,.{min(max(decimals, 2), 9)}f}"

    return [spelt(value) for value in column]
