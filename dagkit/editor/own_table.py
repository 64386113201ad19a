"""The user's table as the editor holds it. The table readers load only once it is opened."""

import io
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from dagkit.errors import DagkitError, InputError
from dagkit.findings import Finding
from dagkit.graph.model import Model
from dagkit.graph.names import fault, plain, spell
from dagkit.options import choose
from dagkit.tables.options import ReadOptions

if TYPE_CHECKING:
    from dagkit.tables.readings import Reading
    from dagkit.tables.table import Table

MOST_COLUMNS = 2_000
_MOST_LABELS = 99
_LONG, _THINNED = 30_000, 8_000  # rows


class _Upload(io.BytesIO):
    name = ""


@dataclass(frozen=True)
class OwnTable:
    name: str
    version: str  # another for every change of the content
    data: Any = field(compare=False)  # what `dagkit.estimate` takes
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)  # how to read it

    @classmethod
    def on_disk(cls, path: str, options: Mapping[str, Any]) -> Self:
        changed = os.stat(path).st_mtime_ns if os.path.exists(path) else None
        return cls(os.path.basename(os.path.abspath(path)), f"{changed} {path}", path, options)

    @classmethod
    def uploaded(cls, name: str, content: bytes) -> Self:
        """It stays in memory, so no copy of it is left on disk."""
        data = _Upload(content)
        data.name = name
        return cls(name, secrets.token_hex(8), data)

    @cached_property
    def opened(self) -> "Table":
        from dagkit.tables.table import open_table

        return open_table(self.data, (), choose(ReadOptions, self.options))

    @cached_property
    def columns(self) -> list[dict[str, Any]]:
        """Each column that a node could stand for, with its kind and the share of it that is missing."""
        from dagkit.tables.cluster import connected

        headers = dict.fromkeys(_as_name(header) for header in self.opened.names)
        names = [name for name in headers if not fault(name)]
        if len(names) > MOST_COLUMNS:
            message = f"`{self.name}` has {len(names):,} columns, and the editor lists up to {MOST_COLUMNS:,}"
            raise InputError.of("too-large", message, "type the names that you need")
        with connected(self.opened.options):
            return list(_profiles(self.opened, names)) if names else []

    @cached_property
    def thinned(self) -> "OwnTable | None":
        """A random part of a long table that is in memory. Each of its columns is read once."""
        import numpy as np

        from dagkit.tables.source import Columns, Source, Wanted

        whole, kept = self.opened.source, dict[Any, Any]()
        if not isinstance(whole, Source) or (count := len(whole.read({0: "category"}, None)[0])) < _LONG:
            return None
        rows = np.sort(np.random.default_rng(0).choice(count, _THINNED, replace=False))

        def read(wanted: Wanted, most: int | None) -> Columns:
            if new := {at: want for at, want in wanted.items() if (at, want) not in kept}:
                kept.update({(at, new[at]): cells.take(rows) for at, cells in whole.read(new, None).items()})
            return {at: kept[at, want] for at, want in wanted.items()}

        part = replace(self.opened, source=replace(whole, read=read), findings=[])
        return replace(self, version=f"{self.version}, thinned", data=part)

    def node_of(self, model: Model) -> dict[str, str]:
        """The node that stands for each column, where one does."""
        table, nodes = self.opened, {}
        for node in model.graph.nodes:
            for name in filter(table.has, model.columns_of(node)):
                with suppress(InputError):  # two columns have that name, which their entry says
                    nodes[_as_name(table.names[table.place(name)])] = node
        return nodes

    def lacking(self, model: Model) -> tuple[Finding, ...]:
        """What `estimate` would say of nodes that have no column."""
        from dagkit.data.binding import require_columns

        try:
            require_columns(model, self.opened)
        except InputError as error:
            return error.findings
        return ()


def _as_name(header: str) -> str:
    """A spreadsheet's header may take several lines, and a name takes one."""
    return " ".join(plain(header).split())


def _profiles(table: "Table", names: Sequence[str]) -> Iterator[dict[str, Any]]:
    """One reading serves all the columns. Where one cannot be read, halving the list finds it."""
    from dagkit.tables.readings import Request

    try:
        typed = table.typed({name: Request(name) for name in names})
    except DagkitError as error:
        if error.findings[0].code in ("empty-table", "too-large"):
            raise
        if half := len(names) // 2:
            yield from _profiles(table, names[:half])
            yield from _profiles(table, names[half:])
        else:
            yield {"name": names[0], "spelt": spell(names[0]), "fault": error.findings[0].message}
        return
    readings = typed.readings
    parts = typed.parts.map(lambda block: {name: _seen(block[name], readings[name]) for name in names})
    for name in names:
        values = frozenset[float]().union(*(part[name][1] for part in parts))
        share = sum(part[name][0] for part in parts) / typed.count
        yield {"name": name, "spelt": spell(name), "kind": _kind(readings[name], values), "missing": share}


def _seen(values: Any, reading: "Reading") -> tuple[int, frozenset[float]]:
    """How many values are missing, and up to three different ones among the others."""
    import numpy as np

    known = values[values >= 0] if reading.kind == "category" else values[~np.isnan(values)]
    return len(values) - len(known), frozenset(np.unique(known)[:3].tolist())


def _kind(reading: "Reading", values: frozenset[float]) -> str:
    if len(values) < 2:
        return "constant" if values else "empty"
    if reading.kind == "category":
        return "text" if len(reading.levels) > _MOST_LABELS else f"{len(reading.levels)} labels"
    return "date" if reading.kind == "time" else "yes/no" if values == {0, 1} else "number"
