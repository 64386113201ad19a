"""Answers by brute force, from the definitions: list every path, try every subset."""

import random
from functools import cache, cached_property
from itertools import chain, combinations, pairwise

from dagkit.graph.graph import Graph
from dagkit.graph.model import Model


def subsets(items):
    items = sorted(items)
    return map(frozenset, chain.from_iterable(combinations(items, size) for size in range(len(items) + 1)))


def minimal(sets):
    sets = set(sets)
    return {each for each in sets if not any(other < each for other in sets)}


def random_model(seed, *, most=8, treatments=1, outcomes=1, filters=False):
    rng = random.Random(seed)
    nodes = [f"v{i}" for i in range(rng.randint(treatments + outcomes + 2, most))]
    dense, tangled = rng.choice([0.25, 0.35, 0.5]), rng.choice([0, 0.08, 0.18])
    arrows = [pair for pair in combinations(nodes, 2) if rng.random() < dense]
    links = [pair for pair in combinations(nodes, 2) if rng.random() < tangled]
    ends = rng.sample(nodes, treatments + outcomes)
    if rng.random() < 0.9:
        ends.sort(key=nodes.index)
        if rng.random() < 0.5:
            arrows.append((ends[0], ends[-1]))
    others = [node for node in nodes if node not in ends]
    rng.shuffle(nodes)
    return Model(
        Graph.of(arrows, links, nodes),
        tuple(ends[:treatments]),
        tuple(ends[treatments:]),
        unobserved=tuple(node for node in others if rng.random() < 0.15),
        selected=(rng.choice(others),) if filters else (),
    )


class Oracle:
    """A path is a list of steps (node, edge, next node)."""

    def __init__(self, model):
        self.model = model
        self.x, self.y = set(model.treatments), set(model.outcomes)
        self.arrows = set(model.graph.arrows)
        self.steps = [step for a, b in self.arrows for step in ((a, "->", b), (b, "<-", a))]
        self.steps += [step for a, b in model.graph.links for step in ((a, "<->", b), (b, "<->", a))]
        self.observed = set(model.graph.nodes) - set(model.unobserved) - self.x - self.y
        self.below = cache(self._below)
        self.between = cache(self._between)
        self.later = {each for x in self.x for each in self.below(x)}

    @cached_property
    def proper(self):
        paths = [path for x in self.x for y in self.y for path in self.between(x, y)]
        return [path for path in paths if not any(node in self.x for _, _, node in path)]

    @cached_property
    def causal(self):
        return [path for path in self.proper if all(edge == "->" for _, edge, _ in path)]

    @cached_property
    def forbidden(self):
        return {each for path in self.causal for _, _, node in path for each in self.below(node)}

    def _below(self, node):
        return {node}.union(*(self.below(b) for a, b in self.arrows if a == node))

    def _between(self, start, end, seen=frozenset()):
        if start == end:
            return [[]]
        seen = seen | {start}
        onward = [step for step in self.steps if step[0] == start and step[2] not in seen]
        return [[step, *rest] for step in onward for rest in self._between(step[2], end, seen)]

    def is_open(self, path, given, cut=frozenset()):
        if any(((a, b) if edge == "->" else (b, a)) in cut for a, edge, b in path if edge != "<->"):
            return False
        for (_, before, node), (_, after, _) in pairwise(path):
            if before.endswith(">") and after.startswith("<"):
                below = {node}
                for _ in self.model.graph.nodes:
                    below |= {b for a, b in self.arrows - cut if a in below}
                if not below & {*given, *self.model.selected}:
                    return False
            elif node in given:
                return False
        return True

    def separated(self, left, right, given, cut=frozenset()):
        return not any(
            self.is_open(path, given, cut) for a in left for b in right for path in self.between(a, b)
        )

    def valid(self, given):
        if self.forbidden & {*given, *self.model.selected}:
            return False
        return not any(self.is_open(path, given) for path in self.proper if path not in self.causal)

    def valid_sets(self):
        return [given for given in subsets(self.observed) if self.valid(given)]

    def instrument(self, name, given):
        if name in {*given, *self.model.selected} or self.later & {name, *given, *self.model.selected}:
            return False
        cut = frozenset((path[0][0], path[0][2]) for path in self.causal)
        return not self.separated([name], self.x, given) and self.separated([name], self.y, given, cut)

    def front_door(self, mediators, given):
        def leaving(nodes):
            return frozenset(arrow for arrow in self.arrows if arrow[0] in nodes)

        return (
            bool(self.causal)
            and not self.later & {*given, *self.model.selected}
            and all(any(node in mediators for _, _, node in path) for path in self.causal)
            and self.separated(self.x, mediators, given, leaving(self.x))
            and self.separated(mediators, self.y, given | self.x, leaving(mediators))
        )

    def steps_of(self, path):
        """One of dagkit's paths as steps, once it is shown to be a real path that repeats no node."""
        steps = list(zip(path.nodes, path.edges, path.nodes[1:], strict=False))
        assert len(set(path.nodes)) == len(path.nodes) == len(steps) + 1, path
        assert all(step in self.steps for step in steps), path
        return steps
