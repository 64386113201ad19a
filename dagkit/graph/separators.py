"""Sets that d-separate two groups of nodes: one, the nearest, the cheapest, or every minimal one.

Only ancestors of the two groups can help to separate them. Among those ancestors, d-separation is plain
separation in the moral graph, and a walk on which every collider is open moves just as it would there.
So one set costs one or two walks. Listing and the minimum cut search the same graph many times, and keep
it as cliques, because its edges can far outnumber the arrows.

Reference: van der Zander, Liśkiewicz and Textor (2019), Separators and adjustment sets in causal graphs.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from dagkit.graph.graph import Graph
from dagkit.graph.separation import Reach, walk

Nodes = frozenset[str]


@dataclass(frozen=True, eq=False, repr=False)
class Separators:
    """The sets that separate `sources` from `targets`: all of `include`, and the rest from `allowed`.

    Each search gives None when there is no such set.
    """

    graph: Graph
    sources: tuple[str, ...]
    targets: tuple[str, ...]
    allowed: Nodes
    include: Nodes = frozenset()
    filters: tuple[str, ...] = ()

    @cached_property
    def ancestors(self) -> Nodes:
        return self.graph.ancestors([*self.sources, *self.targets, *self.include, *self.filters])

    @cached_property
    def candidates(self) -> Nodes:
        """If any set separates, this one does."""
        return (self.allowed & self.ancestors).difference(self.sources, self.targets) | self.include

    @cached_property
    def nearest(self) -> Nodes | None:
        """The set that hugs the targets: every candidate that can be reached from them past no other."""
        reach = self.reach(self.targets, self.candidates)
        if any(source in reach for source in self.sources):
            return None
        return self.candidates & reach.nodes() | self.include

    def minimal(self) -> Nodes | None:
        """The set nearest the targets from which nothing can be dropped."""
        if self.nearest is None or self.nearest == self.include:
            return self.nearest
        return self.nearest & self.reach(self.sources, self.nearest).nodes() | self.include

    def all_minimal(self) -> Iterator[Nodes]:
        """Every set from which nothing can be dropped, lazily, with a polynomial wait between them.

        The search starts beside the targets. Each further set comes from giving up one member of an earlier
        set while keeping the members before it, so none is found twice. Reference: Takata (2010).
        """
        if self.nearest is None:
            return
        moral = self._moral
        last_resort = moral.beside(self.sources)  # nothing lies between these and the sources

        def branches(found: Nodes, inner: Nodes, kept: Nodes) -> Iterator[tuple[Nodes, Nodes]]:
            for member in self.graph.sorted(found - kept - last_resort):
                yield found - {member} | moral.beside([member]) & inner, kept
                kept |= {member}

        stack = [iter([(self.nearest - self.include, frozenset[str]())])]
        while stack:
            if (branch := next(stack[-1], None)) is None:
                stack.pop()
                continue
            wall, kept = branch
            reached = moral.flood(self.sources, wall)
            found = wall & reached
            if kept <= found:
                yield found | self.include
                stack.append(branches(found, reached - found, kept))

    def cheapest(self, cost: Callable[[str], float]) -> Nodes | None:
        """The set of least total cost, and of those the smallest, as a minimum cut."""
        from fractions import Fraction
        from math import lcm

        import networkx as nx

        if self.nearest is None:
            return None
        # Whole numbers keep the flow exact.
        prices = {node: Fraction(str(cost(node))) for node in self.candidates - self.include}
        scale = lcm(*(price.denominator for price in prices.values())) * (len(prices) + 1)
        network = nx.DiGraph()
        network.add_edges_from(("start", ("in", node)) for node in self.sources)
        network.add_edges_from((("out", node), "end") for node in self.targets)
        for node, cliques in self._moral.cliques.items():
            limit = {"capacity": int(prices[node] * scale) + 1} if node in prices else {}
            network.add_edge(("in", node), ("out", node), **limit)
            network.add_edges_from((("out", node), clique) for clique in cliques)
            network.add_edges_from((clique, ("in", node)) for clique in cliques)
        _, (before, after) = nx.minimum_cut(network, "start", "end")
        return self.include.union(n for n in prices if ("in", n) in before and ("out", n) in after)

    def reach(self, start: Iterable[str], blocked: Nodes) -> Reach:
        return walk(self.graph, start, blocked, self.ancestors, self.ancestors)

    @cached_property
    def _moral(self) -> "_Cliques":
        """A node and its parents form a clique. Links, and nodes that cannot be blocked, merge cliques."""
        graph, inside = self.graph, self.ancestors
        vertices = (self.candidates - self.include).union(self.sources, self.targets)
        free = inside - vertices - self.include
        members: list[Nodes] = []
        cliques: dict[str, list[int]] = {node: [] for node in graph.sorted(vertices)}
        merged: set[str] = set()
        for first in graph.sorted(inside):
            if first in merged:
                continue
            group, clique = [first], set[str]()
            merged.add(first)
            for node in group:
                clique.update((node,), graph.parents[node])
                tied = [*graph.spouses[node], *free.intersection(graph.parents[node])]
                new = inside.intersection([*tied, *graph.children[node]] if node in free else tied) - merged
                merged |= new
                group += new
            members.append(vertices & clique)
            for node in members[-1]:
                cliques[node].append(len(members) - 1)
        return _Cliques(members, cliques)


class _Cliques:
    """An undirected graph, kept as cliques so that it is no larger than the graph it came from."""

    def __init__(self, members: list[Nodes], cliques: dict[str, list[int]]) -> None:
        self.members = members
        self.cliques = cliques  # those that each node is in

    def beside(self, nodes: Iterable[str]) -> Nodes:
        return frozenset().union(*(self.members[clique] for node in nodes for clique in self.cliques[node]))

    def flood(self, start: Iterable[str], wall: Nodes) -> Nodes:
        """All that can be reached up to and including the wall. Whole layers at a time, for speed."""
        reached, layer, entered = set(start), set(start), set[int]()
        while layer:
            cliques = set[int]().union(*map(self.cliques.__getitem__, layer)) - entered
            entered |= cliques
            new = set[str]().union(*map(self.members.__getitem__, cliques)) - reached
            reached |= new
            layer = new - wall
        return frozenset(reached)
