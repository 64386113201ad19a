"""The PC algorithm. pgmpy finds which nodes are joined, and the directions are settled here.

pgmpy's own rules for directions cannot take an order that covers only some of the nodes, and may turn an
edge against what is known.

Reference: Colombo and Maathuis (2014), the stable PC algorithm; Meek (1995), for the directions.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations
from typing import Any

import numpy as np
import pandas as pd

from dagkit.graph.graph import Edge, Graph, either_way, pair

MOST_GIVEN = 4  # nodes in one test. A pair that only more would separate stays joined

Independent = Callable[[str, str, Collection[str]], bool]


@dataclass(frozen=True)
class Knowledge:
    graph: Graph  # edges that are certain. It may lack any number of others
    before: tuple[Edge, ...]  # pairs in order of time

    def directed(self, graph: Graph, arrows: Iterable[Edge]) -> Graph:
        """With each of these directions in turn, unless it would make a loop or run back in time."""
        timed = Graph(graph.nodes, graph.arrows + self.before)
        for cause, effect in arrows:
            if pair((cause, effect)) in graph.undirected and cause not in timed.descendants([effect]):
                graph, timed = graph.directed([(cause, effect)]), timed.directed([(cause, effect)])
        return graph

    @cached_property
    def later(self) -> Mapping[str, frozenset[str]]:
        """For each node, those that cannot be its causes."""
        timed = Graph(self.graph.nodes, self.graph.arrows + self.before)
        return {node: timed.descendants([node]) for node in timed.nodes}


def search(nodes: Sequence[str], independent: Independent, known: Knowledge) -> Graph:
    """The known graph, with the edges among the `nodes` that the tests call for."""
    joined, separators = _skeleton(nodes, independent, known)
    graph = Graph.of(
        known.graph.arrows, known.graph.links, known.graph.nodes, [*known.graph.undirected, *joined]
    )
    graph = known.directed(graph, ((a, b) for a, b in either_way(graph.undirected) if b in known.later[a]))
    beside = {node: {*graph.both_ways.parents[node], *graph.both_ways.children[node]} for node in graph.nodes}

    # Two nodes that are unrelated until a neighbour of both is held fixed must both cause it.
    heads = {
        (end, middle): None
        for ends, given in separators.items()
        for middle in graph.sorted(beside[ends[0]] & beside[ends[1]] & set(nodes))
        if middle not in given and all(end not in known.later[middle] for end in ends)
        if not independent(*ends, [*given, middle])
        for end in ends
    }
    disputed = {pair(arrow) for arrow in heads if arrow[::-1] in heads}
    graph = known.directed(graph, (arrow for arrow in heads if pair(arrow) not in disputed))
    while True:
        found = [(a, b) for a, b in either_way(graph.undirected) if _follows(graph, a, b, separators)]
        sure = (arrow for arrow in found if arrow[::-1] not in found and pair(arrow) not in disputed)
        if (turned := known.directed(graph, sure)) is graph:
            return graph
        graph = turned


def _follows(graph: Graph, a: str, b: str, separators: Mapping[Edge, Collection[str]]) -> bool:
    """Whether `b -> a` would make a loop, or a collider that the tests did not find."""
    if b in graph.descendants([a]) or any(a in separators.get(pair((c, b)), ()) for c in graph.parents[a]):
        return True
    return any(
        a in separators.get(pair(two), ())
        for two in combinations(graph.parents[b], 2)
        if {*graph.both_ways.parents[a]} >= {*two}
    )


def _skeleton(
    nodes: Sequence[str], independent: Independent, known: Knowledge
) -> tuple[list[Edge], dict[Edge, Collection[str]]]:
    """The pairs that nothing separates, and for each of the others what does."""
    from pgmpy.causal_discovery import PC

    certain = set(either_way(known.graph.arrows + known.graph.undirected))
    too_late = {(a, b): known.later[a] & known.later[b] for a, b in permutations(nodes, 2)}

    def test(a: str, b: str, given: Collection[str], **_: Any) -> bool:
        return (a, b) not in certain and too_late[a, b].isdisjoint(given) and independent(a, b, given)

    # The test holds the rows, so pgmpy needs only the names.
    names = pd.DataFrame(np.zeros((2, len(nodes))), columns=nodes)
    found = PC(variant="stable", ci_test=test, max_cond_vars=MOST_GIVEN, show_progress=False).fit(names)
    joined = [edge for edge in combinations(nodes, 2) if found.skeleton_.has_edge(*edge)]
    return joined, {pair(tuple(ends)): given for ends, given in found.separating_sets_.items()}
