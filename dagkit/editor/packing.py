"""A close layout for a graph whose drawing would be too small to read on a laptop.

The causes stand in rows above the treatment and the outcome, and the effects in rows below.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil
from statistics import fmean

from dagkit.graph.model import Model
from dagkit.render.diagram.layout import Box

Boxes = dict[str, Box]

# In points, the canvas of a small laptop with every pane open, at a zoom that still reads well.
_ROOM = (950, 440)
_GAP = 22.0
_AROUND_QUESTION = 36.0  # where the arrows gather
_WORTHWHILE = 1.25
_SWEEPS = 4


def readable(model: Model, drawn: Boxes) -> Boxes:
    """The drawing's own layout, unless packing would make its names clearly larger."""
    if not drawn or _zoom(drawn) >= 1 / _WORTHWHILE:
        return drawn
    bands = _bands(model, drawn)
    packed = max((_in_rows(model, bands, drawn, most) for most in range(4, 21)), key=_zoom)
    return packed if _zoom(packed) > _WORTHWHILE * _zoom(drawn) else drawn


def above(boxes: Boxes, new: list[str]) -> Boxes:
    """The new nodes in rows above the others, which stay where they are."""
    rest = [box for node, box in boxes.items() if node not in new]
    middle, y = fmean(box.x for box in rest), min(box.y - box.height / 2 for box in rest) - _AROUND_QUESTION
    moved = {}
    for row in reversed(_wrapped(new, max(5, ceil(1.3 * len(new) ** 0.5)))):
        room = max(boxes[node].height for node in row) + _GAP
        for node, x in _across(row, boxes, 0, spread=False).items():
            moved[node] = replace(boxes[node], x=middle + x, y=y - room / 2)
        y -= room
    return boxes | moved


def _zoom(boxes: Boxes) -> float:
    width = max(b.x + b.width / 2 for b in boxes.values()) - min(b.x - b.width / 2 for b in boxes.values())
    height = max(b.y + b.height / 2 for b in boxes.values()) - min(b.y - b.height / 2 for b in boxes.values())
    return min(_ROOM[0] / width, _ROOM[1] / height)


def _bands(model: Model, drawn: Boxes) -> tuple[list[str], list[str], list[str]]:
    graph, asked = model.graph, [*model.treatments, *model.outcomes]
    later = graph.descendants(asked)
    rest = sorted((node for node in drawn if node not in asked), key=graph.depth.__getitem__)
    return [node for node in rest if node not in later], asked, [node for node in rest if node in later]


def _in_rows(model: Model, bands: tuple[list[str], ...], sizes: Boxes, most: int) -> Boxes:
    above, asked, below = bands
    rows = [row for row in (*_wrapped(above, most), list(asked), *_wrapped(below, most)) if row]
    width = max(sum(sizes[node].width + _GAP for node in row) for row in rows)
    x = {node: at for row in rows for node, at in _across(row, sizes, width, row == asked).items()}
    graph = model.graph
    for _ in range(_SWEEPS):  # each node moves along its row towards its neighbours
        for row in rows:
            if row != asked:
                row.sort(key=lambda n: fmean(x[m] for m in (n, *graph.parents[n], *graph.children[n])))
                x |= _across(row, sizes, width, spread=False)
    boxes, y = Boxes(), 0.0
    for row in rows:
        room = max(sizes[node].height for node in row) + _GAP + 2 * _AROUND_QUESTION * (row == asked)
        boxes |= {node: replace(sizes[node], x=x[node], y=y + room / 2) for node in row}
        y += room
    return {node: boxes[node] for node in sizes}


def _wrapped(nodes: list[str], most: int) -> list[list[str]]:
    """As few rows as will do, of nearly equal length."""
    count = ceil(len(nodes) / most)
    return [nodes[at * len(nodes) // count : (at + 1) * len(nodes) // count] for at in range(count)]


def _across(row: Sequence[str], sizes: Mapping[str, Box], width: float, spread: bool) -> dict[str, float]:
    """Side by side in the middle, or `spread` over the width."""
    used = sum(sizes[node].width for node in row)
    gap = (width - used) / (len(row) + 0.5) * 1.3 if spread and len(row) < 4 else _GAP
    edge, places = (width - used - gap * (len(row) - 1)) / 2, {}
    for node in row:
        places[node] = edge + sizes[node].width / 2
        edge += sizes[node].width + gap
    return places
