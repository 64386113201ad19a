"""Models built in Python, taken from the gallery, and passed to and from other tools."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from dagkit.api.models import Model, displayed, required
from dagkit.graph import model as plain
from dagkit.graph.graph import Edge
from dagkit.language import gallery as examples
from dagkit.language import writing
from dagkit.language.dag import parse_equation
from dagkit.options import names

__all__ = [
    "build",
    "convert",
    "from_gallery",
    "from_networkx",
    "from_pgmpy",
    "gallery",
    "to_networkx",
    "to_pgmpy",
    "with_equations",
]


def build(
    arrows: Iterable[Edge] = (),
    *,
    links: Iterable[Edge] = (),
    nodes: plain.Names = (),
    treatment: plain.Names | None = None,
    outcome: plain.Names | None = None,
    unobserved: plain.Names | None = None,
    adjust: plain.Names | None = None,
    selected: plain.Names | None = None,
    cluster: str | None = None,
    unit: str | None = None,
    time: str | None = None,
    spillover: plain.Names = (),
) -> Model:
    """A model from (cause, effect) pairs and `<->` pairs. The other arguments are a file's statements."""
    columns = {"cluster": cluster, "unit": unit, "time": time}
    named: dict[str, Any] = {key: plain.new_name(name) for key, name in columns.items() if name is not None}
    empty = Model(spillover=tuple(map(plain.new_name, names(spillover))), **named)
    drawn = empty.with_nodes(*names(nodes)).with_arrows(*arrows).with_links(*links)
    return drawn.asking(
        treatment=treatment, outcome=outcome, unobserved=unobserved, adjust=adjust, selected=selected
    )


def with_equations(model: plain.Model, equations: Mapping[str, str]) -> Model:
    """The model with new equations for these nodes, such as `{"spend": "5*email + normal(0, 4)"}`."""
    parsed = {required(model).known([node])[0]: parse_equation(str(text)) for node, text in equations.items()}
    stale = model.overridden.union(f"={node}" for node in parsed) | {"equation"}
    return displayed(replace(model, equations={**model.equations, **parsed}, overridden=stale).checked())


def convert(model: plain.Model, to: str) -> str:
    """The model as text: "dag", "dagitty", "dot", "mermaid", "tikz" or "graphml"."""
    return writing.convert(required(model), to)


def gallery() -> dict[str, str]:
    """The name and title of each example graph."""
    return {name: examples.title(name) for name in examples.names()}


def from_gallery(name: str) -> Model:
    """One of the example graphs."""
    return displayed(examples.model(name))


def to_networkx(model: plain.Model) -> Any:
    """A `DiGraph` with roles as node attributes. Each `a <-> b` becomes a latent parent of the two."""
    from dagkit.language import networks

    return networks.to_networkx(required(model))


def from_networkx(graph: Any) -> Model:
    """The model in a directed networkx graph, with roles from attributes such as `exposure=True`."""
    from dagkit.language import networks

    return displayed(networks.from_networkx(graph))


def to_pgmpy(model: plain.Model) -> Any:
    """A `pgmpy.base.DAG` with its roles. Each `a <-> b` becomes a latent parent of the two."""
    from dagkit.language import networks

    return networks.to_pgmpy(required(model))


def from_pgmpy(graph: Any) -> Model:
    """The structure and roles of a pgmpy DAG, ADMG or Bayesian network."""
    from dagkit.language import networks

    return displayed(networks.from_pgmpy(graph))
