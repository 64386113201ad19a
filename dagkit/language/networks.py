"""Models to and from networkx and pgmpy, and GraphML by way of networkx."""

import warnings
from typing import Any

import networkx as nx

from dagkit.errors import InputError
from dagkit.graph.model import Model, new_name
from dagkit.language.draft import Draft
from dagkit.language.properties import (
    graph_properties,
    node_properties,
    take_graph_properties,
    take_node_property,
)

# pgmpy's names for the roles.
_PGMPY_ROLES = {
    "treatment": "exposures",
    "outcome": "outcomes",
    "unobserved": "latents",
    "adjust": "adjustment",
    "selected": "selected",
}


def to_networkx(model: Model) -> Any:
    """A `DiGraph` that is itself a DAG, so networkx's algorithms give the right answers on it.

    Each `a <-> b` becomes a latent parent of the two, marked `link=True`.
    """
    network = nx.DiGraph(**graph_properties(model))
    network.add_nodes_from(node_properties(model).items())
    network.add_edges_from(model.graph.arrows)
    for node, about in model.attributes.items():
        typed = {"pos": about.pos, "cost": about.cost, "varies": about.varies or None}
        network.nodes[node].update({key: value for key, value in typed.items() if value is not None})
    for a, b in model.graph.links:
        cause = f"{a} <-> {b}"
        while cause in network:
            cause += "'"
        network.add_node(cause, latent=True, link=True)
        network.add_edges_from([(cause, a), (cause, b)])
    return network


def from_networkx(network: Any) -> Model:
    """The model in a directed networkx graph. Roles are node attributes, named as in dagitty."""
    return _draft(network).model()


def _draft(network: Any) -> Draft:
    draft = Draft()
    if not isinstance(network, nx.Graph):
        raise InputError.of("bad-option", f"expected a graph, not a {type(network).__name__}")
    if not network.is_directed():
        raise draft.undirected(0, "an undirected graph")
    names = {}
    for node, data in network.nodes(data=True):
        if data.get("link") is True and network.in_degree(node) == 0 and len(network[node]) == 2:
            continue
        names[node] = name = new_name(node)
        if name in draft.nodes:
            raise InputError.of("bad-name", f"two nodes are both called `{name}`", "rename one")
        draft.node(name, 0)
        if "pos" not in data and "x" in data and "y" in data:
            draft.describe([name], "pos", (data["x"], data["y"]), 0)
        for key, value in data.items():
            if value is not None:
                take_node_property(draft, [name], str(key), value)
    for cause, effect, data in network.edges(data=True):
        if cause in names:
            hidden = data.get("dir") == "both" or data.get("type") == "bidirected"  # as in DOT, or pgmpy
            draft.join([names[cause]], "<->" if hidden else "->", [names[effect]], 0)
        else:
            a, b = network[cause]
            draft.join([names[a]], "<->", [names[b]], 0)
    take_graph_properties(draft, network.graph)
    return draft


def to_pgmpy(model: Model) -> Any:
    """A `pgmpy.base.DAG` with its roles. Each `a <-> b` becomes a latent parent of the two."""
    try:
        from pgmpy.base import DAG
    except ImportError:
        raise InputError.of("bad-option", "pgmpy is not installed", 'pip install "dagkit[pgmpy]"') from None

    network = to_networkx(model)
    roles = {role: list(model.listed(statement)) for statement, role in _PGMPY_ROLES.items()}
    roles["latents"] += [node for node in network if node not in model.graph]
    dag = DAG()
    dag.add_nodes_from(list(network))
    dag.add_edges_from(list(network.edges))
    dag.graph.update(network.graph)
    for node, data in network.nodes(data=True):
        # The roles are kept in pgmpy's way alone, so that a change made there is the one that comes back.
        dag.nodes[node].update({k: v for k, v in data.items() if v is not True or k in ("link", "varies")})
    for role, nodes in roles.items():
        if nodes:
            dag.with_role(role, nodes, inplace=True)
    return dag


def from_pgmpy(dag: Any) -> Model:
    """The structure and roles of a pgmpy DAG, ADMG or Bayesian network."""
    kinds = {kind.__name__ for kind in type(dag).__mro__}
    if kinds & {"PDAG", "AncestralBase"}:
        raise Draft().undirected(0, f"this is a {type(dag).__name__}, which")
    draft = _draft(dag)
    for statement, role in _PGMPY_ROLES.items():
        for node, data in dag.nodes(data=True):
            if role in data.get("roles", ()) and new_name(node) in draft.nodes:
                draft.mark(statement, new_name(node), 0)
    return draft.model()


def write_graphml(model: Model) -> str:
    network = to_networkx(model)
    for _, data in network.nodes(data=True):
        if "pos" in data:
            data["x"], data["y"] = data.pop("pos")
    return "\n".join(nx.generate_graphml(network)) + "\n"


def parse_graphml(text: str, file: str) -> Model:
    from xml.etree.ElementTree import ParseError

    if "<!ENTITY" in text:
        advice = "save it without its `<!DOCTYPE>`"
        raise InputError.of("syntax", f"`{file}` defines XML entities, which GraphML has no need of", advice)
    try:
        with warnings.catch_warnings(action="ignore"):
            network = nx.parse_graphml(text.lstrip())
    except (ParseError, nx.NetworkXError, ValueError, LookupError, TypeError, AttributeError) as error:
        if "directed=false" in str(error):
            raise Draft().undirected(0, "an undirected edge") from None
        raise InputError.of("syntax", f"`{file}` is not valid GraphML: {error}") from None
    except RecursionError:
        raise InputError.of("too-large", f"`{file}` is nested too deeply") from None
    for _, data in network.nodes(data=True):
        for key, value in network.graph.get("node_default", {}).items():
            data.setdefault(key, value)
    return from_networkx(_named_by_label(network))


def _named_by_label(network: Any) -> Any:
    """Drawing programs number their nodes n0, n1, ... and keep the user's names as labels."""
    labels = {node: data.get("label") for node, data in network.nodes(data=True)}
    numbered = all(str(node).removeprefix("n").isdecimal() for node in network)
    if numbered and all(labels.values()) and len(set(labels.values())) == len(labels):
        for _, data in network.nodes(data=True):
            del data["label"]
        return nx.relabel_nodes(network, labels)
    return network
