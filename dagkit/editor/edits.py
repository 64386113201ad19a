"""What the page can ask to have done to the text."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dagkit.editor.picture import Frame, Places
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
    "delete_node": editing.delete_node,
    "add_arrow": editing.add_arrow,
    "reverse_arrow": editing.reverse_arrow,
    "delete_arrow": editing.delete_arrow,
    "add_link": editing.add_link,
    "delete_link": editing.delete_link,
    "set_nodes": editing.set_nodes,
    "toggle": toggle,
    "add_statement": editing.add_statement,
    "set_attribute": editing.set_attribute,
}


def place(text: str, shown: Places, moved: Places, frame: Frame) -> str:
    """Write where the moved nodes now stand, and those that had no position. The others keep theirs."""
    model = parse(text)
    unplaced = {node: at for node, at in shown.items() if node in model.graph and not model.about(node).pos}
    return editing.set_positions(
        text, {node: frame.in_text(at) for node, at in {**unplaced, **moved}.items()}
    )


def apply(text: str, places: Places, frame: Frame, edits: Sequence[Sequence[Any]]) -> tuple[str, Places]:
    """Each edit is a name and its arguments. Points are the canvas's. If one is refused, none is made."""
    for edit in edits:
        match edit:
            case "place", moved:
                text, places = place(text, places, moved, frame), {**places, **moved}
            case "add_node", name, point:
                text, places = (
                    editing.add_node(text, name, frame.in_text(point)),
                    {**places, new_name(name): point},
                )
            case "rename_node", old, new:
                text = editing.rename_node(text, old, new)
                places = {new_name(new) if node == old else node: at for node, at in places.items()}
            case _:
                text = EDITS[edit[0]](text, *edit[1:])
    return text, places
