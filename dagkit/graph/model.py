"""A graph together with the question asked of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from dagkit.findings import Span
from dagkit.graph.graph import Graph


@dataclass(frozen=True)
class Attributes:
    """What `name [key=value, ...]` says about a node."""

    label: str | None = None
    columns: tuple[str, ...] = ()  # empty: the column is named like the node
    type: Literal["number", "category"] | None = None
    treated: str | None = None
    cost: float | None = None
    pos: tuple[float, float] | None = None  # y grows downward
    varies: bool = False  # a hidden cause that changes over time within a unit
    history: tuple[str, ...] = ()  # the features of past purchases that this treatment follows


@dataclass(frozen=True)
class Model:
    graph: Graph
    treatments: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()
    unobserved: tuple[str, ...] = ()
    adjust: tuple[str, ...] | None = None  # None: the analyst chose nothing; (): chose no controls
    selected: tuple[str, ...] = ()
    cluster: str | None = None
    unit: str | None = None
    time: str | None = None
    spillover: tuple[str, ...] = ()
    attributes: Mapping[str, Attributes] = field(default_factory=dict, hash=False)
    # Where a name was written, by (statement, name); the statement "node" is its first mention.
    spans: Mapping[tuple[str, str], Span] = field(default_factory=dict, compare=False, repr=False)
    source: str | None = field(default=None, compare=False, repr=False)  # the file it was read from

    def about(self, node: str) -> Attributes:
        return self.attributes.get(node) or Attributes()

    def span(self, node: str, statement: str = "node") -> Span | None:
        return self.spans.get((statement, node))
