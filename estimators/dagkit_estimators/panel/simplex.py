"""Weights that are never negative and sum to one, solved exactly."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_BATCH = 40  # columns that enter the working set at a time


def simplex(gaps: Floats, ridge: float = 0.0) -> Floats:
    """The w on the simplex that minimises |gaps @ w|² + ridge |w|².

    Each column of `gaps` is a donor minus the target. The cost is homogeneous in w, so non-negative least
    squares of [gaps; 1'] u on [0; 1] has the same direction as the answer, and w = u / Σu.

    Few donors get weight, so only a working set is solved; it grows until no other donor could help.
    """
    costs = np.einsum("ij,ij->j", gaps, gaps) + ridge
    # Scaled by the best single donor, the row of ones neither swamps the gaps nor drowns in them.
    unit = costs.min()
    if unit <= 1e-26 * costs.max():
        perfect = costs <= 1e-26 * costs.max()
        return np.asarray(perfect / perfect.sum())
    working = np.argsort(costs, kind="stable")[: len(costs) if ridge else _BATCH]
    for _ in costs:
        chosen = gaps[:, working]
        rows = np.vstack([chosen, np.sqrt(ridge) * np.eye(len(working))]) if ridge else chosen
        found = _solve(rows / np.sqrt(unit))
        if len(working) == len(costs):
            break
        residual = chosen @ found
        slack = residual @ gaps - residual @ residual
        slack[working] = 0
        helpful = np.flatnonzero(slack < -1e-12 * unit)
        if not len(helpful):
            break
        best = helpful[np.argsort(slack[helpful] / np.sqrt(costs[helpful]), kind="stable")[:_BATCH]]
        kept = found > 0
        working, found = np.append(working[kept], best), np.append(found[kept], np.zeros(len(best)))
    weights = np.zeros(len(costs))
    weights[working] = found
    return weights


def _solve(gaps: Floats) -> Floats:
    from scipy.optimize import nnls  # slow to load, and Causal Impact does without

    rows, columns = gaps.shape
    system, target = np.ones((rows + 1, columns)), np.zeros(rows + 1)
    system[:rows], target[rows] = gaps, 1
    direction: Floats = nnls(system, target, maxiter=30 * (rows + columns))[0]
    return direction / float(direction.sum())
