"""A block's design matrix, and the normal equations that it leads to.

Sums over rows use `np.dot`, here and elsewhere: `@` keeps other threads waiting when its result is small.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from dagkit_estimators.rows import Array

# A column that keeps less than this share of its sum of squares, given the earlier ones, adds nothing.
ALIASED = 1e-10
_FEW = 4  # columns, which BLAS multiplies more quickly one at a time


@dataclass(frozen=True)
class Matrix:
    """Dense columns, then the indicators of many-level categories as a sparse array."""

    dense: Array
    sparse: Any = None

    def __matmul__(self, coefficients: Array) -> Array:
        split = self.dense.shape[1]
        if coefficients.ndim > 1 and coefficients.shape[1] <= _FEW:
            return np.array([self @ column for column in coefficients.T]).T
        product: Array = self.dense @ coefficients[:split]
        return product if self.sparse is None else product + self.sparse @ coefficients[split:]

    def totals(self, values: Array) -> Array:
        """X'v, for one column of values or several."""
        if values.ndim > 1 and values.shape[1] <= _FEW:
            return np.array([self.totals(column) for column in values.T]).T
        totals: Array = np.dot(self.dense.T, values)
        return totals if self.sparse is None else np.concatenate([totals, self.sparse.T @ values])

    def gram(self, weights: Array | None = None) -> Array:
        """X'WX."""
        gram = gram_of(self.dense, weights)
        if self.sparse is None:
            return gram
        side = self.sparse.T @ (self.dense if weights is None else self.dense * weights[:, None])
        corner = self.sparse.T @ (self.sparse if weights is None else self.sparse.multiply(weights[:, None]))
        return np.block([[gram, side.T], [side, corner.toarray()]])

    def quadratic(self, middle: Array) -> Array:
        """x'Mx for each row x, with M symmetric."""
        split = self.dense.shape[1]
        forms: Array = np.einsum("ji,ji->i", middle[:split, :split] @ self.dense.T, self.dense.T)
        if self.sparse is not None and len(forms):
            forms += 2 * np.einsum("ij,ij->i", self.sparse @ middle[split:, :split], self.dense)
            at = split + self.sparse.indices.reshape(len(forms), -1)
            held = self.sparse.data.reshape(at.shape)
            forms += np.einsum("ij,ijk,ik->i", held, middle[at[:, :, None], at[:, None, :]], held)
        return forms


class Built:
    """Matrices that were built before, found again by the very arrays that they were built from.

    Past its room a table is streamed, since reading a matrix from far memory is no quicker than building it.
    """

    def __init__(self, room: int = 2**26) -> None:
        self._room = room
        self._held: dict[tuple[int, ...], tuple[Matrix, Sequence[Array]]] = {}

    def matrix(self, sources: Sequence[Array]) -> Matrix | None:
        return self._held.get(tuple(map(id, sources)), (None,))[0]

    def keep(self, sources: Sequence[Array], matrix: Matrix) -> Matrix:
        if sources and matrix.dense.nbytes <= self._room:
            self._room -= matrix.dense.nbytes
            matrix.dense.flags.writeable = False
            self._held[tuple(map(id, sources))] = matrix, sources  # while they are held, their ids are theirs
        return matrix

    def __reduce__(self) -> tuple[type, tuple[int]]:
        """A copy on a worker lives for one pass, and has nothing to gain."""
        return Built, (0,)


def gram_of(columns: Array, weights: Array | None = None) -> Array:
    """X'WX, for weights that are not negative. A matrix times itself is half the usual work."""
    rooted = columns if weights is None else columns * np.sqrt(weights)[:, None]
    return np.asarray(np.dot(rooted.T, rooted))


def invert(gram: Array) -> Array:
    """The inverse of X'WX, with zero rows and columns for each column that earlier ones explain."""
    if len(gram) <= 1:
        return np.divide(1, gram, out=np.zeros_like(gram), where=gram > 0)
    size = np.sqrt(gram.diagonal())
    kept = np.flatnonzero(size > 0)
    unit = gram[kept[:, None], kept] / np.outer(size[kept], size[kept])
    lower, failed = lapack.dpotrf(unit, lower=True)
    if failed or lower.diagonal().min(initial=1) ** 2 < ALIASED:
        lower = _skipping_cholesky(unit)
        independent = np.flatnonzero(np.diag(lower))
        kept, lower = kept[independent], lower[np.ix_(independent, independent)]
    inverse = np.zeros_like(gram)
    if len(kept):
        half = lapack.dtrtri(lower, lower=True)[0] / size[kept]
        inverse[kept[:, None], kept] = half.T @ half
    return inverse


def _skipping_cholesky(unit: Array) -> Array:
    # Column order decides what is skipped. LAPACK's pivoting would leave that to rounding error.
    lower = np.zeros_like(unit)
    for at in range(len(unit)):
        rest = unit[at:, at] - lower[at:, :at] @ lower[at, :at]
        if rest[0] >= ALIASED:
            lower[at:, at] = rest / np.sqrt(rest[0])
    return lower
