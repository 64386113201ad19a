"""The paths between treatment and outcome: causal or biasing, open or closed, and by what."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from dagkit.findings import ticked
from dagkit.graph.graph import Edge, Graph
from dagkit.graph.model import Model
from dagkit.graph.paths import Path, Tree, all_paths
from dagkit.graph.separation import walk
from dagkit.identify.question import Question

# Edges that may be visited in listing paths one by one for a picture.
_LISTING_EFFORT = 20_000


@dataclass(frozen=True)
class Connection:
    """One path, as it stands with some controls and the filters."""

    path: Path
    causal: bool
    closed_by: tuple[str, ...]  # controls on it, and colliders that nothing opens
    opened_by: tuple[str, ...]  # controls and filters at or below its colliders

    @property
    def open(self) -> bool:
        return not self.closed_by

    @property
    def state(self) -> str:
        colliders = [node for node in self.closed_by if node in self.path.colliders]
        if controls := [node for node in self.closed_by if node not in colliders]:
            return f"closed by {ticked(controls)}"
        if colliders:
            return f"closed at the collider `{colliders[0]}`"
        return f"opened by {ticked(self.opened_by)}" if self.opened_by else "open"

    def __str__(self) -> str:
        return f"{self.path} ({'causal' if self.causal else 'biasing'}, {self.state})"


def connections(question: Question, given: Collection[str]) -> Iterator[Connection]:
    """Every path, shortest first, lazily."""
    q = question
    held = Tree([*given, *q.filters], q.graph.parents)
    blocked = frozenset(given)
    for path in all_paths(q.graph, q.treatments, q.outcomes):
        openers = dict.fromkeys(held.back(node)[-1] for node in path.colliders if node in held)
        yield Connection(path, path.causal, path.closed_by(blocked, held), tuple(openers))


def causal_edges(model: Model) -> frozenset[Edge]:
    """The arrows that lie on a causal path."""
    q = Question(model.graph, model.treatments, model.outcomes)
    starts = q.steps.union(q.treatments)
    return frozenset((a, b) for a, b in q.graph.arrows if a in starts and b in q.steps)


def biasing_edges(model: Model, given: Collection[str] = ()) -> tuple[frozenset[Edge], frozenset[Edge]]:
    """The arrows, and the links, on biasing paths that are open with these controls and the filters.

    Where there are too many paths to list, these are the edges on open routes, which may visit a node twice.
    """
    graph, treatments, outcomes = model.graph, model.treatments, model.outcomes
    blocked = frozenset(given).difference(treatments, outcomes)
    opened = graph.ancestors([*blocked, *model.selected])
    (down, up), (back_down, back_up) = (
        walk(graph, starts, blocked.union(ends), opened.difference(ends)).exits(
            blocked.union(ends), opened.difference(ends)
        )
        for starts, ends in ((treatments, outcomes), (outcomes, treatments))
    )
    arrows = [(a, b) for a, b in graph.arrows if (a in down and b in back_up) or (a in back_down and b in up)]
    links = [(a, b) for a, b in graph.links if (a in up and b in back_up) or (a in back_up and b in up)]
    most = _LISTING_EFFORT // (1 + len(arrows) + len(links))
    listed = list(
        islice(all_paths(Graph(graph.nodes, tuple(arrows), tuple(links)), treatments, outcomes), most)
    )
    if len(listed) == most:
        return frozenset(arrows) - causal_edges(model), frozenset(links)
    biasing = [path for path in listed if not path.causal and not path.closed_by(blocked, opened)]
    return (
        frozenset(arrow for path in biasing for arrow in path.arrows),
        frozenset(link for path in biasing for link in path.links),
    )
