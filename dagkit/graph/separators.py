"""Sets that d-separate two groups of nodes: one, the nearest, the cheapest, or every minimal one.

Only ancestors of the two groups can help to separate them. Among those ancestors, d-separation is plain
separation in the moral graph, and a walk on which every collider is open moves just as it would there.
So the moral graph, which can be far larger than the graph, is never built.

Reference: van der Zander, Liśkiewicz and Textor (2019), Separators and adjustment sets in causal graphs.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from dagkit.graph.graph import Graph
from dagkit.graph.paths import Path
from dagkit.graph.separation import Reach, open_path, walk

Nodes = frozenset[str]


@dataclass(frozen=True)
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

    def open_path(self, given: Collection[str]) -> Path | None:
        return open_path(self.graph, self.sources, self.targets, given, self.filters)

    def canonical(self) -> Nodes | None:
        return None if self.nearest is None else self.candidates

    @cached_property
    def nearest(self) -> Nodes | None:
        """The set that hugs the targets: every candidate that can be reached from them past no other."""
        reach = self.reach(self.targets, self.candidates)
        if any(source in reach for source in self.sources):
            return None
        return self.candidates & reach.nodes() | self.include

    def minimal(self) -> Nodes | None:
        """The set nearest the targets from which nothing can be dropped."""
        return None if self.nearest is None else self.met(self.sources, self.nearest)

    def all_minimal(self) -> Iterator[Nodes]:
        """Every set from which nothing can be dropped, lazily, with a polynomial wait between them.

        The search starts beside the targets. Each further set comes from giving up one member of an earlier
        set while keeping the members before it, so none is found twice. Reference: Takata (2010).
        """
        if self.nearest is None:
            return
        last_resort = self.met(self.sources, self.candidates)  # nothing lies between these and the sources

        def branches(found: Nodes, beyond: Nodes, kept: Nodes) -> Iterator[tuple[Nodes, Nodes]]:
            for member in self.graph.sorted(found - kept - last_resort):
                yield beyond - {member}, kept
                kept |= {member}

        stack = [iter([(self.candidates, self.include)])]
        while stack:
            if (branch := next(stack[-1], None)) is None:
                stack.pop()
                continue
            usable, kept = branch
            near = self.met(self.targets, usable)
            beyond = usable & self.reach(self.sources, near).nodes() | self.include
            found = near & beyond
            if kept <= found:
                yield found
                stack.append(branches(found, beyond, kept))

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
        for node in self.graph.sorted(self.ancestors):
            if node in prices:
                network.add_edge(("in", node), ("out", node), capacity=int(prices[node] * scale) + 1)
            elif node not in self.include:
                network.add_edge(("in", node), ("out", node))
            # One junction joins a node with its parents, and with its spouses and theirs.
            for member in (node, *self.graph.parents[node]):
                network.add_edge(("out", member), ("junction", node))
                network.add_edge(("junction", node), ("in", member))
            for spouse in self.ancestors.intersection(self.graph.spouses[node]):
                network.add_edge(("junction", node), ("junction", spouse))
        _, (before, after) = nx.minimum_cut(network, "start", "end")
        return self.include.union(n for n in prices if ("in", n) in before and ("out", n) in after)

    def reach(self, start: Iterable[str], blocked: Nodes) -> Reach:
        return walk(self.graph, start, blocked, self.ancestors, self.ancestors)

    def met(self, start: Iterable[str], blocked: Nodes) -> Nodes:
        """The blocked nodes that a walk from `start` runs into, and those that must be included."""
        return blocked & self.reach(start, blocked).nodes() | self.include
