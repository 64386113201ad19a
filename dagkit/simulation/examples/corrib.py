"""Corrib Pantry, an invented snack-box firm that emailed the customers who looked keen.

Each cell's total spend is fixed, so every seed gives a naive difference of 28, a matched one of 7
and an instrumented one of 5. The seed moves only the spread within cells and the order of rows.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd


class Cell(NamedTuple):
    boxes: int
    newsletter: int
    slot: int  # 1 is the early send, drawn at random
    email: int
    customers: int
    spend: int  # in total


CELLS = (
    Cell(2, 0, 1, 1, 400, 5_600),
    Cell(2, 0, 1, 0, 1_600, 16_000),
    Cell(2, 0, 0, 0, 2_000, 20_000),
    Cell(3, 1, 1, 1, 1_200, 36_000),
    Cell(3, 1, 1, 0, 300, 7_200),
    Cell(3, 1, 0, 0, 1_500, 36_000),
    Cell(7, 1, 1, 1, 1_500, 88_700),
    Cell(7, 1, 0, 1, 900, 55_300),
    Cell(7, 1, 0, 0, 600, 31_200),
)


def table(seed: int = 0, cells: Iterable[Cell] = CELLS) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(columns(seed, cells))


def columns(seed: int = 0, cells: Iterable[Cell] = CELLS) -> dict[str, NDArray[Any]]:
    random = np.random.default_rng(seed)
    parts = [_customers(cell, random) for cell in cells]
    customers = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    keenness = -2.2 + 0.9 * customers["email"] + 0.03 * customers["spend"]
    customers["review"] = (random.logistic(size=len(keenness)) < keenness).astype(int)
    order = random.permutation(len(keenness))
    return {name: values[order] for name, values in customers.items()}


def _customers(cell: Cell, random: np.random.Generator) -> dict[str, NDArray[Any]]:
    opened = cell.email * (random.random(cell.customers) < 0.6)
    appetite = random.gamma(16, size=cell.customers) * (1 + 0.08 * opened)
    # Rounding the running total keeps whole cents and the exact sum.
    running = np.rint(100 * cell.spend * appetite.cumsum() / appetite.sum())
    fixed = {"boxes": cell.boxes, "newsletter": cell.newsletter, "slot": cell.slot, "email": cell.email}
    drawn = {"opened": opened, "spend": np.diff(running, prepend=0) / 100}
    return {name: np.full(cell.customers, value) for name, value in fixed.items()} | drawn
