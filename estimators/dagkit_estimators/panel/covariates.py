"""Take out of a panel what measured confounders did to it, so that donors need explain only the rest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dagkit_estimators.panel.simplex import Floats, Indices

_FACTORS = 3
_ROUNDS = 10


@dataclass(frozen=True)
class Explained:
    shifts: Floats  # periods × units: what the covariates add, counted from each unit's usual level
    unlearnt: Indices  # covariates that move only while the campaign runs, so that their effect is unknown


def explain(values: Floats, covariates: Floats, untreated: NDArray[np.bool_], start: int) -> Explained:
    """Regress on the covariates (covariates × periods × units) within units and periods, on untreated cells.

    Each covariate enters twice, to add an amount and to add a share of the unit's level. A few principal
    components of what is left absorb the trends and seasons that units follow to different degrees.

    Reference: Bai (2009), interactive fixed effects; Xu (2017) for fitting them on untreated cells only.
    """
    sizes = np.abs(values[:start]).mean(axis=0)
    sizes = np.where(sizes > 0, sizes, 1.0)
    moves = covariates - covariates[:, :start].mean(axis=1, keepdims=True)
    moving = _moves(moves, np.ones_like(untreated))
    learnt = _moves(moves, untreated)
    unlearnt = np.flatnonzero(moving & ~learnt)
    if not learnt.any():
        return Explained(np.zeros_like(values), unlearnt)
    shares, donors = values / sizes, untreated.all(axis=0)
    usual = np.abs(shares[:, donors]).mean(axis=1, keepdims=True)
    terms = np.concatenate([moves[learnt] * usual, moves[learnt] / sizes])
    terms /= terms.std(axis=(1, 2), keepdims=True)
    factors = min(_FACTORS, donors.sum() // 5, start // 10)
    shifts = np.zeros_like(values)
    for _ in range(_ROUNDS):
        rest = (shares - shifts)[:, donors]
        common = rest.mean(axis=1, keepdims=True)
        patterns = np.linalg.svd(rest - common - (rest - common).mean(axis=0), full_matrices=False)[0]
        basis = np.column_stack([np.ones(len(values)), patterns[:, :factors]])
        cells = _within(np.concatenate([terms, shares[None]]), untreated, basis)
        coefficients = np.linalg.lstsq(cells[:-1].T, cells[-1], rcond=1e-8)[0]
        shifts = np.tensordot(coefficients, terms, axes=1)
    return Explained(shifts * sizes, unlearnt)


def _moves(layers: Floats, cells: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether each layer varies in these cells by more than a level for each unit and one for each period."""
    rest = _within(layers, cells, np.ones((layers.shape[1], 1)))
    return np.asarray(np.abs(rest).max(axis=1) > 1e-9 * np.abs(layers).max(axis=(1, 2)))


def _within(layers: Floats, cells: NDArray[np.bool_], basis: Floats) -> Floats:
    """The chosen cells of each layer, less the donors' mean and each unit's own fit on the basis."""
    layers = layers - layers[:, :, cells.all(axis=0)].mean(axis=2, keepdims=True)
    parts = []
    for length in np.unique(cells.sum(axis=0)):
        block = layers[:, :length, cells.sum(axis=0) == length]
        directions = np.linalg.qr(basis[:length])[0]
        parts.append((block - directions @ (directions.T @ block)).reshape(len(layers), -1))
    return np.concatenate(parts, axis=1)
