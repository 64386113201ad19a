"""What stands in the way of adjustment, and the graph as it would be without it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from dagkit.errors import InputError
from dagkit.findings import did_you_mean, ticked
from dagkit.graph.graph import Edge, Graph
from dagkit.graph.model import Model
from dagkit.identify.adjustment import AdjustmentSets
from dagkit.identify.question import Question

_MOST_OBSTACLES = 8


@dataclass(frozen=True)
class Hidden:
    """Some of a graph's hidden causes: unobserved nodes and `<->` edges."""

    nodes: tuple[str, ...] = ()
    links: tuple[Edge, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """As `assume_no` takes them."""
        return (*self.nodes, *(f"{a} <-> {b}" for a, b in self.links))

    def __bool__(self) -> bool:
        return bool(self.nodes or self.links)


def named(model: Model, names: Iterable[str]) -> Hidden:
    """The hidden causes that the user named."""
    nodes, links = [], []
    for name in names:
        ends = [end.strip().strip('"') for end in name.split("<->")]
        if name in model.unobserved:
            nodes.append(name)
        elif len(ends) == 2 and (link := (min(ends), max(ends))) in model.graph.links:
            links.append(link)
        else:
            known = Hidden(model.unobserved, model.graph.links).names
            advice = f"name {ticked(known, last='or')}" if known else "this graph has nothing hidden"
            if name in model.graph:
                message = f"`{name}` is observed, so it need not be assumed away"
            else:
                message = f"the graph has no hidden cause `{name}` to assume away"
                advice = did_you_mean(name, known) or advice
            raise InputError.of("bad-option", message, advice)
    return Hidden(tuple(dict.fromkeys(nodes)), tuple(dict.fromkeys(links)))


def without(model: Model, hidden: Hidden) -> Model:
    """The model without these hidden causes.

    What an observed node did through a removed one, it now does directly. Otherwise a confounder that
    worked through the removed node would vanish with it, and might even pass for an instrument.
    """
    graph, gone, unobserved = model.graph, set(hidden.nodes), set(model.unobserved)
    arrows = [arrow for arrow in graph.arrows if gone.isdisjoint(arrow)]
    for node in hidden.nodes:
        below = [node]
        for each in below:
            below += [child for child in graph.children[each] if child in gone and child not in below]
        effects = [child for each in below for child in graph.children[each] if child not in gone]
        arrows += [
            (cause, effect) for cause in graph.parents[node] if cause not in unobserved for effect in effects
        ]
    links = [link for link in graph.links if gone.isdisjoint(link) and link not in hidden.links]

    def remaining(nodes: Iterable[str]) -> tuple[str, ...]:
        return tuple(node for node in nodes if node not in gone)

    # A filter on a removed node still acts on that node's causes.
    filters = [each for node in model.selected for each in (graph.parents[node] if node in gone else [node])]
    return replace(
        model,
        graph=Graph.of(arrows, links, remaining(graph.nodes)),
        unobserved=remaining(model.unobserved),
        selected=remaining(dict.fromkeys(filters)),
        adjust=None if model.adjust is None else remaining(model.adjust),
    )


def worth_measuring(question: Question) -> Hidden:
    """Few hidden causes that, once measured, would allow adjustment. Empty if none would, or only many."""
    q, links = question, list[Edge]()
    while len(links) <= _MOST_OBSTACLES:
        measured = AdjustmentSets(replace(q, hidden=frozenset()))
        if measured.exist:
            observed = AdjustmentSets(q).separators.candidates
            nodes = (measured.repair(observed) or frozenset()) & q.hidden
            return Hidden(q.graph.sorted(nodes), tuple(links))
        path = measured.open_path(measured.separators.candidates)
        if path is None or not path.links:
            break
        # Measuring a hidden common cause closes every path through it, just as removing it does.
        links.append(path.links[0])
        q = replace(
            q, graph=replace(q.graph, links=tuple(each for each in q.graph.links if each != links[-1]))
        )
    return Hidden()
