"""Corrib Pantry, an invented snack-box firm that emailed the customers who looked keen.

Each cell's total spend is fixed, so every seed gives a naive difference of 28, a matched one of 7
and an instrumented one of 5. The seed moves only the spread within cells and the order of rows.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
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


def table(seed: int = 0, cells: Iterable[Cell] = CELLS) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    customers = pd.concat([_customers(cell, random) for cell in cells], ignore_index=True)
    keenness = -2.2 + 0.9 * customers["email"] + 0.03 * customers["spend"]
    customers["review"] = (random.logistic(size=len(customers)) < keenness).astype(int)
    return customers.iloc[random.permutation(len(customers))].reset_index(drop=True)


def _customers(cell: Cell, random: np.random.Generator) -> pd.DataFrame:
    opened = cell.email * (random.random(cell.customers) < 0.6)
    appetite = random.gamma(16, size=cell.customers) * (1 + 0.08 * opened)
    # Rounding the running total keeps whole cents and the exact sum.
    running = np.rint(100 * cell.spend * appetite.cumsum() / appetite.sum())
    fixed = {"boxes": cell.boxes, "newsletter": cell.newsletter, "slot": cell.slot, "email": cell.email}
    return pd.DataFrame(fixed | {"opened": opened, "spend": np.diff(running, prepend=0) / 100})
