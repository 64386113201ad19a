"""Numbers that stand for "unknown", such as 99 among zeros and ones, or 9999 among small sums."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dagkit_estimators.core.rows import ROW, Array, Block, Rows

_NINES = (9, 99, 999, 9_999, 99_999, 999_999)
_PLACEHOLDERS = (-1, *_NINES, *(-nines for nines in _NINES))
_FAR = 5  # times the largest of the other values
_FAR_FROM = 999  # 99 is too often a price
_FEW = 0.01  # of the rows
_RARE = 0.1  # a commoner -1 may be the third of -1, 0 and 1


def placeholder(rows: Rows, key: str, ends: Sequence[float], control: bool) -> tuple[int, float] | None:
    """The row and value of the first cell that holds one. It can only be at one of the column's `ends`.

    In a `control`, a few do little harm, and beside zeros and ones no more than a label `unknown` would.
    """
    for value in ends:
        if value in _PLACEHOLDERS and not (control and abs(value) < _FAR_FROM):
            parts = rows.map(partial(_beside, key, value))
            (count, size, other), (largest, first) = np.sum(parts, axis=0)[:3], np.max(parts, axis=0)[3:]
            among_answers = not other and (value != -1 or count < _RARE * size)
            if (
                largest
                and _FEW * size * control < count < size / 2
                and (among_answers or abs(value) >= max(_FAR_FROM, _FAR * largest))
            ):
                return int(-first), value
    return None


def _beside(key: str, value: float, block: Block) -> Array:
    """Counts of the value, all cells and others past 0 and 1; the largest other, and minus the first row."""
    holds = block[key] == value
    rest = block[key][~holds]
    counts = holds.sum(), len(holds), np.count_nonzero((rest != 0) & (rest != 1))
    return np.array([*counts, np.abs(rest).max(initial=0), np.max(-1.0 * block[ROW][holds], initial=-np.inf)])
