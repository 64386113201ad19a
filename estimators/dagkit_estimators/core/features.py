"""Variables as columns of numbers, for estimators that take a category on the same footing as a number."""

from collections.abc import Mapping, Sequence

import numpy as np

from dagkit_estimators.core.design import levels
from dagkit_estimators.core.rows import Block, Rows, Variable
from dagkit_estimators.core.terms import Number, Term


def indicators(rows: Rows, variable: Variable, most: int, fewest_rows: int = 1) -> list[Term]:
    """A number itself, or the `most` commonest levels of a category. The other levels are the base."""
    if variable.levels is None:
        return [Number(variable.name)]
    every = levels(variable)
    counts = rows.fold(lambda block: np.bincount(block[variable.name], minlength=len(every)))
    common = [code for code in np.argsort(-counts, kind="stable") if counts[code] >= fewest_rows]
    # Rare levels make a base of their own when there are enough of them, and otherwise join the last.
    if counts.sum() - counts[common].sum() < fewest_rows:
        common = common[:-1]
    return [every[code] for code in common[:most]]


def keyed(terms: Sequence[Term]) -> dict[str, Term]:
    """Each term under a block key that no column has."""
    return {f"\0{term!r}": term for term in terms}


def with_terms(rows: Rows, terms: Mapping[str, Term]) -> Rows:
    def extend(block: Block) -> Block:
        return {**block, **{key: np.asarray(term.values(block), dtype=float) for key, term in terms.items()}}

    return rows.transform(extend)
