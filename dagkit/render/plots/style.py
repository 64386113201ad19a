"""One look for every chart, without touching pyplot or the user's own matplotlib settings.

    fig = figure(7, 3)
    ax = axes(fig, title="Says what the chart shows", x="a label", grid="y")

Whatever text a `figure` holds is drawn as typed: `$` starts no formula.
"""

import html
import io
import re
import textwrap
import warnings
from typing import Any, Literal

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from dagkit.findings import printable
from dagkit.render.palette import (
    BLUE,
    GREEN,
    GREY,
    INK,
    MUTED,
    ORANGE,
    PALE,
    PURPLE,
    RULE,
    RUST,
    SANS,
    SERIES,
    SKY,
)

__all__ = [
    "BLUE", "GREEN", "GREY", "INK", "MUTED", "ORANGE", "PALE", "PURPLE", "RULE", "RUST", "SERIES", "SKY",
    "axes", "figure", "label", "legend", "svg", "thousands",
]  # fmt: skip

SIZE = 9.0  # points, for all text but titles

# Inside a page, matplotlib's style sheet would reach every element, and its ids would repeat.
_CLUTTER = re.compile(r'<style.*?</style>|(?<=<g) id="[^"]*"', re.DOTALL)
_FONT = re.compile(r'(<text style="[^"]*font-family: )[^;"]*')


class Plot(Figure):
    """A figure that shows itself in a notebook, and never reads its text as a formula."""

    def draw(self, renderer: Any) -> None:
        for text in self.findobj(Text):
            text.set_parse_math(False)
            text.set_usetex(False)
        # Ticks are made while drawing, and take the setting of that moment.
        with rc_context({"text.parse_math": False, "text.usetex": False}):
            super().draw(renderer)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=192)
        return image.getvalue(), {"width": round(self.get_figwidth() * 96)}


def figure(width: float = 7.2, height: float = 3.2) -> Figure:
    """An empty figure, in inches. The report's column is 7.2 wide."""
    return Plot(figsize=(width, height), dpi=150, layout="constrained", facecolor="white")


def axes(
    fig: Figure,
    *where: Any,
    title: str = "",
    x: str = "",
    y: str = "",
    grid: Literal["x", "y"] | None = "y",
    **options: Any,
) -> Axes:
    """Quiet axes with a title on the left. `where` and `options` go to `Figure.add_subplot`."""
    ax: Axes = fig.add_subplot(*where, facecolor="white", axisbelow=True, **options)
    ax.set_prop_cycle(color=SERIES)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=MUTED, labelsize=SIZE, length=3)
    ax.tick_params(axis="y", length=0)
    ax.grid(False)
    if grid:
        ax.grid(axis=grid, color=RULE, linewidth=0.7)
    if title:
        # A fixed height spares matplotlib a search for one, which costs as much as the rest of the layout.
        ax.set_title(title, loc="left", fontsize=SIZE + 1, fontweight="bold", color=INK, pad=9, y=1.0)
    ax.set_xlabel(x, fontsize=SIZE, color=MUTED)
    ax.set_ylabel(y, fontsize=SIZE, color=MUTED)
    return ax


def legend(fig: Figure, handles: Any = None, columns: int = 4) -> None:
    """A key under the chart, where it can cover nothing."""
    chosen = {} if handles is None else {"handles": handles}
    fig.legend(
        **chosen, loc="outside lower center", ncols=columns, frameon=False, fontsize=SIZE, labelcolor=INK
    )


def label(text: str, most: int = 40, lines: int = 1) -> str:
    """A user's words, fit for a chart: inert, without backticks, in so many lines of `most` characters."""
    words = printable(text).replace("`", "")
    if lines == 1:
        return words if len(words) <= most else words[: most - 1] + "…"
    return textwrap.fill(words, most, max_lines=lines, placeholder="…")


def svg(fig: Figure, description: str = "") -> str:
    """An `<svg>` element that is the same on every run. Text stays text, so any script shows."""
    image = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "dagkit"}), warnings.catch_warnings():
        # The reader's browser supplies the letters, so it is no loss that matplotlib's font lacks some.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        fig.savefig(image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    body = _FONT.sub(rf"\1{SANS}", _CLUTTER.sub("", image.getvalue().partition("<svg")[2]))
    return f'<svg role="img" aria-label="{html.escape(printable(description))}" stroke-linejoin="round"{body}'


def thousands(value: float, _position: float | None = None) -> str:
    """For `axis.set_major_formatter`: 12,000 in place of 12000 or 1.2e4."""
    return f"{round(value, 12):z,.10g}".replace("-", "−")
