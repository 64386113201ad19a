"""What the page can ask to have done to the text."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

from dagkit.editor.picture import Frame, Places
from dagkit.errors import InputError
from dagkit.graph.model import new_name
from dagkit.language import editing
from dagkit.language.reading import parse
from dagkit.language.writing import wrapped


def toggle(text: str, role: str, *nodes: str) -> str:
    """Mark the nodes, or unmark them if all have the mark.

    A lone treatment or outcome gives way to the new one. Where the text names several, they stay.
    """
    model = parse(text)
    listed, nodes = model.listed(role), model.known(nodes)
    if set(nodes) <= set(listed):
        return editing.set_nodes(text, role, [node for node in listed if node not in nodes] or None)
    replaces = role in ("treatment", "outcome") and len(listed) == 1
    return editing.set_nodes(text, role, nodes if replaces else [*listed, *nodes])


def delete_nodes(text: str, *nodes: str) -> str:
    """An empty `adjust:` would choose to have no controls, so the statement goes with its last node."""
    controls = parse(text).listed("adjust")
    if controls and set(controls) <= set(nodes):
        text = editing.set_nodes(text, "adjust", None)
    return reduce(editing.delete_node, nodes, text)


def add_nodes(text: str, *names: str) -> str:
    graph = parse(text).graph
    new = [name for name in map(new_name, names) if name not in graph]
    return editing.add_statement(text, wrapped(new)) if new else text


def cause_both(text: str, *names: str) -> str:
    """One line with arrows from each of these to the treatment and the outcome. The names may be new."""
    model = parse(text)
    if not (model.treatments and model.outcomes):
        raise InputError.of("no-question", "first mark the treatment and the outcome")
    ends = (*model.treatments, *model.outcomes)
    causes = [name for name in map(new_name, names) if name not in ends]
    wanted = [(cause, end) for cause in causes for end in ends]
    new = dict.fromkeys(cause for cause, end in wanted if (cause, end) not in model.graph.arrows)
    model.with_arrows(*wanted)  # which refuses a loop
    return editing.add_statement(text, f"{wrapped(new)} -> {wrapped(ends)}") if new else text


EDITS: Mapping[str, Callable[..., str]] = {
    "add_node": editing.add_node,
    "add_nodes": add_nodes,
    "delete_nodes": delete_nodes,
    "cause_both": cause_both,
    "add_arrow": editing.add_arrow,
    "reverse_arrow": editing.reverse_arrow,
    "delete_arrow": editing.delete_arrow,
    "add_link": editing.add_link,
    "delete_link": editing.delete_link,
    "add_undirected": editing.add_undirected,
    "delete_undirected": editing.delete_undirected,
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
