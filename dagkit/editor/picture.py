"""The picture as plain values: where each node stands, how each edge bends, and how both look."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

from dagkit.graph.attributes import BLANK
from dagkit.graph.model import ROLES, Model
from dagkit.identify.plan import Plan
from dagkit.render.diagram import curves, engine, layout
from dagkit.render.diagram.appearance import appearance

Places = Mapping[str, layout.Point]

# Positions that spread less or more than this are in another program's unit, and are scaled.
_POINTS = (40, 20_000)
# Up to this size, a graph without positions is laid out afresh as its text is typed.
_SMALL = 25


def picture(model: Model, plan: Plan | None, shown: Places, *, retyped: bool) -> dict[str, Any]:
    """`shown` is where the page has the nodes now. They stay there, so that nothing jumps under the hand."""
    looks = appearance(model, plan=plan)
    notes = {node: look.note for node, look in looks.nodes.items()}
    kept = _kept(model, shown, retyped)
    boxes = layout.held(model, kept, notes) if kept else layout.layout(model, notes)
    drawn = looks.to_dict()
    marks = {role: set(model.listed(role)) for role in ROLES}
    nodes = [
        look
        | {side: round(size) for side, size in vars(boxes[node]).items()}
        | {
            "name": node,
            "label": model.about(node).label,
            "lines": engine.lines(model.about(node).label or node),
            "marks": [role for role, marked in marks.items() if node in marked],
        }
        for node, look in drawn["nodes"].items()
    ]
    bends = _bends(tuple(boxes.items()))
    edges = [vars(edge) | {"bend": bends(edge.tail, edge.head, edge.link)} for edge in looks.edges]
    return {"nodes": nodes, "edges": edges, "strokes": drawn["strokes"], "pinned": bool(_written(model))}


def with_places(model: Model, places: Places) -> Model:
    """The model with these positions. With none, the model without any."""
    attributes = {node: replace(model.about(node), pos=places.get(node)) for node in model.graph.nodes}
    return replace(model, attributes={node: about for node, about in attributes.items() if about != BLANK})


def tidied(model: Model) -> Places:
    notes = {node: look.note for node, look in appearance(model).nodes.items()}
    return {
        node: (round(box.x), round(box.y)) for node, box in layout.layout(model, notes, keep=False).items()
    }


def _written(model: Model) -> Places:
    return {node: pos for node in model.graph.nodes if (pos := model.about(node).pos)}


def _kept(model: Model, shown: Places, retyped: bool) -> Places:
    nodes, written = model.graph.nodes, _written(model)
    known = {node: shown[node] for node in nodes if node in shown}
    if not written:
        return {} if retyped and (len(nodes) <= _SMALL or 2 * len(known) < len(nodes)) else known
    axes = list(zip(*written.values(), strict=True))
    spread, farthest = max(max(a) - min(a) for a in axes), max(abs(value) for a in axes for value in a)
    in_points = (len(written) == 1 or spread >= _POINTS[0]) and farthest <= _POINTS[1]
    return {**known, **written} if in_points else {}


@lru_cache(maxsize=4)
def _bends(placed: tuple[tuple[str, layout.Box], ...]) -> Callable[[str, str, bool], float]:
    """How far each arc's middle leaves the straight line. Most edits move no node, so it is remembered."""
    router = curves.Router(dict(placed))

    @cache
    def bend(tail: str, head: str, link: bool) -> float:
        arc = router.route(tail, head, bowed=link)
        along = (arc.end - arc.start) / abs(arc.end - arc.start)
        return round(((arc.at(0.5) - arc.start) / along).imag, 1)

    return bend
