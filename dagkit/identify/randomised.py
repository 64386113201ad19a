"""A graph that leaves no back door, as that of an experiment does."""

from dataclasses import dataclass

from dagkit.graph.separation import connected
from dagkit.identify.plan import Plan
from dagkit.identify.strategies import Adjustment


@dataclass(frozen=True)
class Randomised(Adjustment):
    """The arms can be compared as they stand. The `nodes` are baseline variables, for precision only."""


def baseline(plan: Plan) -> tuple[str, ...] | None:
    """Those of the controls that the graph makes independent of the treatment. None if it has a back door."""
    # Rows that are lost for a reason may set the arms apart as well.
    if plan.model.indicators or plan.adjustment is None or not plan.sets.valid(()):
        return None
    q, graph = plan.question, plan.model.graph
    if graph.undirected and q.filters:
        return None
    tied = connected(graph if graph.undirected else q.graph, q.treatments, (), q.filters).nodes()
    # The direction of an edge does not matter where no open path from the treatment reaches it.
    if any(end in tied or end in q.treatments for edge in graph.undirected for end in edge):
        return None
    return tuple(node for node in plan.adjustment.nodes if node not in tied)


def randomised(plan: Plan) -> Randomised | None:
    """None also when the analyst's own controls go with the treatment, and so are no baseline variables."""
    nodes = baseline(plan)
    return Randomised(nodes, nodes) if plan.adjustment and nodes == plan.adjustment.nodes else None
