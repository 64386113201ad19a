"""Columns that the graph leaves out, and that may say whose rows were treated together."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from dagkit.errors import InputError
from dagkit.tables import cells
from dagkit.tables.source import Partitioned, heading
from dagkit.tables.table import Table
from dagkit_estimators.core.rows import Array, Block

# Only the header can tell a customer from a campaign's cell, whose rows are also treated alike.
_UNITS = (
    "customer|cust|client|user|visitor|household|person|patient|subscriber|participant|respondent|player"
    "|employee|kunden?|cliente|klant|store|shop|outlet|school|classroom|hospital|clinic|village|filiale"
    "|city|town|county|state|country|region|market|territory|dma|geo|zip|postcode"
)
_WITH_ID = f"{_UNITS}|account|member|student|subject|device|cookie|session|branch|anonymous"
_KEY = re.compile(
    rf"{_UNITS}|u?id|(?:event|order|visit|session|transaction)?(?:date|day|week|datum)"
    rf"|.*(?:{_WITH_ID})(?:pseudo|unique)?(?:u?u?id|key|no|nr|num|number|nummer|code|name|hash|ref|email)"
)
_LEANING = 0.05  # of the way from chance to always, that two rows of one key agree
_MOST_KEYS = 6
_FIRST_ROWS = 20_000  # of each part


def suspects(table: Table, assigned: Sequence[str], taken: Collection[str]) -> list[str]:
    """Keys whose first repeats tend to share a value in one of the `assigned` columns, the coarsest first."""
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
        if sizes.max(initial=0) > 1 and any(_leans(groups, sizes, codes(name)) for name in assigned):
            found[key] = int(np.count_nonzero(sizes))
    return found


def _leans(groups: Array, sizes: Array, values: Array) -> bool:
    """A part with one value throughout, as in a sorted table, counts."""
    pairs, counts = np.unique(values * len(sizes) + groups, return_counts=True)
    agree = (counts * (counts - 1) / np.maximum(sizes[pairs % len(sizes)] - 1, 1)).sum() / sizes[
        sizes > 1
    ].sum()
    chance = np.square(np.bincount(values) / len(values)).sum()
    return bool(agree >= chance + _LEANING * (1 - chance) - 1e-9)
