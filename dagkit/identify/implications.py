"""What a graph promises about the data: the independencies among its observed nodes."""

from collections.abc import Iterator
from dataclasses import dataclass

from dagkit.graph.model import Model
from dagkit.graph.names import spell
from dagkit.graph.separators import Separators


@dataclass(frozen=True)
class Independence:
    """Among rows alike in `given`, `x` says nothing about `y`. `y` is never a cause of `x`."""

    x: str
    y: str
    given: tuple[str, ...] = ()

    def __str__(self) -> str:
        given = f" given {', '.join(map(spell, self.given))}" if self.given else ""
        return f"{spell(self.x)} is independent of {spell(self.y)}{given}"


def implied_independencies(model: Model) -> Iterator[Independence]:
    """One for each pair of observed nodes that observed nodes can separate, lazily, with a minimal `given`.

    They hold among the selected rows. A node on which the rows were selected is never `x` or `y`.
    """
    graph = model.graph
    observed = frozenset(graph.nodes).difference(model.unobserved)
    earlier: list[str] = []
    for y in graph.order:
        if y not in observed or y in model.selected:
            continue
        beside = {*graph.parents[y], *graph.spouses[y]}
        for x in earlier:
            if x not in beside:
                given = Separators(graph, (x,), (y,), observed, filters=model.selected).minimal()
                if given is not None:
                    yield Independence(x, y, graph.sorted(given))
        earlier.append(y)
