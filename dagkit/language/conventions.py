"""What other tools mean by their nodes, whatever the format: which text is the name, and what is hidden."""

import re
from collections.abc import Mapping
from typing import Any

from dagkit.graph.names import one_line, plain
from dagkit.language.draft import Draft
from dagkit.language.properties import take_node_property

_DOWHY_HIDDEN = "Unobserved Confounders"  # DoWhy's own label for a node that has no column


def is_numbered(node: str) -> bool:
    """Whether the node is known as `0` or `n0`, as programs number them."""
    return bool(re.fullmatch(r"n?\d+", node))


def add_nodes(
    draft: Draft,
    places: Mapping[str, int],
    said: Mapping[str, Mapping[str, tuple[Any, int]]],
    *,
    numbered: bool,
) -> dict[str, str]:
    """Put the nodes in the draft, with the properties `said` of each, and give the name that each got.

    Where nodes may be `numbered`, such a node is named by its `name` property, or else by its label.
    """
    names = {}
    # Among nodes that have names, `n1` is a name too.
    all_numbered = numbered and all(map(is_numbered, places))
    for node, at in places.items():
        properties, name = dict(said.get(node, ())), node
        if all_numbered or (numbered and node.isdecimal()):
            text, _ = properties.pop("name" if "name" in properties else "label", ("", at))
            name = one_line(plain(str(text))) if str(text).strip() else node
        if name in draft.nodes:
            raise draft.error(at, "bad-name", f"two nodes are both called `{name}`", "rename one")
        names[node] = draft.node(name, at)
        if _DOWHY_HIDDEN in (name, properties.get("label", [None])[0]):
            draft.mark("unobserved", name, at)
        for key, (value, where) in properties.items():
            take_node_property(draft, [name], key, value, where)
    return names
