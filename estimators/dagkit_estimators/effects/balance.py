"""How alike the arms are in each variable, before and after weighting."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from dagkit_estimators.core.design import DesignMatrix, evaluate, levels, plain_terms
from dagkit_estimators.core.rows import Array, Block, Rows, sampled
from dagkit_estimators.core.terms import Level, Term


@dataclass(frozen=True)
class Balance:
    terms: list[Term]
    before: Array  # standardised differences, treated less control
    after: Array
    variance_ratios: Array  # after, treated over control; NaN for a yes/no term
    effective_sizes: Array  # of the control arm and the treated arm
    totals: Array  # of their weights
    means: Array  # a row each for the controls and the treated before weighting, and then after
    sds: Array  # likewise


def balance(
    rows: Rows,
    design: DesignMatrix,
    treatment: str,
    weight: Callable[[Block], Array],
    binary: Collection[str],
    att: bool,
) -> Balance:
    """Each variable's standardised mean difference between the arms, before and after weighting.

    The difference is (treated mean - control mean) / s. The standard deviation s is taken before weighting:
    the treated arm's for the ATT, and otherwise the root of the two arms' mean variance.

    Parameters
    ----------
    rows, design, treatment
        The table, the controls, and the key of the yes/no treatment.
    weight
        Gives each row's weight within its arm.
    binary
        The names of the yes/no variables, whose variance is p (1 - p).
    att
        Whether the target is the treated.

    References
    ----------
    Austin (2009); Kish (1965) for the effective size (Σw)² / Σw².
    """
    dense = [term for variable in design.variables for term in plain_terms(variable)]
    # Sums are taken about the first row's values, to keep their digits.
    centres = rows.fold(
        lambda block: evaluate(dense, {k: v[:1] for k, v in block.items()}), lambda a, b: a if len(a) else b
    )[0]

    def summarise(block: Block) -> tuple[Array, Array, Array, Array]:
        treated, weights = block[treatment], weight(block)
        arms = sampled(block, np.array([1 - treated, treated, (1 - treated) * weights, treated * weights]))
        values = evaluate(dense, block)
        values -= centres
        counts = [
            np.array([np.bincount(block[wide.name], arm, len(wide.levels or ())) for arm in arms])
            for wide in design.wide
        ]
        first, second = (np.hstack([np.dot(arms, powers), *counts]) for powers in (values, values * values))
        return arms.sum(axis=1), np.einsum("ij,ij->i", arms, arms), first, second

    weights, squares, first, second = rows.fold(summarise)
    terms = [*dense, *(level for wide in design.wide for level in levels(wide))]
    two_valued = np.array(
        [isinstance(t, Level) or t.names[0] in binary for t in terms],
        dtype=bool,
    )
    sizes = weights**2 / squares
    means = first / weights[:, None]
    variances = second / weights[:, None] - means**2
    variances[variances < 1e-12 * second / weights[:, None]] = 0
    variances *= np.where(two_valued, 1, (sizes / np.maximum(sizes - 1, 1e-9))[:, None])
    pooled = (variances[0] + variances[1]) / 2
    sd = np.sqrt(np.where(att & (variances[1] > 0), variances[1], pooled))
    at = np.flatnonzero(sd)
    ratios = np.divide(
        variances[3], variances[2], out=np.full(len(terms), np.nan), where=~two_valued & (variances[2] > 0)
    )
    before, after = ((means[arm + 1] - means[arm])[at] / sd[at] for arm in (0, 2))
    means[:, : len(dense)] += centres
    by_arm = means[:, at], np.sqrt(variances[:, at])
    return Balance([terms[index] for index in at], before, after, ratios[at], sizes[2:], weights[2:], *by_arm)
