"""What the page can ask to have done to the text."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dagkit.editor.picture import Places
from dagkit.graph.model import new_name
from dagkit.language import editing
from dagkit.language.reading import parse


def toggle(text: str, role: str, node: str) -> str:
    """A new treatment or outcome takes the place of the old one. The other roles gather nodes."""
    on = node not in parse(text).listed(role)
    if on and role in ("treatment", "outcome"):
        return editing.set_nodes(text, role, [node])
    return editing.set_role(text, role, node, on)


EDITS: Mapping[str, Callable[..., str]] = {
    "add_node": editing.add_node,
    "rename_node": editing.rename_node,
    "delete_node": editing.delete_node,
    "add_arrow": editing.add_arrow,
    "reverse_arrow": editing.reverse_arrow,
    "delete_arrow": editing.delete_arrow,
    "add_link": editing.add_link,
    "delete_link": editing.delete_link,
    "set_nodes": editing.set_nodes,
    "toggle": toggle,
    "set_attribute": editing.set_attribute,
    "place": editing.set_positions,
}


def apply(text: str, places: Places, edits: Sequence[Sequence[Any]]) -> tuple[str, Places]:
    """Each edit is a name from EDITS and its arguments. A refusal of one undoes them all."""
    for name, *arguments in edits:
        text = EDITS[name](text, *arguments)
        if name == "rename_node":
            old, new = arguments
            places = {new_name(new) if node == old else node: place for node, place in places.items()}
    return text, places
