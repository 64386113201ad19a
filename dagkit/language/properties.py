"""A model's roles and attributes as flat texts, which is all that dagitty, DOT and GraphML can hold."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from dagkit.errors import InputError
from dagkit.graph.attributes import ATTRIBUTES, YES_NO, Attributes
from dagkit.graph.model import COLUMNS, LISTS, Model
from dagkit.graph.names import plain
from dagkit.language.dag import ROLE_WORDS, parse_equation
from dagkit.language.draft import Draft

# The names that dagitty gives the roles, in the order in which it writes them.
MARKS = {
    "treatment": "exposure",
    "outcome": "outcome",
    "adjust": "adjusted",
    "unobserved": "latent",
    "selected": "selected",
}
_SEVERAL = ("column", "history", "missing")


def number(value: float) -> str:
    """The shortest text that reads back as the same number. It has no exponent, which dagitty misreads."""
    from decimal import Decimal

    return f"{Decimal(repr(value + 0.0)):f}".removesuffix(".0")


def stated(about: Attributes) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each attribute that is set, under its key in a file, with its values as text."""
    if about.pos:
        yield "pos", (",".join(map(number, about.pos)),)
    cost = None if about.cost is None else number(about.cost)
    single = {"label": about.label, "type": about.type, "treated": about.treated, "cost": cost}
    yield from ((key, (value,)) for key, value in single.items() if value is not None)
    lists = {"column": about.columns, "varies": ("true",) * about.varies, "history": about.history}
    yield from ((key, values) for key, values in lists.items() if values)
    if about.missing is not None:
        yield "missing", about.missing
    for key in ("blank", "transform", "event", "censored", "hides", "cutoff"):
        if (text := getattr(about, key)) is not None:
            yield key, (text,)


def node_properties(model: Model) -> dict[str, dict[str, str | bool]]:
    found: dict[str, dict[str, str | bool]] = {node: {} for node in model.graph.nodes}
    for statement, mark in MARKS.items():
        for node in model.listed(statement):
            found[node][mark] = True
    for node, about in model.attributes.items():
        found[node] |= {
            key: _packed(values) if key in _SEVERAL else values[0] for key, values in stated(about)
        }
    for node, equation in model.equations.items():
        found[node]["equation"] = str(equation)
    return found


def graph_properties(model: Model) -> dict[str, str]:
    found = {key: getattr(model, key) for key in COLUMNS if getattr(model, key)}
    if model.independent:
        found["cluster"] = ""
    found |= {key: _packed(getattr(model, key)) for key in LISTS if getattr(model, key)}
    if model.adjust == ():
        found["adjust"] = "nothing"
    return found


def take_node_property(draft: Draft, nodes: Collection[str], key: str, value: Any, at: int = 0) -> None:
    """Note a property that dagkit knows. The others are another tool's business."""
    key = key.lower()
    if key in ROLE_WORDS or key == "observed":
        meant = YES_NO.get(str(value).lower())
        if meant is None:
            raise draft.error(at, "bad-attribute", f"`{key}` cannot be `{value}`", "give `true` or `false`")
        statement = ROLE_WORDS.get(key, "unobserved")
        for node in nodes:
            if meant != (key == "observed"):
                draft.mark(statement, node, at)
            else:
                draft.lists.get(statement, {}).pop(node, None)
    elif key == "equation":
        try:
            draft.equations |= dict.fromkeys(nodes, parse_equation(str(value)))
        except InputError as error:
            raise (draft.tokens.placed(error, at) if draft.tokens else error) from None
    elif key in ATTRIBUTES and (key != "type" or str(value) in ("number", "category")):
        draft.describe(nodes, key, _unpacked(value) if key in _SEVERAL else value, at)


def take_graph_properties(draft: Draft, properties: Mapping[str, Any], at: int = 0) -> None:
    for key, value in properties.items():
        if key == "cluster" and value == "":
            draft.lists[key] = {}
        elif key in COLUMNS:
            draft.lists[key] = {draft.name(plain(str(value)), at): at}
        elif key in LISTS:
            draft.lists[key] = {draft.name(plain(str(unit)), at): at for unit in _unpacked(value)}
        elif key == "adjust" and value == "nothing":
            draft.lists.setdefault("adjust", {})


def _packed(values: Sequence[str]) -> str:
    alone = len(values) == 1 and not values[0].startswith("[")
    return values[0] if alone else json.dumps(list(values), ensure_ascii=False)


def _unpacked(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if str(value).startswith('["') or value == "[]":
        try:
            return list(json.loads(value))
        except (ValueError, RecursionError):
            pass
    return [value]
