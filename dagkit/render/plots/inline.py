"""A chart as an `<svg>` element for a page, in one pass.

`savefig` with constrained layout measures every artist several times and draws the figure twice, which
takes twice as long. Our charts need only room for their words, and the reader's browser sets those.
"""

import html
import io
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.transforms import offset_copy

from dagkit.findings import printable, width
from dagkit.render.palette import SANS
from dagkit.render.plots.style import SIZE, TITLE_ROOM, settings

# All lengths are in points.
_EDGE = 4.0  # kept clear around the figure
_GUTTER = 12.0  # between the words of two panels
_LINE = 1.2  # of the font's size

# Inside a page, matplotlib's style sheet would reach every element, and its ids would repeat.
_CLUTTER = re.compile(r'<style.*?</style>|(?<=<g) id="[^"]*"', re.DOTALL)
_FONT = re.compile(r'(<text style="[^"]*font-family: )[^;"]*')


def svg(fig: Figure, description: str = "") -> str:
    """The same on every run. Text stays text, so any script shows. The figure is left as it was laid out."""
    image, dpi = io.StringIO(), fig.dpi
    wide, high = fig.get_size_inches()
    fig.set_layout_engine("none")
    fig.set_dpi(72)
    with settings({"svg.fonttype": "none", "svg.hashsalt": "dagkit", "svg.image_inline": True}):
        untold = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        vector = _Renderer(72 * wide, 72 * high, image, image_dpi=dpi, metadata=untold)  # type: ignore[no-untyped-call]
        renderer: Any = MixedModeRenderer(fig, wide, high, dpi, vector)  # type: ignore[no-untyped-call]
        _fit(fig, renderer)
        fig.draw(renderer)
        renderer.finalize()
    body = _FONT.sub(rf"\1{SANS}", _CLUTTER.sub("", image.getvalue().partition("<svg")[2]))
    return f'<svg role="img" aria-label="{html.escape(printable(description))}" stroke-linejoin="round"{body}'


class _Renderer(RendererSVG):
    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> tuple[float, float, float]:
        size = prop.get_size_in_points()
        return _length(s, prop), size, 0.24 * size


def _length(line: str, font: FontProperties) -> float:
    bold = font.get_weight() == "bold"
    return font.get_size_in_points() * sum(_advance(letter, bold) for letter in line)


@cache
def _advance(letter: str, bold: bool) -> float:
    """A letter's width in ems. DejaVu Sans is wider than any font that a browser is likely to use."""
    font = get_font(findfont(FontProperties(family="DejaVu Sans", weight="bold" if bold else "normal")))
    if not font.get_char_index(ord(letter)):
        return 1.1 if width(letter) == 2 else 0.8 * width(letter)
    font.set_size(100, 72)
    return font.load_char(ord(letter)).linearHoriAdvance / 65536 / 100


def _size(text: Text) -> tuple[float, float]:
    """Along the words and across them."""
    lines, font = text.get_text().splitlines(), text.get_fontproperties()
    longest = max((_length(line, font) for line in lines), default=0)
    return longest, _LINE * font.get_size_in_points() * len(lines)


def _fit(fig: Figure, renderer: Any) -> None:
    """Give the axes all the room that their words leave: heights first, as they decide the y ticks."""
    wide, high = fig.bbox.size
    specs: list[Any] = [ax.get_subplotspec() for ax in fig.axes]
    grid = specs[0].get_gridspec()
    notes = [_overhang(ax, renderer) for ax in fig.axes]
    key = max((legend.get_window_extent(renderer).y1 for legend in fig.legends), default=0)

    rooms = [
        (max(above, _title_room(ax.get_title("left"))), max(below, _axis_room(fig, ax, ax.xaxis)))
        for ax, (_, below, _, above) in zip(fig.axes, notes, strict=True)
    ]
    rows = _divide(high - key, grid.get_height_ratios(), [spec.rowspan for spec in specs], rooms)
    for ax, (top, bottom) in zip(fig.axes, rows, strict=True):
        ax.set_position((0.1, 1 - bottom / high, 0.8, (bottom - top) / high))

    rooms = []
    for ax, (left, _, right, _) in zip(fig.axes, notes, strict=True):
        ticks = _tick_lengths(ax.xaxis) or [0]  # one may stand at either end, with half its words outside
        rooms.append((max(left, ticks[0] / 2, _axis_room(fig, ax, ax.yaxis)), max(right, ticks[-1] / 2)))
    columns = _divide(wide, grid.get_width_ratios(), [spec.colspan for spec in specs], rooms)
    for ax, (top, bottom), (left, right) in zip(fig.axes, rows, columns, strict=True):
        ax.set_position((left / wide, 1 - bottom / high, (right - left) / wide, (bottom - top) / high))
        # A long label under narrow axes slides along, to stay on the page.
        half = _size(ax.xaxis.label)[0] / 2
        middle = max(min((left + right) / 2, wide - half), min(half, wide / 2))
        ax.xaxis.label.set_x((middle - left) / (right - left))


def _title_room(title: str) -> float:
    return TITLE_ROOM + _LINE * (SIZE + 1) * title.count("\n") if title else 0.0


def _divide(
    length: float, ratios: Sequence[float], spans: Sequence[range], rooms: Sequence[tuple[float, float]]
) -> list[tuple[float, float]]:
    """Where each axes starts and ends on one side of the grid, given the room it needs before and after."""
    before, after = [0.0] * len(ratios), [0.0] * len(ratios)
    for span, (lead, trail) in zip(spans, rooms, strict=True):
        before[span[0]], after[span[-1]] = max(before[span[0]], lead), max(after[span[-1]], trail)
    free = max(length - 2 * _EDGE - _GUTTER * (len(ratios) - 1) - sum(before) - sum(after), length / 8)
    cells, at = [], _EDGE
    for lead, ratio, trail in zip(before, ratios, after, strict=True):
        cells.append((at + lead, at + lead + free * ratio / sum(ratios)))
        at = cells[-1][1] + trail + _GUTTER
    return [(cells[span[0]][0], cells[span[-1]][1]) for span in spans]


def _overhang(ax: Axes, renderer: Any) -> tuple[float, float, float, float]:
    """How far the notes on a chart stand out to the left, below, to the right and above."""
    ax.get_xlim()  # settles the limits, on which a note's place depends
    frame = ax.bbox.frozen()
    whole = frame.union([frame, *(text.get_window_extent(renderer) for text in ax.texts if text.get_text())])
    return frame.x0 - whole.x0, frame.y0 - whole.y0, whole.x1 - frame.x1, whole.y1 - frame.y1


def _tick_lengths(axis: Axis) -> list[float]:
    low, high = sorted(axis.get_view_interval())
    places, font = list(axis.get_majorticklocs()), axis.get_major_ticks(1)[0].label1.get_fontproperties()
    words = axis.get_major_formatter().format_ticks(places)
    return [_length(each, font) for at, each in zip(places, words, strict=True) if low <= at <= high]


def _axis_room(fig: Figure, ax: Axes, axis: Axis) -> float:
    """The room for an axis's ticks and its label. Placing the label now spares matplotlib a search."""
    upright, room, label = axis is ax.yaxis, 0.0, _size(axis.label)[1]
    if lengths := _tick_lengths(axis):
        tick: Any = axis.get_major_ticks(1)[0]
        room = tick.get_tick_padding() + tick.get_pad() + (max(lengths) if upright else SIZE)
        if not upright and axis.get_major_formatter().get_offset():  # the year, under dates
            label = max(label, _LINE * SIZE)
    away = -room - axis.labelpad
    x, y, right, up = (0, 0.5, away, 0) if upright else (0.5, 0, 0, away)
    axis.set_label_coords(x, y, offset_copy(ax.transAxes, fig, right, up, "points"))
    return label - away if label else room
