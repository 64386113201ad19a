"""A model as a picture: SVG, PNG or PDF, with no Graphviz to install."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dagkit import files
from dagkit.errors import InputError
from dagkit.findings import listing
from dagkit.graph.graph import Graph
from dagkit.graph.model import Model
from dagkit.graph.names import one_line
from dagkit.render.diagram import engine
from dagkit.render.diagram.appearance import appearance, contrasted
from dagkit.render.diagram.layout import layout, require_fit
from dagkit.render.diagram.painting import paint

if TYPE_CHECKING:
    from dagkit.identify.comparison import Rivals

FORMATS = ("svg", "png", "pdf")

# Comments, ids and hover titles hold only generated names, and ids would clash between two inline pictures.
_CLUTTER = re.compile(r'<!--.*?-->\n?|<title>.*?</title>\n?|(?<=<g) id="\w+"', re.DOTALL)


@dataclass(frozen=True)
class Drawing:
    """It shows itself in a notebook. `dot` is its source, with every position fixed (for `neato -n2`)."""

    dot: str = field(repr=False)
    description: str  # for readers who cannot see it
    source: str | None = field(default=None, repr=False)  # the graph's file, which saving must not replace

    @cached_property
    def svg(self) -> str:
        drawn = engine.run(self.dot, "nop2", "svg").decode()
        body = _CLUTTER.sub("", drawn[drawn.index("<svg") + len("<svg") :])
        body = body.replace(f'font-family="{engine.BOLD}"', f'font-family="{engine.FONT}" font-weight="bold"')
        return f'<svg role="img" aria-label="{html.escape(self.description)}"{body}'

    @cached_property
    def png(self) -> bytes:
        """At 192 dots to the inch, or fewer where a side would pass 30 inches."""
        return engine.run(self.dot.replace("{", '{ dpi=192; size="30,30";', 1), "nop2", "png")

    @cached_property
    def pdf(self) -> bytes:
        return engine.run(self.dot, "nop2", "pdf")

    def save(self, path: files.StrPath) -> None:
        """Write the format that the file's ending names."""
        ending = Path(path).suffix.lower().removeprefix(".")
        if ending not in FORMATS:
            raise InputError.of(
                "bad-file",
                f"cannot tell the kind of picture from the name `{path}`",
                "end the name in `.svg`, `.png` or `.pdf`",
            )
        files.write(path, getattr(self, ending), inputs=[self.source])

    def _repr_svg_(self) -> str:
        return self.svg


def draw(model: Model, *, legend: bool = True, verdict: bool = True) -> Drawing:
    """The graph, showing what the model's `adjust` closes and opens. Without `verdict`, just the graph."""
    require_fit(model)
    looks = appearance(model, verdict=verdict)
    places = layout(model, {node: look.note for node, look in looks.nodes.items()})
    return Drawing(paint(model, looks, places, legend=legend), _describe(model), model.source)


def draw_both(rivals: "Rivals", names: Sequence[str]) -> Drawing:
    """Two graphs in one picture: what they share in grey, and each one's own edges in its colour."""
    one, other = rivals.models
    # The layout needs a graph without loops, so the second graph's arrows enter it with no direction.
    loose = [*one.graph.undirected, *other.graph.arrows, *other.graph.undirected]
    graph = Graph.of(one.graph.arrows, one.graph.links + other.graph.links, one.graph.nodes, loose)
    model = replace(one, graph=graph, adjust=None, attributes={**other.attributes, **one.attributes})
    looks = contrasted(model, rivals.differences, names)
    words = listing(
        (
            f"{name} has {each.lines[at]}"
            for each in rivals.differences
            for at, name in enumerate(names)
            if each.lines[at]
        ),
        most=20,
    )
    return Drawing(
        paint(model, looks, layout(model), legend=True), one_line(f"Two causal graphs. {words}"), model.source
    )


def _describe(model: Model) -> str:
    arrows = listing((f"{cause} causes {effect}" for cause, effect in model.graph.arrows), most=20)
    words = f"Causal graph in which {arrows}" if arrows else "Causal graph with no arrows"
    if unknown := listing((f"{a} and {b}" for a, b in model.graph.undirected), most=20):
        words += f"; the direction is unknown between {unknown}"
    return one_line(words)
