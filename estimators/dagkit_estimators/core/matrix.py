"""A block's design matrix, and the normal equations that it leads to.

Sums over rows use `np.dot`, here and elsewhere: `@` keeps other threads waiting when its result is small.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from dagkit_estimators.core.rows import Array, Block, Variable

# A column that keeps less than this share of its sum of squares, given the earlier ones, adds nothing.
ALIASED = 1e-10
_LARGE = 100  # columns, from which a category's levels are worth setting apart
_FEW = 4  # columns, which BLAS multiplies more quickly one at a time


@dataclass(frozen=True)
class Indicators:
    """The indicators of many-level categories, kept as each row's column in each category."""

    columns: Array  # (categories, rows); a first level has no column, and points one past the last
    width: int

    @classmethod
    def of(cls, block: Block, categories: Sequence[Variable]) -> Self:
        starts = np.cumsum([0, *(len(category.levels or ()) - 1 for category in categories)])
        codes = np.array([block[category.name] for category in categories], dtype=np.intp)
        return cls(np.where(codes > 0, codes - 1 + starts[:-1, None], starts[-1]), int(starts[-1]))

    def __matmul__(self, coefficients: Array) -> Array:
        padded = np.concatenate([coefficients, np.zeros_like(coefficients[:1])])
        return np.asarray(sum(padded[each] for each in self.columns))

    def totals(self, values: Array) -> Array:
        if values.ndim > 1:
            return np.array([self.totals(column) for column in values.T]).T
        return np.asarray(sum(np.bincount(each, values, self.width + 1)[:-1] for each in self.columns))

    def gram(self, weights: Array | None) -> Array:
        side = self.width + 1
        cells = (self.columns[:, None] * side + self.columns).ravel()
        counts = np.bincount(
            cells, None if weights is None else np.tile(weights, len(self.columns) ** 2), side**2
        )
        return counts.reshape(side, side)[:-1, :-1]


@dataclass(frozen=True)
class Matrix:
    """Dense columns, then the indicators of many-level categories."""

    dense: Array
    sparse: Indicators | None = None

    def __matmul__(self, coefficients: Array) -> Array:
        split = self.dense.shape[1]
        if coefficients.ndim > 1 and coefficients.shape[1] <= _FEW:
            return np.array([self @ column for column in coefficients.T]).T
        product: Array = (coefficients[:split].T @ self.dense.T).T  # in columns, as all else is
        return product if self.sparse is None else product + self.sparse @ coefficients[split:]

    def totals(self, values: Array) -> Array:
        """X'v, for one column of values or several."""
        if values.ndim > 1 and values.shape[1] <= _FEW:
            return np.array([self.totals(column) for column in values.T]).T
        totals: Array = np.dot(self.dense.T, values)
        return totals if self.sparse is None else np.concatenate([totals, self.sparse.totals(values)])

    def gram(self, weights: Array | None = None) -> Array:
        """X'WX."""
        gram = gram_of(self.dense, weights)
        if self.sparse is None:
            return gram
        side = self.sparse.totals(self.dense if weights is None else self.dense * weights[:, None])
        return np.block([[gram, side.T], [side, self.sparse.gram(weights)]])

    def quadratic(self, middle: Array) -> Array:
        """x'Mx for each row x, with M symmetric."""
        split = self.dense.shape[1]
        forms: Array = np.einsum("ji,ji->i", middle[:split, :split] @ self.dense.T, self.dense.T)
        if self.sparse is not None and len(forms):
            forms += 2 * np.einsum("ij,ij->i", self.sparse @ middle[split:, :split], self.dense)
            at = self.sparse.columns
            forms += np.pad(middle[split:, split:], (0, 1))[at[:, None], at].sum(axis=(0, 1))
        return forms


def gram_of(columns: Array, weights: Array | None = None) -> Array:
    """X'WX, for weights that are not negative. A matrix times itself is half the usual work."""
    rooted = columns if weights is None else columns * np.sqrt(weights)[:, None]
    return np.asarray(np.dot(rooted.T, rooted))


def invert(gram: Array) -> Array:
    """The inverse of X'WX, with zero rows and columns for each column that earlier ones explain."""
    if len(gram) <= 1:
        return np.divide(1, gram, out=np.zeros_like(gram), where=gram > 0)
    if len(gram) > _LARGE and (inverse := _invert_around_levels(gram)) is not None:
        return inverse
    size = np.sqrt(gram.diagonal())
    kept = np.flatnonzero(size > 0)
    unit = gram[kept[:, None], kept] / np.outer(size[kept], size[kept])
    lower = _cholesky(unit)
    if not (independent := lower.diagonal() > 0).all():
        kept, lower = kept[independent], lower[np.ix_(independent, independent)]
    half, inverse = np.linalg.inv(lower) / size[kept], np.zeros_like(gram)
    inverse[kept[:, None], kept] = half.T @ half
    return inverse


def _invert_around_levels(gram: Array) -> Array | None:
    """No row has two levels of a category, so their block D of [[A, B'], [B, D]] is diagonal.

    Only A - B' D⁻¹ B then needs inverting, and the work grows as the square of the levels, not their cube.
    None if there are few such columns, or if some column may be aliased, since their order decides which.
    """
    touching, diagonal = gram != 0, gram.diagonal()
    apart, free = np.zeros(len(gram), bool), np.ones(len(gram), bool)
    for at in np.argsort(touching.sum(axis=1), kind="stable"):
        if free[at]:
            apart[at] = True
            free &= ~touching[at]
    rest = np.flatnonzero(~apart)
    if 2 * len(rest) > len(gram):
        return None
    reciprocals = np.divide(1, diagonal, out=np.zeros(len(gram)), where=apart & (diagonal > 0))
    through = gram[rest] * reciprocals
    size = np.sqrt(diagonal[rest])
    left = (gram[np.ix_(rest, rest)] - through @ gram[rest].T) / np.outer(size, size)
    values, vectors = np.linalg.eigh(left)
    if values.min(initial=1) < 100 * ALIASED:
        return None
    through[np.arange(len(rest)), rest] = -1
    half = (vectors / np.sqrt(values)).T / size @ through
    inverse: Array = half.T @ half
    inverse[np.diag_indices_from(inverse)] += reciprocals
    return inverse


def _cholesky(unit: Array) -> Array:
    """The lower factor, with a column of zeros for each that earlier ones explain."""
    with suppress(np.linalg.LinAlgError):
        if (lower := np.linalg.cholesky(unit)).diagonal().min(initial=1) ** 2 >= ALIASED:
            return lower
    # Column order decides what is skipped. LAPACK's pivoting would leave that to rounding error.
    lower = np.zeros_like(unit)
    for at in range(len(unit)):
        rest = unit[at:, at] - lower[at:, :at] @ lower[at, :at]
        if rest[0] >= ALIASED:
            lower[at:, at] = rest / np.sqrt(rest[0])
    return lower
