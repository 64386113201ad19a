"""Columns that the graph leaves out, and that may say whose rows were treated together."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from dagkit.data import cells
from dagkit.data.source import Partitioned, heading
from dagkit.data.table import Table
from dagkit.errors import InputError
from dagkit_estimators.rows import Array, Block

# Only the header can tell a customer from a campaign's cell, whose rows are also treated alike.
_UNITS = (
    "customer|cust|client|user|visitor|member|account|household|person|patient|subscriber|participant|subject"
    "|respondent|player|student|employee|device|cookie|session|kunden?|cliente|klant"
    "|store|shop|branch|outlet|school|classroom|hospital|clinic|village|filiale"
    "|city|town|county|state|country|region|market|territory|dma|geo|zip|postcode"
)
_KEY = re.compile(
    rf"{_UNITS}|u?id|anonymousid"
    rf"|.*(?:{_UNITS})(?:pseudo|unique)?(?:u?u?id|key|no|nr|num|number|nummer|code|name|hash|ref|email)"
)
_MOST_KEYS = 6
_FIRST_ROWS = 20_000  # of each part


def suspects(table: Table, assigned: Sequence[str], taken: Collection[str]) -> list[str]:
    """Keys whose first repeats mostly share a value in one of the `assigned` columns, the coarsest first."""
    used = set(map(heading, taken))
    free = {name: at for at, name in enumerate(table.names) if heading(name) not in used}
    keys = [name for name in free if _KEY.fullmatch(heading(name).replace(" ", ""))][:_MOST_KEYS]
    places = {name: free[name] for name in keys} | {name: table.place(name) for name in assigned}
    groups: dict[str, int] = {}
    with suppress(InputError):  # a column that nobody asked for must not stop the run
        for part in _first_rows(table, places, partial(_tied, keys, assigned)) if keys else ():
            groups |= {key: max(count, groups.get(key, 0)) for key, count in part.items()}
    return sorted(groups, key=groups.__getitem__)


def _first_rows(
    table: Table, places: Mapping[str, int], look: partial[dict[str, int]]
) -> list[dict[str, int]]:
    source = table.source
    if isinstance(source, Partitioned):
        return source.read(places).map(look)
    columns = (source.top or source.read)(dict.fromkeys(places.values(), "category"))
    return [look({name: cells.plain(columns[at][:_FIRST_ROWS], name) for name, at in places.items()})]


def _tied(keys: Sequence[str], assigned: Sequence[str], block: Block) -> dict[str, int]:
    """How many values each suspect has."""

    def codes(name: str) -> Array:
        return cells.distinct(cells.as_text(block[name][:_FIRST_ROWS]))[1].astype(np.int64)

    found = {}
    for key in keys:
        sizes = np.bincount(groups := codes(key))
        values, repeated = np.count_nonzero(sizes), np.count_nonzero(sizes > 1)
        pairs = (len(np.unique(codes(name) * len(sizes) + groups)) for name in assigned)
        if repeated and min(pairs) - values <= repeated / 4:
            found[key] = int(values)
    return found
