"""Instruments: nodes that move the treatment and reach the outcome only through it.

An instrument and its controls are observed and not caused by the treatment. Given the controls, it is
d-connected to the treatment, and d-separated from the outcome once the effect itself is cut out.

Reference: van der Zander, Textor and Liśkiewicz (2015), Efficiently finding conditional instruments.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

from dagkit.findings import ticked
from dagkit.graph.directions import provided
from dagkit.graph.graph import Edge
from dagkit.graph.paths import Path
from dagkit.graph.separation import connected, open_path, walk
from dagkit.graph.separators import Nodes, Separators
from dagkit.identify.question import Question
from dagkit.identify.strategies import Instrument, Instruments

Together = Callable[[Sequence[str]], Instruments | None]  # as `together`, for a question


@dataclass(frozen=True)
class Rejection:
    """The condition that a candidate fails, and the path that shows it."""

    name: str
    condition: Literal["relevance", "independence", "exclusion", "observed"]
    reason: str
    path: Path | None = None
    when: tuple[Edge, ...] = ()  # the directions of `--` edges that the path takes

    def __str__(self) -> str:
        return provided(self.when) + self.reason + (f": {self.path}" if self.path else "")


def find_instruments(question: Question) -> tuple[Instrument, ...]:
    """Every instrument whose controls can be its own or the outcome's ancestors, with a minimal such set.

    Deciding the other candidates is NP-hard, and there is an instrument of this kind whenever there is any.
    """
    if not _may_have_instruments(question):
        return ()
    found = dict(_Search(question).run())
    ordered = cache(question.graph.sorted)  # many instruments share their controls
    return tuple(Instrument(name, ordered(found[name])) for name in question.graph.sorted(found))


def together(question: Question, names: Sequence[str]) -> Instruments | None:
    """The instruments with one minimal set of controls that serves them all, or None when there is none."""
    if not (names and _may_have_instruments(question) and question.earlier.issuperset(names)):
        return None
    given = _separators(question, names).minimal()
    if given is None:
        return None
    graph = question.graph
    relevant = connected(graph, question.treatments, given, question.filters)
    if not all(name in relevant for name in names):
        return None
    tied = connected(graph, names, given, question.filters).nodes()
    balanced = question.earlier.difference(tied, given, question.filters)
    return Instruments(tuple(names), graph.sorted(given), graph.sorted(balanced))


def with_controls(question: Question, found: Instruments, own: Collection[str] | None) -> Instruments:
    """The instruments with the analyst's `own` controls, which are known to serve.

    Without any, the controls that the graph requires are joined by those that add precision: causes of the
    outcome that are independent of the instruments. Any number of those can be added without harm.
    """
    graph, names = question.graph, found.names
    if own is None:
        wall = _separators(question, []).reach(question.outcomes, question.earlier)
        extra = graph.sorted(node for node in found.balanced if node in wall)
        return Instruments(names, graph.sorted([*found.given, *extra]), found.balanced, extra)
    tied = connected(graph, names, own, question.filters).nodes()
    return Instruments(
        names, graph.sorted(own), graph.sorted(question.earlier.difference(tied, question.filters))
    )


def choose_instruments(
    question: Question, found: Sequence[Instrument], together: Together
) -> Instruments | None:
    """Those that point straight at the treatment when they are valid together, else the nearest one."""
    if not found:
        return None
    graph, causes = question.graph, question.graph.ancestors(question.treatments)
    parents = set(graph.parents[question.treatments[0]])
    if joint := together([each.name for each in found if each.name in parents]):
        return joint
    near = walk(graph, question.treatments, opened=graph.parents)
    best = min(found, key=lambda each: (each.name not in causes, near.distance(each.name), len(each.given)))
    return together([best.name])


def instrument_sets(
    question: Question, found: Sequence[Instrument], together: Together
) -> Iterator[Instruments]:
    """Groups that are valid together, each grown as far as it goes, until every instrument is in one."""
    names = [each.name for each in found]
    if whole := together(names):
        yield whole
        return
    placed: set[str] = set()
    for first in names:
        if first not in placed and (group := together([first])):
            for name in names:
                if name != first:
                    group = together(question.graph.sorted([*group.names, name])) or group
            placed.update(group.names)
            yield group


def rejection(question: Question, name: str, given: Collection[str] | None = None) -> Rejection | None:
    """Why the node is no instrument, if it is none, with these controls or else the best there are."""
    q = question
    treatment, outcome = ticked(q.treatments), ticked(q.outcomes)
    if len(q.treatments) > 1:
        return Rejection(name, "relevance", "instruments are defined for one treatment at a time")
    if name in q.filters:
        return Rejection(name, "relevance", "the rows were selected on it, so it may not vary")
    for node in (name, *(given or ()), *q.filters):
        subject = "it" if node == name else f"the {'filter on' if node in q.filters else 'control'} `{node}`"
        if node not in q.covariates and (node == name or node in (given or ())):
            what = "not measured" if node in q.hidden else "part of the question"
            return Rejection(name, "observed", f"{subject} is {what}")
        if node in q.from_treatment:
            path = q.from_treatment.downward(node)
            return Rejection(name, "independence", f"{subject} comes after {treatment}", path)
    if given is None:
        separators = _separators(q, [name])
        given = separators.candidates if separators.nearest is None else separators.minimal() or ()
    elif name in given:
        return Rejection(name, "relevance", "it is among its own controls")
    if leak := open_path(q.biasing, [name], q.outcomes, given, q.filters):
        if leak.causal:
            return Rejection(name, "exclusion", f"it affects {outcome} other than through {treatment}", leak)
        if leak.edges[0] == "->":
            return Rejection(name, "exclusion", f"it reaches {outcome} through an opened collider", leak)
        return Rejection(name, "independence", f"it is tied to {outcome} by a back door", leak)
    if open_path(q.graph, [name], q.treatments, given, q.filters):
        return None
    if closed := open_path(q.graph, [name], q.treatments, (), q.filters):
        closers = ticked(closed.closed_by(given, q.graph.parents))
        return Rejection(name, "relevance", f"holding {closers} fixed cuts it off from {treatment}", closed)
    return Rejection(name, "relevance", f"no open path joins it to {treatment}")


def _may_have_instruments(question: Question) -> bool:
    one_total_effect = len(question.treatments) == 1 and question.effect == "total"
    return one_total_effect and not question.filtered_after_treatment


def _separators(question: Question, names: Sequence[str]) -> Separators:
    q = question
    return Separators(q.biasing, tuple(names), q.outcomes, q.earlier, filters=q.filters)


class _Search:
    """Tries every candidate against the separator nearest the outcome, which blocks least of its relevance.

    Most candidates share that separator, so the walks are made once for each distinct one.
    """

    def __init__(self, question: Question) -> None:
        self.question = question
        self.graph = question.biasing
        self.base = _separators(question, [])
        self.walls: dict[int, tuple[Nodes, Nodes]] = {}
        self.relevant: dict[Nodes, set[str]] = {}
        self.controls: dict[Nodes, tuple[Nodes, dict[str, Nodes]]] = {}

    def run(self) -> Iterator[tuple[str, Nodes]]:
        q = self.question
        tied = connected(self.graph, q.outcomes, (), q.filters)
        for name, key in self._keys():
            if name not in tied:
                if name in self._relevant(frozenset()):
                    yield name, frozenset()
            elif name not in self._wall(0)[0]:
                reached, wall = self._wall(key)
                if name not in reached and name in self._relevant(wall):
                    yield name, self._controls(name, wall)

    @cached_property
    def _frontier(self) -> tuple[str, ...]:
        """The nodes that the walk from the outcome could add, were they a candidate's ancestors."""
        q = self.question
        widest = self.graph.ancestors(q.earlier) | self.base.ancestors
        return tuple(walk(self.graph, q.outcomes, q.earlier, widest, widest).nodes() - self.base.ancestors)

    def _keys(self) -> Iterator[tuple[str, int]]:
        """Each candidate, causes first, with its frontier ancestors as bits; 0 if the walk enters none."""
        q = self.question
        bits = {node: 1 << index for index, node in enumerate(self._frontier)}
        doors = 0
        if bits:
            blocked = q.earlier | bits.keys()
            entered = walk(self.graph, q.outcomes, blocked, self.base.ancestors, self._inside(-1))
            doors = sum(bit for node, bit in bits.items() if node in entered)
        above: dict[str, int] = {}
        for node in q.graph.order:
            key = bits.get(node, 0)
            if bits and node not in self.base.ancestors:
                for parent in self.graph.parents[node]:
                    key |= above[parent]
            above[node] = key
            if node in q.earlier and node not in q.filters and not bits.get(node, 0) & doors:
                yield node, key if key & doors else 0

    def _inside(self, key: int) -> Nodes:
        return self.base.ancestors.union(node for i, node in enumerate(self._frontier) if key >> i & 1)

    def _wall(self, key: int) -> tuple[Nodes, Nodes]:
        """What the walk from the outcome reaches, and the controls at which it stops."""
        if key not in self.walls:
            q, inside = self.question, self._inside(key)
            reached = frozenset(walk(self.graph, q.outcomes, q.earlier, inside, inside).nodes())
            self.walls[key] = reached, reached & q.earlier
        return self.walls[key]

    def _relevant(self, wall: Nodes) -> set[str]:
        if wall not in self.relevant:
            q = self.question
            # Without a path to show, opening the held nodes alone is enough: the walk turns back at them.
            reach = walk(self.graph, q.treatments, wall, wall.union(q.filters), self._before)
            self.relevant[wall] = reach.nodes()
        return self.relevant[wall]

    @cached_property
    def _before(self) -> Nodes:
        return frozenset(self.graph.nodes).difference(self.question.from_treatment.previous)

    def _controls(self, name: str, wall: Nodes) -> Nodes:
        """The part of the wall that the candidate runs into.

        Among the causes of the outcome and the wall, one walk answers for every node that it passes. Any
        other node runs into whatever its parents do.
        """
        graph = self.graph
        if wall not in self.controls:
            alone = {node: frozenset([node]) for node in wall}
            self.controls[wall] = graph.ancestors(wall, beside=self.base.ancestors), alone
        core, met = self.controls[wall]
        stack = [name]
        while stack:
            node = stack[-1]
            if node in met:
                stack.pop()
            elif node in core:
                reached = walk(graph, [node], wall, core, core).nodes()
                met.update(dict.fromkeys(reached - wall, wall & reached))
            elif graph.spouses[node]:
                inside = graph.ancestors([node], beside=core)
                met[node] = wall & walk(graph, [node], wall, inside, inside).nodes()
            elif unknown := [parent for parent in graph.parents[node] if parent not in met]:
                stack += unknown
            else:
                parts = {met[parent] for parent in graph.parents[node]}
                met[node] = parts.pop() if len(parts) == 1 else frozenset().union(*parts)
        return met[name]
