"""d-separation: whether association can flow between nodes.

Association flows along a path unless something closes it. A node that passes the flow on (`a -> m -> b`,
`a <- m -> b`) closes the path when it is held fixed. A collider (`a -> m <- b`) does the opposite: it closes
the path until it, or something it causes, is held fixed. Every criterion in dagkit is the one walk below,
with its own choice of which nodes are blocked and which colliders are opened.

A filter on the rows opens colliders as a control does, but blocks nothing: rows with `age` over 30 still
differ in age.

Reference: Shachter (1998), Bayes-ball; van der Zander, Liśkiewicz and Textor (2019).
"""

from collections.abc import Collection, Container, Iterable, Iterator

from dagkit.graph.graph import Graph
from dagkit.graph.paths import Path

# How the walk first came to a node: how many edges it took, the last of them, the node before, and whether
# that node was itself met at an arrowhead.
Arrival = tuple[int, str, str, bool]


class Reach:
    """Where a walk came, at an arrowhead (`-> node`) or at a tail (`<- node`). Sources count as both."""

    def __init__(self, heads: dict[str, Arrival], tails: dict[str, Arrival]) -> None:
        self.heads, self.tails = heads, tails

    def __contains__(self, node: object) -> bool:
        return node in self.heads or node in self.tails

    def nodes(self) -> set[str]:
        return self.heads.keys() | self.tails.keys()

    def distance(self, node: str) -> int:
        return min(side[node][0] for side in (self.heads, self.tails) if node in side)

    def path(self, node: str, *, head: bool | None = None) -> Path:
        """The shortest open route to the node; with `head`, the shortest that arrives that way.

        The shortest of all repeats no node, provided that whatever causes an opened node is opened too.
        """
        if head is None:
            head = node in self.heads and self.heads[node][0] == self.distance(node)
        nodes, edges = zip(*self.back(node, head), strict=True)
        return Path(nodes[::-1], edges[-2::-1])

    def back(self, node: str, head: bool) -> Iterator[tuple[str, str]]:
        """The route from its end to its source, lazily: each node, with the edge that led to it."""
        length = 1
        while length:
            length, edge, before, head = (self.heads if head else self.tails)[node]
            yield node, edge
            node = before

    def exits(self, blocked: Collection[str], opened: Collection[str]) -> tuple[set[str], set[str]]:
        """The nodes that the walk could leave by a tail (`node ->`), and by an arrowhead (`node <-`)."""
        return self.nodes().difference(blocked), self.tails.keys() - blocked | self.heads.keys() & opened


def walk(
    graph: Graph,
    sources: Iterable[str],
    blocked: Container[str] = (),
    opened: Container[str] = (),
    within: Container[str] | None = None,
    gated: Container[str] = (),
    until: Container[str] = (),
) -> Reach:
    """Follow every open route from the sources, never back into one, in time linear in the graph.

    A collider lets the walk through when it is `opened`; any other node, unless it is `blocked`.
    It enters only nodes `within` by an arrowhead. The arrows out of a `gated` node
    count only once the walk has met it at an arrowhead; routes are then open, but may not be the shortest.
    The walk stops at the nearest node of `until`, and has then reached all that are as near.
    """
    parents, children, spouses = graph.parents, graph.children, graph.spouses
    inside = parents if within is None else within
    heads: dict[str, Arrival] = {source: (0, "", source, False) for source in sources}
    tails = dict(heads)
    queue = [(source, False, 1) for source in heads]
    waiting: dict[str, Arrival] = {}
    for node, head, length in queue:
        if node in until:
            break
        if waiting and node in waiting and node not in tails:
            tails[node] = waiting[node]
            queue.append((node, False, tails[node][0] + 1))
        passes = node not in blocked or length == 1
        if passes:
            arrival = (length, "->", node, head)
            for other in children[node]:
                if other not in heads and other in inside:
                    heads[other] = arrival
                    queue.append((other, True, length + 1))
        if node in opened if head else passes:
            arrival = (length, "<-", node, head)
            for other in parents[node]:
                if other not in tails:
                    if other in gated and other not in heads:
                        waiting.setdefault(other, arrival)
                        continue
                    tails[other] = arrival
                    queue.append((other, False, length + 1))
            for other in spouses[node]:
                if other not in heads and other in inside:
                    heads[other] = (length, "<->", node, head)
                    queue.append((other, True, length + 1))
    return Reach(heads, tails)


def connected(
    graph: Graph, sources: Iterable[str], given: Collection[str] = (), filters: Iterable[str] = ()
) -> Reach:
    """All that is d-connected to the sources, among rows filtered on `filters` and alike in `given`."""
    return walk(graph, sources, frozenset(given), graph.ancestors([*given, *filters]))


def open_path(
    graph: Graph,
    sources: Collection[str],
    targets: Collection[str],
    given: Collection[str] = (),
    filters: Iterable[str] = (),
) -> Path | None:
    """The shortest open path from a source to a target, or None when they are d-separated."""
    opened = graph.ancestors([*given, *filters])
    # An arrow that leads to no target and no opened node is a dead end.
    useful = graph.ancestors(targets, beside=opened)
    reach = walk(graph, sources, frozenset(given), opened, useful, until=frozenset(targets))
    reached = [node for node in targets if node in reach]
    return reach.path(min(reached, key=reach.distance)) if reached else None
