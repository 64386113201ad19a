"""The paths that earn a node its role, each found without a search of its own."""

from functools import cached_property
from itertools import chain, product, zip_longest
from typing import NamedTuple

from dagkit.graph.paths import Path, Tree
from dagkit.graph.separation import Reach, walk
from dagkit.identify.question import Question

# How many ways into a node are paired up in the search for a path on which it is a collider.
_WAYS_IN = 5
_SMALL_GRAPH = 300  # nodes and edges, up to which a node may have walks of its own
_LONGEST_WAY = _SMALL_GRAPH  # edges. Comparing longer ways for every node would take quadratic time


class _Way(NamedTuple):
    """A route of a walk up to its `last` node, which it met at an arrowhead or not, and one edge more."""

    side: Reach
    edge: str
    last: str
    head: bool


def _apart(node: str, one: _Way, other: _Way) -> bool:
    """Whether two ways into a node make a path. Ways that cross mostly do so near it, so start there."""
    seen = {node}
    steps = zip_longest(one.side.back(one.last, one.head), other.side.back(other.last, other.head))
    for each, _ in filter(None, chain.from_iterable(steps)):
        if each in seen:
            return False
        seen.add(each)
    return True


class Routes:
    def __init__(self, question: Question) -> None:
        self.question = question
        self.graph = question.graph
        self._collides: dict[str, bool] = {}

    @cached_property
    def to_treatment(self) -> Tree:
        return Tree(self.question.treatments, self.graph.parents)

    @cached_property
    def from_outcome(self) -> Tree:
        return Tree(self.question.outcomes, self.graph.children)

    @cached_property
    def from_mediator(self) -> Tree:
        return Tree(self.graph.sorted(self.question.mediators), self.graph.children)

    def causal(self, node: str) -> Path:
        """A causal path through a mediator, or to an outcome."""
        return self.question.from_treatment.downward(node).then(self.question.to_outcome.onward(node))

    def after(self, tree: Tree, node: str) -> Path:
        """To a node that descends from a mediator or outcome, from the treatment if that is their cause."""
        path = tree.downward(node)
        start = path.nodes[0]
        return (
            self.question.from_treatment.downward(start).then(path) if start in self.question.steps else path
        )

    def forbidding(self, node: str, given: frozenset[str] = frozenset()) -> tuple[str, Path]:
        """The role that makes a forbidden node so, and its path, which the `given` nodes do not close."""
        q = self.question
        if node in q.outcomes:
            return "outcome", self.after(self.from_outcome, node)
        if q.effect == "total" and node in q.mediators:
            return "mediator", self.causal(node)
        if (path := self.collision(node)) and given.isdisjoint(path.nodes):
            return "collider", path
        if node in self.from_outcome:
            return "descendant of outcome", self.after(self.from_outcome, node)
        return "descendant of mediator", self.after(self.from_mediator, node)

    # A confounder lies on a back-door path that is open: two separate chains of arrows that lead down from
    # one fork, one to the treatment and one to the outcome.

    @cached_property
    def _ends(self) -> Tree:
        return Tree([*self.question.treatments, *self.question.outcomes], self.graph.parents)

    @cached_property
    def _gates(self) -> dict[str, str]:
        """For each ancestor of the two ends, the last node that all its ways down to them go through.

        A fork is its own gate. Nodes with different gates have ways down that never touch.
        """
        q = self.question
        gates = dict.fromkeys(q.treatments, q.treatments[0]) | dict.fromkeys(q.outcomes, q.outcomes[0])
        for node in reversed(self.graph.order):
            if node in self._ends and node not in gates:
                below = {gates[child] for child in self.graph.children[node] if child in gates}
                gates[node] = below.pop() if len(below) == 1 else node
        return gates

    @cached_property
    def _forks(self) -> dict[str, tuple[str, str] | None]:
        """Where back doors start: None at a fork, else the edge and node across from this one."""
        gates, depth = self._gates, self._ends.depth
        forks: dict[str, tuple[str, str] | None] = {}
        for node in self.graph.sorted(gates):
            if not depth[node]:
                continue
            across = [("<->", other) for other in self.graph.spouses[node] if other in gates]
            across += [("<-", other) for other in self.graph.parents[node] if other in self.question.outcomes]
            across = [step for step in across if gates[step[1]] != gates[node]]
            if gates[node] == node:
                forks[node] = None
            elif across:
                forks[node] = min(across, key=lambda step: depth[step[1]])
        return forks

    @cached_property
    def confounders(self) -> Tree:
        """The nodes on open back-door paths, other than those that the treatment causes."""
        later = self.question.from_treatment
        avoided = {n for n in self.graph.nodes if n in later or not self._ends.depth.get(n)}
        return Tree((fork for fork in self._forks if fork not in later), self.graph.children, avoided)

    def back_door(self, node: str) -> Path:
        """An open back-door path through a confounder."""
        one = self.confounders.back(node)[::-1]
        if (across := self._forks[one[0]]) is None:
            if len(one) == 1:
                one.append(self._down(node, avoiding=None))
            across = ("<-", one.pop(0))
            other = [across[1], self._down(across[1], avoiding=one[0])]
        else:
            other = [across[1]]
        # Always extending the chain that is further behind keeps the two apart.
        depth, rank = self._ends.depth, self.graph.rank
        while depth[one[-1]] or depth[other[-1]]:
            first = depth[one[-1]] and (not depth[other[-1]] or rank[one[-1]] < rank[other[-1]])
            behind, ahead = (one, other) if first else (other, one)
            behind.append(self._down(behind[-1], avoiding=ahead[-1]))
        path = Path.directed(one).reversed().then(Path.directed(other), across[0])
        return path if path.nodes[0] in self.question.treatments else path.reversed()

    def _down(self, node: str, avoiding: str | None) -> str:
        gates = self._gates
        taken = None if avoiding is None else gates[avoiding]
        free = (child for child in self.graph.children[node] if child in gates and gates[child] != taken)
        return min(free, key=self._ends.depth.__getitem__)

    # A collider is where an open path from the treatment and a separate one from the outcome meet head on.

    @cached_property
    def sides(self) -> tuple[Reach, Reach]:
        q = self.question
        return walk(self.graph, q.treatments, q.outcomes), walk(self.graph, q.outcomes, q.treatments)

    def is_collider(self, node: str) -> bool:
        if node not in self._collides:
            self._collides[node] = self._meeting(node) is not None
        return self._collides[node]

    def follows_collider(self, node: str) -> bool:
        return node not in self._ends and node in self.from_collider

    def collision(self, node: str) -> Path | None:
        """A path from treatment to outcome on which the node is the only collider."""
        if (meeting := self._meeting(node)) is None:
            return None
        left, right = (
            way.side.path(way.last, head=way.head).then(Path((node,)), way.edge) for way in meeting
        )
        return left.then(right.reversed())

    def _meeting(self, node: str) -> tuple[_Way, _Way] | None:
        """A way into the node from the treatment, and a separate one from the outcome."""
        if len(self.graph.parents[node]) + len(self.graph.spouses[node]) < 2:
            return None
        q, (left, right) = self.question, self.sides
        ends = {*q.treatments, *q.outcomes}
        if node in ends or node not in left.heads or node not in right.heads:
            return None
        lefts, rights = self._ways_in(left, node, ends), self._ways_in(right, node, ends)
        for one, other in product(lefts, rights):
            if _apart(node, one, other):
                return one, other
        if self.graph.size > _SMALL_GRAPH:
            return None
        # The shortest ways cross. Keep each in turn, and look for a way round it.
        for ways, start in ((lefts, q.outcomes), (rights, q.treatments)):
            for one in ways:
                taken = ends.union([node], (each for each, _ in one.side.back(one.last, one.head)))
                for other in self._ways_in(walk(self.graph, start, taken), node, taken):
                    if _apart(node, one, other):
                        return (one, other) if ways is lefts else (other, one)
        return None

    def _ways_in(self, side: Reach, node: str, ends: set[str]) -> list[_Way]:
        """The shortest few open routes that end in an arrowhead at the node, each by another last edge."""
        ways = [
            (arrivals[other][0], edge, other, head)
            for edge, others, head, arrivals in (
                ("->", self.graph.parents, False, side.tails),
                ("->", self.graph.parents, True, side.heads),
                ("<->", self.graph.spouses, False, side.tails),
            )
            for other in others[node]
            if other in arrivals and (other not in ends or not (arrivals[other][0] or head))
        ]
        return [_Way(side, *way[1:]) for way in sorted(ways)[:_WAYS_IN] if way[0] <= _LONGEST_WAY]

    @cached_property
    def from_collider(self) -> Tree:
        return Tree(filter(self.is_collider, self.graph.nodes), self.graph.children, avoided=self._ends)

    @cached_property
    def from_confounder(self) -> Tree:
        return Tree(self.confounders.previous, self.graph.children, avoided=self._ends)
