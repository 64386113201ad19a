"""Means and scatter that merge across blocks without losing digits to a large mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dagkit_estimators.core.failures import Unsupported
from dagkit_estimators.core.matrix import gram_of
from dagkit_estimators.core.rows import Array


@dataclass(frozen=True)
class Moments:
    """The weight, means and centred cross-products of some columns.

    Reference: Chan, Golub and LeVeque (1983), the pairwise update.
    """

    weight: float
    mean: Array
    scatter: Array

    @classmethod
    @np.errstate(all="ignore")  # `require_computable` reports an overflow, by name
    def of(cls, columns: Array, weights: Array | None = None) -> Self:
        """From an array with one column for each quantity."""
        weight = len(columns) if weights is None else float(weights.sum())
        mean = (columns.sum(axis=0) if weights is None else weights @ columns) / (weight or 1)
        centred = columns - mean
        if weights is not None and columns.shape[1] == 1:  # roots of the weights would cost more than the sum
            return cls(weight, mean, np.dot(centred.T * weights, centred))
        return cls(weight, mean, gram_of(centred, weights))

    @np.errstate(all="ignore")
    def __add__(self, other: "Moments") -> "Moments":
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight = self.weight + other.weight
        gap = other.mean - self.mean
        between = np.outer(gap, gap) * (self.weight * other.weight / weight)
        return Moments(
            weight, self.mean + gap * (other.weight / weight), self.scatter + other.scatter + between
        )

    @property
    def sd(self) -> Array:
        return np.asarray(np.sqrt(np.diag(self.scatter) / max(self.weight - 1, 1)))

    def require_computable(self, names: Sequence[str]) -> None:
        """Refuse a column whose squares overflow or vanish."""
        for name, size in zip(names, np.abs(self.mean) + self.sd, strict=True):
            if size and not 1e-100 < size < 1e100:
                reason = f"the values of `{name}` are too large or too small to compute with"
                raise Unsupported("too-large", reason, "give that column in other units", (name,))


def extremes(values: Array) -> Array:
    """The lowest value, negated, and the highest, so that `larger` merges both. Their sum is the range."""
    return np.array([-values.min(axis=0, initial=np.inf), values.max(axis=0, initial=-np.inf)])
