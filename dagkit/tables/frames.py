"""pandas, Polars and Arrow tables that are already in memory."""

from collections.abc import Mapping
from typing import Any

from dagkit.tables.cells import Column, from_series
from dagkit.tables.profile import Want
from dagkit.tables.source import Source


def from_pandas(frame: Any) -> Source:
    """A named index counts as a column, unless a column has its name."""
    names = [str(name) for name in frame.columns]
    index = frame.index
    levels = [at for at, name in enumerate(index.names) if name is not None or index.dtype.kind == "O"]
    width = len(names)

    def read(wanted: Mapping[int, Want]) -> dict[int, Column]:
        return {
            at: from_series(
                frame.iloc[:, at] if at < width else index.get_level_values(levels[at - width]).to_series()
            )
            for at in wanted
        }

    def where(row: int) -> str:
        label = index[row : row + 1].tolist()[0]
        return f"row {row}" if str(label) == str(row) else f"row {row} (index {label})"

    header = (
        *names,
        *("" if (name := index.names[at]) is None or str(name) in names else str(name) for at in levels),
    )
    margin = (0, 1, *range(width, len(header)))
    return Source("the table", header, read, where, categorical=categorical(frame), margin=margin)


def categorical(frame: Any) -> frozenset[int]:
    return frozenset(at for at, dtype in enumerate(frame.dtypes) if dtype.name == "category")


def from_polars(frame: Any) -> Source:
    """Of a lazy frame, only the columns that are needed are computed."""
    names = tuple(frame.collect_schema().names())

    def read(wanted: Mapping[int, Want]) -> dict[int, Column]:
        import polars as pl

        chosen = frame.lazy().select(pl.nth(list(wanted))).collect()
        # Arrow has no whole numbers this long. They are keys.
        chosen = chosen.cast(
            {name: pl.String for name, kind in chosen.schema.items() if "Int128" in str(kind)}
        )
        return dict(zip(wanted, chosen.to_arrow().columns, strict=True))

    return Source("the table", names, read, "row {}".format)


def from_arrow(table: Any) -> Source:
    names = tuple(table.column_names)
    return Source("the table", names, lambda wanted: {at: table.column(at) for at in wanted}, "row {}".format)
