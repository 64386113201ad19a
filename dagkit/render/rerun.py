"""What someone else needs to get the same figures, without a word about this machine's folders."""

import os
import platform
import shlex
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dagkit.designs.registry import ALL_OPTIONS
from dagkit.findings import listing, printable
from dagkit.keywords import arguments
from dagkit.language.writing import write_dag
from dagkit.options import declared, names
from dagkit.results.analysis import Analysis
from dagkit.results.diagnostic import plain
from dagkit.tables.urls import split

if TYPE_CHECKING:
    from dagkit.designs.targeting.results import Targeting

_LIBRARIES = ("dagkit", "numpy", "scipy", "pandas")
_DECLARED = {name: entry for group in ALL_OPTIONS for name, entry in declared(group).items()}
_PRIVATE = ("scheduler",)  # an address on the user's network, with no bearing on the result


@dataclass(frozen=True)
class Rerun:
    needs: str
    command: str | None  # None when the table or an option was a Python object
    python: str
    graph_file: str
    graph: str
    versions: str


def own_files(analysis: "Analysis | Targeting") -> dict[str, str]:
    """Each path that the analysis was given, with the bare name that may stand for it in print."""
    options = [
        os.fspath(value)
        for value in analysis.options.values()
        if isinstance(value, os.PathLike) or (isinstance(value, str) and _names_file(value))
    ]
    paths = [path for path in (analysis.model.source, analysis.source, *options) if path]
    return {
        path: path if split(path) else Path(path).name or "table"
        for path in sorted(paths, key=len, reverse=True)
    }


def _names_file(text: str) -> bool:
    return os.path.exists(text) or (os.path.isabs(text) and bool(Path(text).suffix))


def rerun(analysis: "Analysis | Targeting", verb: str = "estimate") -> Rerun:
    bare = own_files(analysis)
    source = analysis.model.source
    graph_file = printable(f"{Path(source).stem}.dag") if source and source[0] != "<" else "graph.dag"
    table = bare[analysis.source] if analysis.source and analysis.source != "-" else None
    options = {
        name: bare.get(os.fspath(value), value) if isinstance(value, str | os.PathLike) else _simple(value)
        for name, value in analysis.options.items()
        if name not in _PRIVATE
    }

    keywords = [f"{name}={'...' if value is None else repr(value)}" for name, value in options.items()]
    call = ", ".join(["model", repr(table) if table else "data", *keywords])
    python = f"import dagkit\n\nmodel = dagkit.read({graph_file!r})\nanalysis = dagkit.{verb}({call})"
    command = None
    if table and None not in options.values():
        flags = [word for name, value in options.items() for word in _flag(name, value)]
        # A bare name that starts with a dash would be taken for an option.
        paths = [f"./{name}" if name.startswith("-") else name for name in (graph_file, table)]
        command = printable(shlex.join(["dagkit", verb, *paths, *flags]))

    held = f"the table `{table}`" if table else "the same table, as `data`"
    needs = f"The same input gives the same figures. You need the graph below and {held} "
    needs += f"({analysis.rows_read:,} rows), which is not in this report."
    needs += " Fill in the database's address." * bool(split(table))
    if objects := [f"`{name}`" for name, value in options.items() if value is None]:
        needs += f" Fill in {listing(objects)}, given from Python."
    return Rerun(needs, command, python, graph_file, write_dag(analysis.model).strip(), _versions())


@cache
def _versions() -> str:
    return listing(
        [*(f"{name} {version(name)}" for name in _LIBRARIES), f"Python {platform.python_version()}"]
    )


def _simple(value: Any) -> Any:
    """The value in types that can be typed again, or None."""
    if isinstance(value, list | tuple):
        items = [_simple(item) for item in value]
        return None if None in items else items
    if hasattr(value, "isoformat"):
        return value.isoformat()
    value = plain(value) if getattr(value, "ndim", None) == 0 else value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, str | int | float) else None


def _flag(name: str, value: Any) -> list[str]:
    spec, default = _DECLARED.get(name, (None, None))
    if isinstance(value, bool) and value is default:
        return []
    return arguments(name, names(value) if spec and spec.kind is tuple else value)
