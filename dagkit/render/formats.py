"""The formats in which a model is written. TikZ is a picture, so the list is not in `language`."""

from collections.abc import Callable

from dagkit.errors import InputError
from dagkit.graph.model import Model
from dagkit.graph.names import suggest
from dagkit.language.mermaid import write_mermaid
from dagkit.language.writing import write_dag, write_dagitty, write_dot


def _write_graphml(model: Model) -> str:
    from dagkit.language.networks import write_graphml

    return write_graphml(model)


def _write_tikz(model: Model) -> str:
    from dagkit.render.diagram.tikz import write_tikz

    return write_tikz(model)


FORMATS: dict[str, Callable[[Model], str]] = {
    "dag": write_dag,
    "dagitty": write_dagitty,
    "dot": write_dot,
    "mermaid": write_mermaid,
    "tikz": _write_tikz,
    "graphml": _write_graphml,
}
ENDINGS = {
    **{f".{name}": name for name in FORMATS},
    **{".gv": "dot", ".mmd": "mermaid", ".tex": "tikz"},
}


def convert(model: Model, to: str) -> str:
    """The model as text in one of `FORMATS`."""
    if str(to).lower() not in FORMATS:
        raise InputError.of(
            "bad-option", f"there is no format `{to}`", suggest(str(to), FORMATS, "choose from")
        )
    return FORMATS[to.lower()](model)
