"""Two things that a table does not declare: labels stored as numbers, and one customer in many rows."""

from collections.abc import Sequence

import numpy as np

from dagkit_estimators.core.rows import Array, Block, Rows
from dagkit_estimators.core.thinning import hashes

FEWEST_CODES = 12  # fewer values than this are followed well enough by curves and steps
_KINK = 1.5  # standard errors
_BY_CHANCE = 0.134  # the share of kinks that pass that, on a smooth curve
_OVERLAPPING = 1.5  # neighbouring kinks share two means, so their count varies this much more
_CLEAR = np.array([4.0, 3.0])  # standard deviations of the count, for the outcome and the treatment

_SAMPLED = 50_000  # rows
_FEWEST_GROUPS = 15  # in each arm
_REPEATED = 0.2  # the share of an arm's rows that must have a twin
_ALIKE = 0.9  # and the share of those whose twins all have their treatment


def is_code(values: Array, residuals: Array) -> bool:
    """Whether neighbouring values differ as freely as distant ones, in the outcome and in the treatment.

    A quantity may bend and jump at a few places. Zip codes, or days of the week, jump nearly everywhere.
    """
    _, level, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if np.count_nonzero(repeated := sizes > 1) < FEWEST_CODES:
        return False
    totals, squares = (
        np.array([np.bincount(level, column**power) for column in residuals.T])[:, repeated]
        for power in (1, 2)
    )
    sizes = sizes[repeated]
    means, scatter = totals / sizes, squares - totals**2 / sizes
    nearby = _in_threes(scatter, 1) / _in_threes(sizes - 1, 1)
    noise = np.maximum(nearby, scatter.sum(axis=1, keepdims=True) / (sizes - 1).sum())
    kinks = _in_threes(means, -2) ** 2 > _KINK**2 * noise * _in_threes(1 / sizes, 4)
    expected = _BY_CHANCE * kinks.shape[1]
    return bool(
        (kinks.sum(axis=1) > expected + _CLEAR * np.sqrt(_OVERLAPPING * expected * (1 - _BY_CHANCE))).all()
    )


def _in_threes(values: Array, middle: float) -> Array:
    return np.asarray(values[..., :-2] + middle * values[..., 1:-1] + values[..., 2:])


def repeats(rows: Rows, count: int, choices: Sequence[Sequence[str]], treatment: str) -> Sequence[str] | None:
    """The first choice of columns whose equal values show rows that were treated together, as one customer.

    Rows that are alike by coincidence would often differ in their treatment.
    """
    limit = np.uint64((2**64 - 1) * min(_SAMPLED, count) // count)

    def sampled(block: Block) -> list[tuple[Array, Array]]:
        """Chosen by their values, so that twins stay together."""
        keys = (hashes(block, names) for names in choices)
        return [(key[(taken := np.flatnonzero(key <= limit))], block[treatment][taken]) for key in keys]

    parts = rows.map(sampled)
    for at, names in enumerate(choices):
        keys, amounts = (np.concatenate([part[at][side] for part in parts]) for side in (0, 1))
        if _treated_together(keys, amounts):
            return names
    return None


def _treated_together(keys: Array, amounts: Array) -> bool:
    order = np.argsort(keys)
    keys, amounts = keys[order], amounts[order]
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    if not 2 * _FEWEST_GROUPS <= len(starts) <= len(keys) * (1 - _REPEATED / 2):
        return False
    sizes = np.diff(starts, append=len(keys))
    alike = (sizes > 1) & (np.minimum.reduceat(amounts, starts) == np.maximum.reduceat(amounts, starts))
    high = np.add.reduceat(amounts > amounts.mean(), starts, dtype=int)
    return all(
        np.count_nonzero(arm[alike]) >= _FEWEST_GROUPS
        and arm[alike].sum() >= max(_ALIKE * arm[sizes > 1].sum(), _REPEATED * arm.sum())
        for arm in (high, sizes - high)
    )
