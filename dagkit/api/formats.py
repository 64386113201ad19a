"""Models built in Python, taken from the gallery, and passed to and from other tools."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from dagkit.api.models import Model, displayed, required
from dagkit.graph import model as plain
from dagkit.graph.graph import Edge
from dagkit.language import gallery as examples
from dagkit.language.dag import parse_equation
from dagkit.options import names
from dagkit.render import formats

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
    """Make a model in Python, without writing its text.

    Parameters
    ----------
    arrows : iterable of (str, str)
        Pairs of a cause and its effect.
    links : iterable of (str, str), optional
        Pairs that share a hidden cause, `a <-> b`.
    nodes : str or list of str, optional
        Further nodes, which need no edge.
    treatment, outcome, unobserved, adjust, selected, spillover : str or list of str, optional
        As the statements of a graph file.
    cluster, unit, time : str, optional
        The columns that those statements name.

    Returns
    -------
    Model
        The same model that the file would give.
    """
    columns = {"cluster": cluster, "unit": unit, "time": time}
    named: dict[str, Any] = {key: plain.new_name(name) for key, name in columns.items() if name is not None}
    empty = Model(spillover=tuple(map(plain.new_name, names(spillover))), **named)
    drawn = empty.with_nodes(*names(nodes)).with_arrows(*arrows).with_links(*links)
    return drawn.asking(
        treatment=treatment, outcome=outcome, unobserved=unobserved, adjust=adjust, selected=selected
    )


def with_equations(model: plain.Model, equations: Mapping[str, str]) -> Model:
    """Give some nodes new equations, for simulation.

    Parameters
    ----------
    model : Model
        The graph, and the question asked of it.
    equations : mapping of str to str
        An equation for each node, such as `{"spend": "5*email + normal(0, 4)"}`.

    Returns
    -------
    Model
        A copy with those equations.
    """
    parsed = {required(model).known([node])[0]: parse_equation(str(text)) for node, text in equations.items()}
    stale = model.overridden.union(f"={node}" for node in parsed) | {"equation"}
    return displayed(replace(model, equations={**model.equations, **parsed}, overridden=stale).checked())


def convert(model: plain.Model, to: str) -> str:
    """Write a model as text in another tool's format.

    Parameters
    ----------
    model : Model
        The graph, and the question asked of it.
    to : {"dag", "dagitty", "dot", "mermaid", "tikz", "graphml"}
        The format.

    Returns
    -------
    str
        The content of a file in that format.
    """
    return formats.convert(required(model), to)


def gallery() -> dict[str, str]:
    """List the example graphs.

    Returns
    -------
    dict of str to str
        Each graph's title, by its name.
    """
    return {name: examples.title(name) for name in examples.names()}


def from_gallery(name: str) -> Model:
    """Load one of the example graphs.

    Parameters
    ----------
    name : str
        One of the names that `gallery()` lists.

    Returns
    -------
    Model
        The graph, with its equations.
    """
    return displayed(examples.model(name))


def to_networkx(model: plain.Model) -> Any:
    """Convert a model for networkx.

    Parameters
    ----------
    model : Model
        The graph, and the question asked of it.

    Returns
    -------
    networkx.DiGraph
        Roles are node attributes. Each `a <-> b` becomes a latent parent of the two.
    """
    from dagkit.language import networks

    return networks.to_networkx(required(model))


def from_networkx(graph: Any) -> Model:
    """Convert a graph from networkx.

    Parameters
    ----------
    graph : networkx.DiGraph
        Node attributes such as `exposure=True`, `outcome=True` and `latent=True` give the roles.

    Returns
    -------
    Model
        Its nodes, arrows and roles.
    """
    from dagkit.language import networks

    return displayed(networks.from_networkx(graph))


def to_pgmpy(model: plain.Model) -> Any:
    """Convert a model for pgmpy.

    Parameters
    ----------
    model : Model
        The graph, and the question asked of it.

    Returns
    -------
    pgmpy.base.DAG
        With its roles. Each `a <-> b` becomes a latent parent of the two.
    """
    from dagkit.language import networks

    return networks.to_pgmpy(required(model))


def from_pgmpy(graph: Any) -> Model:
    """Convert a model from pgmpy.

    Parameters
    ----------
    graph : pgmpy DAG, ADMG or Bayesian network
        Its probability tables are not kept.

    Returns
    -------
    Model
        Its nodes, edges and roles.
    """
    from dagkit.language import networks

    return displayed(networks.from_pgmpy(graph))
