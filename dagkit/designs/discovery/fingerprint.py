"""`draft:` in a graph file, by which the rows that the graph was drafted from are known again."""

import hashlib
from collections.abc import Sequence

import pandas as pd

from dagkit.errors import DagkitError
from dagkit.findings import Finding
from dagkit.graph.model import Model
from dagkit.tables.table import Table

_COLUMNS = 3


def fingerprint(table: Table, columns: Sequence[str]) -> tuple[str, ...]:
    """A checksum, and then the columns that it covers: those with the most different values."""
    frame = table.load(dict.fromkeys(columns, "auto"))
    chosen = sorted(frame, key=lambda name: -frame[name].nunique())[:_COLUMNS]
    return (_checksum(frame[chosen]), *chosen)


def on_draft(model: Model, table: Table) -> Finding:
    checksum, *columns = model.draft
    try:
        same = bool(columns) and _checksum(table.load(dict.fromkeys(columns, "auto"))) == checksum
    except DagkitError:
        same = False
    if same:
        message = (
            "the graph is a draft from these same rows, and hidden causes were not sought. So the rows "
            "cannot test it, and an interval does not allow for the search"
        )
        return Finding(
            "drafted-from-data",
            "warning",
            message,
            "check every edge against what you know, and confirm on fresh rows",
        )
    message = "the graph is a draft from data, in which hidden causes were not sought"
    advice = "if these rows were among those, an interval does not allow for the search"
    return Finding("drafted-from-data", "note", message, advice)


def _checksum(frame: pd.DataFrame) -> str:
    """The same in any order of rows, and after the rounding of a saved file."""
    rounded = frame.apply(lambda column: column.astype("float32" if column.dtype.kind == "f" else str))
    rows = pd.util.hash_pandas_object(rounded, index=False).to_numpy()
    return hashlib.sha256(rows.sum().tobytes()).hexdigest()[:10]
