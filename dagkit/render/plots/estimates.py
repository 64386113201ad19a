"""Estimates side by side, each with its interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dagkit.render.plots import style
from dagkit.render.plots.style import BLUE, GREY, INK, MUTED, PALE, RUST, SIZE


@dataclass(frozen=True)
class Row:
    name: str
    note: str  # under the name: whom it is about, or what it assumes
    effect: float
    intervals: tuple[tuple[float, float], ...]
    figure: str  # the effect, in words
    range: str  # the interval, in words
    kind: Literal["identified", "assumed", "naive"]
    headline: bool = False


# Colour, marker and its fill. The shape repeats the colour, for print.
_MARKS = {"identified": (BLUE, "o", BLUE), "assumed": (BLUE, "o", "white"), "naive": (GREY, "s", GREY)}


def comparison(rows: Sequence[Row], axis: str, break_even: float | None = None) -> Figure:
    fig = style.figure(7.2, 0.85 + 0.47 * len(rows))
    ax = style.axes(fig, x=style.label(axis, 80, lines=2), grid="x")
    ends = [value for row in rows for piece in (*row.intervals, [row.effect]) for value in piece]
    shown = [0.0, *filter(math.isfinite, ends)]
    # A break-even effect far beyond every estimate would squeeze them into a corner.
    if break_even and abs(break_even) > 5 * (max(shown) - min(shown)):
        break_even = None
    shown.append(break_even or 0.0)
    unbounded = any(math.isinf(end) for row in rows for piece in row.intervals for end in piece)
    pad = (max(shown) - min(shown) or 1) * (0.2 if unbounded else 0.06)
    ax.set(xlim=(min(shown) - pad, max(shown) + pad), ylim=(len(rows) - 0.5, -0.5), yticks=[])
    ax.xaxis.set_major_formatter(style.thousands)
    ax.locator_params(axis="x", nbins=6)

    _mark(ax, 0.0, "no effect", INK, "-", right=break_even is not None and break_even > 0)
    if break_even:
        _mark(ax, break_even, "break-even", RUST, (0, (4, 3)), right=break_even < 0)
    for y, row in enumerate(rows):
        _row(ax, y, row)
    return fig


def _mark(ax: Axes, x: float, words: str, colour: str, dashes: object, *, right: bool) -> None:
    """A named upright line. Its name turns aside when the other line stands too near."""
    ax.axvline(x, color=colour, linewidth=0.9, linestyle=dashes)
    low, high = ax.get_xlim()
    crowded = [line for line in ax.texts if abs(line.xy[0] - x) < (high - low) / 5]  # type: ignore[attr-defined]
    for other in crowded:
        other.set_horizontalalignment("left" if right else "right")
    ax.annotate(
        words,
        (x, 1),
        (0, 4),
        xycoords=ax.get_xaxis_transform(),
        textcoords="offset points",
        ha=("right" if right else "left") if crowded else "center",
        fontsize=SIZE - 1,
        color=MUTED if colour == INK else colour,
    )


def _row(ax: Axes, y: int, row: Row) -> None:
    colour, marker, fill = _MARKS[row.kind]
    left, right = ax.get_xlim()
    if row.headline:
        ax.axhspan(y - 0.46, y + 0.46, color=PALE, linewidth=0, zorder=0)
    for low, high in row.intervals:
        ax.plot([max(low, left), min(high, right)], [y, y], color=colour, lw=2.2, solid_capstyle="butt")
        for end, edge, arrow in ((low, left, "<"), (high, right, ">")):
            if math.isinf(end):
                ax.plot(edge, y, arrow, color=colour, markersize=7, clip_on=False)
            else:
                ax.plot(end, y, "|", color=colour, markersize=8, markeredgewidth=1.2)
    ax.plot(row.effect, y, marker, color=colour, markerfacecolor=fill, markersize=6, markeredgewidth=1.4)

    ink = MUTED if row.kind == "naive" else INK
    weight = "bold" if row.headline else "normal"
    for side, above, under in ((0, row.name, row.note), (1, row.figure, row.range)):
        for words, rise, size, shade, bold in (
            (above, 5.5 if under else 0, SIZE + 0.5, ink, weight),
            (under, -6.5, SIZE - 1, MUTED, "normal"),
        ):
            ax.annotate(
                style.label(words, 44),
                (side, y),
                (10 if side else -10, rise),
                xycoords=ax.get_yaxis_transform(),
                textcoords="offset points",
                ha="left" if side else "right",
                va="center",
                fontsize=size,
                fontweight=bold,
                color=shade,
            )
