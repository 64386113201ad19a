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
    # Rows that are lost for a reason, or an arrow of unknown direction, may set the arms apart as well.
    if plan.model.indicators or plan.model.graph.undirected:
        return None
    if plan.adjustment is None or not plan.sets.valid(()):
        return None
    q = plan.question
    tied = connected(q.graph, q.treatments, (), q.filters).nodes()
    return tuple(node for node in plan.adjustment.nodes if node not in tied)


def randomised(plan: Plan) -> Randomised | None:
    """None also when the analyst's own controls go with the treatment, and so are no baseline variables."""
    nodes = baseline(plan)
    return Randomised(nodes, nodes) if plan.adjustment and nodes == plan.adjustment.nodes else None
