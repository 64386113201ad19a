"""The terms from which a smooth function of several variables is built.

Variables come as the columns of one array: numbers, or codes for labels. NaN is a value that is not known.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from dagkit_estimators.core.rows import Array

MOST_BINS = 255  # the limit of scikit-learn's trees, and so the most labels in a variable
_KNOTS = (0.08, 0.25, 0.42, 0.58, 0.75, 0.92)  # quantiles
_MOST_KNOTS = 300  # over all the variables
_LANDMARKS = 120
_SAMPLE = 20_000  # rows that settle the scales and the knots
_CHUNK = 2_048


@dataclass(frozen=True)
class _Number:
    mean: float
    sd: float
    knots: Array
    edges: Array

    @classmethod
    def of(cls, values: Array, knots: int) -> Self:
        mean, sd = float(values.mean()), float(values.std()) or 1.0
        places = _KNOTS if knots >= len(_KNOTS) else (np.arange(knots) + 1) / (knots + 1)
        found = np.unique(np.quantile(values, places, method="nearest"))
        inner = found[(found > values.min()) & (found < values.max())]
        steps = np.unique(values)
        if len(steps) > MOST_BINS:
            steps = np.unique(np.quantile(values, np.linspace(0, 1, MOST_BINS), method="nearest"))
        return cls(mean, sd, (inner - mean) / sd, (steps[1:] + steps[:-1]) / 2)

    def bin(self, values: Array) -> Array:
        return np.where(np.isnan(values), np.nan, np.searchsorted(self.edges, values))

    def line(self, values: Array) -> Array:
        return np.asarray(np.nan_to_num((values - self.mean) / self.sd)[:, None])


@dataclass(frozen=True)
class _Labels:
    shares: Array

    def bin(self, codes: Array) -> Array:
        return codes

    def line(self, codes: Array) -> Array:
        """Centred indicators, so that an unknown label counts as the average of the known ones."""
        indicators = (codes[:, None] == np.arange(len(self.shares))) - self.shares
        return np.asarray(np.where(np.isnan(codes)[:, None], 0, indicators))


@dataclass(frozen=True)
class Basis:
    """A constant, a line and a bend for each variable, and bumps that stand for their interactions.

    The bumps are a Gaussian kernel's Nyström features (Williams and Seeger 2001).
    """

    variables: tuple[_Number | _Labels, ...]
    landmarks: Array
    whitening: Array

    @classmethod
    def of(cls, x: Array, levels: Sequence[int]) -> Self:
        """`levels` is each column's number of labels, or 0. The rows must be in random order."""
        x = x[:: len(x) // _SAMPLE + 1]
        variables = tuple(
            _Labels(np.bincount(column.astype(int), minlength=count) / len(x))
            if count
            else _Number.of(column, _MOST_KNOTS // len(levels))
            for column, count in zip(x.T, levels, strict=True)
        )
        lines = cls(variables, np.empty(0), np.empty(0)).lines(x[: 4 * _LANDMARKS])
        first = np.sort(np.unique(lines, axis=0, return_index=True)[1])[:_LANDMARKS]
        values, vectors = np.linalg.eigh(_kernel(lines[first], lines[first], len(levels)))
        kept = values > 1e-6 * values[-1]
        return cls(variables, lines[first], vectors[:, kept] / np.sqrt(values[kept]))

    @property
    def groups(self) -> Array:
        """For each term after the constant, the group with which it shares a prior variance."""
        sizes = [1 if isinstance(each, _Number) else len(each.shares) for each in self.variables]
        sizes += [len(each.knots) for each in self.variables if isinstance(each, _Number) and each.knots.size]
        sizes.append(self.whitening.shape[1])
        return np.repeat(np.arange(len(sizes)), sizes)

    def lines(self, x: Array) -> Array:
        return np.hstack([each.line(column) for each, column in zip(self.variables, x.T, strict=True)])

    def bins(self, x: Array) -> Array:
        """What trees split on. Left to themselves, they would spend most of their time finding bins."""
        return np.column_stack([each.bin(column) for each, column in zip(self.variables, x.T, strict=True)])

    def times(self, x: Array, coefficients: Array) -> Array:
        """The function with these coefficients, at each row."""
        head, bumps = np.split(coefficients, [-self.whitening.shape[1]])
        raw = np.concatenate([head, self.whitening @ bumps, [0]])
        return np.concatenate([terms @ raw for terms in self._chunks(x, np.zeros(len(x)))])

    def gram(self, x: Array, y: Array, weights: Array) -> Array:
        """The weighted cross-products of the terms and, last, of `y`."""
        roots = (np.sqrt(weights[at : at + _CHUNK, None]) for at in range(0, len(x), _CHUNK))
        scaled = (
            np.multiply(terms, root, out=terms) for terms, root in zip(self._chunks(x, y), roots, strict=True)
        )
        raw = np.asarray(sum(terms.T @ terms for terms in scaled))
        change = block_diag(np.eye(len(raw) - len(self.whitening) - 1), self.whitening, 1)
        return np.asarray(change.T @ raw @ change)

    def _chunks(self, x: Array, y: Array) -> Iterator[Array]:
        """The terms and `y`, a few rows at a time. The bumps are whitened later, in the sums."""
        for at in range(0, len(x), _CHUNK):
            rows = x[at : at + _CHUNK]
            lines = self.lines(rows)
            bends = [
                np.abs(each.line(column) - each.knots)
                for each, column in zip(self.variables, rows.T, strict=True)
                if isinstance(each, _Number)
            ]
            bumps = _kernel(lines, self.landmarks, len(self.variables))
            yield np.column_stack([np.ones(len(rows)), lines, *bends, bumps, y[at : at + _CHUNK]])


def _kernel(rows: Array, landmarks: Array, variables: int) -> Array:
    # An outlier would be far from every landmark, and so fall back to the mean.
    rows, landmarks = (np.clip(each, -4, 4) / np.sqrt(2 * variables) for each in (rows, landmarks))
    exponent = rows @ (2 * landmarks.T)
    exponent -= np.einsum("ij,ij->i", rows, rows)[:, None]
    exponent -= np.einsum("ij,ij->i", landmarks, landmarks)
    return np.asarray(np.exp(exponent, out=exponent))
