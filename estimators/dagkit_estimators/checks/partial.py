"""Very many tests of independence on one table, from its covariances alone.

These see only straight lines, unlike `independence.py`. In return each set of given variables costs one
small solve, which tests every pair at once. The statistic is Pillai's trace, which for two numbers is
their squared partial correlation.
"""

from collections.abc import Collection, Sequence
from functools import cache

import numpy as np

from dagkit_estimators.core.distributions import critical_wald
from dagkit_estimators.core.matrix import ALIASED
from dagkit_estimators.core.rows import Array

_NOTHING_LEFT = 1e-6  # of a variance of one


class PartialCorrelations:
    """`columns` holds the variables side by side, `widths[i]` columns for the i-th."""

    def __init__(self, columns: Array, widths: Sequence[int], level: float, trivial: float) -> None:
        self._columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
        self._starts = np.cumsum([0, *widths[:-1]])
        self._spans = [
            np.arange(start, start + width) for start, width in zip(self._starts, widths, strict=True)
        ]
        self._wide = [slice(span[0], span[-1] + 1) for span in self._spans if len(span) > 1]
        self._critical = np.vectorize(cache(lambda count: critical_wald(count, level=1 - level)))(
            np.outer(widths, widths)
        )
        self._trivial = trivial
        self.use(np.ones(len(columns)))

    def use(self, counts: Array) -> None:
        """From now on, take each row so many times."""
        self._covariance = np.atleast_2d(np.cov(self._columns, rowvar=False, aweights=counts))
        self._known: dict[frozenset[int], list[list[bool]]] = {}

    def independent(self, one: int, other: int, given: Collection[int]) -> bool:
        """Whether they are unrelated, within chance or but for a trivial amount."""
        if (key := frozenset(given)) not in self._known:
            self._known[key] = self._unrelated(sorted(key)).tolist()
        return self._known[key][one][other]

    def _unrelated(self, given: Sequence[int]) -> Array:
        held = np.concatenate([np.zeros(0, int), *(self._spans[each] for each in given)])
        across = self._covariance[held]
        rest = self._covariance - across.T @ np.linalg.solve(
            across[:, held] + ALIASED * np.eye(len(held)), across
        )
        # Scale what is left of each variable to uncorrelated columns with a variance of one.
        left = np.diag(rest)
        scale = np.diag(1 / np.sqrt(np.maximum(left, _NOTHING_LEFT)))
        for span in self._wide:
            values, vectors = np.linalg.eigh(rest[span, span])
            scale[span, span] = vectors / np.sqrt(np.maximum(values, _NOTHING_LEFT))
        squares = (scale.T @ rest @ scale) ** 2
        trace = np.add.reduceat(np.add.reduceat(squares, self._starts), self._starts, axis=1)
        unrelated = ((len(self._columns) - len(held) - 1) * trace < self._critical) | (
            trace < self._trivial**2
        )
        # A variable that the given ones decide is unrelated to all, which says nothing of its causes.
        varies = np.maximum.reduceat(left, self._starts) > _NOTHING_LEFT
        return np.asarray(unrelated & np.outer(varies, varies))
