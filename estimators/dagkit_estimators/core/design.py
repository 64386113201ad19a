"""From variables and terms to the columns of a model.

The columns are standardised. When they are nearly collinear, as the powers of a calendar year
are, they are also made orthogonal, from the merged QR factors of the blocks. Every later fit can
then work from X'WX, which is several times quicker than QR and would otherwise lose half the digits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from dagkit_estimators.core.failures import Unsupported
from dagkit_estimators.core.matrix import Matrix
from dagkit_estimators.core.memo import Memo
from dagkit_estimators.core.moments import Moments, extremes
from dagkit_estimators.core.rows import Array, Block, Rows, Variable, size
from dagkit_estimators.core.terms import Factor, Level, Number, Term

MAX_COLUMNS = 2_000
MAX_DENSE_LEVELS = 16
_WELL_CONDITIONED = 1e-4  # the smallest eigenvalue of the correlations that needs no rotation
_COLLINEAR = 1e-8  # the share of a column's length that must be its own
_FAR_OFF = 1e4  # standard deviations from zero, where a mean is too rough to centre a column exactly
_ROUNDING = 8 * np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Design:
    """An intercept, then `terms`, then an indicator for each level but the first of each `wide` category."""

    variables: tuple[Variable, ...]
    added: tuple[Term, ...]  # beyond one term for each number and level
    terms: tuple[Term, ...]
    centres: Array = field(repr=False)
    scales: Array = field(repr=False)
    rotation: Array | None = field(default=None, repr=False)
    # X'X of all the rows that it was made from, where standardising has already given it.
    gram: Array | None = field(default=None, repr=False)
    _matrices: Memo[Matrix] = field(default_factory=Memo, init=False, repr=False)
    _leverages: Memo[Array] = field(default_factory=Memo, init=False, repr=False)

    @classmethod
    def of(cls, rows: Rows, variables: Sequence[Variable], added: Sequence[Term] = ()) -> Self:
        """The design on these rows, without the terms that are constant or follow from earlier ones."""
        _check_width(variables)
        terms = [term for variable in variables for term in plain_terms(variable)[bool(variable.levels) :]]
        terms += added
        moments, scales = _standardise(rows, terms)
        varies = np.flatnonzero(scales)
        design = cls(tuple(variables), tuple(added), tuple(terms), moments.mean, scales)._only(varies)
        scatter = moments.scatter[np.ix_(varies, varies)] / np.outer(design.scales, design.scales)
        if np.linalg.eigvalsh(scatter).min(initial=np.inf) <= _WELL_CONDITIONED * (moments.weight - 1):
            return design._orthogonal(rows)
        if design.wide or (np.abs(design.centres) > _FAR_OFF * design.scales).any():
            return design
        gram = np.pad(scatter, (1, 0))
        gram[0, 0] = moments.weight
        return replace(design, gram=gram)

    @cached_property
    def wide(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.variables if len(variable.levels or ()) > MAX_DENSE_LEVELS)

    @cached_property
    def columns(self) -> list[Term]:
        """What each column after the intercept stands for."""
        return [*self.terms, *(level for variable in self.wide for level in levels(variable)[1:])]

    @cached_property
    def factors(self) -> list[Factor]:
        return [Factor(*each) for each in zip(self.terms, self.centres, self.scales, strict=True)]

    @property
    def width(self) -> int:
        return 1 + len(self.terms) + sum(len(variable.levels or ()) - 1 for variable in self.wide)

    def matrix(self, block: Block) -> Matrix:
        def build() -> Matrix:
            dense = self.standardised(block)
            if self.rotation is not None:
                dense = (self.rotation.T @ dense.T).T
            return Matrix(dense, _indicators(block, self.wide) if self.wide else None)

        return self._matrices.get(self._sources(block), build)

    def leverages(self, block: Block, bread: Array) -> Array:
        """x'Bx for each row: its leverage in a fit with that bread, if it has unit weight there."""
        return self._leverages.get(
            [bread, *self._sources(block)], lambda: self.matrix(block).quadratic(bread)
        )

    def _sources(self, block: Block) -> list[Array]:
        """What decides a block's matrix. Without variables that is its length, which any column has."""
        return [block[variable.name] for variable in self.variables] or [next(iter(block.values()))]

    def standardised(self, block: Block) -> Array:
        """The intercept and the terms, before any rotation."""
        columns = np.empty((1 + len(self.terms), size(block)))
        columns[0] = 1
        for column, term, centre, scale in zip(
            columns[1:], self.terms, self.centres, self.scales, strict=True
        ):
            np.subtract(term.values(block), centre, out=column)
            column *= 1 / scale
        return columns.T

    def unrotated(self, coefficients: Array) -> Array:
        """The coefficients of `matrix` as coefficients of the intercept and the standardised `columns`."""
        if self.rotation is None:
            return coefficients
        split = len(self.rotation)
        return np.concatenate([self.rotation @ coefficients[:split], coefficients[split:]])

    def adopt(self, other: "Design", coefficients: Array) -> Array:
        """Another design's coefficients on this one's columns, as a place to start a fit."""
        known = other.unrotated(coefficients)
        of = dict(zip(other.columns, known[1:], strict=True))
        adopted = np.array([known[0], *(of.get(column, 0.0) for column in self.columns)])
        if self.rotation is not None:
            split = len(self.rotation)
            adopted[:split] = np.linalg.solve(self.rotation, adopted[:split])
        return adopted

    def combine(self, block: Block, coefficients: Array) -> Array:
        """The linear predictor, summed so that equal rows get equal bits, which BLAS does not promise."""
        plain = self.unrotated(coefficients)
        total = np.zeros(size(block))
        columns = self.matrix(block).dense if self.rotation is None else self.standardised(block)
        for column, coefficient in zip(columns.T, plain, strict=False):
            total += coefficient * column
        return total + _indicators(block, self.wide) @ plain[1 + len(self.terms) :] if self.wide else total

    def _only(self, at: Array) -> Self:
        terms = tuple(self.terms[index] for index in at)
        added = tuple(term for term in self.added if term in terms)
        return replace(self, added=added, terms=terms, centres=self.centres[at], scales=self.scales[at])

    def _orthogonal(self, rows: Rows) -> Self:
        factor = rows.fold(
            lambda block: _triangle(self.standardised(block)), lambda *both: _triangle(np.vstack(both))
        )
        factor /= abs(factor[0, 0])
        # A value near 1e9 has few digits left for its variation, and a copy of it differs by that much.
        noise = max(_COLLINEAR, _ROUNDING * np.max(np.abs(self.centres) / self.scales))
        kept: list[int] = []
        basis = np.empty((len(factor), 0))
        for at, column in enumerate(factor.T):
            own = column - basis @ (basis.T @ column)
            own -= basis @ (basis.T @ own)
            if np.linalg.norm(own) > min(noise, 1e-4):
                kept.append(at)
                basis = np.column_stack([basis, own / np.linalg.norm(own)])
        rotation = np.linalg.inv(np.triu(basis.T @ factor[:, kept]))
        return replace(self._only(np.array(kept[1:], dtype=int) - 1), rotation=rotation)


def levels(variable: Variable) -> list[Term]:
    return [Level(variable.name, code, label) for code, label in enumerate(variable.levels or ())]


def plain_terms(variable: Variable) -> list[Term]:
    """A number itself, or every level of a category that has few."""
    if variable.levels is None:
        return [Number(variable.name)]
    return levels(variable) if len(variable.levels) <= MAX_DENSE_LEVELS else []


def evaluate(terms: Sequence[Term], block: Block) -> Array:
    """The terms side by side, in their own units."""
    columns = np.empty((len(terms), size(block)))
    for column, term in zip(columns, terms, strict=True):
        column[:] = term.values(block)
    return columns.T


def _triangle(matrix: Array) -> Array:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _check_width(variables: Sequence[Variable]) -> None:
    widths = {variable.name: len(variable.levels or "..") - 1 for variable in variables}
    if sum(widths.values()) > MAX_COLUMNS:
        widest = max(widths, key=widths.__getitem__)
        blame = f"; `{widest}` alone has {widths[widest] + 1:,} levels" if widths[widest] > 1 else ""
        raise Unsupported(
            "too-large",
            f"the model would need {sum(widths.values()):,} columns, and the limit is {MAX_COLUMNS:,}{blame}",
            "group rare levels together, or adjust for a smaller valid set",
            (widest,),
        )


def _standardise(rows: Rows, terms: Sequence[Term]) -> tuple[Moments, Array]:
    """The terms' moments, and their standard deviations, which are exactly zero for a constant."""

    def summarise(block: Block) -> tuple[Moments, Array]:
        values = evaluate(terms, block)
        return Moments.of(values), extremes(values)

    moments, ends = rows.fold(summarise, lambda one, other: (one[0] + other[0], np.maximum(one[1], other[1])))
    moments.require_computable([term.names[0] for term in terms])
    return moments, np.where(ends.sum(axis=0) > 0, moments.sd, 0.0)


def _indicators(block: Block, categories: Sequence[Variable]) -> Any:
    """One stored entry for each row and category; that of a first level is zero."""
    from scipy.sparse import csr_array

    starts = np.cumsum([0, *(len(category.levels or ()) - 1 for category in categories)])
    codes = np.column_stack([block[category.name] for category in categories]).astype(np.int64)
    at = np.maximum(codes - 1, 0) + starts[:-1]
    ends = np.arange(len(codes) + 1) * len(categories)
    return csr_array(((codes > 0).ravel().astype(float), at.ravel(), ends), shape=(len(codes), starts[-1]))
